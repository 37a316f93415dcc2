"""Notices from the replay that a policy has come to earn returns beyond C51's atoms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array

if TYPE_CHECKING:
    from jdrl_gui.agents.deep.experience.collector import Steps

_TOLERATED = 0.01  # how far clipping may move the mean return, in atom spacings
_HEADROOM = 0.25  # of the new width
_SIGNIFICANCE = 1e-3


def shortfalls(
    problem: Problem, steps: Steps, atoms: Array, all_losses: bool
) -> tuple[float, float]:
    """How far the lowest atom should fall and the highest rise, from steps [rounds, games, ...].

    A return counts only if it is out of range whatever the steps that were not seen would add.
    Under control, a run of losses counts only with `all_losses`.
    """
    low, high = atoms[[0, -1]].tolist()
    if problem.policy:
        downward = upward = steps.follows[1:]
    else:  # the best policy matches any policy's gains, but can avoid its losses
        same = steps.next_observations[:-1] == steps.observations[1:]
        upward = same.all(axis=tuple(range(2, same.ndim)))
        downward = upward & all_losses
    rewards, discounts = steps.rewards[..., 0], problem.gamma * ~steps.terminated[..., 0]
    below = low + _least_returns(-rewards, discounts, downward, -high)
    above = _least_returns(rewards, discounts, upward, low) - high
    down, up = (
        float(each.max()) if each.clip(0).mean() > _TOLERATED * (atoms[1] - low) else 0.0
        for each in (below, above)
    )
    headroom = _HEADROOM * (high - low + down + up)
    return down and down + headroom, up and up + headroom


def rounds_since_growth(rewards: Array) -> int:
    """Count the last rounds of `rewards` [rounds, games] that are on a larger scale, or return 0.

    The games are independent, so it is no accident if many first see such a reward late.
    """
    low, high = np.minimum.accumulate(rewards.min(1)), np.maximum.accumulate(rewards.max(1))
    size = np.maximum(high - low, np.maximum(high, -low))
    floor, ceiling = low - size, high + size
    for cut in (np.flatnonzero((low[1:] < floor[:-1]) | (high[1:] > ceiling[:-1])) + 1).tolist():
        late = rewards[cut:]
        games = ((late < floor[cut - 1]) | (late > ceiling[cut - 1])).any(0).sum()
        if len(late) <= 2 * cut and (len(late) / len(rewards)) ** games < _SIGNIFICANCE:
            return len(late)
    return 0


def _least_returns(rewards: Array, discounts: Array, goes_on: Array, floor: float) -> Array:
    returns = rewards + discounts * floor
    for row in reversed(range(len(goes_on))):
        returns[row] += discounts[row] * goes_on[row] * np.maximum(returns[row + 1] - floor, 0)
    return np.asarray(returns)
