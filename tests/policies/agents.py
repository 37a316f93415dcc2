"""Small Stable-Baselines3 agents, and whole episodes to hold against `model.predict`."""

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from jdrl_gui.envs.episodes import play
from jdrl_gui.envs.gym.user_modules import name_of
from jdrl_gui.runs.preparing import prepare

STEPS = 12


class Showing(gymnasium.Env):
    """Shows whatever `draw` gives, for 12 steps."""

    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.draw(self.np_random), {}

    def save_state(self):
        return self.steps

    def restore_state(self, saved):
        self.steps = saved

    def step(self, action):
        self.steps += 1
        return self.draw(self.np_random), 5.0 * action, self.steps == STEPS, False, {}


class Gauges(Showing):
    observation_space = spaces.Box(-np.inf, np.inf, (3,))

    def draw(self, rng):
        return np.float32(rng.normal([100, -5, 0], [3, 1, 0.01]))


class Levers(Gauges):
    """Its bounds are lopsided, so that a wrong scaling shows."""

    observation_space = spaces.Box(-np.inf, np.inf, (3,))
    action_space = spaces.Box(np.float32([-1, 0]), np.float32([3, 0.5]))

    def draw(self, rng):
        return np.float32(rng.normal(size=3))

    def step(self, action):
        return super().step(float(np.sum(action)))


class Dial(Showing):
    observation_space = spaces.Discrete(9)

    def draw(self, rng):
        return int(rng.integers(9))


class Screen(Showing):
    observation_space = spaces.Box(0, 255, (5, 6, 3), np.uint8)

    def draw(self, rng):
        return rng.integers(256, size=self.observation_space.shape, dtype=np.uint8)


class Camera(Screen):
    observation_space = spaces.Box(0, 255, (36, 36, 3), np.uint8)


class Desk(Showing):
    """Its keys are not in alphabetical order."""

    kinds = (Gauges, Dial)

    def __init__(self):
        self.parts = {kind.__name__.lower(): kind() for kind in self.kinds}
        self.observation_space = spaces.Dict(
            [(key, each.observation_space) for key, each in self.parts.items()]
        )

    def draw(self, rng):
        return {key: each.draw(rng) for key, each in self.parts.items()}


class Studio(Desk):
    kinds = (Gauges, Camera, Dial)


def trained(algorithm, env, seed=0, steps=32, callback=None, **options):
    """With its weights then shaken, so that its choices differ from state to state."""
    if issubclass(algorithm, OffPolicyAlgorithm):
        small = {"buffer_size": 40, "learning_starts": steps - 8}
    else:
        small = {"n_steps": 16} | (
            {"batch_size": 16, "n_epochs": 1} if "PPO" in algorithm.__name__ else {}
        )
    named = isinstance(env.observation_space, spaces.Dict)
    options = {"net_arch": [8]} | options
    policy = "MultiInputPolicy" if named else "MlpPolicy"
    model = algorithm(policy, env, seed=seed, policy_kwargs=options, **small)
    return shaken(model.learn(steps, callback))


def shaken(model):
    with torch.no_grad():
        for name, each in model.policy.named_parameters():
            each.copy_(torch.randn_like(each) / each[0].numel() ** 0.5 if "weight" in name else 0)
    return model


def set_up(env, policy, **request):
    env, policy = (each if isinstance(each, str) else name_of(each) for each in (env, policy))
    return prepare({"env": env, "agent": "monte-carlo", "policy": policy} | request)


def assert_plays_as(model, env, given, normaliser=None, **request):
    """At each step of an episode. Returns the actions."""
    setup = set_up(env, given, likeliest=True, **request)
    task = setup.simulator
    episode = play(task, setup.problem.policy, 1, np.random.default_rng(0))[1]
    seen = task.raw.observations(episode.states[:-1])
    seen = list(map(normaliser.normalize_obs, seen)) if normaliser else seen
    theirs = [int(model.predict(each, deterministic=True)[0]) for each in seen]
    assert [task.raw.action_values[each][0] for each in episode.actions] == theirs
    return theirs
