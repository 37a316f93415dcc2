"""One state's return, known by its moments, and what can be estimated from those."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import DensityLaw, Fits
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.laws.normal import ndtr

# A skew-normal distribution's skewness cannot pass 0.9953.
MOST_SKEWNESS = 0.995


@dataclass(frozen=True, eq=False)
class StateLaw(DensityLaw):
    """`moments` [order] holds the mean, then the central moments from the second up.

    The variance is NaN if it was not learned, and is left negative if it was learned so.
    """

    moments: Array
    histogram: CategoricalLaw | None = None
    """Another learner's view of the same return."""
    skew_is_sound: bool = True
    """If not, the higher moments are too far off to be drawn."""

    shape = "gaussian-fit"
    assumed_shape = "Gaussian"

    def describe(self, source: str) -> str:
        if math.isnan(variance := self.moments[1]):
            return f"{source} mean; this agent does not learn the variance"
        if variance < 0:
            return f"{source} mean; the learned variance is negative, {number(variance)}"
        return self._normal.describe(source)

    @cached_property
    def fits(self) -> Fits:
        found, note = {"normal" if self.std[0] > 0 else "mean": self.marginal()}, ""
        if self.skew_is_sound and math.isfinite(self.skewness):
            found["skew-normal"] = self.skew_normal()
            held = (
                ", more than a skew-normal can have" if abs(self.skewness) > MOST_SKEWNESS else ""
            )
            note = f"Fitted to learned moments. Skewness {number(self.skewness, 2)}{held}"
        if self.histogram:
            found["C51"] = self.histogram.marginal(0)
        return Fits(found, note)

    def __getitem__(self, index: int) -> Self:
        histogram = None if self.histogram is None else self.histogram[index]
        return replace(self, moments=self.moments[index], histogram=histogram)

    @property
    def mean(self) -> Array:
        return self.moments[..., :1]

    @property
    def covariance(self) -> Array:
        return self.moments[..., 1:2, None]

    @property
    def central_moments(self) -> Array:
        return self.moments[..., 1:]

    @cached_property
    def std(self) -> Array:
        return np.asarray(np.sqrt(np.where(self.variance >= 0, self.variance, np.nan)))

    @property
    def skewness(self) -> float:
        """The third standardised moment, or NaN if it was not learned."""
        known = len(self.moments) > 2 and self.moments[1] > 0
        return float(self.moments[2] / self.moments[1] ** 1.5) if known else math.nan

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        low, high = self._normal.extent
        if self.histogram is None:
            return low, high
        return np.minimum(low, self.histogram.extent[0]), np.maximum(high, self.histogram.extent[1])

    def marginal(self, action: int = 0) -> Distribution:
        """The normal fit, or an atom at the mean where there is no variance to fit."""
        return self._normal.marginal(action)

    def gap(self, first: int, second: int) -> Distribution:
        return self._normal.gap(first, second)

    def density(
        self, first: int, second: int, x: Array, y: Array, least_width: float = 0.0
    ) -> Array:
        return self._normal.density(first, second, x, y, least_width)

    def probability_of_losing(self, actions: Array) -> Array:
        return self._normal.probability_of_losing(actions)

    def thinnest_width(self, first: int, second: int) -> float:
        return 0.0

    def skew_normal(self) -> Distribution:
        """Fit a skew-normal distribution to the first three moments, as closely as one can be."""
        if math.isnan(self.skewness):
            raise JdrlError("A skew-normal fit needs a positive variance and a third moment.")
        skewness = min(abs(self.skewness), MOST_SKEWNESS)
        ratio = (2 * skewness / (4 - math.pi)) ** (1 / 3)
        lean = math.copysign(ratio / math.hypot(1, ratio), self.skewness)  # the standard mean
        delta, scale = lean * math.sqrt(math.pi / 2), float(self.std[0]) / math.sqrt(1 - lean**2)
        # It is δ|U| + √(1 − δ²) V for independent normals, and so a mixture over |U|.
        edges = np.linspace(0, 7, 701)
        weights = 2 * np.diff(ndtr(edges))
        folded = -2 * np.diff(np.exp(-(edges**2) / 2)) / math.sqrt(2 * math.pi) / weights
        centres = self.moments[0] + scale * (delta * folded - lean)
        return Distribution(weights / weights.sum(), centres, scale * math.sqrt(1 - delta**2))

    def taylor(self, function: Callable[[Array], Array], order: int | None = None) -> float:
        """Approximate E[function(return)] by a Taylor series about the mean (thesis, eq. 3.31).

        Args:
            function: A function that takes and returns arrays.
            order: The order of the series. None uses the highest moment that was learned.
        """
        known = max(int(np.isfinite(self.moments).cumprod().sum()), 1)
        order = known if order is None else order
        if not 1 <= order <= known:
            raise JdrlError(f"The order must be from 1 to {known}, the highest moment learned.")
        mean = float(self.moments[0])
        reach = 0.1 * math.sqrt(abs(np.nan_to_num(self.moments[1]))) or 1e-3
        series = np.polynomial.Chebyshev.interpolate(
            lambda x: function(mean + reach * x), order + 8
        )
        central = [1.0, 0.0, *self.moments[1:]]
        return float(
            sum(
                series.deriv(k)(0.0) / reach**k / math.factorial(k) * central[k]
                for k in range(order + 1)
            )
        )

    @cached_property
    def _normal(self) -> MomentLaw:
        return MomentLaw.of(self.mean, np.maximum(np.nan_to_num(self.covariance), 0))
