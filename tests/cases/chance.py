"""Environments whose chance is hard to find, or hidden. Each docstring gives the right answer."""

import functools
import random

import gymnasium
import numpy as np
from gymnasium import spaces

from tests.cases.hidden_coin import HiddenCoin


class Slotted:
    __slots__ = ("rng",)


def _slotted():
    holder = Slotted()
    holder.rng = np.random.RandomState(7)
    return holder, lambda held: held.rng.randint(2)


def _closure():
    rng = random.Random(7)
    return lambda: rng.randrange(2), lambda held: held()


def _coins(rng):
    while True:
        yield rng.integers(2)


PLACES = {
    "containers": lambda: (
        {"a": [(np.random.default_rng(7),)]},
        lambda held: held["a"][0][0].integers(2),
    ),
    "slots": _slotted,
    "closure": _closure,
    "method": lambda: (np.random.default_rng(7).integers, lambda held: held(2)),
    "partial": lambda: (functools.partial(random.Random(7).randrange, 2), lambda held: held()),
    "iterator": lambda: (_coins(np.random.Generator(np.random.Philox(7))), next),
    "space": lambda: (spaces.Tuple([spaces.Discrete(2)]), lambda held: held.sample()[0]),
}


class Tucked(gymnasium.Env):
    """Call a coin that is tossed in the step: means 0, spreads 1, correlation −1."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(2)

    def __init__(self, place="class"):
        self.held, self.toss = PLACES[place]() if place in PLACES else (None, None)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, call):
        coin = self.toss(self.held) if self.toss else self.action_space.sample()
        return 1, 1.0 if call == coin else -1.0, True, False, {}


class Hinted(HiddenCoin):
    """The coin is tossed in the first step, which shows a hint that is right 4 times in 5.

    So to call as the hint says has the mean 0.6.
    """

    observation_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.coin = None
        return 2, {}

    def step(self, call):
        if self.coin is not None:
            return super().step(call)
        self.coin = int(self.np_random.integers(2))
        return self.coin ^ int(self.np_random.random() < 0.2), 0.0, False, False, {}


class Ticketed(HiddenCoin):
    """Half its episodes show 0, and the others a number that is all but never seen again.

    The number and the coin come from one RandomState, so neither can be redrawn alone.
    """

    observation_space = spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        rng = np.random.RandomState(seed)
        self.coin = rng.randint(2)
        return np.float32([rng.random() * rng.randint(2)]), {}

    def step(self, call):
        return np.float32([0]), *super().step(call)[1:]


class AlwaysTicketed(Ticketed):
    def reset(self, *, seed=None, options=None):
        HiddenCoin.reset(self, seed=seed)
        return np.float32([self.np_random.random()]), {}


class Weather(gymnasium.Env):
    """Four days, each shown by a generator that a list holds. A day pays its action."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 1, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.day, self.sky = 0, [np.random.default_rng(seed)]
        return np.float32([0]), {}

    def step(self, action):
        self.day += 1
        return np.float32([self.sky[0].random()]), float(action), self.day == 4, False, {}


class Clock(gymnasium.Env):
    """It always looks the same, pays 1 a step, and ends after 5."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Discrete(1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.time = 0
        return 0, {}

    def step(self, action):
        self.time += 1
        return 0, 1.0, self.time == 5, False, {}


class Late(Clock):
    """Step 30 deals a card of ±10 face down, and step 32 pays it."""

    observation_space = spaces.Discrete(33)

    def step(self, action):
        self.time += 1
        if self.time == 30:
            self.card = self.np_random.choice([-10.0, 10.0])
        return self.time, self.card if self.time == 32 else 0.0, self.time == 32, False, {}
