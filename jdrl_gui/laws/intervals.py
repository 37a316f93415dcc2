"""95% confidence intervals, each as (low, high). docs/methods/monte-carlo.md explains the methods.

An end that the samples cannot bound is infinite. scipy.stats is imported late, as it is slow.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array

Interval = tuple[float, float]
UNKNOWN: Interval = (math.nan, math.nan)
UNBOUNDED: Interval = (-math.inf, math.inf)

TAIL, _Z = 0.025, 1.959963984540054
ENOUGH = 200
"""This many samples include an outcome of probability 0.02 in 98% of trials."""
_EXTREMES = 5
# The 5th percentile of a Poisson rate after 0 to 3 events.
_FEW_EVENTS = np.array([0.0, 0.051293, 0.355362, 0.817691, math.inf])


def probability_interval(probability: Array | float, count: int) -> tuple[Any, Any]:
    """Wilson's, as Brown, Cai and DasGupta (2001) modify it for an event seen only a few times."""

    def low(share: Any) -> Any:
        margin = _Z * np.sqrt(np.maximum(share * (1 - share), 0) * count + _Z**2 / 4)
        wilson = (share * count + _Z**2 / 2 - margin) / (count + _Z**2)
        poisson = _FEW_EVENTS[np.clip(np.rint(share * count), 0, 4).astype(int)] / count
        return np.maximum(np.minimum(wilson, poisson), 0)

    return low(probability), 1 - low(1 - probability)


def quantile_interval(values: Array, counts: Array, level: float) -> Interval:
    """Between two order statistics. Sorted `values` [K] were each seen `counts` [K] times."""
    from scipy import stats

    reached = np.rint(counts.cumsum())
    ranks = np.add(stats.binom.ppf([TAIL, 1 - TAIL], reached[-1], level), [0, 1])
    low, high = np.r_[-np.inf, values, np.inf][np.searchsorted(np.r_[0, reached], ranks)]
    return float(low), float(high)


def unseen_outcomes(values: Array, counts: Array) -> Array:
    """[2]: a guess at the mean outcome below all of the sorted `values`, and at that above them.

    Each tail is extrapolated as an exponential one, from the few samples at its end.
    """

    def beyond(ordered: Array, seen: Array) -> float:
        last = ordered.repeat(np.clip(np.rint(seen), 1, _EXTREMES + 1).astype(int))[: _EXTREMES + 1]
        return float(last[0] + (last[:-1] - last[-1]).sum() / max(len(last) - 1, 1))

    ends = slice(_EXTREMES + 1), slice(None, -_EXTREMES - 2, -1)
    return np.array([beyond(values[end], counts[end]) for end in ends])


def mean_interval(values: Array, counts: Array, unseen: Array, tail: float = TAIL) -> Interval:
    """For the mean of `values` [K], each seen `counts` [K] times. Each end misses by `tail`.

    This is the Bayesian bootstrap, with one more sample at `unseen[0]` for the low end and at
    `unseen[1]` for the high end. Its first three moments are known, so nothing is resampled.
    """
    total, origin = counts.sum() + 1, counts @ values / counts.sum()
    if not (scale := unseen[1] - unseen[0]):
        return (float(unseen[0]),) * 2 if total > ENOUGH + 0.5 else UNBOUNDED
    seen, extra = (values - origin) / scale, (unseen - origin) / scale
    mean, squares = extra / total, counts * seen * seen
    second = (squares.sum() + extra**2) / total - mean**2
    third = (squares @ seen + extra**3) / total - 3 * mean * second - mean**3
    error = np.sqrt(np.maximum(second, 1e-40) / (total + 1))
    skew = np.where(second > 1e-24, 2 * third / ((total + 1) * (total + 2)) / error**3, 0)
    low, high = origin + scale * (
        mean + error * _skewed_quantiles(np.array([tail, 1 - tail]), skew)
    )
    return float(np.clip(low, unseen[0], origin)), float(np.clip(high, origin, unseen[1]))


def _skewed_quantiles(levels: Array, skew: Array) -> Array:
    """As `scipy.stats.pearson3.ppf`, whose import would add a tenth to a short training run."""
    from scipy.special import gammaincinv

    rate = 2 / np.where(np.abs(skew) < 1e-5, 1e-5, skew)
    return np.asarray(gammaincinv(rate**2, np.where(rate < 0, 1 - levels, levels)) / rate - rate)


def correlation_interval(points: Array, counts: Array) -> Interval:
    """Of pairs `points` [K, 2], each seen `counts` [K] times."""
    return _fisher_interval(points, counts, lambda first, second: np.sqrt(first * second))


def variance_ratio_interval(points: Array, counts: Array) -> Interval:
    """The same for (Var X + Var Y) / Var(X − Y), which is 1 / (1 − 2 Cov / (Var X + Var Y))."""
    low, high = _fisher_interval(points, counts, lambda first, second: (first + second) / 2)
    return 1 / (1 - low), 1 / (1 - high) if high < 1 - 1e-9 else math.inf


def _fisher_interval(points: Array, counts: Array, scale: Callable[[Any, Any], Any]) -> Interval:
    """For the covariance over a `scale` of the two variances, by Fisher's transform.

    The standard error is the larger of the usual one and the jackknife's.
    """
    from scipy import stats

    def fisher(first: Any, second: Any, covariance: Any) -> Any:
        return np.arctanh(np.clip(covariance / scale(first, second), -1 + 1e-13, 1 - 1e-13))

    count = round(counts.sum())
    x, y = (points - counts @ points / count).T
    products = np.array([x * x, y * y, x * y])
    sums = products @ counts
    with np.errstate(all="ignore"):
        centre, without = fisher(*sums), fisher(*(sums[:, None] - products * count / (count - 1)))
        squares = (without - counts @ without / count) ** 2
    on_a_line = abs(centre) > 12
    if count < (ENOUGH if on_a_line else 4) or not np.isfinite(variance := counts @ squares):
        return -1.0, 1.0
    # Satterthwaite's degrees of freedom, which are few if a few samples supply the variance.
    unevenness = counts @ (squares / variance - 1 / count) ** 2 if variance > 1e-30 else 0
    freedom = 2 / max(unevenness, 2 / (count - 1))
    margin = max(stats.t.isf(TAIL, freedom) * math.sqrt(variance), _Z / math.sqrt(count - 3))
    return math.tanh(centre - margin), math.tanh(centre + margin)
