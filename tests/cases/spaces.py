"""Environments with unusual actions, tables and ways of being made."""

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.own_tasks import Stall


class Lunch(gymnasium.Env):
    """A drink of 2 and a dish of 3, numbered from 1. It pays 10 × drink + dish. Pie is off."""

    action_space = spaces.MultiDiscrete([2, 3], start=[1, 1])
    observation_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return 1, 10.0 * action[0] + action[1], True, False, {}


class NamedLunch(Lunch):
    def get_action_meanings(self):
        return ["tea", "milk"], ["soup", "stew", "pie"]

    def action_masks(self):
        return [True, True, True, True, False]


class Corridor(gymnasium.Env):
    """Three rooms. The door to the treasure is locked in each, so the best return is 1 a room."""

    action_space = spaces.Discrete(3)
    observation_space = spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.room = 0
        return 0, {}

    def action_masks(self):
        return np.arange(3) != self.room

    def step(self, door):
        assert door != self.room, "locked"
        self.room += 1
        return self.room, float(door == self.room % 3), self.room == 3, False, {}


class Tabled(gymnasium.Env):
    """From 5, wait for 1 and a fair chance of the end, or leave for 3. From 6 one can only leave.

    Under the uniform policy at discount 1, waiting at 5 is worth 1 + 3 / 2.
    """

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(3, start=5)
    P = {
        5: {0: [(0.5, 6, 1.0, False), (0.5, 7, 1.0, True)], 1: [(1.0, 7, 3.0, True)]},
        6: {1: [(1.0, 7, 3.0, True)]},
    }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.s = 5
        return self.s, {}

    def step(self, action):
        outcomes = self.P[self.s].get(action, self.P[self.s][1])
        _, self.s, reward, ended = outcomes[self.np_random.integers(len(outcomes))]
        return self.s, reward, ended, False, {}


def doubled():
    return gymnasium.wrappers.TransformReward(Tabled(), lambda reward: 2 * reward)


def limited(price=3, sign=("open", 9)):
    return gymnasium.wrappers.TimeLimit(Stall(price), 2)


def nothing():
    return None


class Endless(Stall):
    def step(self, action):
        return 0, 1.0, False, False, {}


class Loaded(Tabled):
    """Its step favours one outcome, though its table says that they are even."""

    def step(self, action):
        if self.s == 6 or action == 1:
            return super().step(action)
        _, self.s, reward, ended = self.P[5][0][int(self.np_random.random() < 0.7)]
        return self.s, reward, ended, False, {}


class Misplaced(Tabled):
    initial_state_distrib = (0, 1, 0)


class TwoByTwo(Lunch):
    action_space = spaces.MultiDiscrete([2, 2])

    def reset(self, **arguments):
        return super().reset(**arguments)[0], {"action_mask": np.array([1, 0, 0, 1])}
