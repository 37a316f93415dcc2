"""What two marginals allow, however their luck is shared."""

import math

import numpy as np

from jdrl_gui.laws.distribution import Distribution

Range = tuple[float, float]


def wins_range(one: Distribution, other: Distribution, tolerance: float = 0.0) -> Range:
    """The least and the most P(X > Y), by Makarov's bounds. A win must exceed `tolerance`."""
    points = np.concatenate([one.steps.values, other.steps.values])
    below = other.cdf(points) if other.width else other.steps.below(points)
    reached = one.cdf(points)
    least = (other.cdf(points - tolerance) - reached).max()
    return max(float(least), 0.0), 1 - max(float((reached - below).max()), 0.0)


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
