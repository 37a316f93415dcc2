"""The correlation that a picture of a joint distribution shows, where that is not the whole one's.

Rare, distant outcomes can decide a correlation while lying off the axes, or being too faint to see.
A mixture's one visible ellipse may then slope the other way.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import fixed
from jdrl_gui.laws.sketch import Limits, Sketch

_POINTS = 81  # close enough together for the thinnest ridge that is ever drawn
# The probability within the outer and inner contours, which keep a Gaussian's correlation.
_VISIBLE, _PEAK = 0.95, 0.5
_NOTICEABLE = 0.2


class Drawn(NamedTuple):
    visible: float
    """The correlation of the stems, the ties and all within the outer contour."""
    peak: float
    """That within the inner contour, or NaN beside stems and ties."""


def remark(sketch: Sketch, limits: Limits, whole: float) -> str:
    """A clause to follow the `whole` correlation if the picture suggests another, or ""."""
    visible, peak = _drawn(sketch, limits)
    if peak * whole < 0 and abs(peak) > _NOTICEABLE and not visible * whole < 0:
        return f" overall, but {fixed(peak, 2)} within the main peak"
    if abs(visible - whole) > _NOTICEABLE:
        where = "as drawn" if sketch.widened else "in the visible part"
        return f" overall, but {fixed(visible, 2)} {where}"
    return ""


@lru_cache(maxsize=4)
def _drawn(sketch: Sketch, limits: Limits) -> Drawn:
    (low, high), cell = limits, (limits[1] - limits[0]) / (_POINTS - 1)
    on_axes = ((sketch.stems[:, :2] >= low) & (sketch.stems[:, :2] <= high)).all(1)
    parts = [sketch.stems[on_axes].T]
    if ties := sketch.ties:
        step = ties.points[1] - ties.points[0]
        parts.append(np.array([ties.points, ties.points, ties.heights * step]))
    peak = math.nan
    if sketch.peak:
        points = np.linspace(low, high, _POINTS)
        # Float32 halves the time, where it can tell the points apart.
        at = points.astype(np.float32) if 1e-3 * abs(low) <= high - low < 1e30 else points
        density = sketch.density(at[None], at[:, None])
        ascending = np.sort(density, axis=None)
        below = ascending.cumsum()
        inner, outer = ascending[
            below.searchsorted([below[-1] * (1 - x) for x in (_PEAK, _VISIBLE)])
        ]
        rows, columns = np.nonzero((density >= outer) & (density > 0))
        heights = density[rows, columns]
        parts.append(np.array([points[columns], points[rows], heights * cell**2]))
        if not (len(sketch.stems) or ties):
            peak = _correlation(parts[-1][:, heights >= inner], cell)
    return Drawn(_correlation(np.hstack(parts), cell), peak)


def _correlation(outcomes: Array, least_width: float) -> float:
    """Of rows x, y and weight. It is NaN if the picture is too narrow to show a slope."""
    if not (total := outcomes[2].sum()) > 0:
        return math.nan
    weights = outcomes[2] / total
    offsets = outcomes[:2] - (outcomes[:2] @ weights)[:, None]
    (xx, xy), (_, yy) = ((offsets * weights) @ offsets.T).tolist()
    return float(xy / math.sqrt(xx * yy)) if min(xx, yy) > least_width**2 else math.nan
