"""The standard normal's distribution function and its inverse, under scipy's names.

Importing scipy.special takes a fifth of the time to a filled window, so small arrays do without.
"""

import math
from collections.abc import Callable
from statistics import NormalDist

import numpy as np

from jdrl_gui.base.arrays import Array

_SMALL = 1000


def ndtr(z: Array) -> Array:
    if z.size <= _SMALL:
        return _each(math.erfc, z / -math.sqrt(2)) / 2
    from scipy import special

    return np.asarray(special.ndtr(z))


def ndtri(probs: Array) -> Array:
    """The quantile function, for probabilities strictly between 0 and 1."""
    if probs.size <= _SMALL:
        return _each(NormalDist().inv_cdf, probs)
    from scipy import special

    return np.asarray(special.ndtri(probs))


def _each(function: Callable[[float], float], values: Array) -> Array:
    return np.fromiter(map(function, values.ravel().tolist()), float).reshape(values.shape)
