"""One statistic of a state's distribution at each saved step, with its reference value."""

import json
import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.over_seeds import Curve, mean_curve, student_interval
from jdrl_gui.analysis.saved_steps import SavedSteps, Series, Steps
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property, weakly_cached
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.runs.snapshot import Snapshot

METRICS = {
    "mean": "mean",
    "std": "standard deviation",
    "correlation": "correlation",
    "wins": "probability of winning",
}
OF_A_PAIR = ("correlation", "wins")
_MOST_PREVIEWED, _MOST_RUNS_PREVIEWED = 70, 20  # steps, which take about 0.1 ms each
_MOST_REMEMBERED = 256


class Point(NamedTuple):
    """The interval is NaN unless the value is sampled."""

    value: float
    low: float = math.nan
    high: float = math.nan
    rollouts: int = 0


class Reference(NamedTuple):
    """The exact or Monte Carlo value for one or more of the series, which are given by index."""

    series: list[int]
    point: Point
    step: int | None
    """The step of the greedy policy that it describes, unless the policy is fixed."""
    policies: int
    """Over more than one, it is a mean over seeds."""


class History(NamedTuple):
    saved: SavedSteps
    curves: list[Curve]
    """One for each of the `saved.series`."""
    references: list[Reference]
    is_complete: bool


_Values = dict[int, Point | Truth]
"""By step: one run's value, or what will give it."""

_remembered = weakly_cached(lambda truth: dict[Hashable, dict[str, Point]]())


def figure_of(law: Law, metric: str, pair: tuple[int, int]) -> float:
    """As `jdrl inspect` gives it, for the pair or its first action. NaN where it is unknown."""
    a, b = pair
    with np.errstate(invalid="ignore"):  # a learned variance may be negative
        if metric == "wins":
            odds = law.gap(*sorted(pair)).odds
            return float(odds.wins if a < b else odds.losses)
        return float(law.correlation[a, b] if metric == "correlation" else getattr(law, metric)[a])


def _true_points(law: TrueLaw, pair: tuple[int, int]) -> dict[str, Point]:
    if law.is_hindsight:
        return dict.fromkeys(METRICS, Point(math.nan))
    names = [each for each in METRICS if pair[0] != pair[1] or each not in OF_A_PAIR]
    points = {each: Point(figure_of(law, each, pair)) for each in names}
    own, count = law.marginal(pair[0]), law.outcomes.count or 0
    ends = {"mean": own.mean_interval, "std": own.std_interval} if law.has_sampled_means else {}
    if "wins" in points and count:
        ends["wins"] = own.probability_interval(points["wins"].value)
    if "correlation" in points and law.moment_samples:
        ends["correlation"] = law.pair_correlation_interval(*pair)
    return points | {each: Point(points[each].value, *ends[each], count) for each in ends}


@dataclass(frozen=True)
class HistoryQuery(Query[History]):
    is_cached = False

    saved: SavedSteps
    state: Array = field(compare=False)
    episode_step: int | None
    pair: tuple[int, int]
    metric: str
    gaussian: bool
    """Whether JIPE's odds are those of its Gaussian fit, and not of the rewards it has counted."""
    with_rollouts: bool
    """Whether to play a slow environment for the reference."""
    is_passing: bool = field(compare=False)
    start: Hashable = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "start", state_key(self.state))

    @property
    def delay(self) -> float:
        return 0.3 if self.is_passing else 0.0

    @property
    def subject(self) -> Hashable:
        runs = tuple(each.last.setup for each in self.saved.series)
        asked = self.episode_step, self.pair, self.metric, self.gaussian, self.with_rollouts
        return HistoryQuery, runs, self.start, *asked

    def preview(self) -> History | None:
        """With the learned values, and any true one that is known, to keep up with a pointer."""
        runs = [steps for each in self.saved.series for steps in each.seeds]
        has_images = self.saved.series[0].last.simulator.space.has_images
        if has_images or not self.saved.are_at_hand or len(runs) > _MOST_RUNS_PREVIEWED:
            return None
        return self._history(self._learned(-(-sum(map(len, runs)) // _MOST_PREVIEWED)), {})

    def estimates(self) -> Iterator[History]:
        learned, found = self._learned(), dict[Truth, Point]()
        wanted = [
            truth for _, _, truths in self._truths for truth in truths if self._may_play(truth)
        ]
        wanted += [
            x for series in learned for run in series for x in run.values() if isinstance(x, Truth)
        ]
        yield self._history(learned, found)
        for truth in dict.fromkeys(wanted):
            if self._known(truth) is None:
                for point in self._arriving(truth):
                    found[truth] = point
                    yield self._history(learned, found)
        yield self._history(learned, found)._replace(is_complete=True)

    def is_true(self, snapshot: Snapshot) -> bool:
        """Whether its value must be solved for or sampled, as its model does not hold it."""
        counts = snapshot.setup.kind.iterates and self.metric == "wins" and not self.gaussian
        return snapshot.is_evaluation or counts

    def _learned(self, stride: int = 1) -> list[list[_Values]]:
        """By series and seed, at one in every `stride` of the steps and at the last."""

        def of(snapshot: Snapshot) -> Point | Truth:
            check_cancelled()
            if self.is_true(snapshot):
                return snapshot.own_truth
            return Point(figure_of(snapshot.law(self.state), self.metric, self.pair))

        def along(run: Steps) -> _Values:
            return {step: of(run[step]()) for step in sorted({*list(run)[::stride], max(run)})}

        return [list(map(along, each.seeds)) for each in self.saved.series]

    def _history(self, learned: list[list[_Values]], found: dict[Truth, Point]) -> History:
        def point(given: Point | Truth) -> Point | None:
            return given if isinstance(given, Point) else found.get(given) or self._known(given)

        def curve(series: Series, runs: list[_Values]) -> Curve:
            seeds = [
                np.array([point(x) or Point(math.nan) for x in run.values()]).T for run in runs
            ]
            steps = [np.array([0] if series.is_level else list(run)) for run in runs]
            if seeds[1:]:
                return mean_curve([(x, each[0]) for x, each in zip(steps, seeds, strict=True)])
            return Curve(steps[0], seeds[0][0], seeds[0][1], seeds[0][2])

        references = []
        for numbers, step, truths in self._truths:
            if len(points := [x for x in map(point, truths) if x]) == len(truths):
                references.append(Reference(numbers, _over_policies(points), step, len(points)))
        curves = [curve(*each) for each in zip(self.saved.series, learned, strict=True)]
        return History(self.saved, curves, references, False)

    @cached_property
    def _truths(self) -> list[tuple[list[int], int | None, list[Truth]]]:
        """Series with the same fixed policy share a reference.

        A greedy policy's is for its last step.
        """
        found: dict[Hashable, tuple[list[int], int | None, list[Truth]]] = {}
        for number, series in enumerate(self.saved.series):
            if series.last.is_evaluation or (series.is_level and series.last.model.exact):
                continue  # as its values are true already
            if series.last.setup.problem.policy is None:
                lasts = [run[max(run)]() for run in series.seeds]
                found[number] = [number], lasts[0].step, [each.truth for each in lasts]
            else:
                key = _returns_of(series.last, self.metric in OF_A_PAIR)
                found.setdefault(key, ([], None, [_lasting(series).truth]))[0].append(number)
        return list(found.values())

    def _may_play(self, truth: Truth) -> bool:
        return self.with_rollouts or not truth.problem.simulator.slow

    @property
    def _key(self) -> Hashable:
        return self.start, self.episode_step, self.pair

    def _known(self, truth: Truth) -> Point | None:
        """Return the value if it is known without any further work."""
        if points := _remembered(truth).get(self._key):
            return points[self.metric]
        placed = truth.placed(self.state, self.episode_step)
        if self.metric == "wins" or not (moments := placed.solved_moments):
            return None
        available = placed.problem.available(self.state[None])[0]
        law = restricted(moments.laws(self.state[None])[0], available)
        return Point(figure_of(law, self.metric, self.pair))

    def _arriving(self, truth: Truth) -> Iterator[Point]:
        placed = truth.placed(self.state, self.episode_step)
        if self.metric != "wins" and placed.moments and (known := self._known(truth)):
            yield known
            return
        for law in placed.arriving(self.state):
            points = _true_points(law, self.pair)
            if not law.can_score and truth.problem.horizon is None:  # its rollouts end too soon
                points = dict.fromkeys(METRICS, Point(math.nan))
            yield points[self.metric]
        if len(remembered := _remembered(truth)) >= _MOST_REMEMBERED:
            remembered.clear()
        remembered[self._key] = points


def _lasting(series: Series) -> Snapshot:
    """The first step outlives the newest, and with it all that is known of a fixed policy."""
    return series.last if series.last.model.exact else next(iter(series.seeds[0].values()))()


def _over_policies(points: list[Point]) -> Point:
    if not points[1:]:
        return points[0]
    mean, low, high = map(float, student_interval(np.array([each.value for each in points])))
    # The seeds' rollouts share their random numbers, so their scatter omits the sampling error.
    ends = np.mean([each[1:3] if each.rollouts else (each.value,) * 2 for each in points], axis=0)
    rollouts = min((each.rollouts for each in points if each.rollouts), default=0)
    return Point(mean, min(low, float(ends[0])), max(high, float(ends[1])), rollouts)


def _returns_of(snapshot: Snapshot, of_a_pair: bool) -> Hashable:
    """A key that is equal for runs whose fixed policies have the same returns."""
    settings, problem = snapshot.setup.settings, snapshot.setup.problem
    policy = snapshot.setup.inputs.get(settings.policy, settings.policy), bool(settings.likeliest)
    discounts = problem.gamma, problem.kappa, settings.settings.get("discounts")
    return json.dumps(settings.env_args), policy, discounts, of_a_pair and problem.coupling
