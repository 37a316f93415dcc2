"""A learned distribution as equally likely points, each with a return for every action."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.laws.distribution import Bounds, Distribution
from jdrl_gui.laws.law import TIE_SHARE, DrawnLaw, learned_tolerance, without_rounding_noise
from jdrl_gui.laws.sketch import Limits, PairAtoms, Sketch


@dataclass(frozen=True, eq=False)
class ParticleLaw(DrawnLaw):
    points: Array
    """[K, N]"""

    shape = "particles"

    def describe(self, source: str) -> str:
        return f"{source}: {self._count} particles"

    def __getitem__(self, index: int) -> Self:
        return replace(self, points=self.points[index])

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.points.mean(-2))

    @cached_property
    def covariance(self) -> Array:
        offsets = self.points - self.mean[..., None, :]
        return without_rounding_noise(self.mean, offsets.swapaxes(-1, -2) @ offsets / self._count)

    @property
    def extent(self) -> tuple[Array, Array]:
        return self.points.min(-2), self.points.max(-2)

    def marginal(self, action: int) -> Distribution:
        return self._of(self.points[:, action])

    def gap(self, first: int, second: int) -> Distribution:
        gaps = self.points[:, first] - self.points[:, second]
        return self._of(gaps, self.tie_tolerance(first, second))

    def tie_tolerance(self, first: int, second: int) -> float:
        return learned_tolerance(self, first, second)

    def pair_atoms(self, first: int, second: int) -> PairAtoms:
        points, tolerance = self.points[:, [first, second]], self.tie_tolerance(first, second)
        return PairAtoms(points, self._weights, tolerance, self._count, particles=True)

    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        return self.pair_atoms(first, second).sketch(limits)

    def probability_of_losing(self, actions: Array) -> Array:
        rows = np.arange(len(actions))
        leads = self.points - self.points[rows, :, actions][..., None]
        near = TIE_SHARE * np.sqrt((self.variance + self.variance[rows, actions, None]) / 2)
        return np.asarray((np.sign(leads) * (np.abs(leads) > near[:, None])).mean(1) / 2 + 0.5)

    @property
    def _count(self) -> int:
        return int(self.points.shape[-2])

    @property
    def _weights(self) -> Array:
        return np.full(self._count, 1 / self._count)

    def _of(self, values: Array, tolerance: float = 0.0) -> Distribution:
        return Distribution(
            self._weights, values, tolerance=tolerance, count=self._count, particles=True
        )


def within_bounds(values: Array, bounds: Bounds) -> Array:
    """The nearest values [..., K] that lie within the bounds and keep the mean of each K.

    They are the values shifted and then clipped. A mean beyond a bound puts all K on that bound.
    """
    spilling = (values.min(-1) < bounds[0]) | (values.max(-1) > bounds[1])
    if not spilling.any():
        return values
    rows, kept = values[spilling], values.copy()
    # No shift carries a value further than this, which stands in for an infinite bound.
    spare = float(np.ptp(rows))
    low, high = np.clip([rows.min() - spare, rows.max() + spare], *bounds)
    # The clipped sum is piecewise linear in the shift, and bends where a value meets a bound.
    bends = np.hstack([low - rows, high - rows])
    order = bends.argsort(axis=1, kind="stable")
    bends = np.take_along_axis(bends, order, 1)
    slopes = np.where(order < rows.shape[1], 1, -1).cumsum(1)[:, :-1]
    rises = slopes * np.diff(bends)
    lacking = (rows - low).sum(1, keepdims=True) - (rises.cumsum(1) - rises)
    stretches = np.clip(lacking / np.maximum(slopes, 1e-9), 0, np.diff(bends))
    kept[spilling] = (rows + bends[:, :1] + stretches.sum(1, keepdims=True)).clip(low, high)
    return kept
