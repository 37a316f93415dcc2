"""Discounted returns of groups of branches that share their draws."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.draws import Coupling, Uniforms, coupled_draws
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator

LONGEST_ROLLOUT = 10_000


class Returns(NamedTuple):
    returns: Array  # [groups, branches]
    cut: Array  # [groups]: a branch was stopped while its tail still mattered
    steps: int


class Step(NamedTuple):
    """Of the branches that were still playing."""

    number: int
    rows: Array  # group × branches + branch
    actions: Array
    rewards: Array  # as they count towards the return
    states: Array  # that were reached
    terminated: Array


def play_returns(
    simulator: Simulator,
    policy: Policy | Sequence[Policy],
    gamma: float | Array,
    states: Array,
    first_actions: Array | None,
    rng: Uniforms,
    coupling: Coupling = "shared",
    watch: Callable[[Step], object] | None = None,
) -> Returns:
    """From `states` [groups, branches, ...], with no time limit.

    `policy` may be one for each branch. `gamma` is one discount, or a finite task's on entering
    each state. A branch whose state lacks its first action is not played, and its return is NaN.
    """
    shape, draw_count = states.shape, 1 + simulator.draw_count
    states = states.reshape(-1, *shape[2:]).copy()
    returns = np.zeros(len(states))
    if first_actions is not None:
        legal = simulator.available(states)[np.arange(len(states)), first_actions.ravel()]
        returns[~legal] = np.nan
    alive = np.flatnonzero(~simulator.is_terminal(states) & ~np.isnan(returns))
    cut, negligible = np.zeros(shape[0], dtype=bool), simulator.negligible_discount
    largest, weights = float(np.max(gamma)), np.ones(len(states))
    needed = math.log(negligible) / math.log(max(largest, 1e-300)) if largest < 1 else math.inf

    played = 0
    for step in range(math.ceil(min(needed, LONGEST_ROLLOUT))):
        if simulator.slow:  # only a stateful environment can decline to go on
            stopped = simulator.is_truncated(states[alive])
            cut[alive[stopped] // shape[1]], alive = True, alive[~stopped]
        if not len(alive):
            break
        carry_on()
        played += 1
        places = (simulator.places(states) if coupling == "same-state" else states).reshape(shape)
        draws = coupled_draws(coupling if step else "shared", places, draw_count, rng)
        draws = draws.reshape(-1, draw_count).take(alive, axis=0)
        current = states.take(alive, axis=0)
        if step or first_actions is None:
            actions = _act(policy, alive % shape[1], current, draws[:, 0])
        else:
            actions = first_actions.ravel()[alive]
        states[alive], rewards, terminated = simulator.step(current, actions, draws[:, 1:])
        rewards = simulator.clipped(rewards)
        if watch:
            watch(Step(step, alive, actions, rewards, states[alive], terminated))
        if isinstance(gamma, np.ndarray):
            returns[alive] += weights[alive] * rewards
            weights[alive] *= gamma[states[alive]]
            terminated = terminated | (weights[alive] < negligible)
        else:
            returns[alive] += gamma**step * rewards
        alive = alive[~terminated]

    cut[alive // shape[1]] |= needed > LONGEST_ROLLOUT
    return Returns(returns.reshape(shape[:2]), cut, played)


def _act(
    policy: Policy | Sequence[Policy], branches: Array, states: Array, uniforms: Array
) -> Array:
    if isinstance(policy, Policy):
        return policy.act(states, uniforms)
    actions = np.zeros(len(states), dtype=np.int64)
    for branch, own in enumerate(policy):
        if (rows := branches == branch).any():
            actions[rows] = own.act(states[rows], uniforms[rows])
    return actions
