"""The empirical distribution of paired rollouts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL, Conditioning, given
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law, among, without_rounding_noise
from jdrl_gui.laws.memo import memoized


@dataclass(frozen=True)
class Sources:
    """How to play rollouts again: for each batch, its size and a function of a row within it."""

    batches: tuple[tuple[int, Callable[..., Any]], ...] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return Sources, ()  # they refer to a live simulator

    def __add__(self, other: "Sources") -> "Sources":
        return Sources(self.batches + other.batches)

    def replay(self, row: int, *arguments: Any) -> Any:
        for count, play in self.batches:
            if row < count:
                return play(row, *arguments)
            row -= count
        raise JdrlError("These rollouts cannot be played again.")


NO_SOURCES = Sources()


@dataclass(frozen=True, eq=False)
class SampleLaw(Law):
    """A Monte Carlo estimate of the joint distribution, from paired rollouts.

    `returns` [count, N] has one row per rollout, and `cut` [count] marks the rollouts that were cut
    short. An action that is illegal at the state has a column of NaN.
    """

    returns: Array
    cut: Array
    conditioning: Conditioning = "observation"
    sources: Sources = field(default=NO_SOURCES, repr=False)
    effort: int = field(default=0, repr=False)
    """About the steps that they took, if stepped. Unlike a time, it is the same on every run."""
    tails: Array | None = field(default=None, repr=False)
    """[count]: the discount at which a horizon or a truncation stopped each, where one did."""
    certain: bool = False
    """Whether the environment used no random numbers, so that each branch has one return."""

    shape = "samples"

    @property
    def count(self) -> int:
        """The number of rollouts."""
        return len(self.returns)

    @property
    def given(self) -> str:
        """What all the rollouts have in common: the "observation", or the whole "state"."""
        return given(self.conditioning)

    @property
    def shape_error(self) -> float:
        return 0.0 if self.certain else 0.5 / math.sqrt(self.count)

    @property
    def cut_share(self) -> float:
        """The fraction of rollouts that reached the length limit while rewards still mattered."""
        return float(self.cut.mean())

    @property
    def tail(self) -> float:
        """The approximate fraction of an infinite-horizon return that the rollouts leave out."""
        return 0.0 if self.tails is None else float(self.tails.mean())

    @property
    def is_hindsight(self) -> bool:
        return self.conditioning == "hidden"

    @property
    def can_score(self) -> bool:
        """Whether these are the returns that a critic estimates: unlimited, given what it sees."""
        return not self.is_hindsight and self.tail <= NEGLIGIBLE_TAIL

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.returns[0] + (self.returns - self.returns[0]).mean(0))

    @cached_property
    def covariance(self) -> Array:
        centred = self.returns - self.mean
        found: Array = centred.T @ centred / max(self.count - 1, 1)
        if self.is_hindsight:
            return np.full_like(found, np.nan)
        return among(self.available, without_rounding_noise(self.mean, found))

    @property
    def mean_error(self) -> Array:
        """[N]: the standard error of the mean."""
        return np.asarray(self.std / np.sqrt(self.count))

    @cached_property
    def correlation_error(self) -> Array:
        """[N, N]: the standard error of the correlation, by the delta method.

        The usual (1 − r²) / √n assumes normality, and is far too small for skewed returns.
        """
        scores = (self.returns - self.mean) / np.where(self.std > 0, self.std, np.nan)
        x, y = scores[:, :, None], scores[:, None, :]
        influence = x * y - self.correlation * (x * x + y * y) / 2
        return np.asarray(influence.std(0) / np.sqrt(self.count))

    @property
    def moment_samples(self) -> int:
        return 0 if self.certain else self.count

    def sampled_pair(self, first: int, second: int) -> tuple[Array, Array]:
        return self.returns[:, [first, second]], np.ones(self.count)

    @memoized
    def marginal(self, action: int) -> Distribution:
        self.require_distribution(action)
        return self._distribution(self.returns[:, action])

    @memoized
    def gap(self, first: int, second: int) -> Distribution:
        self.require_distribution(first, second)
        return self._distribution(gaps_of(self.returns[:, [first, second]]))

    def _distribution(self, values: Array) -> Distribution:
        if self.certain:
            return Distribution(np.ones(1), values[:1])
        return Distribution.of_samples(values)

    def prepare(self, first: int, second: int) -> None:
        """Do the sorting that this pair's views need, so that drawing them is quick."""
        if self.is_hindsight:
            return
        marginals = map(self.marginal, np.flatnonzero(self.available).tolist())
        for each in (*marginals, *(self.gap(*pair) for pair in drawn_orders(first, second))):
            each.std  # noqa: B018
        self.correlation_interval  # noqa: B018


def drawn_orders(first: int, second: int) -> set[tuple[int, int]]:
    """The pair, and the same in the environment's order, which a surface's axes may keep."""
    return {(first, second), (min(first, second), max(first, second))}


def gaps_of(pairs: Array) -> Array:
    """The first column less the second, with a difference of mere rounding made a tie."""
    gaps = pairs[:, 0] - pairs[:, 1]
    return np.where(np.abs(gaps) <= ROUNDING * np.abs(pairs).max(), 0.0, gaps)


def doubts(conditioning: Conditioning, varies: bool, cut_share: float) -> str:
    """Clauses to follow the words "N rollouts"."""
    clauses = {
        f"{max(cut_share, 0.01):.0%} cut short": cut_share > 0,
        "all sharing one future that the agent cannot see": conditioning == "hidden",
        "given the steps that led here": conditioning == "history",
        "sharing any hidden state": conditioning == "state" and varies,
        "all identical, though randomness may have been sampled earlier": conditioning == "state"
        and not varies,
    }
    return "".join(f", {clause}" for clause, applies in clauses.items() if applies)
