"""Gaussian mixtures over all the actions' returns."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.laws.distribution import UNBOUNDED, Bounds, Distribution
from jdrl_gui.laws.law import ZERO_STD, DensityLaw, learned_tolerance, without_rounding_noise
from jdrl_gui.laws.normal import ndtr, ndtri
from jdrl_gui.laws.sketch import THINNEST, Limits, Sketch

_CANCELLED = 1e-12  # a gap's variance, as a share of the two that it is the difference of
_UNSEEN = 5e-4
_LIGHTEST_SHOWN = 0.04  # of the heaviest component's weight
_REACH = 4.0  # widths, beyond which a component spills too little over a bound to be seen
_IN_CACHE = 30_000  # points times components

_Bumps = tuple[list[float], Array, Array]
"""An origin, [2M, 3] that takes (x, y, 1) from there to units along each axis, and heights [M]."""


@dataclass(frozen=True, eq=False)
class MixtureLaw(DensityLaw):
    """Weights [K], centres [K, N] and covariances `within` [K, N, N], which may be singular."""

    weights: Array
    centres: Array
    within: Array
    bounds: Bounds = UNBOUNDED
    """The bounds on possible returns. They clip its pictures and tail figures, not its moments."""

    shape = "mixture"

    def describe(self, source: str) -> str:
        return f"{source} Gaussian mixture, whose peaks may be spurious"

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
        rounding = ZERO_STD * np.sqrt(own + self.mean[first] ** 2 + self.mean[second] ** 2)
        widths = np.sqrt(np.where(variances > _CANCELLED * own + rounding**2, variances, 0.0))
        centres = np.where(np.abs(centres) <= rounding, 0.0, centres)
        reach, tolerance = self.bounds[1] - self.bounds[0], self.tie_tolerance(first, second)
        return Distribution.of_gaussians(self.weights, centres, widths, (-reach, reach), tolerance)

    def tie_tolerance(self, first: int, second: int) -> float:
        return 0.0 if self.assumed_shape else learned_tolerance(self, first, second)

    def sketch(self, first: int, second: int, limits: Limits) -> Sketch:
        if self.bounds[0] == self.bounds[1]:
            return MomentLaw.of(np.array(self.bounds), np.zeros((2, 2))).sketch(0, 1, limits)
        thinnest = min(axes[1] for axes in self._axes(first, second)) / (limits[1] - limits[0])
        return replace(super().sketch(first, second, limits), thinnest=max(thinnest, THINNEST))

    def density(
        self, first: int, second: int, x: Array, y: Array, least_width: float = 0.0
    ) -> Array:
        """What lies beyond a bound is reflected in it."""
        (low, high), shape = self.bounds, np.broadcast(x, y).shape
        origin, whitening, heights = self._bumps(first, second, least_width)
        # Float32 points stay in float32, which halves the time to draw.
        points = np.ones((3, *shape), np.result_type(x, y, np.float32))
        points[0], points[1] = x - origin[0], y - origin[1]
        points, count = points.reshape(3, -1), len(heights)
        whitening, heights = whitening.astype(points.dtype), heights.astype(points.dtype)
        total = np.empty_like(points[0])
        for start in range(0, len(total), step := _IN_CACHE // count):
            squares = whitening @ points[:, start : start + step]
            squares *= squares
            exponents = np.add(squares[:count], squares[count:], out=squares[:count])
            exponents.clip(0, 60, out=exponents)  # subnormal numbers are slow
            exponents *= -1
            total[start : start + step] = heights @ np.exp(exponents, out=exponents)
        inside = (low <= np.minimum(x, y)) & (np.maximum(x, y) <= high)
        return np.asarray(total.reshape(shape) * inside)

    def _bumps(self, first: int, second: int, least_width: float) -> _Bumps:
        """The components and their reflections in each bound within their reach."""
        if known := self._known_bumps.get(key := (first, second, least_width)):
            return known
        centres = self.centres[:, [first, second]].clip(*self.bounds)
        origin, along, across, heights = (self.weights @ centres).tolist(), [], [], []
        given = zip(self.weights.tolist(), centres.tolist(), self._axes(first, second), strict=True)
        for weight, centre, (wide, thin, cos, sin) in given:
            wide, thin = max(wide, least_width), max(thin, least_width)
            if thin == 0:
                raise JdrlError("A singular distribution has no density. Give a least_width.")
            spreads = math.hypot(cos * wide, sin * thin), math.hypot(sin * wide, cos * thin)
            for (u, x), (v, y) in itertools.product(*map(self._images, centre, spreads, origin)):
                along.append([each / wide for each in (cos * u, sin * v, cos * x + sin * y)])
                across.append([each / thin for each in (-sin * u, cos * v, cos * y - sin * x)])
                heights.append(weight / (2 * math.pi * wide * thin))
        bumps = origin, np.array(along + across) / math.sqrt(2), np.array(heights)
        return self._known_bumps.setdefault(key, bumps)

    @cached_property
    def _known_bumps(self) -> dict[tuple[int, int, float], _Bumps]:
        return {}

    def _images(self, centre: float, spread: float, origin: float) -> list[tuple[int, float]]:
        """The point `origin` + p, or its reflection, is a × p + b from the centre: each (a, b)."""
        near = (end for end in self.bounds if abs(end - centre) < _REACH * spread)
        return [(1, origin - centre), *((-1, 2 * end - centre - origin) for end in near)]

    def probability_of_losing(self, actions: Array) -> Array:
        rows, own = np.arange(len(actions)), self._widths**2
        variances = own + own[rows, :, actions][..., None] - 2 * self.within[rows, :, actions]
        leads = self.centres - self.centres[rows, :, actions][..., None]
        # So that a tie counts half.
        least = _CANCELLED * own + (1e3 * ROUNDING * self.mean[:, None]) ** 2 + 1e-300
        probs = ndtr(leads / np.sqrt(np.maximum(variances, least)))
        return np.asarray((self.weights[..., None] * probs).sum(1))

    def thinnest_width(self, first: int, second: int) -> float:
        shown = (self.weights >= _LIGHTEST_SHOWN * self.weights.max()).tolist()
        return min(axes[1] for axes in itertools.compress(self._axes(first, second), shown))

    def _axes(self, first: int, second: int) -> Iterator[tuple[float, float, float, float]]:
        """Each component's greatest and least width, and the cosine and sine of the greatest."""
        for xx, yy, xy in self.within[:, [first, second, first], [first, second, second]].tolist():
            middle, reach = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
            wide, thin = (math.sqrt(max(each, 0.0)) for each in (middle + reach, middle - reach))
            angle = math.atan2(2 * xy, xx - yy) / 2
            yield wide, thin, math.cos(angle), math.sin(angle)


class MomentLaw(MixtureLaw):
    """A mean and a covariance. Every other figure assumes the Gaussian with those moments."""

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
