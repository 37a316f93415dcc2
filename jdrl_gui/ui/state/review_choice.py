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
        if agent and _is_one_policy(agent, review.snapshot) and _plays(agent, seed, episode):
            return cls(number, seed, reviewed, agent.in_episode(seed, episode))
        return cls(number, seed, reviewed, reviewed)


def _is_one_policy(agent: Snapshot, reviewed: Snapshot) -> bool:
    """One that is planned for a discount and a horizon was planned again for the review's."""
    own, other = agent.simulator.table, reviewed.simulator.table
    if own is None or other is None:
        return True
    return np.array_equal(
        agent.policy.probabilities(own.states), reviewed.policy.probabilities(other.states)
    )


def _plays(agent: Snapshot, seed: int, episode: Episode) -> bool:
    """Whether `--episode` on that run gives this episode."""
    own = SeededEpisodes(agent.problem).episode(seed)
    return np.array_equal(own.actions, episode.actions) and (
        agent.simulator.table is None or np.array_equal(own.states, episode.states)
    )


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
