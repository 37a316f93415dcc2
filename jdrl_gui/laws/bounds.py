"""What two marginals allow, under any coupling."""

import math

import numpy as np

from jdrl_gui.laws.distribution import Distribution

Range = tuple[float, float]
_SMOOTH_STRIDE = 8  # a smooth distribution's peak is then missed by less than 0.001


def wins_ranges(one: Distribution, other: Distribution, tolerance: float = 0.0) -> list[Range]:
    """The least and the most P(X > Y), and then P(Y > X), by Makarov's bounds.

    A win must exceed `tolerance`.
    """
    points = np.concatenate(
        [each.steps.values[:: _SMOOTH_STRIDE if each.width else 1] for each in (one, other)]
    )
    sides = []
    for each in (one, other):
        up_to = each.cdf(points)
        below = up_to if each.width else each.steps.below(points)
        sides.append((up_to, below, each.cdf(points - tolerance) if tolerance else up_to))
    return [
        (max(float((clear - reached).max()), 0.0), 1 - max(float((reached - below).max()), 0.0))
        for (reached, _, _), (_, below, clear) in (sides, sides[::-1])
    ]


def correlation_range(one: Distribution, other: Distribution) -> Range:
    """With the quantiles opposed, and aligned. NaN unless both vary."""
    if not (one.std > 0 and other.std > 0):
        return math.nan, math.nan
    (x, _, x_ends), (y, _, y_ends) = one.steps, other.steps
    found = []
    for values, ends in ((y[::-1], 1 - y_ends[::-1]), (y, y_ends)):
        cuts = np.union1d(x_ends, ends)
        shares, inside = np.diff(cuts), cuts[:-1]
        first = x[np.searchsorted(x_ends, inside, "right") - 1] - one.mean
        second = values[np.searchsorted(ends, inside, "right") - 1] - other.mean
        spread = math.sqrt(shares @ first**2) * math.sqrt(shares @ second**2)
        found.append(
            float(np.clip(shares @ (first * second) / spread, -1, 1)) if spread else math.nan
        )
    return found[0], found[1]
