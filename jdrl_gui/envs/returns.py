"""Discounted returns of groups of branches that share their draws."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Coupling, Uniforms, coupled_draws
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import LONGEST_EPISODE, Simulator

LONGEST_ROLLOUT = 10_000


class Ending(NamedTuple):
    """Where a rollout stops if it has not terminated."""

    horizon: int | None = None
    """How many rewards count."""
    episodic: bool = False
    """Whether the environment's own truncation ends the return, or only cuts it short."""
    negligible: float | None = None
    """The discount at which the rest is dropped, if not the environment's usual one."""


class Returns(NamedTuple):
    returns: Array  # [groups, branches]
    cut: Array  # [groups]: a branch was stopped while its tail still mattered
    steps: int
    tails: Array  # [groups]: the largest discount at which a horizon or a cut stopped a branch
    largest: float  # in size, of the returns from any step onwards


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
    ending: Ending = Ending(),  # noqa: B008 - it is immutable
) -> Returns:
    """From `states` [groups, branches, ...].

    `policy` may be one for each branch. `gamma` is one discount, or a finite environment's on
    entering each state. A branch whose state lacks its first action is not played, and its return
    is NaN.
    """
    shape, draw_count = states.shape, 1 + simulator.draw_count
    states = states.reshape(-1, *shape[2:]).copy()
    returns = np.zeros(len(states))
    if first_actions is not None:
        legal = simulator.available(states)[np.arange(len(states)), first_actions.ravel()]
        returns[~legal] = np.nan
    alive = np.flatnonzero(~simulator.is_terminal(states) & ~np.isnan(returns))
    cut, tails = np.zeros(shape[0], dtype=bool), np.zeros(shape[0])
    negligible = ending.negligible or simulator.negligible_discount
    largest, weights = float(np.max(gamma)), np.ones(len(states))
    needed = math.log(negligible) / math.log(max(largest, 1e-300)) if largest < 1 else math.inf
    cap = LONGEST_EPISODE if simulator.slow else LONGEST_ROLLOUT
    longest = cap if ending.horizon is None else ending.horizon

    played, paid = 0, list[tuple[Array, Array]]()
    for step in range(math.ceil(min(needed, longest))):
        if simulator.slow:  # only a stateful environment can decline to go on
            stopped = simulator.is_truncated(states[alive])
            groups, alive = alive[stopped] // shape[1], alive[~stopped]
            tails[groups] = np.maximum(tails[groups], largest**step)
            cut[groups] |= not ending.episodic and largest**step > NEGLIGIBLE_TAIL
        if not len(alive):
            break
        check_cancelled()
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
        if simulator.slow:
            paid.append((alive, rewards))
        alive = alive[~terminated]

    if needed > longest:
        groups = alive // shape[1]
        tails[groups] = np.maximum(tails[groups], largest**longest)
        cut[groups] |= ending.horizon is None
    onward, most = np.zeros(len(states)), 0.0
    for rows, rewards in reversed(paid):
        onward[rows] = rewards + largest * onward[rows]
        most = max(most, float(np.abs(onward).max()))
    return Returns(returns.reshape(shape[:2]), cut, played, tails, most)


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
