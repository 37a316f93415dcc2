"""The law of one number: an action's return, or the gap between two."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws.normal import ndtr

_ROOT_TWO_PI = math.sqrt(2 * math.pi)
_UNIT_GRID = np.linspace(0, 1, 65)


@dataclass(frozen=True, eq=False)
class Distribution:
    """Gaussians of one common `width` at `centres`. With width 0 they are atoms."""

    weights: Array
    centres: Array
    width: float = 0.0
    blur: float = 0.0
    """The least width to draw with, for atoms that stand in for a smooth law."""

    @property
    def mean(self) -> float:
        return float(self.weights @ self.centres)

    @property
    def variance(self) -> float:
        if self.width == 0 and np.ptp(self.centres) == 0:
            return 0.0
        return float(self.weights @ (self.centres - self.mean) ** 2) + self.width**2

    @property
    def std(self) -> float:
        return math.sqrt(self.variance)

    def probability_below(self, threshold: float) -> float:
        """P(Z < threshold)."""
        if self.width == 0:
            return float(self.weights @ (self.centres < threshold))
        return float(self.weights @ ndtr((threshold - self.centres) / self.width))

    @property
    def probability_positive(self) -> float:
        """P(Z > 0), with Z = 0 counting half."""
        tied = float(self.weights @ (self.centres == 0)) if self.width == 0 else 0.0
        return min(max(1.0 - self.probability_below(0.0) - tied / 2, 0.0), 1.0)

    def quantile(self, level: float) -> float:
        """The least z with P(Z <= z) >= level."""
        if not 0 < level < 1:
            raise JdrlError(f"A quantile's level must lie between 0 and 1, and {level} does not.")
        if self.width == 0:
            order = np.argsort(self.centres)
            reached = np.cumsum(self.weights[order]) >= level - 1e-12
            return float(self.centres[order][reached.argmax()])
        low, high = self.centres.min() - 9 * self.width, self.centres.max() + 9 * self.width
        for _ in range(3):
            grid = low + (high - low) * _UNIT_GRID
            below = ndtr((grid[:, None] - self.centres) / self.width) @ self.weights
            index = min(max(int(np.searchsorted(below, level)), 1), len(grid) - 1)
            low, high = grid[index - 1], grid[index]
        return float(np.interp(level, below, grid))

    def cvar(self, level: float) -> float:
        """The mean of the worst `level` of outcomes: q − E[(q − Z)+] / level at the quantile q."""
        return self.tail(level)[1]

    def tail(self, level: float) -> tuple[float, float]:
        """The quantile and the CVaR."""
        quantile = self.quantile(level)
        shortfall = quantile - self.centres
        if self.width == 0:
            shortfall = np.maximum(shortfall, 0.0)
        else:
            z = shortfall / self.width
            shortfall = shortfall * ndtr(z) + self.width * np.exp(-z * z / 2) / _ROOT_TWO_PI
        return quantile, quantile - float(self.weights @ shortfall) / level

    def expect(self, function: Callable[[Array], Array]) -> float:
        """E[g(Z)], for a g that takes arrays."""
        nodes, shares = np.polynomial.hermite_e.hermegauss(61 if self.width else 1)
        values = function(self.centres[:, None] + self.width * nodes)
        return float(self.weights @ values @ shares / shares.sum())

    def density(self, points: Array, least_width: float = 0.0) -> Array:
        """The density, with any component thinner than `least_width` widened to it."""
        width = max(self.width, self.blur, least_width)
        if width == 0:
            raise JdrlError("Atoms have no density. Give a least_width to draw them with.")
        z = (np.asarray(points)[..., None] - self.centres) / width
        return np.asarray(np.exp(-z * z / 2) @ self.weights / (width * _ROOT_TWO_PI))

    def minus_independent(self, other: "Distribution") -> "Distribution":
        """The law of Z − Z' if the two were independent."""
        return Distribution(
            np.outer(self.weights, other.weights).ravel(),
            np.subtract.outer(self.centres, other.centres).ravel(),
            math.hypot(self.width, other.width),
        )
