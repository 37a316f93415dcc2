"""Small environments and policies of many kinds, each made from a seed."""

import itertools
import random
from typing import NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

PLACES, ACTIONS, LONGEST = 4, 3, 12


class Kind(NamedTuple):
    limit: str
    wrappers: tuple[str, ...]
    randomness: str
    carried: str
    observations: str
    actions: str
    saves: bool
    table: str
    policy: str
    steps: int
    seed: int

    @classmethod
    def drawn(cls, seed):
        rng = random.Random(seed)
        observations = rng.choice(["discrete", "offset", "box", "dict", "tuple"])
        return cls(
            rng.choice(["wrapper", "wrapper", "user", "truncates", "terminates"]),
            tuple(rng.sample(["limit", "log", "scale", "repeat", "bonus"], rng.randint(1, 4))),
            rng.choice(
                ["steps", "path", "own", "python", "space", "legacy", "unseeded", "none", "global"]
            ),
            rng.choice(["nothing", "nothing", "day", "rewinds", "place", "curriculum"]),
            observations,
            rng.choice(["discrete", "offset", "multi"]),
            rng.random() < 0.3,
            rng.choice(["none", "stale"]) if observations == "discrete" else "none",
            rng.choice(["rule", "probabilities", "predict", "memory", "array"]),
            rng.randint(4, LONGEST),
            seed,
        )


class Walk(gymnasium.Env):
    """Each step moves round a ring by the action and a gust, and pays by a table and the day."""

    def __init__(self, kind):
        self.kind, self.day, self.place, self.wins = kind, 0, 0, 0
        self.pay = np.random.default_rng(kind.seed).normal(size=(PLACES, ACTIONS)).round(2)
        makers = {
            "python": random.Random,
            "legacy": np.random.RandomState,
            "space": lambda: spaces.Discrete(3),
        }
        self.source = makers.get(kind.randomness, lambda: None)()
        self.observation_space = {
            "discrete": spaces.Discrete(PLACES),
            "offset": spaces.Discrete(PLACES, start=-2),
            "box": spaces.Box(0, PLACES, (2,)),
            "dict": spaces.Dict({"place": spaces.Discrete(PLACES), "lit": spaces.MultiBinary(1)}),
            "tuple": spaces.Tuple([spaces.Discrete(PLACES), spaces.Discrete(1)]),
        }[kind.observations]
        self.action_space = {
            "discrete": spaces.Discrete(ACTIONS),
            "offset": spaces.Discrete(ACTIONS, start=5),
            "multi": spaces.MultiDiscrete([ACTIONS, 1]),
        }[kind.actions]
        if kind.table == "stale" and kind.actions == "discrete":  # right, but for all that varies
            self.P = {
                s: {
                    a: [
                        (1 / 3, (s + a + gust) % PLACES, self.pay[s, a], False) for gust in range(3)
                    ]
                    for a in range(ACTIONS)
                }
                for s in range(PLACES)
            }
        if kind.saves:
            self.save_state = self._save
            self.restore_state = self._restore

    def _save(self):
        return self.place, self.steps, self.path, self.level

    def _restore(self, saved):
        self.place, self.steps, self.path, self.level = saved

    def reset(self, *, seed=None, options=None):
        kind = self.kind
        if kind.randomness != "unseeded":
            super().reset(seed=seed)
        if seed is not None:
            self.own = np.random.default_rng(seed) if kind.randomness == "own" else None
            self.day = 0 if kind.carried == "rewinds" else self.day
        self.level = {
            "day": self.day % 3,
            "rewinds": self.day % 3,
            "curriculum": min(self.wins // 9, 2),
        }.get(kind.carried, 0)
        self.day, self.steps = self.day + 1, 0
        self.place = self.place if kind.carried == "place" else 0
        self.path = self.np_random.integers(3, size=400) if kind.randomness == "path" else None
        return self._seen(), {}

    def step(self, action):
        kind = self.kind
        action = int(np.ravel(action)[0]) - (5 if kind.actions == "offset" else 0)
        reward = self.pay[self.place, action] * (1 + self.level) + self.level
        self.place = int(self.place + action + self._gust()) % PLACES
        self.steps, self.wins = self.steps + 1, self.wins + (self.place == 1)
        over = self.steps >= kind.steps
        ends = over and kind.limit == "terminates", over and kind.limit == "truncates"
        return self._seen(), float(reward), *ends, {}

    def _gust(self):
        return {
            "steps": lambda: self.np_random.integers(3),
            "unseeded": lambda: self.np_random.integers(3),
            "path": lambda: self.path[self.steps % 400],
            "own": lambda: self.own.integers(3),
            "python": lambda: self.source.randrange(3),
            "space": lambda: self.source.sample(),
            "legacy": lambda: self.source.randint(3),
            "global": lambda: random.randrange(3),
            "none": lambda: 1,
        }[self.kind.randomness]()

    def _seen(self):
        return {
            "discrete": self.place,
            "offset": self.place - 2,
            "box": np.float32([self.place, 0.5]),
            "dict": {"place": self.place, "lit": np.int8([1])},
            "tuple": (self.place, 0),
        }[self.kind.observations]


class Repeat(gymnasium.Wrapper):
    def step(self, action):
        seen, first, terminated, truncated, info = self.env.step(action)
        if terminated or truncated:
            return seen, first, terminated, truncated, info
        seen, second, *rest = self.env.step(action)
        return seen, first + second, *rest


class Bonus(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        return seen, reward + 3 * truncated, terminated, truncated, info


def make(kind):
    env, names = Walk(kind), list(kind.wrappers)
    if kind.limit != "wrapper":
        names = [each for each in names if each != "limit"]
    elif "limit" not in names:
        names.append("limit")
    for name in names:
        env = {
            "limit": lambda inner: wrappers.TimeLimit(inner, kind.steps),
            "log": wrappers.RecordEpisodeStatistics,
            "scale": lambda inner: wrappers.TransformReward(inner, lambda paid: 2 * paid),
            "repeat": Repeat,
            "bonus": Bonus,
        }[name](env)
    return env


def place_of(kind, observation):
    if kind.observations == "dict":
        return int(observation["place"])
    return int(np.ravel(observation)[0]) + 2 * (kind.observations == "offset")


def as_taken(kind, action):
    return {"discrete": action, "offset": action + 5, "multi": np.array([action, 0])}[kind.actions]


class Predicts:
    def __init__(self, kind, actions):
        self.kind, self.actions = kind, actions

    def predict(self, observation, deterministic=True):
        return as_taken(self.kind, self.actions[place_of(self.kind, observation)]), None


class Remembers(Predicts):
    """It acts on the place before this one, even across episodes."""

    last = 0

    def predict(self, observation, deterministic=True):
        before, self.last = self.last, place_of(self.kind, observation)
        return as_taken(self.kind, self.actions[before]), None


def policy(kind, number):
    """What jdrl is given, and a maker of what a plain loop calls."""
    rng = np.random.default_rng([kind.seed, number])
    actions = rng.integers(ACTIONS, size=PLACES).tolist()
    chances = rng.dirichlet(np.ones(ACTIONS), PLACES)
    own = Remembers if kind.policy == "memory" else Predicts

    def rule():
        played = own(kind, actions)
        return lambda seen: played.predict(seen)[0]

    def drawing():
        return lambda seen: as_taken(
            kind, int(rng.choice(ACTIONS, p=chances[place_of(kind, seen)]))
        )

    if kind.policy == "array" and kind.observations in ("discrete", "offset"):
        np.save(name := f"policy{number}.npy", chances)
        return name, drawing
    if kind.policy in ("probabilities", "array"):
        return lambda seen: chances[place_of(kind, seen)], drawing
    return rule() if kind.policy == "rule" else own(kind, actions), rule


def plain_loop(kind, act, episodes, gamma):
    """Each episode's undiscounted and discounted return, with nothing of jdrl's."""
    env, found = make(kind), []
    env = wrappers.TimeLimit(env, kind.steps) if kind.limit == "user" else env
    core = env.unwrapped
    core.np_random = np.random.default_rng(1)
    if core.source is not None:
        core.source.seed(2)
    for episode in range(episodes):
        seen, rewards = env.reset(seed=None if episode else 99)[0], []
        for _ in itertools.count():
            seen, reward, terminated, truncated, _ = env.step(act(seen))
            rewards.append(reward)
            if terminated or truncated:
                break
        found.append((sum(rewards), gamma ** np.arange(len(rewards)) @ rewards))
    return np.array(found)
