"""Each reset() moves on to the next of four recorded days, as in a backtest."""

import gymnasium
import numpy as np
from gymnasium import spaces

PRICES = (1.0, 3.0, 5.0, 7.0)


class Tariffs(gymnasium.Env):
    """A day has two hours. Selling (action 1) earns that day's price, which shows after one hour."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 10, (2,))

    def __init__(self):
        self.day = -1

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day, self.hour = (self.day + 1) % len(PRICES), 0
        return np.float32([0, 0]), {}

    def step(self, sell):
        self.hour += 1
        price = PRICES[self.day]
        return np.float32([self.hour, price]), price * sell, self.hour == 2, False, {}


class SavedTariffs(Tariffs):
    def save_state(self):
        return self.day, self.hour

    def restore_state(self, saved):
        self.day, self.hour = saved


def sell(observation):
    return 1


class Rewinds(Tariffs):
    """A seed starts the data again."""

    def reset(self, *, seed=None, options=None):
        self.day = self.day if seed is None else -1
        return super().reset(seed=seed)


class ByTheHour(Tariffs):
    """It is the steps that move through the data, and a reset goes on from where they stopped."""

    hours = 0

    def reset(self, *, seed=None, options=None):
        self.day = self.hours // 2 - 1
        return super().reset(seed=seed)

    def step(self, sell):
        self.hours += 1
        return super().step(sell)


class Dated(Tariffs):
    """Each day shows its date, so no two episodes look alike."""

    date = 0

    def reset(self, *, seed=None, options=None):
        self.date += 1
        return super().reset(seed=seed)[0] + np.float32([0, 1 / self.date]), {}


class Unseeded(gymnasium.Env):
    """Its reset() omits super().reset. Action 1 pays a coin tossed then, and one tossed later."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        self.coin = self.np_random.integers(2)
        return 0, {}

    def step(self, action):
        return 0, float(action * (self.coin + self.np_random.integers(2))), True, False, {}
