"""Categorical marginals on shared atoms, with no information about their dependence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.laws.distribution import UNBOUNDED, Bounds, Distribution
from jdrl_gui.laws.law import DensityLaw

_UNSEEN = 0.004
# Gaussians this many spacings wide, one on each atom, sum to a curve without ripples.
_SMOOTHING = 0.65


@dataclass(frozen=True, eq=False)
class CategoricalLaw(DensityLaw):
    """Evenly spaced `atoms` [K] and `probabilities` [N, K]. Joint answers assume independence."""

    atoms: Array
    probabilities: Array
    bounds: Bounds = UNBOUNDED
    """Of the possible returns. They hold every atom, and its picture stops at them."""

    shape = "independent-marginals"
    knows_dependence = False

    def describe(self, source: str) -> str:
        return f"{source} histograms"

    def __getitem__(self, index: int) -> Self:
        return replace(self, probabilities=self.probabilities[index])

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.probabilities @ self.atoms)

    @cached_property
    def covariance(self) -> Array:
        variance = (self.probabilities * (self.atoms - self.mean[..., None]) ** 2).sum(-1)
        return np.where(np.eye(variance.shape[-1], dtype=bool), variance[..., None], np.nan)

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        below = self.probabilities.cumsum(-1)
        low, high = (self.atoms[(below >= level).argmax(-1)] for level in (_UNSEEN, 1 - _UNSEEN))
        margin = 2 * self._spacing
        return (low - margin).clip(*self.bounds), (high + margin).clip(*self.bounds)

    def marginal(self, action: int) -> Distribution:
        blur = self.thinnest_width(0, 0)
        return Distribution(self.probabilities[action], self.atoms, blur=blur, bounds=self.bounds)

    def gap(self, first: int, second: int) -> Distribution:
        if first == second:
            return Distribution(np.ones(1), np.zeros(1))
        weights = np.convolve(self.probabilities[first], self.probabilities[second, ::-1])
        steps = np.arange(1 - len(self.atoms), len(self.atoms))
        blur, reach = self.thinnest_width(0, 0), self.bounds[1] - self.bounds[0]
        return Distribution(weights, steps * self._spacing, blur=blur, bounds=(-reach, reach))

    def density(
        self, first: int, second: int, x: Array, y: Array, least_width: float = 0.0
    ) -> Array:
        def along(action: int, points: Array) -> Array:
            low, high = float(np.min(points)), float(np.max(points))
            knots = np.linspace(low, high, 1024)
            heights = self.marginal(action).density(knots, least_width).astype(points.dtype)
            nearest = (points - low) * (1023 / ((high - low) or 1.0)) + 0.5
            possible = (self.bounds[0] <= points) & (points <= self.bounds[1])
            return np.asarray(heights.take(nearest.astype(np.intp), mode="clip") * possible)

        return np.asarray(along(first, x) * along(second, y))

    def probability_of_losing(self, actions: Array) -> Array:
        own = self.probabilities[np.arange(len(actions)), actions]
        return np.asarray((self.probabilities * (own.cumsum(-1) - own / 2)[:, None]).sum(-1))

    def thinnest_width(self, first: int, second: int) -> float:
        return _SMOOTHING * self._spacing

    @property
    def _spacing(self) -> float:
        return float(self.atoms[1] - self.atoms[0])
