"""A greedy policy's mean return, as a learning curve with a 95% interval."""

import math

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.evaluation.episodes import Evaluation


def greedy_columns(returns: Array) -> dict[str, float]:
    """An interval that the episodes are too few to bound is NaN."""
    ends = Evaluation(returns, np.empty(0), None, None).interval
    low, high = ends if np.isfinite(ends).all() else (math.nan, math.nan)
    interval = {"greedy_return_low": low, "greedy_return_high": high}
    return {
        "greedy_return": float(returns.mean()),
        "greedy_episodes": float(len(returns)),
        **interval,
    }
