"""Whole episodes under a policy, with the task's time limit."""

import math
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator, never_ending

LONGEST_WATCHED = 5000
"""A slow task's episode is cut here where it is played only to be looked at."""
_MOST_ENVS = 64
_TRIES_FOR_AN_ENDING = 10


@dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken in `states[t]` and paid `rewards[t]`. One more state ends it."""

    states: Array
    actions: Array
    rewards: Array

    def action_at(self, index: int) -> int | None:
        return int(self.actions[index]) if index < len(self.actions) else None


def play(
    simulator: Simulator,
    policy: Policy,
    count: int,
    rng: np.random.Generator,
    longest: int | None = None,
) -> tuple[Array, Episode]:
    """The undiscounted returns of `count` episodes, and the first of them in full."""
    if simulator.slow and count > _MOST_ENVS:
        shares = map(len, np.array_split(np.arange(count), -(-count // _MOST_ENVS)))
        totals, episode = play(simulator, policy, next(shares), rng, longest)
        others = (play(simulator, policy, share, rng, longest)[0] for share in shares)
        return np.concatenate([totals, *others]), episode
    states = simulator.start(count, rng)
    returns, playing = np.zeros(count), np.arange(count)
    visited, taken, paid = [states[0]], [], []
    for _ in range(min(simulator.time_limit, longest or simulator.time_limit)):
        carry_on()
        draws = rng.random((len(playing), 1 + simulator.draw_count))
        actions = policy.act(states, draws[:, 0])
        states, rewards, terminated = simulator.step(states, actions, draws[:, 1:])
        returns[playing] += rewards
        if playing[0] == 0:
            visited.append(states[0].copy())
            taken.append(actions[0])
            paid.append(rewards[0])
        going = ~terminated & ~simulator.is_truncated(states)
        states, playing = states[going], playing[going]
        if not len(playing):
            break
    return returns, Episode(np.array(visited), np.array(taken), np.array(paid))


def unpack_episode(simulator: Simulator, arrays: Arrays) -> Episode:
    """From a file, so it is checked before any of it is replayed."""
    actions, rewards = arrays["actions"], arrays["rewards"]
    longest = min(simulator.time_limit, LONGEST_WATCHED if simulator.slow else math.inf)
    if not (
        actions.shape == rewards.shape == (actions.size,)
        and 0 < len(actions) <= longest
        and actions.dtype.kind == "i"
        and 0 <= actions.min() <= actions.max() < len(simulator.actions)
        and len(states := simulator.unpack(arrays)) == len(actions) + 1
        and simulator.space.holds(states)
    ):
        raise JdrlError("its stored episode cannot have come from its task")
    return Episode(states, actions, rewards)


def require_an_ending(simulator: Simulator, policy: Policy | None, episodic: bool) -> None:
    """Among a few episodes, played at random if there is no policy yet.

    If the return is `episodic`, a truncation ends it too.
    """
    rng, playing = np.random.default_rng(0), policy or simulator.uniform_policy
    for _ in range(_TRIES_FOR_AN_ENDING):
        episode = play(simulator, playing, 1, rng, LONGEST_WATCHED)[1]
        last = episode.states[-1:]
        if simulator.is_terminal(last)[0] or (episodic and simulator.is_truncated(last)[0]):
            return
    raise never_ending(f"none of {_TRIES_FOR_AN_ENDING} ended within the time limit")
