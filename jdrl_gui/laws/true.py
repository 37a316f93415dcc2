"""The exact distribution at a state, or its Monte Carlo estimate, as weighted atoms."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from jdrl_gui.base.arrays import Array, merged_rows, up_to_rounding
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL, Conditioning, given
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import DrawnLaw, Law, among, without_rounding_noise
from jdrl_gui.laws.memo import memoized
from jdrl_gui.laws.samples import NO_SOURCES, SampleLaw, Sources, doubts, drawn_orders, gaps_of
from jdrl_gui.laws.sketch import Limits, PairAtoms, Sketch
from jdrl_gui.laws.wording import first_rewards, unseen_clause

_UNSEEN = 1e-3
_MOST_KEPT = 10_000


@dataclass(frozen=True, eq=False)
class Enumerated:
    """Points [K, 2] and weights for each pair of actions a < b, or for (0, 0) if there is one.

    Pairs are all that any question needs, and have far fewer atoms than all the actions together.
    """

    pairs: Mapping[tuple[int, int], tuple[Array, Array]]
    count = None
    cut_share = tail = 0.0
    conditioning: ClassVar[Conditioning] = "observation"

    @property
    def entries(self) -> int:
        return max(self.pairs)[1] + 1

    @property
    def size(self) -> int:
        return sum(len(weights) for _, weights in self.pairs.values())

    def pair(self, first: int, second: int) -> tuple[Array, Array]:
        key = next(each for each in self.pairs if first in each and second in each)
        points, weights = self.pairs[key]
        return points[:, [key.index(first), key.index(second)]], weights


@dataclass(frozen=True, eq=False)
class Sampled:
    """The distinct rows [K, N] of some rollouts, and their shares. No `count` means certainty."""

    points: Array
    weights: Array
    count: int | None
    cut_share: float
    conditioning: Conditioning = "observation"
    rows: Array | None = None
    """For each point, a rollout of the `sources` that gave it."""
    sources: Sources = NO_SOURCES
    returns: Array | None = None
    """Of every rollout, where they are few."""
    tail: float = 0.0
    """As `SampleLaw` has it."""

    @classmethod
    def of(cls, rollouts: SampleLaw, certain: bool = False) -> "Sampled":
        returns = np.nan_to_num(rollouts.returns)
        rows, repeats = merged_rows(up_to_rounding(returns), np.ones(rollouts.count))
        count, weights = (
            None if certain or rollouts.certain else rollouts.count,
            repeats / rollouts.count,
        )
        doubtful = rollouts.cut_share, rollouts.conditioning
        kept = returns if rollouts.count <= _MOST_KEPT else None
        return cls(
            returns[rows], weights, count, *doubtful, rows, rollouts.sources, kept, rollouts.tail
        )

    @property
    def entries(self) -> int:
        return int(self.points.shape[1])

    @property
    def size(self) -> int:
        return len(self.weights)

    def pair(self, first: int, second: int) -> tuple[Array, Array]:
        return self.points[:, [first, second]], self.weights


Outcomes = Enumerated | Sampled


class TrueLaw(DrawnLaw):
    """Outcomes given as a function are found only when the shape is first asked for."""

    def __init__(
        self,
        outcomes: Outcomes | Callable[[], Outcomes],
        exact: Law | None = None,
        horizon: int | None = None,
        available: Array | None = None,
        marginals: tuple[Array, Array] | None = None,
        remark: str = "",
    ) -> None:
        """`exact` supplies the moments, or failing that `marginals` the means and variances.

        With a `horizon`, only that many rewards count. `remark` is a clause on its source.
        """
        self._remark = remark
        self._outcomes, self.exact, self.horizon = outcomes, exact, horizon
        self._available, self._solved = available, marginals

    def __reduce__(self) -> tuple[Any, ...]:
        solved = self._available, self._solved, self._remark
        return TrueLaw, (self.outcomes, self.exact, self.horizon, *solved)

    @property
    def available(self) -> Array:
        return np.ones(self.outcomes.entries, bool) if self._available is None else self._available

    @cached_property
    def outcomes(self) -> Outcomes:
        return self._outcomes() if callable(self._outcomes) else self._outcomes

    @property
    def shape(self) -> str:
        return "samples" if self.outcomes.count else "atoms"

    @property
    def shape_error(self) -> float:
        return 0.5 / self.outcomes.count**0.5 if self.outcomes.count else 0.0

    @property
    def has_exact_means(self) -> bool:
        return bool(self.exact or self._solved or not self.outcomes.count)

    @property
    def given(self) -> str:
        return given(self.outcomes.conditioning)

    @property
    def cut_share(self) -> float:
        return self.outcomes.cut_share

    @property
    def is_certain(self) -> bool:
        """Whether rollouts used no random numbers, so that each branch has one return."""
        return isinstance(self.outcomes, Sampled) and not self.outcomes.count

    @property
    def doubts(self) -> str:
        conditioning = self.outcomes.conditioning
        if self.is_certain and conditioning == "state":  # which is all that matters then
            conditioning = "observation"
        found = doubts(conditioning, self.outcomes.size > 1, self.cut_share)
        return f"{found}, {self._remark}" if self._remark else found

    @property
    def is_hindsight(self) -> bool:
        return not (self.exact or self._solved) and self.outcomes.conditioning == "hidden"

    @property
    def overrules_table(self) -> bool:
        """Whether it is from rollouts that a user's table disagreed with."""
        return bool(self._remark) and not self.has_exact_means

    @property
    def is_unchecked(self) -> bool:
        """Whether it comes from a user's table that could not be checked against rollouts."""
        return bool(self._remark and self.has_exact_means)

    @property
    def can_score(self) -> bool:
        """As `SampleLaw` has it."""
        return not self.is_hindsight and self.outcomes.tail <= NEGLIGIBLE_TAIL

    def describe(self, source: str) -> str:
        count = self.outcomes.count
        after = "" if self.horizon is None else f" of {first_rewards(self.horizon)}"
        if self.is_unchecked:
            return f"Distribution{after}{self.doubts}"
        if self.is_hindsight:
            return f"Hindsight about one episode, from {count or 1:,} rollouts{self.doubts}"
        if self.is_certain and not after:
            return f"One return each, as nothing is random from here{self.doubts}"
        if not count:
            return f"{'Distribution' if after else 'Exact distribution'}{after}{self.doubts}"
        unseen = "" if self.has_exact_means else unseen_clause(count)
        return f"Monte Carlo estimate{after} from {count:,} rollouts{unseen}{self.doubts}"

    @cached_property
    def mean(self) -> Array:
        if self.exact:
            return self.exact.mean
        means = self._solved[0] if self._solved else [each.mean for each in self._marginals]
        return np.where(self.available, means, np.nan)

    @cached_property
    def covariance(self) -> Array:
        if self.exact:
            return self.exact.covariance
        found = np.zeros((self.outcomes.entries,) * 2)
        if self.is_hindsight:
            return found * np.nan
        means = np.array([each.mean for each in self._marginals])
        for a, b in itertools.combinations_with_replacement(range(len(found)), 2):
            points, weights = self.outcomes.pair(a, b)
            found[a, b] = found[b, a] = weights @ (points - means[[a, b]]).prod(1)
        found = without_rounding_noise(means, found)
        if self._solved:  # the exact SDs, with the outcomes' correlations
            variance, sampled = self._solved[1], np.diag(found)
            ratios = np.sqrt(variance / np.where(sampled > 0, sampled, np.inf))
            found *= np.outer(ratios, ratios)
            np.fill_diagonal(found, variance)
            found = without_rounding_noise(self._solved[0], found)
        return among(self.available, found)

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        low, high = (
            np.where(self.available, [each.quantile(level) for each in self._marginals], np.nan)
            for level in (_UNSEEN, 1 - _UNSEEN)
        )
        return low, high

    def marginal(self, action: int) -> Distribution:
        self.require_distribution(action)
        return self._marginals[action]

    @memoized
    def gap(self, first: int, second: int) -> Distribution:
        points, weights = self._pair(first, second)
        return Distribution(weights, gaps_of(points), count=self.outcomes.count)

    def _surest_marginal(self, action: int) -> Distribution:
        """A return with two values, such as life and death, is fixed by its exact moments."""
        sampled = self.marginal(action)
        if not (sampled.count and self.has_exact_means and len(sampled.steps.values) == 2):
            return sampled
        (low, high), mean = sampled.steps.values, self.mean[action]
        prob = (mean - low) / (high - low)
        if not np.isclose(self.variance[action], (mean - low) * (high - mean), 1e-8, 0):
            return sampled  # so there is a third, too rare to have been seen
        return Distribution(np.array([1 - prob, prob]), sampled.steps.values)

    @property
    def moment_samples(self) -> int:
        return 0 if self.exact else self.outcomes.count or 0

    @property
    def has_sampled_means(self) -> bool:
        return not self.has_exact_means

    def sampled_pair(self, first: int, second: int) -> tuple[Array, Array]:
        points, weights = self._pair(first, second)
        return points, weights * self.outcomes.count

    @memoized
    def pair_atoms(self, first: int, second: int) -> PairAtoms:
        return PairAtoms(*self._pair(first, second), count=self.outcomes.count)

    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        return self.pair_atoms(first, second).sketch(limits)

    def prepare(self, first: int, second: int) -> None:
        """Do the sorting that this pair's views need, so that drawing them is quick."""
        if self.is_hindsight:
            return
        gaps, middle = [self.independent_gap(first, second)[0]], float(self.mean[first])
        for pair in drawn_orders(first, second):
            self.sketch(*pair, (middle - 1, middle + 1))
            self.pair_correlation_interval(*pair)
            gaps.append(self.gap(*pair))
        for each in (*self._marginals, *gaps):
            each.std  # noqa: B018
        self.extent, self.correlation  # noqa: B018
        self.ranges(first, second)

    def _pair(self, first: int, second: int) -> tuple[Array, Array]:
        """Indices may count from the end, as they do for any other distribution."""
        self.require_distribution(first, second)
        entries = range(self.outcomes.entries)
        return self.outcomes.pair(entries[first], entries[second])

    @cached_property
    def _marginals(self) -> list[Distribution]:
        pairs = (self.outcomes.pair(action, action) for action in range(self.outcomes.entries))
        return [
            Distribution(weights, points[:, 0].copy(), count=self.outcomes.count)
            for points, weights in pairs
        ]
