"""Environments whose actions are vectors, and policies for them."""

import gymnasium
import numpy as np
from gymnasium import spaces

A = np.array([[0.9, 0.2], [-0.1, 0.8]])
B = np.array([[0.5, 0.0], [0.2, 0.7]])
GAIN = np.array([[0.6, 0.3], [-0.2, 0.5]])
START, NOISE, EFFORT, STEPS = np.array([1.5, -1.0]), 0.4, 0.3, 6


class Linear(gymnasium.Env):
    """A linear system with Gaussian noise and a quadratic cost."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)

    def __init__(self, noise=NOISE):
        self.noise = noise

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = START.copy()
        return self.x.copy(), {}

    def step(self, action):
        cost = self.x @ self.x + EFFORT * action @ action
        self.x = A @ self.x + B @ action
        if self.noise:
            self.x += self.noise * self.np_random.standard_normal(2)
        return self.x.copy(), -cost, False, False, {}


def regulator(x):
    return -GAIN @ x


class Switches(gymnasium.Env):
    """Each step pays the action, read as digits in base 10. It ends after three."""

    observation_space = spaces.Box(0, 3, (1,))

    def __init__(self, kind="binary", size=2, masked=False):
        binary = kind == "binary"
        self.action_space = spaces.MultiBinary(size) if binary else spaces.MultiDiscrete([9] * size)
        self.masked = masked

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return np.zeros(1, np.float32), self._info()

    def step(self, action):
        assert self.action_space.contains(action)
        assert not (self.masked and self.t and action[0] == 8)
        self.t += 1
        paid = float(action @ 10 ** np.arange(len(action)))
        return np.full(1, self.t, np.float32), paid, self.t == 3, False, self._info()

    def _info(self):
        if not self.masked:
            return {}
        mask = np.ones(self.action_space.nvec.sum(), bool)
        mask[8] = self.t == 0
        return {"action_mask": mask}


def two_ones(_):
    return np.ones(2, int)


def seven_ones(_):
    return np.ones(7, int)


def damping(observation):
    """For Pendulum."""
    return np.clip([-0.5 * observation[2] - observation[1]], -2, 2)
