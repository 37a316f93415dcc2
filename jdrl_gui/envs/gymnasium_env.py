"""Any registered environment as a Gymnasium environment."""

import re
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.options import Options
from jdrl_gui.envs.gym.lookup import Maker
from jdrl_gui.envs.gym.options import GymnasiumOptions
from jdrl_gui.envs.gym.simulator import GymnasiumSimulator
from jdrl_gui.envs.registry import ENVS, EnvKind
from jdrl_gui.envs.simulator import Simulator


def make_env(env: str, **options: Any) -> gymnasium.Env[Any, Any]:
    """This also registers every environment with Gymnasium, under jdrl/."""
    ENVS.find(env)
    for name in ENVS:
        if _gymnasium_id(name) not in gymnasium.registry:
            entry_point = f"{__name__}:SimulatorEnv"
            gymnasium.register(_gymnasium_id(name), entry_point, kwargs={"env": name})
    return gymnasium.make(_gymnasium_id(env), **options)


def played_through_step(kind: EnvKind, options: Options) -> Simulator:
    """With states that know how they were reached, as a policy with a memory needs."""
    if isinstance(options, GymnasiumOptions):
        return kind.build(options.model_copy(update={"use_table": False}))
    own = kind.build(options)
    if kind.name in gymnasium.registry and options == type(options)():  # which can be drawn
        spec = gymnasium.registry[kind.name]
    else:
        limit = own.time_limit if own.declares_limit else None
        spec = EnvSpec("Own", partial(SimulatorEnv, own), max_episode_steps=limit)
    names = None if any("," in each for each in own.actions) else ",".join(own.actions)
    settings = {"action_names": names, "apply_action_mask": own.has_masks or None}
    return GymnasiumSimulator(Maker(kind.name, spec), GymnasiumOptions.checked(settings))


def _gymnasium_id(env: str) -> str:
    """Such as jdrl/WindyGridworld-v0, in Gymnasium's own spelling."""
    name, version, *_ = *re.split(r"(?=-v\d+$)", env), "-v0"
    words = re.split(r"\W+", name.replace("cartpole", "cartPole"))
    return f"jdrl/{''.join(word[:1].upper() + word[1:] for word in words)}{version}"


class SimulatorEnv(gymnasium.Env[Any, Any]):
    """Steps one state on draws from the environment's generator, and counts the time limit."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(
        self, env: str | Simulator, render_mode: str | None = None, **options: Any
    ) -> None:
        """Given a simulator in place of a name, it leaves the time limit to its caller."""
        self._counts_steps = isinstance(env, str)
        if isinstance(env, str):
            kind = ENVS.find(env)
            env = kind.build(kind.options.checked(options, "environment setting"))
        self.simulator = env
        self.render_mode = render_mode
        self.action_space = spaces.Discrete(len(self.simulator.actions))
        self.observation_space = self.simulator.raw.observation_space
        self._states: Array = np.empty(0)
        self._elapsed = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._states, self._elapsed = self.simulator.start(1, self.np_random), 0
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}.")
        draws = self.np_random.random((1, self.simulator.draw_count))
        self._states, rewards, ended = self.simulator.step(self._states, np.array([action]), draws)
        self._elapsed += 1
        truncated = self._counts_steps and self._elapsed >= self.simulator.time_limit
        return self._observation(), float(rewards[0]), bool(ended[0]), truncated, self._info()

    def render(self) -> Any:
        return self.simulator.space.format(self._states[0]) if self.render_mode else None

    def save_state(self) -> tuple[Array, int]:
        return self._states, self._elapsed

    def restore_state(self, saved: tuple[Array, int]) -> None:
        self._states, self._elapsed = saved

    def _info(self) -> dict[str, Any]:
        if not self.simulator.has_masks:
            return {}
        return {"action_mask": self.simulator.available(self._states)[0].astype(np.int8)}

    def _observation(self) -> Any:
        return self.simulator.raw.observations(self._states)[0].copy()
