"""Gaussian mixtures whose components share one covariance."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import ZERO_SPREAD, DensityLaw, learned_tolerance, without_rounding_noise
from jdrl_gui.laws.normal import ndtr, ndtri

_CANCELLED = 1e-12  # a gap's variance, as a share of the two that it is the difference of
_UNSEEN = 5e-4
_LIGHTEST_SHOWN = 0.04  # of the heaviest component's weight


@dataclass(frozen=True, eq=False)
class MixtureLaw(DensityLaw):
    """Weights [K], centres [K, N] and one covariance `within` [N, N], which may be singular."""

    weights: Array
    centres: Array
    within: Array

    shape = "mixture"

    def describe(self, source: str) -> str:
        return f"{source} mixture, whose peaks may be false"

    def __getitem__(self, index: int) -> Self:
        return replace(
            self,
            weights=self.weights[index],
            centres=self.centres[index],
            within=self.within[index],
        )

    @cached_property
    def mean(self) -> Array:
        return np.asarray((self.weights[..., None] * self.centres).sum(-2))

    @cached_property
    def covariance(self) -> Array:
        offsets = self.centres - self.mean[..., None, :]
        between = np.swapaxes(self.weights[..., None] * offsets, -1, -2) @ offsets
        return without_rounding_noise(self.mean, self.within + between)

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        # How many widths from its centre a component leaves only `_UNSEEN` of all the mass.
        widths = -ndtri(np.minimum(_UNSEEN / np.maximum(self.weights, _UNSEEN), 0.5))
        within = np.sqrt(np.maximum(np.diagonal(self.within, axis1=-2, axis2=-1), 0))
        reach = widths[..., None] * within[..., None, :]
        shown = self.weights >= _LIGHTEST_SHOWN * self.weights.max(-1, keepdims=True)
        low = np.where(shown[..., None], self.centres - reach, np.inf)
        high = np.where(shown[..., None], self.centres + reach, -np.inf)
        return low.min(-2), high.max(-2)

    def marginal(self, action: int) -> Distribution:
        return self._marginals[action]

    @cached_property
    def _marginals(self) -> list[Distribution]:
        """Every view is given the same ones, and so shares what is worked out from them."""
        widths = np.sqrt(np.diagonal(self.within)).tolist()
        return [
            Distribution(self.weights, *each) for each in zip(self.centres.T, widths, strict=True)
        ]

    def gap(self, first: int, second: int) -> Distribution:
        own = self.within[first, first] + self.within[second, second]
        variance = own - 2 * self.within[first, second]
        centres = self.centres[:, first] - self.centres[:, second]
        rounding = ZERO_SPREAD * math.sqrt(own + self.mean[first] ** 2 + self.mean[second] ** 2)
        tolerance = self.tie_tolerance(first, second)
        if variance > _CANCELLED * own + rounding**2:
            return Distribution(self.weights, centres, math.sqrt(variance), tolerance=tolerance)
        return Distribution(self.weights, np.where(np.abs(centres) <= rounding, 0.0, centres))

    def tie_tolerance(self, first: int, second: int) -> float:
        return 0.0 if self.assumed_shape else learned_tolerance(self, first, second)

    def density(
        self, first: int, second: int, x: Array, y: Array, least_width: float = 0.0
    ) -> Array:
        widths, directions = self._principal_axes(first, second)
        widths = np.maximum(widths, least_width)
        if widths.min() == 0:
            raise JdrlError("A singular distribution has no density. Give a least_width.")
        # Python floats keep float32 points in float32, which halves the time to draw.
        (a, b), (c, d) = (directions.T / widths[:, None] / math.sqrt(2)).tolist()
        x, y = x - float(self.mean[first]), y - float(self.mean[second])
        across, along = a * x + b * y, c * x + d * y
        offsets = (self.centres - self.mean)[:, [first, second]].tolist()
        heights = (self.weights / (2 * math.pi * widths.prod())).tolist()
        total = np.zeros_like(across)
        for height, (dx, dy) in zip(heights, offsets, strict=True):
            distance = (across - (a * dx + b * dy)) ** 2 + (along - (c * dx + d * dy)) ** 2
            total += height * np.exp(-np.minimum(distance, 60.0))  # subnormal numbers are slow
        return np.asarray(total)

    def chance_of_losing(self, actions: Array) -> Array:
        rows, own = np.arange(len(actions)), np.diagonal(self.within, axis1=1, axis2=2)
        variance = own + own[rows, actions, None] - 2 * self.within[rows, actions]
        leads = self.centres - self.centres[rows, :, actions][..., None]
        # So that a tie counts half.
        least = _CANCELLED * own + (1e3 * ROUNDING * self.mean) ** 2 + 1e-300
        chances = ndtr(leads / np.sqrt(np.maximum(variance, least))[:, None])
        return np.asarray((self.weights[..., None] * chances).sum(1))

    def thinnest_width(self, first: int, second: int) -> float:
        return float(self._principal_axes(first, second)[0].min())

    def _principal_axes(self, first: int, second: int) -> tuple[Array, Array]:
        """The widths along them, and their directions as columns."""
        xx, yy, xy = (
            float(self.within[at]) for at in ((first, first), (second, second), (first, second))
        )
        middle, reach = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
        angle = math.atan2(2 * xy, xx - yy) / 2
        cos, sin = math.cos(angle), math.sin(angle)
        widths = np.sqrt([max(middle + reach, 0.0), max(middle - reach, 0.0)])
        return widths, np.array([[cos, -sin], [sin, cos]])


class MomentLaw(MixtureLaw):
    """A mean and a covariance. Anything more rests on the Gaussian with those moments."""

    shape = "gaussian-fit"
    assumed_shape = "Gaussian"

    def describe(self, source: str) -> str:
        return f"{source}, with a Gaussian shape assumed"

    @classmethod
    def of(cls, mean: Array, covariance: Array) -> Self:
        return cls(
            np.ones((*mean.shape[:-1], 1)),
            mean[..., None, :],
            without_rounding_noise(mean, covariance),
        )
