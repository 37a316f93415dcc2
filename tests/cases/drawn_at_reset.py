"""A market whose whole price path is drawn in reset(). The agent sees only today's price."""

import gymnasium
import numpy as np
from gymnasium import spaces

DAYS = 5


class Market(gymnasium.Env):
    """Action 1 holds one share overnight. Each night's price change is standard normal."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-1e3, 1e3, (2,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prices = 100 + np.cumsum(self.np_random.normal(size=DAYS + 1))
        self.day = 0
        return np.array([self.prices[0], 0]), {}

    def step(self, action):
        self.day += 1
        profit = action * (self.prices[self.day] - self.prices[self.day - 1])
        return (
            np.array([self.prices[self.day], self.day]),
            float(profit),
            self.day == DAYS,
            False,
            {},
        )


def stay_out(observation):
    return 0


class OwnGenerator(Market):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prices = 100 + np.cumsum(np.random.default_rng(seed).normal(size=DAYS + 1))
        return np.array([self.prices[0], 0]), {}


class InALoop(Market):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prices = [100.0]
        for _ in range(DAYS):
            self.prices.append(self.np_random.normal(self.prices[-1]))
        return np.array([self.prices[0], 0]), {}


class Backwards(Market):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prices = 100 + np.cumsum(self.np_random.normal(size=DAYS + 1)[::-1])
        return np.array([self.prices[0], 0]), {}


class TwoShares(Market):
    """The first of two paths that one loop draws is traded, and both are seen."""

    observation_space = spaces.Box(-1e3, 1e3, (3,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        changes = [[self.np_random.normal() for _ in range(DAYS + 1)] for _ in range(2)]
        self.prices, self.other = 100 + np.cumsum(changes, axis=1)
        return np.array([self.prices[0], 0, self.other[0]]), {}

    def step(self, action):
        seen, *rest = super().step(action)
        return np.append(seen, self.other[self.day]), *rest


class Deck(Market):
    """The changes are the 21 whole numbers from −10 to 10, shuffled, so that none comes twice."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        changes = list(range(-10, 11))
        self.np_random.shuffle(changes)
        self.prices = 100.5 + np.cumsum([0, *changes])
        return np.array([self.prices[0], 0]), {}


class Legacy(Market):
    """jdrl cannot redraw part of what a RandomState gave."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prices = 100 + np.cumsum(np.random.RandomState(seed).normal(size=DAYS + 1))
        return np.array([self.prices[0], 0]), {}


class Centred(Market):
    """The first price depends on all the later ones."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.prices -= self.prices.mean()
        return np.array([self.prices[0], 0]), {}


class Drift(Market):
    """A hidden drift is drawn at the reset, and each night adds noise to it."""

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.drift, self.prices, self.day = self.np_random.normal(), [100.0], 0
        return np.array([100.0, 0]), {}

    def step(self, action):
        self.prices.append(self.prices[-1] + self.drift + self.np_random.normal())
        return super().step(action)


class Backtest(Market):
    """The reset picks where to start in a fixed record of prices, which the first one gives away."""

    RECORD = 100 + np.cumsum(np.random.default_rng(0).normal(size=20_000))

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.first, self.day = self.np_random.integers(len(self.RECORD) - DAYS), 0
        return np.array([self.prices[0], 0]), {}

    @property
    def prices(self):
        return self.RECORD[self.first :]


class Field(gymnasium.Env):
    """The reset picks one of many places, and the actions alone decide what follows."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-1e6, 1e6, (2,), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.day = self.np_random.integers(100_000) / 7, 0
        return np.array([self.place, 0]), {}

    def step(self, action):
        self.place, self.day = self.place + action - 0.5, self.day + 1
        return np.array([self.place, self.day]), float(action), self.day == 20, False, {}
