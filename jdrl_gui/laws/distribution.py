"""The distribution of one number: an action's return, or the gap between two."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws import intervals
from jdrl_gui.laws.intervals import Interval
from jdrl_gui.laws.memo import memoized
from jdrl_gui.laws.normal import ndtr, ndtri

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_HALVINGS = 24
_NARROWEST = 1e-9
_NODES = 200
_SLABS = 64
_FEWEST_IN_A_TAIL = 5

Bounds = tuple[float, float]
UNBOUNDED: Bounds = (-math.inf, math.inf)


class Odds(NamedTuple):
    """The probabilities that a gap is above zero, at it, and below it."""

    wins: float
    ties: float
    losses: float


class Steps(NamedTuple):
    """A staircase: distinct `values` in order, their `weights`, and the weight `before` each.

    `before` has one more entry, which is 1.
    """

    values: Array
    weights: Array
    before: Array

    @classmethod
    def of(cls, values: Array, weights: Array) -> "Steps":
        order = np.argsort(values)
        values = values[order]
        apart = np.diff(values) > ROUNDING * max(-values[0], values[-1])
        starts = np.flatnonzero(np.concatenate([[True], apart]))
        weights = np.add.reduceat(weights[order], starts)
        before = np.concatenate([[0.0], np.cumsum(weights)])
        return cls(values[starts], weights, before / before[-1])

    @property
    def rounding(self) -> float:
        return float(ROUNDING * max(-self.values[0], self.values[-1]))

    def below(self, points: Array | float) -> Any:
        return self.before[np.searchsorted(self.values, points - self.rounding, "left")]

    def up_to(self, points: Array | float) -> Any:
        return self.before[np.searchsorted(self.values, points + self.rounding, "right")]

    def coarsened(self) -> tuple[Array, Array]:
        """Values and weights, with each run of light atoms gathered at its mean."""
        slab, heavy = (self.before[:-1] * _SLABS).astype(int), self.weights > 0.5 / _SLABS
        far = np.diff(self.values) > (self.values[-1] - self.values[0]) / _SLABS
        starts = np.flatnonzero(np.r_[True, (np.diff(slab) > 0) | heavy[1:] | heavy[:-1] | far])
        weights = np.add.reduceat(self.weights, starts)
        moments = np.add.reduceat(self.weights * (self.values - self.values[0]), starts)
        return self.values[0] + moments / np.maximum(weights, 1e-300), weights


@dataclass(frozen=True, eq=False)
class Distribution:
    """The distribution of one return, or of the difference between two.

    It is a mixture of Gaussians at `centres`, the widest of which has the standard deviation
    `width`. If `width` is 0, they are point masses (atoms).
    """

    weights: Array
    centres: Array
    width: float = 0.0
    blur: float = 0.0
    """The least width to draw with, for atoms that stand in for a smooth distribution."""
    tolerance: float = 0.0
    """For a learned gap, which is never exactly 0: how near to it counts as a tie."""
    count: int | None = None
    """The number of samples or particles behind it, unless its weights are exact."""
    particles: bool = False
    """Whether its atoms were placed to sketch a distribution, and are not outcomes of it."""
    relative_widths: Array | float = 1.0
    """Each Gaussian's width, as a positive share of `width`."""
    bounds: Bounds = UNBOUNDED
    """The bounds on possible values. A Gaussian's mass beyond a bound counts as lying on it, in
    every figure but the mean and the variance.
    """

    @classmethod
    def of_gaussians(
        cls, weights: Array, centres: Array, widths: Array, bounds: Bounds, tolerance: float = 0.0
    ) -> "Distribution":
        """All three arrays are [K]. Any of the widths may be 0."""
        if not (widest := float(widths.max())) or bounds[0] == bounds[1]:
            return cls(weights, centres.clip(*bounds))
        shares = np.maximum(widths / widest, _NARROWEST)
        return cls(
            weights, centres, widest, tolerance=tolerance, relative_widths=shares, bounds=bounds
        )

    @cached_property
    def widths(self) -> Array:
        """[K]"""
        return np.full(len(self.centres), self.width * self.relative_widths)

    @classmethod
    def of_samples(cls, values: Array) -> "Distribution":
        return cls(np.full(len(values), 1 / len(values)), values, count=len(values))

    @cached_property
    def mean(self) -> float:
        """The expected value."""
        return float(self.centres[0] + self.weights @ (self.centres - self.centres[0]))

    @cached_property
    def variance(self) -> float:
        """The variance."""
        if self.width == 0 and len(self.steps.values) == 1:
            return 0.0
        return float(self.weights @ ((self.centres - self.mean) ** 2 + self.widths**2))

    @property
    def std(self) -> float:
        """The standard deviation."""
        return math.sqrt(self.variance)

    @property
    def is_smooth(self) -> bool:
        """Whether it is drawn as a density, even if it is held as atoms."""
        return bool(self.width or self.blur or self.particles)

    @cached_property
    def steps(self) -> Steps:
        """Its atoms, or a fine staircase in place of each Gaussian."""
        if self.width == 0:
            return Steps.of(self.centres, self.weights)
        values = (self.centres[:, None] + self.widths[:, None] * _normal_nodes()).clip(*self.bounds)
        return Steps.of(values.ravel(), self.weights.repeat(_NODES) / _NODES)

    def cdf(self, x: Array | float) -> Any:
        """Return P(Z <= x), for a number or an array."""
        low, high = self.bounds
        if self.width and isinstance(x, float):  # several times quicker than by arrays
            return self._unbounded_cdf(x) if low <= x < high else float(x >= high)
        points = np.asarray(x, dtype=float)
        if self.width == 0:
            found = self.steps.up_to(points)
        else:
            found = ndtr((points[..., None] - self.centres) / self.widths) @ self.weights
            found = np.where((low <= points) & (points < high), found, points >= high)
        return found if points.ndim else float(found)

    def _unbounded_cdf(self, x: float) -> float:
        return sum(share * math.erfc((at - x) / scale) for share, at, scale in self._components) / 2

    @cached_property
    def _components(self) -> list[list[float]]:
        return list(np.array([self.weights, self.centres, self.widths * math.sqrt(2)]).T.tolist())

    def probability_below(self, threshold: float) -> float:
        """Return P(Z < threshold)."""
        if not self.width:
            return float(self.steps.below(threshold))
        low, high = self.bounds
        return self._unbounded_cdf(threshold) if low < threshold <= high else float(threshold > low)

    @cached_property
    def odds(self) -> Odds:
        below, not_above = self.probability_below(-self.tolerance), self.cdf(self.tolerance)
        if self.width == 0:
            return Odds(1 - not_above, not_above - below, below)
        # Ties come equally from both sides, so that the tolerance leaves P(Z > 0) as it is.
        behind = min(max(self.cdf(0.0), 0.0), 1.0)
        half = min((not_above - below) / 2, behind, 1 - behind)
        return Odds(1 - behind - half, 2 * half, behind - half)

    @property
    def probability_positive(self) -> float:
        """P(Z > 0), with a tie counting half."""
        return self.odds.wins + self.odds.ties / 2

    def quantile(self, level: float) -> float:
        """Return the smallest z with P(Z <= z) >= level, for a level between 0 and 1."""
        if not 0 < level < 1:
            raise JdrlError(f"A quantile's level must lie between 0 and 1, and {level} does not.")
        if self.width == 0:
            return float(self.steps.values[np.searchsorted(self.steps.before[1:], level - 1e-12)])
        reach = 9 * self.width
        low, high = float(self.centres.min() - reach), float(self.centres.max() + reach)
        cdf = self._unbounded_cdf
        for _ in range(_HALVINGS):
            middle = (low + high) / 2
            low, high = (middle, high) if cdf(middle) < level else (low, middle)
        return float(np.clip(np.interp(level, [cdf(low), cdf(high)], [low, high]), *self.bounds))

    def cvar(self, level: float) -> float:
        """Return the conditional value at risk: the mean of the worst fraction `level` of outcomes.

        It equals q − E[(q − Z)+] / level, where q is the quantile at that level.
        """
        return self.tail(level)[1]

    def tail(self, level: float) -> tuple[float, float]:
        """Return the quantile and the CVaR at `level`."""
        quantile = self.quantile(level)
        if self.width == 0:
            worse = slice(np.searchsorted(self.steps.values, quantile))
            weights, shortfall = self.steps.weights[worse], quantile - self.steps.values[worse]
        else:
            weights, shortfall = self.weights, self._shortfalls(quantile)
            if self.bounds[0] > -math.inf:
                shortfall -= self._shortfalls(self.bounds[0])
        return quantile, quantile - float(weights @ shortfall) / level

    def _shortfalls(self, threshold: float) -> Array:
        """[K]: each Gaussian's E[(threshold − Z)+], with no bounds."""
        z = (threshold - self.centres) / self.widths
        return np.asarray(self.widths * (z * ndtr(z) + np.exp(-z * z / 2) / _ROOT_TWO_PI))

    @property
    def samples(self) -> int:
        """How many samples its atoms are. If there are none, no interval has any width."""
        return 0 if self.particles or self.width else self.count or 0

    def cvar_error(self, level: float) -> float:
        """The standard error of `cvar(level)`."""
        if not self.samples:
            return 0.0
        shortfall = (self.quantile(level) - self.centres).clip(0)
        variance = self.weights @ (shortfall - self.weights @ shortfall) ** 2
        return math.sqrt(variance / self.samples) / level

    @cached_property
    def mean_interval(self) -> Interval:
        """The 95% confidence interval for `mean`. An end is infinite if samples are too few."""
        return self.mean_bounds(intervals.TAIL)

    def mean_bounds(self, tail: float) -> Interval:
        """An interval of which each end misses the mean with probability `tail`."""
        if not self.samples:
            return self.mean, self.mean
        return intervals.mean_interval(*self._seen, self._unseen, tail)

    @cached_property
    def std_interval(self) -> Interval:
        """The 95% confidence interval for `std`.

        It comes from the mean squared deviation, minus what an error in the mean adds to that.
        """
        if not self.samples or not self.std:
            return self.std, math.inf if 0 < self.samples < intervals.ENOUGH else self.std
        (values, counts), unbiased = self._seen, self.samples / (self.samples - 1)
        unseen = np.array([0, ((self._far_unseen - self.mean) ** 2).max()])
        low, high = intervals.mean_interval((values - self.mean) ** 2, counts, unseen)
        low -= 4 * self.variance / self.samples
        return math.sqrt(max(low, 0)), math.sqrt(high * unbiased)

    def probability_interval(self, probability: Array | float) -> tuple[Any, Any]:
        """For a probability, or an array of them, that was read from this distribution."""
        if not self.samples:
            return probability, probability
        return intervals.probability_interval(probability, self.samples)

    def quantile_interval(self, level: float) -> Interval:
        """Return the 95% confidence interval for `quantile(level)`."""
        if not self.samples:
            return (self.quantile(level),) * 2
        return intervals.quantile_interval(*self._seen, level)

    @memoized
    def cvar_interval(self, level: float) -> Interval:
        """Return the 95% confidence interval for `cvar(level)`.

        It uses the fact that CVaR is the maximum of q − E[(q − Z)+] / level over all q.
        """
        if not self.samples or not self.std:
            return self.mean_interval if self.samples else (self.cvar(level),) * 2
        (values, counts), worst, ends = self._seen, self._far_unseen[0], []
        for q in np.clip([self.quantile(level), *self.quantile_interval(level)], *self._unseen):
            worse = int(np.searchsorted(values, q))
            capped = np.r_[values[:worse], q], np.r_[counts[:worse], counts[worse:].sum()]
            means = intervals.mean_interval(*capped, np.array([worst, q]))
            ends.append(q - (q - np.array(means)) / level if q > self._unseen[0] else [q, q])
        low, high = np.max(ends, axis=0).tolist()
        return low if level * self.samples > _FEWEST_IN_A_TAIL - 1e-9 else -math.inf, high

    @property
    def _seen(self) -> tuple[Array, Array]:
        """The distinct values in order, and how often each was sampled."""
        return self.steps.values, self.steps.weights * self.samples

    @cached_property
    def _unseen(self) -> Array:
        return intervals.unseen_outcomes(*self._seen)

    @property
    def _far_unseen(self) -> Array:
        """Twice as far beyond the samples, for figures that the tail dominates."""
        return np.asarray(2 * self._unseen - self.steps.values[[0, -1]])

    def expect(self, function: Callable[[Array], Array]) -> float:
        """Return E[function(Z)], for a function that takes and returns arrays."""
        nodes, shares = np.polynomial.hermite_e.hermegauss(61 if self.width else 1)
        values = function((self.centres[:, None] + self.widths[:, None] * nodes).clip(*self.bounds))
        return float(self.weights @ values @ shares / shares.sum())

    def density(self, points: Array, least_width: float = 0.0) -> Array:
        """The density, with any component thinner than `least_width` widened to it.

        What lies beyond a bound is reflected in it.
        """
        widths = np.maximum(self.widths, max(self.blur, least_width))
        if not widths.all():
            raise JdrlError("Point masses have no density. Give a least_width to draw them with.")
        (low, high), points = self.bounds, np.asarray(points)
        centres, heights = self.centres.clip(low, high), self.weights / (widths * _ROOT_TWO_PI)
        images = [centres, *(2 * end - centres for end in self.bounds if math.isfinite(end))]
        z = (points.ravel() - np.array(images)[..., None]) / widths[:, None]
        total = (heights @ np.exp(-0.5 * np.minimum(z * z, 1400))).sum(0)  # underflow is slow
        return np.asarray(total.reshape(points.shape) * ((low <= points) & (points <= high)))

    def distance(self, other: "Distribution") -> float:
        """Wasserstein-1: the area between the two distribution functions."""
        points = np.sort(np.concatenate([self.steps.values, other.steps.values]))
        apart = self.steps.up_to(points[:-1]) - other.steps.up_to(points[:-1])
        return float(np.abs(apart) @ np.diff(points))

    def minus_independent(self, other: "Distribution", tolerance: float = 0.0) -> "Distribution":
        """Of Z − Z' if the two were independent. Many atoms are coarsened first."""
        (x, p), (y, q) = (
            each.steps.coarsened()
            if len(each.centres) > 2 * _SLABS and not each.width
            else (each.centres, each.weights)
            for each in (self, other)
        )
        gaps, weights = np.subtract.outer(x, y).ravel(), np.outer(p, q).ravel()
        gaps[np.abs(gaps) <= ROUNDING * np.abs(x).max()] = 0.0
        if not (self.width or other.width):
            return Distribution(weights, gaps, count=self.count and min(self.count, _SLABS**2))
        widths = np.hypot.outer(self.widths[: len(x)], other.widths[: len(y)]).ravel()
        bounds = self.bounds[0] - other.bounds[1], self.bounds[1] - other.bounds[0]
        return Distribution.of_gaussians(weights, gaps, widths, bounds, tolerance)

    def independent_odds(self, other: "Distribution", tolerance: float = 0.0) -> Odds:
        """Of Z − Z' if the two were independent, with no coarsening."""
        if self.width or other.width:
            return self.minus_independent(other, tolerance).odds
        values, weights, _ = self.steps
        wins = float(weights @ other.steps.below(values - tolerance))
        not_behind = min(float(weights @ other.steps.up_to(values + tolerance)), 1.0)
        return Odds(wins, not_behind - wins, 1 - not_behind)


@cache
def _normal_nodes() -> Array:
    """The standard normal's mean within each of some equally likely stretches."""
    heights = np.exp(-(ndtri(np.arange(1, _NODES) / _NODES) ** 2) / 2) / _ROOT_TWO_PI
    return np.asarray(-_NODES * np.diff(np.pad(heights, 1)))
