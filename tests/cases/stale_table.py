"""Environments whose transition table `P` does not tell the whole story."""

import gymnasium
from gymnasium import spaces


class Edited(gymnasium.Env):
    """step() was changed to win 46% of bets, and the table still says 54%."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(2)
    P = {
        0: {0: [(1.0, 1, 0.0, True)], 1: [(0.54, 1, 1.0, True), (0.46, 1, -1.0, True)]},
        1: {0: [(1.0, 1, 0.0, True)], 1: [(1.0, 1, 0.0, True)]},
    }

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        won = self.np_random.random() < 0.46
        return 1, float(action) * (1 if won else -1), True, False, {}


class Shift(gymnasium.Env):
    """The table is right, but step() also truncates the episode after 30 steps."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(1)
    P = {0: {0: [(1.0, 0, 1.0, False)], 1: [(1.0, 0, 0.0, False)]}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        return 0, 1.0 - action, False, self.steps == 30, {}


def first(observation):
    return 0


def second(observation):
    return 1


class Faithful(Edited):
    """step() wins 54% of bets, as the table says."""

    def step(self, action):
        won = self.np_random.random() < 0.54
        return 1, float(action) * (1 if won else -1), True, False, {}


class RarelyReached(gymnasium.Env):
    """One episode in a thousand reaches state 1, whose bet is won less often than the table says."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(4)
    initial_state_distrib = (1.0, 0.0, 0.0, 0.0)
    _ONWARD = [(0.001, 1, 0.0, False), (0.999, 2, 0.0, True)]
    _BET = {0: [(1.0, 2, 0.0, True)], 1: [(0.6, 2, 1.0, True), (0.4, 2, -1.0, True)]}
    P = {0: {0: _ONWARD, 1: _ONWARD}, 1: _BET, 2: {}, 3: _BET}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        luck = self.np_random.random()
        if self.state == 0:
            self.state = 1 if luck < 0.001 else 2
            return self.state, 0.0, self.state == 2, False, {}
        return 2, float(action) * (1 if luck < 0.3 else -1), True, False, {}
