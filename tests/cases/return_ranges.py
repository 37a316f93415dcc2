"""Environments whose returns are far from what the rewards of random play could sum to."""

import gymnasium
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Action 1 moves on for a wage, and action 0 ends it. The far end pays a prize, give or take 1.

    Random play gets there once in 2 ** length episodes.
    """

    action_space = spaces.Discrete(2)

    def __init__(self, length=30, wage=0.0, prize=0.0):
        self.observation_space = spaces.Discrete(length + 1)
        self.length, self.wage, self.prize = length, wage, prize

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += int(action)
        if self.place == self.length:
            return self.place, self.prize + self.np_random.choice([-1, 1]), True, False, {}
        return self.place, self.wage * action, not action, False, {}


class Wages(gymnasium.Env):
    """Each day pays a base, give or take 1, whatever is done. With no `days` it never ends."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(64)

    def __init__(self, base=1.0, days=0):
        self.base, self.days = base, days

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day = 0
        return 0, {}

    def step(self, action):
        self.day += bool(self.days)
        paid = self.base + self.np_random.choice([-1, 1])
        return self.day, paid, 0 < self.days == self.day, False, {}


class Raise(gymnasium.Env):
    """Action 1 pays a wage more than action 0, give or take a wage. It never ends.

    Wages grow 100-fold once the environments have been stepped `after` times between them.
    """

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(3)
    steps = 0

    def __init__(self, after=0, wage=1.0):
        self.after, self.wage = after, wage

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        Raise.steps += 1
        wage = self.wage * (100 if Raise.steps > self.after else 1)
        paid = wage * (2 + action + self.np_random.choice([-1, 1]))
        return int(self.np_random.integers(3)), paid, False, False, {}


def onward(observation):
    return 1
