"""95% intervals for figures that are estimated from samples. Each is (low, high)."""

import math

import numpy as np

from jdrl_gui.base.arrays import Array

Interval = tuple[float, float]
UNKNOWN: Interval = (math.nan, math.nan)

_TAIL, _Z = 0.025, 1.959963984540054
_RESAMPLES, _FEWEST_IN_A_TAIL = 1000, 10
_ENOUGH_ALIKE = 300  # among so many, an outcome of probability 1% would have shown


def probability_interval(probability: float, count: int) -> Interval:
    """Wilson's."""
    shrunk = (probability + _Z**2 / (2 * count)) / (1 + _Z**2 / count)
    variance = max(probability * (1 - probability), 0.0) / count + (_Z / (2 * count)) ** 2
    margin = _Z * math.sqrt(variance) / (1 + _Z**2 / count)
    return max(min(shrunk - margin, probability), 0.0), min(max(shrunk + margin, probability), 1.0)


def correlation_interval(correlation: float, error: float, count: int) -> Interval:
    """By Fisher's transform, with the larger of its usual standard error and the one given."""
    if not math.isfinite(correlation) or count < 4:
        return UNKNOWN
    if (room := 1 - correlation**2) < 1e-12:
        return (correlation, correlation) if count >= _ENOUGH_ALIKE else UNKNOWN
    centre, margin = math.atanh(correlation), _Z * max(error / room, 1 / math.sqrt(count - 3))
    return math.tanh(centre - margin), math.tanh(centre + margin)


def tail_mean_interval(values: Array, counts: Array, level: float = 1.0) -> Interval:
    """For the mean of the worst share `level` of outcomes, which at 1 is the mean.

    `values` are distinct and in order, and each was seen `counts` times. This is the Bayesian
    bootstrap, with one more sample at the worst value for the low end, and at the best for the
    high end. On two values it gives Clopper and Pearson's interval, so a rare loss widens it
    as it should.
    """
    if len(values) == 1:
        return (float(values[0]),) * 2 if counts.sum() >= _ENOUGH_ALIKE - 0.5 else UNKNOWN
    if level < 1 and level * counts.sum() < _FEWEST_IN_A_TAIL - 1e-9:
        return UNKNOWN
    rng = np.random.default_rng(0)
    weights = rng.standard_gamma(counts, (_RESAMPLES, len(counts)))

    def end(extreme: int, share: float) -> float:
        own = weights.copy()
        own[:, extreme] += rng.standard_exponential(_RESAMPLES)
        reached = np.minimum(own.cumsum(1) / own.sum(1, keepdims=True), level)
        return float(np.quantile(np.diff(reached, prepend=0.0) @ values / level, share))

    return end(0, _TAIL), end(-1, 1 - _TAIL)
