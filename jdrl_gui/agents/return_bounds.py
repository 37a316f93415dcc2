"""The lowest and highest possible return, given the rewards and the discount."""

import math
import sys

import numpy as np

from jdrl_gui.agents.agent import Problem, require_shapes
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.laws.distribution import UNBOUNDED, Bounds

NOTHING_SEEN: Bounds = (math.inf, -math.inf)
BOUNDS = "return_bounds"
"""Their name among an agent's arrays."""


def implied_bounds(ongoing: Array, final: Array, gamma: float) -> Bounds:
    """Bound the return, from the rewards of non-terminal steps and of terminal ones.

    Any reward may be the last, but only a non-terminal one can be repeated.
    """
    ongoing, final = ongoing.astype(float), final.astype(float)
    for_ever = ongoing / (1 - gamma) if gamma < 1 else ongoing[ongoing != 0] * math.inf
    ends = np.concatenate([ongoing, final, for_ever])
    return float(ends.min(initial=math.inf)), float(ends.max(initial=-math.inf))


def known_bounds(problem: Problem) -> Bounds:
    """Return the bounds from a finite environment's table. Other environments must be played."""
    if (table := problem.simulator.table) is None:
        return NOTHING_SEEN
    if table.reward_noise.any():
        return UNBOUNDED
    possible = (table.probability > 0) & ~table.terminal_states[:, None, None]
    rewards, ends = table.reward[possible], table.terminal[possible]
    return implied_bounds(rewards[~ends], rewards[ends], problem.gamma)


def widest(first: Bounds, second: Bounds) -> Bounds:
    return min(first[0], second[0]), max(first[1], second[1])


def storable(bounds: Bounds) -> Arrays:
    """A checkpoint holds only finite numbers, so the largest stands for infinity."""
    return {BOUNDS: np.nan_to_num(np.array(bounds, dtype=float))}


def stored_bounds(arrays: Arrays) -> Bounds:
    """The inverse of `storable`. If the arrays hold no bounds, the return is unbounded."""
    if BOUNDS not in arrays:
        return UNBOUNDED
    require_shapes(arrays, {BOUNDS: (2,)})
    low, high = map(float, arrays[BOUNDS])
    low, high = (x * math.inf if abs(x) == sys.float_info.max else x for x in (low, high))
    return low, high


def shown_bounds(arrays: Arrays) -> Bounds:
    """The bounds that a model is clipped to. There are none until a reward has been seen."""
    low, high = stored_bounds(arrays)
    return (low, high) if low <= high and low < math.inf and high > -math.inf else UNBOUNDED
