"""Array types shared by every layer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]


def interval_overlap(low: Array, high: Array, other_low: Array, other_high: Array) -> Array:
    """The length that two intervals have in common, elementwise."""
    return np.asarray(np.maximum(np.minimum(high, other_high) - np.maximum(low, other_low), 0.0))
