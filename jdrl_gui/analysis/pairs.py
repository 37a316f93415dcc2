"""The pair of actions that is worth looking at, until the user picks one."""

import math

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.law import ZERO_SPREAD, Law
from jdrl_gui.runs.snapshot import Snapshot

_SAME_SHARE = 1e-8  # of the two variances. A gap with a smaller mean square is rounding error.
_TIED = 1e-9
_TWIN_HANDICAP = 0.25  # of the means' range, so that the plainest of some twins speaks for them


def leading_pairs(snapshot: Snapshot, laws: Law, weakest: bool = False) -> Array:
    """[states, 2]: the best action, and the next best (or the `weakest`) that differs from it.

    Whole policies keep their order. An action with no known mean is taken last.
    """
    mean, variance = np.atleast_2d(laws.mean, laws.variance)
    rows, count = np.arange(len(mean)), mean.shape[1]
    if count == 1 or snapshot.setup.problem.branches:
        return np.tile([0, min(1, count - 1)], (len(mean), 1))
    every_twin, handicap = snapshot.simulator.presentation.twins, np.zeros(mean.shape)
    for _, *later in every_twin:
        handicap[:, later] = _TWIN_HANDICAP * np.ptp(mean, axis=1, keepdims=True)
    best = _first_highest(mean - handicap / 5, np.isfinite(mean))
    own_mean, own_variance = mean[rows, best, None], variance[rows, best, None]
    covariance = laws.covariance.reshape(-1, count, count)[rows, best]
    # Where the dependence is unknown, equal moments are the only sign of sameness.
    covariance = np.where(np.isnan(covariance), np.sqrt(own_variance * variance), covariance)
    mean_square = (mean - own_mean) ** 2 + own_variance + variance - 2 * covariance
    same = mean_square <= _SAME_SHARE * (own_variance + variance) + (ZERO_SPREAD * mean) ** 2
    for twins in every_twin:
        same |= np.isin(best, twins)[:, None] & np.isin(np.arange(count), twins)
    others = np.arange(count) != best[:, None]
    for wanted in (np.isfinite(mean), ~same):
        others = np.where((others & wanted).any(1, keepdims=True), others & wanted, others)
    return np.column_stack([best, _first_highest((-mean if weakest else mean) - handicap, others)])


def leading_pair(snapshot: Snapshot, law: Law, weakest: bool = False) -> tuple[int, int]:
    if len(law.mean) == 2 and not snapshot.setup.problem.branches:  # a pointer asks this often
        one, other = law.mean.tolist()
        return (1, 0) if other - one > _TIED * abs(other) or math.isnan(one) else (0, 1)
    first, second = leading_pairs(snapshot, law, weakest)[0].tolist()
    return first, second


def _first_highest(values: Array, allowed: Array) -> Array:
    """Rounding does not break a tie."""
    values = np.where(allowed, np.nan_to_num(values), -1e300)
    top = values.max(1, keepdims=True)
    return np.asarray((values >= top - _TIED * np.abs(top)).argmax(1))
