"""Whole episodes under a policy, with the task's time limit."""

from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator


@dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken in `states[t]` and paid `rewards[t]`. One more state ends it."""

    states: Array
    actions: Array
    rewards: Array

    def action_at(self, index: int) -> int | None:
        return int(self.actions[index]) if index < len(self.actions) else None


def play(
    simulator: Simulator, policy: Policy, count: int, rng: np.random.Generator
) -> tuple[Array, Episode]:
    """The undiscounted returns of `count` episodes, and the first of them in full."""
    states = simulator.start(count, rng)
    returns, playing = np.zeros(count), np.arange(count)
    visited, taken, paid = [states[0]], [], []
    for _ in range(simulator.time_limit):
        draws = rng.random((len(playing), 1 + simulator.draw_count))
        actions = policy.act(states, draws[:, 0])
        states, rewards, terminated = simulator.step(states, actions, draws[:, 1:])
        returns[playing] += rewards
        if playing[0] == 0:
            visited.append(states[0].copy())
            taken.append(actions[0])
            paid.append(rewards[0])
        states, playing = states[~terminated], playing[~terminated]
        if not len(playing):
            break
    return returns, Episode(np.array(visited), np.array(taken), np.array(paid))
