"""Step sizes that decay over a run, for the agents that learn by TD without a network."""

import math
from functools import lru_cache

import numpy as np
from pydantic import Field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.options import Options, Prominent

_DECAY_FROM = 0.3
# Targets for (updates per weight) × (step size), at the start and at the end of a run. The first
# step size must propagate values across the states early in the run, and the last must still be
# large enough to move them.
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
    """Choose the initial step size for tabular TD(0), given the `updates` that each entry gets."""
    return float(f"{np.clip(_FIRST_REACH / updates, _SMALLEST_FIRST, _LARGEST_FIRST):.2g}")


def decay_for(updates: float, step_size: float, most: float) -> float:
    """Choose a `step_decay`, from 1 to `most`, under which learning lasts to the end of the run."""
    reach = step_size * updates
    spare = max(reach / _FIRST_REACH, 1)  # which is better spent on averaging the noise away
    return float(f"{np.clip(spare * reach / _LAST_REACH, 1, most):.2g}")


def schedule(start: int, count: int, total: int, decay: float) -> Array:
    """Return the multipliers of the step sizes: 1 at first, and then decaying exponentially."""
    slope = math.log(decay) / (1 - _DECAY_FROM)
    rates: Array = math.exp(slope * (_DECAY_FROM - start / total)) * _fall(slope / total, count)
    return rates if rates[0] <= 1 else np.minimum(rates, 1)


@lru_cache(maxsize=2)
def _fall(rate: float, count: int) -> Array:
    return np.asarray(np.exp(-rate * np.arange(count)))
