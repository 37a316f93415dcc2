"""What every joint distribution of the actions' returns can answer."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws import bounds
from jdrl_gui.laws.display import law_html
from jdrl_gui.laws.distribution import Distribution, Odds
from jdrl_gui.laws.intervals import UNKNOWN, Interval, correlation_interval
from jdrl_gui.laws.memo import memoized
from jdrl_gui.laws.sketch import THINNEST, Limits, PairAtoms, Sketch

# A standard deviation below this fraction of the mean is rounding error.
ZERO_STD = 1e-12
HINDSIGHT = (
    "This is hindsight about one episode: the environment has already sampled a future that the "
    "agent cannot observe, and jdrl cannot resample it."
)
TIE_SHARE = 0.03
"""In a learned distribution, returns tie if they differ by less than this share of their SD."""


class Ranges(NamedTuple):
    """The lowest and highest values that any coupling of two marginals could give."""

    wins: bounds.Range
    losses: bounds.Range
    correlation: bounds.Range


class Law(ABC):
    """The joint distribution of N actions' returns at one state.

    Z(a) is the return of action a, which is given by its index. An undefined number is NaN. The
    moments also work on a batch of states, along a leading axis, and `law[i]` selects one.
    """

    knows_dependence: bool = True
    """If not, its correlations are unknown, and its joint answers assume independence."""
    assumed_shape: str = ""
    """Where it knows moments alone: the family, such as "Gaussian", that the rest assumes."""
    names: tuple[str, ...] = ()
    """Of its entries, for display."""

    @property
    def assumption(self) -> str:
        """What its probabilities assume about the returns: "Gaussian", "independent", or ""."""
        return self.assumed_shape or ("independent" if not self.knows_dependence else "")

    def named(self, names: tuple[str, ...]) -> Self:
        vars(self)["names"] = names  # past a frozen dataclass, as a cached property goes
        return self

    def _repr_html_(self) -> str:
        known = np.flatnonzero(np.isfinite(self.std)).tolist()
        about = f"Joint distribution of the returns. Representation: {self.shape}"
        about += f", with a {self.assumed_shape} assumed" if self.assumed_shape else ""
        about += ", with 95% intervals" if self.shape_error else ""
        return law_html(
            f"{about}." + (" Its correlations are unknown." if not self.knows_dependence else ""),
            self.names or [str(each) for each in range(len(self.mean))],
            {each: self.marginal(each) for each in known},
            np.column_stack([self.mean, self.std, self.correlation]),
            np.hstack(
                [self.mean_interval[:, None], self.std_interval[:, None], self.correlation_interval]
            ),
        )

    @property
    @abstractmethod
    def shape(self) -> str:
        """How the distribution is represented, such as "atoms" or "samples".

        This is for reports only. Code should test the other properties to learn what it can ask.
        """

    @property
    def shape_error(self) -> float | None:
        """The largest standard error of any probability: 0 if exact, and None if learned."""
        return None

    @property
    @abstractmethod
    def mean(self) -> Array:
        """[N]: each action's expected return."""

    @property
    @abstractmethod
    def covariance(self) -> Array:
        """[N, N]: the covariances of the actions' returns. Unknown entries are NaN."""

    @abstractmethod
    def marginal(self, action: int) -> Distribution:
        """Return the distribution of Z(action), the return of one action."""

    @abstractmethod
    def gap(self, first: int, second: int) -> Distribution:
        """Return the distribution of Z(first) − Z(second), the difference between two returns."""

    @property
    def available(self) -> Array:
        """[N]: whether each action is legal at this state. An illegal action's figures are NaN."""
        return np.isfinite(self.mean)

    def require(self, *actions: int) -> None:
        """Raise `JdrlError` unless all of these actions are legal at this state."""
        for action in actions:
            if not self.available[action]:
                raise JdrlError(
                    f"Action {action} is not available in this state, so it has no return."
                )

    @property
    def is_hindsight(self) -> bool:
        """Whether it only gives each action's return in one episode whose future is already fixed.

        It then has a `mean`, and no other figure.
        """
        return False

    def require_distribution(self, *actions: int) -> None:
        """Raise `JdrlError` unless these actions are legal and their returns have probabilities."""
        self.require(*actions)
        if self.is_hindsight:
            raise JdrlError(f"{HINDSIGHT} It has no probabilities.")

    @property
    def variance(self) -> Array:
        """[N]: the variance of each action's return."""
        return np.diagonal(self.covariance, axis1=-2, axis2=-1)

    @property
    def central_moments(self) -> Array | None:
        """The central moments from the second upwards, or None unless the agent learns them."""
        return None

    @cached_property
    def std(self) -> Array:
        """[N]: the standard deviation of each action's return."""
        return np.asarray(np.sqrt(self.variance))

    @cached_property
    def correlation(self) -> Array:
        """[N, N]: the correlations, NaN where a variance is zero or the covariance is unknown."""
        std = np.where(self.std > 0, self.std, np.nan)
        ratio = np.clip(self.covariance / (std[..., :, None] * std[..., None, :]), -1.0, 1.0)
        return np.asarray(np.where(np.eye(std.shape[-1], dtype=bool), np.round(ratio), ratio))

    @cached_property
    def wins(self) -> Array:
        """[N, N]: P(Z(a) > Z(b))."""
        table = among(self.available, np.zeros((len(self.mean),) * 2))
        if self.is_hindsight:
            return table * np.nan
        for a, b in itertools.combinations(np.flatnonzero(self.available).tolist(), 2):
            table[a, b], _, table[b, a] = self.gap(a, b).odds
        return table

    @property
    def ties(self) -> Array:
        """[N, N]: P(Z(a) = Z(b))."""
        rest = 1 - (self.wins + self.wins.T)
        return np.where(rest <= 1e-15, 0.0, rest)

    @property
    def superiority(self) -> Array:
        """[N, N]: P(Z(a) > Z(b)), with ties counting half."""
        return np.asarray(self.wins + self.ties / 2)

    @property
    def mean_interval(self) -> Array:
        """[N, 2]: 95% confidence intervals for `mean`, of zero width if exact, NaN if learned."""
        if self.has_sampled_means:
            return self._intervals(lambda action: self.marginal(action).mean_interval)
        return self._intervals(lambda action: (self.mean[action],) * 2)

    @property
    def std_interval(self) -> Array:
        """[N, 2]: 95% confidence intervals for `std`."""
        if self.has_sampled_means:
            return self._intervals(lambda action: self.marginal(action).std_interval)
        return self._intervals(lambda action: (self.std[action],) * 2)

    def quantile_interval(self, level: float) -> Array:
        """[N, 2]: 95% confidence intervals for each action's quantile at `level`."""
        return self._intervals(lambda action: self.marginal(action).quantile_interval(level))

    def cvar_interval(self, level: float) -> Array:
        """[N, 2]: 95% confidence intervals for each action's CVaR at `level`."""
        return self._intervals(lambda action: self.marginal(action).cvar_interval(level))

    @property
    def wins_interval(self) -> Array:
        """[N, N, 2]: 95% confidence intervals for `wins`."""
        return self._probability_intervals(self.wins)

    @property
    def ties_interval(self) -> Array:
        """[N, N, 2]: 95% confidence intervals for `ties`."""
        return self._probability_intervals(self.ties)

    @property
    def superiority_interval(self) -> Array:
        """[N, N, 2]: 95% confidence intervals for `superiority`, conservative if there are ties."""
        return self._probability_intervals(self.superiority)

    def _probability_intervals(self, table: Array) -> Array:
        def interval(a: int, b: int) -> Interval:
            return (
                self.marginal(a).probability_interval(table[a, b]) if a != b else (table[a, a],) * 2
            )

        return self._intervals(interval, 2)

    @property
    def correlation_interval(self) -> Array:
        """[N, N, 2]: 95% confidence intervals for `correlation`."""
        return self._intervals(self.pair_correlation_interval, 2)

    @memoized
    def pair_correlation_interval(self, first: int, second: int) -> Interval:
        """Return one entry of `correlation_interval`, without computing the others."""
        found = float(self.correlation[first, second])
        if first == second or not self.moment_samples:
            return found, found
        if first > second:
            return self.pair_correlation_interval(second, first)
        if np.isnan(found):  # a return has not varied, though it may yet
            return (-1.0, 1.0) if self.has_sampled_means else UNKNOWN
        low, high = correlation_interval(*self.sampled_pair(first, second))
        return min(low, found), max(high, found)

    @property
    def moment_samples(self) -> int:
        """The number of rollouts behind its covariances, or 0 if they are exact or learned."""
        return 0

    @property
    def has_sampled_means(self) -> bool:
        """Whether its means and variances are also estimated from rollouts."""
        return bool(self.moment_samples)

    def sampled_pair(self, first: int, second: int) -> tuple[Array, Array]:
        """Return two actions' sampled returns [K, 2], and the number of times each row occurred."""
        raise TypeError(f"A {type(self).__name__} has no rollouts.")

    def _intervals(self, interval: Callable[..., Any], rank: int = 1) -> Array:
        """For each action, or at rank 2 each pair. A learned distribution has no `shape_error`."""
        table = np.full((*self.mean.shape * rank, 2), np.nan)
        if self.shape_error is not None and not self.is_hindsight:
            for at in itertools.product(np.flatnonzero(self.available).tolist(), repeat=rank):
                table[at] = interval(*at)
        return table

    @cached_property
    def wins_range(self) -> Array:
        """[N, N, 2]: the lowest and highest `wins` that any coupling of the marginals gives."""
        return self._every_range[:, :, 0]

    @cached_property
    def correlation_range(self) -> Array:
        """[N, N, 2]: the lowest and highest correlation that any coupling of them gives."""
        return self._every_range[:, :, 2]

    @cached_property
    def _every_range(self) -> Array:
        table = np.full((len(self.mean), len(self.mean), 3, 2), np.nan)
        known = np.flatnonzero(np.isfinite(self.std)).tolist()
        for a in known:
            table[a, a] = [[0], [0], [1 if self.std[a] else np.nan]]
        for a, b in itertools.combinations(known, 2):
            table[a, b] = self.ranges(a, b)
            table[b, a] = table[a, b, [1, 0, 2]]
        return table

    @memoized
    def ranges(self, first: int, second: int) -> Ranges:
        """Return the bounds over all couplings for two actions.

        They are widened to include the distribution's own figures, which may be more accurate than
        its marginals.
        """
        one, other = self._surest_marginal(first), self._surest_marginal(second)
        found = bounds.wins_ranges(one, other, self.tie_tolerance(first, second))
        found.append(bounds.correlation_range(one, other))
        own = *self.gap(first, second).odds[::2], float(self.correlation[first, second])
        return Ranges(*((min(a, x), max(b, x)) for (a, b), x in zip(found, own, strict=True)))

    def _surest_marginal(self, action: int) -> Distribution:
        return self.marginal(action)

    def tie_tolerance(self, first: int, second: int) -> float:
        """Return how close two returns must be to count as a tie, apart from rounding error."""
        return 0.0

    @memoized
    def independent_gap(self, first: int, second: int) -> tuple[Distribution, Odds]:
        """What the gap would be if the two returns were independent."""
        one, other = self.marginal(first), self.marginal(second)
        odds = one.independent_odds(other, self.tie_tolerance(first, second))
        return one.minus_independent(other), odds


class Fits(NamedTuple):
    """Alternative fitted distributions of one return, by name."""

    distributions: dict[str, Distribution]
    note: str = ""
    """In place of the distribution's own description."""


class DrawnLaw(Law):
    """A distribution that the views can draw."""

    @abstractmethod
    def describe(self, source: str) -> str:
        """What a picture of it shows. `source` speaks of the moments, as "Exact" or "Learned"."""

    def describe_pair(self, source: str) -> str:
        """What a picture of two returns together shows."""
        if self.knows_dependence:
            return self.describe(source)
        return f"{source} marginals, assumed independent"

    @cached_property
    def fits(self) -> Fits | None:
        """What to draw in place of the marginals, where one picture would claim too much."""
        return None

    def __getitem__(self, index: int) -> Self:
        """The distribution at one state of a batch. Whatever a model gives has this."""
        raise TypeError(f"A {type(self).__name__} is the distribution at one state.")

    @abstractmethod
    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        """The pair's picture, on two axes with these limits."""

    def pair_atoms(self, first: int, second: int) -> PairAtoms | None:
        """The pair's outcomes, where the distribution is a list of them."""
        return None

    @property
    @abstractmethod
    def extent(self) -> tuple[Array, Array]:
        """The lowest and highest return [N] worth drawing. Rare outliers may lie beyond."""

    def probability_of_losing(self, actions: Array) -> Array:
        """[batch, N]: P(Z(b) > Z(a)) for each b, where a is that state's entry of `actions`.

        A map asks this of thousands of states, so override it where there is a quicker way.
        """
        return np.array([self[row].superiority[:, action] for row, action in enumerate(actions)])


class DensityLaw(DrawnLaw):
    """A smooth distribution."""

    @abstractmethod
    def density(
        self, first: int, second: int, x: Array, y: Array, least_width: float = 0.0
    ) -> Array:
        """The density of (Z(first), Z(second)) at the points (x, y), which broadcast.

        Any direction in which a component is thinner than `least_width` is widened to it.
        """

    @abstractmethod
    def thinnest_width(self, first: int, second: int) -> float:
        """The standard deviation of a component of that density, across its thinnest direction."""

    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        least = THINNEST * (limits[1] - limits[0])
        density = partial(self.density, first, second, least_width=least)
        if not self.std[[first, second]].any():
            certain = np.array([[self.mean[first], self.mean[second], 1.0]])
            return Sketch(lambda x, y: 0 * (x + y), 0.0, 0.0, certain)
        # Among the components' centres, so that it holds even if they lie off the axes.
        x, y = (each.centres.clip(*each.bounds) for each in map(self.marginal, (first, second)))
        peak = float(density(x[:, None], y[None]).max())
        return Sketch(density, peak, widened=self.thinnest_width(first, second) < least)


def learned_tolerance(law: Law, first: int, second: int) -> float:
    return TIE_SHARE * float(np.sqrt(law.variance[[first, second]].mean()))


def without_rounding_noise(mean: Array, covariance: Array) -> Array:
    """Zero the rows and columns of the actions whose variance is only rounding error."""
    fixed = np.diagonal(covariance, axis1=-2, axis2=-1) <= (ZERO_STD * mean) ** 2
    return np.where(fixed[..., :, None] | fixed[..., None, :], 0.0, covariance)


def among(available: Array, matrix: Array) -> Array:
    """With NaN in the rows and columns of the other actions."""
    return np.where(available[..., :, None] & available[..., None, :], matrix, np.nan)
