"""The review on screen, and which of its episodes and mistakes the user has chosen."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self, get_args

import numpy as np

from jdrl_gui.analysis.reviewing.groups import groups_of
from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.playing import Episode
from jdrl_gui.evaluation.branches import BranchOptions
from jdrl_gui.evaluation.seeded import Ending, SeededEpisodes
from jdrl_gui.plots import review_text
from jdrl_gui.plots.choices import Reviewing
from jdrl_gui.runs.snapshot import Snapshot

REVIEW_VIEWS = frozenset({"reviewed", "evaluation", "mistake", "replay"})


@dataclass(frozen=True, eq=False)
class Summary:
    """A review, with whatever takes a pass over its episodes. It is made in the background."""

    review: Review
    headline: str
    rule: str
    missed: str
    groups: list[tuple[str, list[Mistake]]]
    lengths: Array
    endings: Array
    """As numbers to sort by."""
    is_complete: bool

    @classmethod
    def of(cls, review: Review) -> Self:
        listed = review.findings.episodes
        return cls(
            review,
            review_text.headline(review),
            review_text.rule_text(review),
            review_text.missed_text(review),
            [(review_text.group_text(review, x), x.mistakes) for x in groups_of(review)],
            np.array([each.length for each in listed]),
            np.array([get_args(Ending).index(each.ending) for each in listed]),
            review.is_complete,
        )


class ChosenEpisode(NamedTuple):
    """It takes the place of the stored episode in every workspace."""

    number: int
    seed: int
    reviewed: Snapshot
    """The review's evaluation, with this episode."""
    run: Snapshot
    """The run that was reviewed, with its own discount and what it has learned."""

    @classmethod
    def played(cls, review: Review, number: int) -> Self:
        """It is played again, which takes a while."""
        episode, seed = review.episode(number), review.findings.episodes[number].seed
        reviewed, agent = review.snapshot.in_episode(seed, episode), review.agent
        # A policy that is planned for the discount may play another episode at the run's.
        if agent and not agent.problem.memory.level and _plays(agent, seed, episode):
            return cls(number, seed, reviewed, agent.in_episode(seed, episode))
        return cls(number, seed, reviewed, reviewed)


def _plays(agent: Snapshot, seed: int, episode: Episode) -> bool:
    """Whether `--episode` on that run gives this episode."""
    return np.array_equal(SeededEpisodes(agent.problem).episode(seed).actions, episode.actions)


class ReviewChoice(NamedTuple):
    summary: Summary
    episode: ChosenEpisode | None = None
    mistake: Mistake | None = None

    @property
    def reviewing(self) -> Reviewing:
        review = self.summary.review
        places = (n for n, each in enumerate(review.mistakes) if each is self.mistake)
        return Reviewing(review, self.episode.number if self.episode else None, next(places, None))


def posed(review: Review, mistake: Mistake) -> tuple[BranchOptions, tuple[int, int]]:
    """The branches and the pair whose mean gap is the mistake's gain."""
    options = replace(review.branches, hold=mistake.hold, hold_others=mistake.hold > 1)
    better, played = mistake.better_action, mistake.action
    if isinstance(better, int) and isinstance(played, int):
        return options, (better, played)
    assert isinstance(better, tuple)
    return replace(options, candidates=(better,), hold_others=True), (1, 0)
