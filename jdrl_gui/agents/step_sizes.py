"""Step sizes that decay over a run, for the agents that learn by TD without a network."""

import math
from functools import lru_cache

import numpy as np
from pydantic import Field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.options import Options, Prominent

_DECAY_FROM = 0.3
# A weight's updates in the run, times its first step size and times its last. The first must
# carry values across the states well within the run, and the last must still move them.
_FIRST_REACH, _LAST_REACH = 70.0, 15.0
_SMALLEST_FIRST, _LARGEST_FIRST = 0.03, 0.3


class DecaySettings(Options):
    step_decay: Prominent[float] = Field(
        1000.0,
        ge=1,
        le=1e9,
        description="Sets the factor by which the step sizes fall over the last 70% of the run. At "
        "1 they stay constant. The default is lower for a short run.",
    )


def first_step_size(updates: float) -> float:
    """For one-step TD on a table, each of whose entries will get about so many `updates`."""
    return float(f"{np.clip(_FIRST_REACH / updates, _SMALLEST_FIRST, _LARGEST_FIRST):.2g}")


def decay_for(updates: float, step_size: float, most: float) -> float:
    """The `step_decay`, from 1 to `most`, under which learning goes on to the end of the run."""
    reach = step_size * updates
    spare = max(reach / _FIRST_REACH, 1)  # which is better spent on averaging the noise away
    return float(f"{np.clip(spare * reach / _LAST_REACH, 1, most):.2g}")


def schedule(start: int, count: int, total: int, decay: float) -> Array:
    """What multiplies the step sizes: 1 at first, and then falling evenly in the logarithm."""
    slope = math.log(decay) / (1 - _DECAY_FROM)
    rates: Array = math.exp(slope * (_DECAY_FROM - start / total)) * _fall(slope / total, count)
    return rates if rates[0] <= 1 else np.minimum(rates, 1)


@lru_cache(maxsize=2)
def _fall(rate: float, count: int) -> Array:
    return np.asarray(np.exp(-rate * np.arange(count)))
