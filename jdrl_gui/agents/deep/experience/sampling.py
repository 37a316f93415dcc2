"""The replay's rules for a batch, compiled so that Python's loop and numba's share them."""

import numpy as np
from numpy.random import Generator

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled

_TRIES_FOR_EACH_ROW = 24


@compiled(nogil=False)
def draw_slots(forked: Array, count: int, forks: int, rng: Generator) -> Array:
    """Sample `forks` forks, and then continued pairs, or more forks if there are too few pairs."""
    slots, found, others = np.empty(count, np.int64), 0, forks
    for _ in range(_TRIES_FOR_EACH_ROW * count):
        slot = int(rng.random() * len(forked))
        if not forked[slot]:
            if others < count:
                slots[others], others = slot, others + 1
        elif found < forks:
            slots[found], found = slot, found + 1
        if found == forks and others == count:
            return slots
    every_fork = np.flatnonzero(forked)
    for row in range(count):
        if found <= row < forks or row >= others:
            slots[row] = every_fork[int(rng.random() * len(every_fork))] if len(every_fork) else 0
    return slots


@compiled(nogil=False)
def sum_rewards(
    follows: Array,
    rewards: Array,
    terminated: Array,
    environments: int,
    powers: Array,
    slots: Array,
    returns: Array,
    discounts: Array,
) -> Array:
    """Fill each slot's n-step `returns` and `discounts`, and return the slot of its last step."""
    last = np.empty_like(slots)
    for row in range(len(slots)):
        slot, length = slots[row], 0
        for branch in range(rewards.shape[1]):
            returns[row, branch] = 0
        while length < len(powers) - 1 and (not length or follows[slot]):
            for branch in range(rewards.shape[1]):
                returns[row, branch] += powers[length] * rewards[slot, branch]
            last[row], slot, length = slot, slot + environments, length + 1
            slot -= len(follows) * (slot >= len(follows))
        for branch in range(rewards.shape[1]):
            discounts[row, branch] = 0 if terminated[last[row], branch] else powers[length]
    return last


@compiled(nogil=False)
def possible_returns(reward_range: Array, gamma: float) -> tuple[float, float]:
    """Bounds on any return, given the least and greatest reward of ordinary and of final steps."""
    low = min(reward_range[0, 0], reward_range[1, 0])
    high = max(reward_range[0, 1], reward_range[1, 1])
    horizon = 1 / max(1 - gamma, 1e-12)
    return min(low, low * horizon), max(high, high * horizon)
