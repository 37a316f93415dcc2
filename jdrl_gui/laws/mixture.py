"""Gaussian mixtures over all the actions' returns."""

import itertools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws.distribution import UNBOUNDED, Bounds, Distribution
from jdrl_gui.laws.law import ZERO_SPREAD, DensityLaw, learned_tolerance, without_rounding_noise
from jdrl_gui.laws.normal import ndtr, ndtri
from jdrl_gui.laws.sketch import Limits, Sketch

_CANCELLED = 1e-12  # a gap's variance, as a share of the two that it is the difference of
_UNSEEN = 5e-4
_LIGHTEST_SHOWN = 0.04  # of the heaviest component's weight
_REACH = 4.0  # widths, beyond which a component spills too little over a bound to be seen


@dataclass(frozen=True, eq=False)
class MixtureLaw(DensityLaw):
    """Weights [K], centres [K, N] and covariances `within` [K, N, N], which may be singular."""

    weights: Array
    centres: Array
    within: Array
    bounds: Bounds = UNBOUNDED
    """Of the possible returns. Its pictures and tail figures stop at them. Its moments do not."""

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
        within = (self.weights[..., None, None] * self.within).sum(-3)
        return without_rounding_noise(self.mean, within + between)

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        # How many widths from its centre a component leaves only `_UNSEEN` of all the mass.
        widths = -ndtri(np.minimum(_UNSEEN / np.maximum(self.weights, _UNSEEN), 0.5))
        reach = widths[..., None] * self._widths
        shown = self.weights >= _LIGHTEST_SHOWN * self.weights.max(-1, keepdims=True)
        low = np.where(shown[..., None], self.centres - reach, np.inf)
        high = np.where(shown[..., None], self.centres + reach, -np.inf)
        return low.min(-2).clip(*self.bounds), high.max(-2).clip(*self.bounds)

    @cached_property
    def _widths(self) -> Array:
        """[K, N]"""
        return np.asarray(np.sqrt(np.maximum(np.diagonal(self.within, axis1=-2, axis2=-1), 0)))

    def marginal(self, action: int) -> Distribution:
        return self._marginals[action]

    @cached_property
    def _marginals(self) -> list[Distribution]:
        """Every view is given the same ones, and so shares what is worked out from them."""
        return [
            Distribution.of_gaussians(self.weights, centres, widths, self.bounds)
            for centres, widths in zip(self.centres.T, self._widths.T, strict=True)
        ]

    def gap(self, first: int, second: int) -> Distribution:
        own = self.within[:, first, first] + self.within[:, second, second]
        variances = own - 2 * self.within[:, first, second]
        centres = self.centres[:, first] - self.centres[:, second]
        rounding = ZERO_SPREAD * np.sqrt(own + self.mean[first] ** 2 + self.mean[second] ** 2)
        widths = np.sqrt(np.where(variances > _CANCELLED * own + rounding**2, variances, 0.0))
        centres = np.where(np.abs(centres) <= rounding, 0.0, centres)
        reach, tolerance = self.bounds[1] - self.bounds[0], self.tie_tolerance(first, second)
        return Distribution.of_gaussians(self.weights, centres, widths, (-reach, reach), tolerance)

    def tie_tolerance(self, first: int, second: int) -> float:
        return 0.0 if self.assumed_shape else learned_tolerance(self, first, second)

    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        if self.bounds[0] == self.bounds[1]:
            return MomentLaw.of(np.array(self.bounds), np.zeros((2, 2))).sketch(0, 1, limits)
        return super().sketch(first, second, limits)

    def density(
        self, first: int, second: int, x: Array, y: Array, least_width: float = 0.0
    ) -> Array:
        """What lies beyond a bound is reflected in it."""
        (low, high), total = self.bounds, np.zeros_like(x + y)
        centres = self.centres[:, [first, second]].clip(low, high).tolist()
        for k, weight in enumerate(self.weights.tolist()):
            widths, directions = self._principal_axes(k, first, second)
            widths = np.maximum(widths, least_width)
            if widths.min() == 0:
                raise JdrlError("A singular distribution has no density. Give a least_width.")
            # Python floats keep float32 points in float32, which halves the time to draw.
            (a, b), (c, d) = (directions.T / widths[:, None] / math.sqrt(2)).tolist()
            height = weight / (2 * math.pi * float(widths.prod()))
            reaches = _REACH * np.linalg.norm(directions * widths, axis=1)
            for dx, dy in itertools.product(*map(self._offsets, (x, y), centres[k], reaches)):
                distance = (a * dx + b * dy) ** 2 + (c * dx + d * dy) ** 2
                total += height * np.exp(-np.minimum(distance, 60.0))  # subnormal numbers are slow
        return np.asarray(total * ((low <= x) & (x <= high) & (low <= y) & (y <= high)))

    def _offsets(self, points: Array, centre: float, reach: float) -> list[Array]:
        """From a centre, of the points and of their reflections in each bound within its reach."""
        near = (end for end in self.bounds if abs(end - centre) < reach)
        return [points - centre, *(2 * end - centre - points for end in near)]

    def chance_of_losing(self, actions: Array) -> Array:
        rows, own = np.arange(len(actions)), self._widths**2
        variances = own + own[rows, :, actions][..., None] - 2 * self.within[rows, :, actions]
        leads = self.centres - self.centres[rows, :, actions][..., None]
        # So that a tie counts half.
        least = _CANCELLED * own + (1e3 * ROUNDING * self.mean[:, None]) ** 2 + 1e-300
        chances = ndtr(leads / np.sqrt(np.maximum(variances, least)))
        return np.asarray((self.weights[..., None] * chances).sum(1))

    def thinnest_width(self, first: int, second: int) -> float:
        shown = np.flatnonzero(self.weights >= _LIGHTEST_SHOWN * self.weights.max())
        return float(min(self._principal_axes(k, first, second)[0][1] for k in shown.tolist()))

    def _principal_axes(self, component: int, first: int, second: int) -> tuple[Array, Array]:
        """The widths along them, the wider first, and their directions as columns."""
        xx, yy, xy = self.within[component, [first, second, first], [first, second, second]]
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
            without_rounding_noise(mean, covariance)[..., None, :, :],
        )
