"""The mean of a curve over several seeds, with Student's 95% interval."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array


class Curve(NamedTuple):
    """Each array is [steps]. The interval is NaN where there is none."""

    steps: Array
    values: Array
    low: Array
    high: Array
    is_interpolated: bool = False
    """Whether any seed had no value at these steps, and was interpolated."""


def student_interval(values: Array) -> tuple[Array, Array, Array]:
    """The mean of `values` [seeds, ...] and the ends of its interval, which one seed lacks."""
    from scipy.special import stdtrit  # slow to import

    count = len(values)
    with np.errstate(over="ignore", invalid="ignore"):
        mean = values.mean(0)
        std = values.std(0, ddof=1) if count > 1 else np.nan
        reach = stdtrit(count - 1, 0.975) * std / np.sqrt(count)
        return mean, mean - reach, mean + reach


def aligned(seeds: Sequence[tuple[Array, Array]]) -> tuple[Array, Array, bool]:
    """Each seed's (steps, values) as steps [K] and values [seeds, K], as far as all of them reach.

    The steps are those that they share. If that would lose over half of them, or the last tenth
    of the run, they are the shortest run's, the others are interpolated, and the flag is true.
    """
    if not all(len(steps) for steps, _ in seeds):
        return np.zeros(0, int), np.zeros((len(seeds), 0)), False
    shared = reduce(np.intersect1d, (steps for steps, _ in seeds))
    shortest = min((steps for steps, _ in seeds), key=lambda steps: steps[-1])
    shortest = shortest[shortest >= max(steps[0] for steps, _ in seeds)]
    if 2 * len(shared) >= len(shortest) and (not len(shared) or shared[-1] >= 0.9 * shortest[-1]):
        return shared, np.array([y[np.isin(x, shared)] for x, y in seeds]), False
    return shortest, np.array([np.interp(shortest, x, y) for x, y in seeds]), True


def mean_curve(seeds: Sequence[tuple[Array, Array]]) -> Curve:
    """It is NaN wherever any seed is."""
    steps, values, is_interpolated = aligned(seeds)
    return Curve(steps, *student_interval(values), is_interpolated)
