"""Notices from the replay that a policy has come to earn returns beyond C51's atoms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array

if TYPE_CHECKING:
    from jdrl_gui.agents.deep.experience.collector import Steps

_TOLERATED = 0.01  # spacings, that cutting returns off may take from their mean
_HEADROOM = 0.25  # of the new width


def shortfalls(problem: Problem, steps: Steps, atoms: Array) -> tuple[float, float]:
    """How far the lowest atom should fall and the highest rise, from steps [rounds, games, ...].

    A return counts only if it is out of range whatever the steps that were not seen would add.
    """
    low, high = atoms[[0, -1]].tolist()
    if problem.policy:
        downward = upward = steps.follows[1:]
    else:  # the best policy earns what any other has, and need not repeat its losses
        same = steps.next_observations[:-1] == steps.observations[1:]
        upward = same.all(axis=tuple(range(2, same.ndim)))
        downward = np.zeros_like(upward)
    rewards, discounts = steps.rewards[..., 0], problem.gamma * ~steps.terminated[..., 0]
    below = low + _least_returns(-rewards, discounts, downward, -high)
    above = _least_returns(rewards, discounts, upward, low) - high
    down, up = (
        float(each.max()) if each.clip(0).mean() > _TOLERATED * (atoms[1] - low) else 0.0
        for each in (below, above)
    )
    headroom = _HEADROOM * (high - low + down + up)
    return down and down + headroom, up and up + headroom


def _least_returns(rewards: Array, discounts: Array, goes_on: Array, floor: float) -> Array:
    returns = rewards + discounts * floor
    for row in reversed(range(len(goes_on))):
        returns[row] += discounts[row] * goes_on[row] * np.maximum(returns[row + 1] - floor, 0)
    return np.asarray(returns)
