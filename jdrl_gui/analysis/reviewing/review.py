"""A review as a value, and the query that continues it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np
from pydantic import ValidationError

from jdrl_gui.analysis.reviewing.exact import exact_mistakes, solved
from jdrl_gui.analysis.reviewing.judging import Judge, Players
from jdrl_gui.analysis.reviewing.proposals import steps_to_try
from jdrl_gui.analysis.reviewing.records import (
    Estimate,
    FailureRule,
    Findings,
    ListedEpisode,
    Mistake,
    ReviewedEpisode,
    ReviewSettings,
    Standing,
)
from jdrl_gui.analysis.reviewing.search import Search
from jdrl_gui.analysis.state_measures import state_values
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.waiting import Wait, check_cancelled, stage
from jdrl_gui.envs.playing import Episode, not_repeated
from jdrl_gui.evaluation.branches import BranchOptions
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.seeded import SeededEpisodes
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.variants import for_review

STEPS_FOR_AN_EPISODE = 240_000
CHAOS_NOISE = 0.02
_CURVE_SHARE, _CURVE_POINTS, _FEWEST_ON_THE_CURVE, _MOST_ON_THE_CURVE = 0.2, 10, 12, 200
_EXACT_POINTS, _MOST_OWN_VALUES, _MOST_VISITED = 40, 200, 200
_SECONDS_BETWEEN_REPORTS = 0.3


@dataclass(frozen=True, eq=False)
class Review:
    """What has been found so far."""

    snapshot: Snapshot
    """The policy as it is reviewed: an evaluation at the review's discount."""
    findings: Findings
    agent: Snapshot | None = None
    """The run that it was begun on, whose value estimates are overlaid on the curves."""

    @classmethod
    def begin(cls, agent: Snapshot, gamma: float | None = None, **settings: object) -> "Review":
        """Start a review with no findings.

        The `settings` are those of `ReviewSettings`, or None.
        """
        checked = ReviewSettings().changed(settings)
        findings = Findings(
            settings=checked, own_gamma=agent.policy.gamma or agent.setup.settings.gamma
        )
        return cls(for_review(agent, gamma), findings, agent)

    @classmethod
    def saved_in(cls, snapshot: Snapshot) -> "Review | None":
        if not snapshot.review:
            return None
        try:
            review = cls(snapshot, Findings.model_validate_json(snapshot.review))
        except ValidationError:
            raise JdrlError("The review in this checkpoint is damaged.") from None
        env = snapshot.simulator
        for action in (x for each in review.mistakes for x in (each.action, each.better_action)):
            size = env.vector_actions.size if env.vector_actions else None
            if not (
                action in range(len(env.actions))
                if isinstance(action, int)
                else len(action) == size
            ):
                raise JdrlError(
                    "The review in this checkpoint has actions that its environment lacks."
                )
        return review

    @property
    def as_snapshot(self) -> Snapshot:
        """To be written as a checkpoint, which `saved_in` reads."""
        return replace(self.snapshot, review=self.findings.model_dump_json().encode())

    @property
    def settings(self) -> ReviewSettings:
        return self.findings.settings

    @cached_property
    def rule(self) -> FailureRule:
        if self.settings.fail_below is not None:
            return FailureRule(kind="given", threshold=self.settings.fail_below)
        if any(each.success is not None for each in self.findings.episodes):
            return FailureRule(kind="success")
        threshold = _registered_threshold(self.snapshot)
        return FailureRule(kind="none" if threshold is None else "threshold", threshold=threshold)

    @cached_property
    def totals(self) -> Array:
        return np.array([each.total for each in self.findings.episodes])

    @cached_property
    def failed(self) -> Array | None:
        """A flag for each episode, or None where nothing defines a failure."""
        return self.rule.failed(
            self.totals, np.array([bool(x.success) for x in self.findings.episodes])
        )

    @cached_property
    def mean_return(self) -> Estimate:
        return Estimate.mean(self.totals)

    @cached_property
    def failure_rate(self) -> Estimate | None:
        return None if self.failed is None or not len(self.failed) else Estimate.share(self.failed)

    @cached_property
    def worst(self) -> list[ListedEpisode]:
        """The failures, or if there are none the worst tenth, with the lowest return first."""
        order, failed = np.argsort(self.totals, kind="stable"), self.failed
        rows = (
            order[failed[order]]
            if failed is not None and failed.any()
            else order[: math.ceil(len(order) / 10)]
        )
        return [self.findings.episodes[row] for row in rows.tolist()]

    @cached_property
    def mistakes(self) -> list[Mistake]:
        """The largest gain first."""
        every = (x for each in self.findings.reviewed for x in each.mistakes)
        return sorted(every, key=lambda each: -each.gain.value)

    def reviewed(self, episode: int) -> ReviewedEpisode | None:
        return next((x for x in self.findings.reviewed if x.episode == episode), None)

    def is_searched(self, episode: int) -> bool:
        return bool((found := self.reviewed(episode)) and found.is_searched)

    @property
    def is_listed(self) -> bool:
        return len(self.findings.episodes) == self.settings.episodes

    @property
    def waiting(self) -> list[int]:
        """The episodes that are still to be searched."""
        wanted = (each.episode for each in self.worst[: self.settings.reviewed])
        return [x for x in wanted if not self.is_searched(x)]

    @property
    def is_complete(self) -> bool:
        return self.is_listed and not self.waiting

    @property
    def branches(self) -> BranchOptions:
        """The noise that its rollouts have."""
        return BranchOptions(action_noise=self.findings.action_noise)

    def episode(self, index: int) -> Episode:
        """It is played again, unless it is among the last few that were asked for."""
        listed = self.findings.episodes[index]
        found = seeded_episode(self.snapshot, listed.seed)
        if len(found.rewards) != listed.length or not np.isclose(found.rewards.sum(), listed.total):
            raise not_repeated()
        return found

    def changed(self, **changes: object) -> "Review":
        return replace(self, findings=self.findings.model_copy(update=changes))

    def with_reviewed(self, found: ReviewedEpisode) -> "Review":
        every = {each.episode: each for each in (*self.findings.reviewed, found)}
        return self.changed(reviewed=tuple(every.values()))


@lru_cache(maxsize=3)
def seeded_episode(snapshot: Snapshot, seed: int) -> Episode:
    return SeededEpisodes(snapshot.problem).episode(seed)


def _registered_threshold(snapshot: Snapshot) -> float | None:
    from gymnasium import registry  # slow to import

    env = snapshot.simulator.plain
    if (own := (env.source or env).raw.reward_threshold) is not None:
        return own
    return getattr(registry.get(snapshot.setup.settings.env), "reward_threshold", None)


@dataclass(frozen=True)
class ReviewQuery(Query[Review]):
    """Continues a review. To continue after a stop, make another query from the last value."""

    review: Review
    episodes: tuple[int, ...] | None = None
    """Which to search. None is those that are `waiting`."""
    _latest: list[Review] = field(default_factory=list, compare=False)

    def estimates(self) -> Iterator[Review]:
        for review in _carried_on(self._latest[0] if self._latest else self.review, self.episodes):
            self._latest[:] = [review]
            yield review


def _carried_on(review: Review, episodes: tuple[int, ...] | None) -> Iterator[Review]:
    yield review
    for review in _listing(review):  # noqa: B020
        yield review
    wanted = review.waiting if episodes is None else list(episodes)
    wanted = [x for x in wanted if not review.is_searched(x)]
    players: dict[float, Players] = {}
    earlier = sum(each.is_searched for each in review.findings.reviewed)
    total = earlier + len(wanted)
    for done, index in enumerate(wanted, earlier):
        news = f"Searching episode {index:,} ({done + 1:,} of {total:,})", done / total
        for review in _reviewing(review, index, players, news):  # noqa: B020
            yield review


def _listing(review: Review) -> Iterator[Review]:
    listed, seeds = list(review.findings.episodes), review.settings.seeds
    wait, reported, first = Wait(), time.monotonic(), len(listed)
    if first == len(seeds):
        return
    for outcome in SeededEpisodes(review.snapshot.problem).outcomes(seeds[first:]):
        listed.append(ListedEpisode(episode=len(listed), **outcome._asdict()))
        done = len(listed) - first, len(seeds) - first
        if len(listed) == len(seeds) or time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            yield review.changed(episodes=tuple(listed))
            reported = time.monotonic()
        check_cancelled(f"Playing episodes: {wait.describe(*done)}", done[0] / done[1])


def _reviewing(
    review: Review, index: int, players: dict[float, Players], news: tuple[str, float]
) -> Iterator[Review]:
    """With the episode's curve, and then with its mistakes. `players` are by the action noise."""
    listed, problem = review.findings.episodes[index], review.snapshot.problem
    with stage(*news):
        episode = review.episode(index)

    def judge_for(noise: float, part: int) -> Judge:
        if noise not in players:
            posed = BranchOptions(action_noise=noise).applied(problem, None, episode.states)
            players[noise] = Players(posed, review.rule, SeededEpisodes(problem).longest)
        return Judge(players[noise], listed, episode, np.random.default_rng([listed.seed, part]))

    vectors = problem.simulator.vector_actions
    with stage(*news):
        is_first = not review.findings.reviewed
        if vectors and not vectors.whole and is_first and judge_for(0.0, 0).is_certain:
            # In a chaotic system, any nudge changes the one return. That would not be a mistake.
            review = review.changed(action_noise=CHAOS_NOISE)
    noise, budget = review.findings.action_noise, _budget(review)
    while not review.is_searched(index):
        try:
            with stage(*news) as tell:
                if (found := review.reviewed(index)) is None:
                    tell("estimating its expected return")
                    found = _with_curve(review, judge_for(noise, 1), budget)
                else:
                    found = _with_mistakes(review, found, judge_for(noise, 2), budget, tell)
        except StartAgain:
            continue
        yield (review := review.with_reviewed(found))


def _budget(review: Review) -> int:
    costly = review.snapshot.simulator.space.has_images
    return int(review.settings.effort * STEPS_FOR_AN_EPISODE / (10 if costly else 1))


def _with_curve(review: Review, judge: Judge, budget: int) -> ReviewedEpisode:
    listed, problem, episode = judge.listed, judge.problem, judge.episode
    length, env = len(episode.actions), problem.simulator
    exact = solved(problem, episode) if env.table else None
    points = _EXACT_POINTS if exact or judge.is_certain or not env.slow else _CURVE_POINTS
    # They lie closer together towards the end, where an outcome is usually decided.
    places = 1 - np.linspace(1, 0, points, endpoint=False) ** (
        1.5 if listed.ending == "terminated" else 1
    )
    steps = [
        x for x in np.unique((length * places).astype(int)).tolist() if not judge.is_hindsight(x)
    ]
    each = _CURVE_SHARE * budget / (max(len(steps), 1) * length) if env.slow else math.inf
    count = int(np.clip(each, _FEWEST_ON_THE_CURVE, _MOST_ON_THE_CURVE))
    values, whole = exact.values if exact else None, judge.players.outcomes.problem
    if exact and whole is not problem:
        values = solved(whole, episode).values
    every = exact and review.rule.kind == "none"  # for which no rollouts are needed
    curve = judge.standings(list(range(length)) if every else steps, count, values)
    failed = None if review.failed is None else Estimate.exact(float(review.failed[listed.episode]))
    curve.append(Standing(step=length, expected=Estimate.exact(listed.total), failure=failed))
    some = np.unique(np.linspace(0, length - 1, _MOST_VISITED).round().astype(int)).tolist()
    seen = (
        []
        if env.space.has_images
        else [np.ravel(env.space.coordinates(judge.place(x))).tolist() for x in some]
    )
    return ReviewedEpisode(
        episode=listed.episode,
        curve=tuple(curve),
        own_values=tuple(_own_values(review, judge)),
        regret=exact and exact.regret.tolist(),
        luck=exact and exact.luck.tolist(),
        value=exact and exact.values[0],
        visited=tuple(seen),
    )


def _own_values(review: Review, judge: Judge) -> list[tuple[int, float]]:
    agent, length = review.agent or review.snapshot, len(judge.episode.actions)
    steps = np.unique(np.linspace(0, length - 1, _MOST_OWN_VALUES).round().astype(int))
    states = judge.episode.states[steps]
    if agent.simulator.table:
        states = judge.problem.simulator.places(states)
    policy = review.snapshot.policy.as_trained
    if policy.critic:
        values = state_values(policy, judge.episode.states[steps])
    elif agent.is_evaluation or agent.problem.memory.needs is not None:
        return []
    else:
        values = agent.model.values(states)
    expected = judge.so_far[steps] + values
    return [
        (x, y) for x, y in zip(steps.tolist(), expected.tolist(), strict=True) if math.isfinite(y)
    ]


def _with_mistakes(
    review: Review, found: ReviewedEpisode, judge: Judge, budget: int, tell: Callable[[str], None]
) -> ReviewedEpisode:
    if judge.problem.simulator.table:
        mistakes = exact_mistakes(judge, solved(judge.problem, judge.episode))
        changes = {"mistakes": tuple(mistakes), "steps_tried": judge.listed.length}
        return found.model_copy(update=changes | {"is_searched": True})
    worst: dict[int, float] = {}
    for hold, gap in (x for each in review.findings.reviewed for x in each.worst_gaps.items()):
        worst[hold] = min(worst.get(hold, 0.0), gap)
    search = Search(judge, int((1 - _CURVE_SHARE) * budget), worst, tell)
    mistakes = search.mistakes(steps_to_try(judge, found.curve, review.mistakes))
    changes = {
        "mistakes": tuple(mistakes),
        "steps_tried": search.steps_tried,
        "steps_in_hindsight": len(search.hindsight),
        "could_miss": search.could_miss,
        "worst_gaps": search.worst_gaps,
    }
    return found.model_copy(update=changes | {"is_searched": True})
