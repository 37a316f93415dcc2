"""The limits of the axes that the views of a distribution share."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.check import Check
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.law import DrawnLaw
from jdrl_gui.plots.plot import Limits, padded


class Framing(NamedTuple):
    """The axis limits for returns, and for the gap between two."""

    returns: Limits
    gap: Limits

    @classmethod
    def around(cls, law: DrawnLaw, pair: tuple[int, int] | Array, trim: float = 0.0) -> "Framing":
        """Limits for one distribution, or all of a batch but for a share `trim` at either end.

        A batch may have a pair for each state.
        """
        if law.mean.ndim > 1 or not np.isfinite(law.std[list(pair)]).all():
            return cls.between(*law.extent, pair, trim)
        gap = law.gap(*pair)
        reach = max(-gap.quantile(0.002), gap.quantile(0.998))
        own = cls(padded(np.array(law.extent)), padded(np.array([-reach, reach])))
        # A smooth distribution's axis also holds the gap that independence would give.
        return own if law.pair_atoms(*pair) else own.union(cls.between(*law.extent, pair))

    @classmethod
    def between(
        cls, low: Array, high: Array, pair: tuple[int, int] | Array, trim: float = 0.0
    ) -> "Framing":
        pairs = np.broadcast_to(pair, (*low.shape[:-1], 2))
        middle, reach = (np.take_along_axis(x / 2, pairs, -1) for x in (high + low, high - low))
        gap = np.abs(middle[..., 0] - middle[..., 1]) + np.hypot(reach[..., 0], reach[..., 1])
        lows, highs = np.fmin.reduce(low, -1), np.fmax.reduce(high, -1)
        ends = _quantile(lows, trim), _quantile(highs, 1 - trim)
        return cls(padded(np.array(ends)), padded(_quantile(gap, 1 - trim) * np.array([-1, 1])))

    def union(self, other: "Framing") -> "Framing":
        return Framing(
            *((min(a[0], b[0]), max(a[1], b[1])) for a, b in zip(self, other, strict=True))
        )

    def holding(self, check: Check | None, pair: tuple[int, int]) -> "Framing":
        """Widened to take in all but the rarest rollouts."""
        if check is None:
            return self
        returns = check.rollouts.returns[:, pair]
        low, high = padded(np.quantile(returns, [0.003, 0.997]), 0.04)
        if np.ptp(returns) == 0:
            low, high = padded(np.array([*self.returns, returns[0, 0]]), 0.02)
        gap = max(1.06 * np.quantile(np.abs(returns[:, 0] - returns[:, 1]), 0.99), self.gap[1])
        return Framing((min(low, self.returns[0]), max(high, self.returns[1])), (-gap, gap))


def _quantile(values: Array, level: float) -> float:
    known = np.extract(np.isfinite(values), values)
    return float(np.quantile(known, level)) if known.size else math.nan
