"""Plays episodes that fork into a branch for every action, and plays merged branches once.

Under common random numbers all the branches of an episode take the same draws at the same step.
So a branch that reaches the state of any other, even one from an earlier fork, has merged with it.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.state_dict import as_arrays, refill
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.envs.draws import choose

ENDED, BOOTSTRAPPED = -1, -2
"""In place of the next state's index: nothing follows, or the rollout was stopped there."""
_ENDLESS = 2**62


class Moves(NamedTuple):
    """One step of every branch. A next state is given as its index among the next step's."""

    states: Array
    actions: Array
    rewards: Array
    following: Array
    """[branches] each: what the policy chose, earned and reached."""
    forks: Array
    """[forks]: the states at which every action was played."""
    fork_rewards: Array
    fork_following: Array
    """[forks, actions] each. The reward is NaN for an action that the state lacks."""
    cost: int
    """In steps of the environment."""


class Branches:
    """An episode forks with probability `fork_rate`, unless it has `most` branches already.

    A branch lasts for `length` steps after the last fork that has merged with it.
    """

    def __init__(
        self,
        problem: Problem,
        episodes: int,
        fork_rate: float,
        most: int,
        length: int,
        rng: np.random.Generator,
    ) -> None:
        assert problem.policy is not None
        self._problem, self._policy, self._env = problem, problem.policy, problem.simulator
        self._fork_rate, self._most, self._length, self._rng = fork_rate, most, length, rng
        self._states = self._starts(episodes)
        self._episode = np.arange(episodes)
        self._steps_left = np.full(episodes, _ENDLESS)
        self._main = np.arange(episodes)
        """For each episode, the state that it has itself reached."""
        self._elapsed = np.zeros(episodes, dtype=np.int64)

    def step(self) -> Moves:
        env, states, main, rng = self._env, self._states, self._main, self._rng
        shared = self._problem.coupling == "shared"
        draws = rng.random((len(main) if shared else len(states), 1 + env.draw_count))
        draws = draws[self._episode] if shared else draws
        actions = self._policy.act(states, draws[:, 0])
        going = np.flatnonzero((self._steps_left > 0) & ~env.is_truncated(states))
        has_room = np.bincount(self._episode) < self._most
        forks = main[(rng.random(len(main)) < self._fork_rate) & has_room]
        legal = env.available(states[forks])
        fork, other = np.nonzero(legal & (np.arange(len(env.actions)) != actions[forks, None]))

        sources, own = np.append(going, forks[fork]), len(going)
        outcome = env.step(states[sources], np.append(actions[going], other), draws[sources, 1:])
        paid = env.clipped(outcome.rewards)
        lasting = np.append(self._steps_left[going], np.full(len(fork), self._length)) - 1
        reached = self._go_on(outcome.states, outcome.terminated, sources, lasting)

        rewards, following = np.zeros(len(states)), np.full(len(states), BOOTSTRAPPED)
        rewards[going], following[going] = paid[:own], reached[:own]
        fork_rewards = np.where(legal, rewards[forks, None], np.nan)
        fork_following = np.where(legal, following[forks, None], ENDED)
        fork_rewards[fork, other], fork_following[fork, other] = paid[own:], reached[own:]
        self._main = following[main]
        self._begin_again(outcome.states[np.searchsorted(going, main)])
        parts = states, actions, rewards, following, forks, fork_rewards, fork_following
        return Moves(*parts, cost=len(sources))

    def state_dict(self) -> Arrays:
        counts = self._episode, self._steps_left, self._main, self._elapsed
        return (
            as_arrays({"rng": self._rng})
            | dict(zip(("episode", "steps_left", "main", "elapsed"), counts, strict=True))
            | under("states", self._env.codec.serialize(self._states))
        )

    def load_state_dict(self, stored: Arrays) -> bool:
        """Return False if the stored states cannot be reached again. New episodes then start."""
        states = self._env.codec.deserialize(group(stored, "states"))
        if states is None:
            return False
        refill({"rng": self._rng}, stored)
        self._states, self._episode = states.copy(), stored["episode"].copy()
        self._steps_left, self._main = stored["steps_left"].copy(), stored["main"].copy()
        self._elapsed = stored["elapsed"].copy()
        return True

    def _go_on(self, states: Array, terminated: Array, sources: Array, lasting: Array) -> Array:
        """Keep one of each set of merged branches, and say where each of them now is."""
        episodes = self._episode[sources]
        order = np.argsort(episodes, kind="stable")  # an episode's states are stored together
        order = order[~terminated[order]]
        places: dict[Hashable, int] = {}
        reached = np.full(len(states), ENDED)
        reached[order] = [
            places.setdefault(key, len(places))
            for key in self._keys(states[order], episodes[order])
        ]
        kept = order[np.unique(reached[order], return_index=True)[1]]
        self._states, self._episode = states[kept], episodes[kept]
        self._steps_left = np.zeros(len(kept), dtype=np.int64)
        np.maximum.at(self._steps_left, reached[order], lasting[order])
        return reached

    def _keys(self, states: Array, episodes: Array) -> list[Hashable]:
        """Keys that are equal for branches with the same future.

        Equal observations are not enough.
        """
        hidden = states.dtype == object and any(x.identity is None for x in states[:, 0])
        if hidden or self._policy.memory or self._problem.coupling == "first-step":
            return list(range(len(states)))
        own = states[:, 0] if states.dtype == object else [each.tobytes() for each in states]
        return list(zip(episodes.tolist(), own, strict=True))

    def _begin_again(self, last: Array) -> None:
        """An episode at its time limit continues as a branch, as returns have no horizon."""
        self._elapsed += 1
        over = (self._main == ENDED) | (self._elapsed >= self._env.time_limit)
        over |= self._env.is_truncated(last)
        if not (count := int(over.sum())):
            return
        self._steps_left[self._main[over & (self._main != ENDED)]] = self._length
        slow = self._env.slow
        new = self._env.starts.following(last[over], self._rng) if slow else self._starts(count)
        self._main[over], self._elapsed[over] = len(self._states) + np.arange(count), 0
        self._states = np.concatenate([self._states, new])
        self._episode = np.append(self._episode, np.flatnonzero(over))
        self._steps_left = np.append(self._steps_left, np.full(count, _ENDLESS))

    def _starts(self, count: int) -> Array:
        """On a finite environment, half of the episodes start at a random state."""
        if (table := self._env.table) is None:
            return self._env.start(count, self._rng)
        probabilities = table.start_probability / 2
        probabilities[table.live_states] += 0.5 / len(table.live_states)
        return choose(probabilities, self._rng.random(count))
