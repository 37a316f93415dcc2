"""Any registered environment as a Gymnasium environment."""

import re
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.registry import ENVS


def make_env(env: str, **options: Any) -> gymnasium.Env[Any, Any]:
    """This also registers every environment with Gymnasium, under jdrl/."""
    ENVS.find(env)
    for name in ENVS:
        if _gymnasium_id(name) not in gymnasium.registry:
            entry_point = f"{__name__}:SimulatorEnv"
            gymnasium.register(_gymnasium_id(name), entry_point, kwargs={"env": name})
    return gymnasium.make(_gymnasium_id(env), **options)


def _gymnasium_id(env: str) -> str:
    """Such as jdrl/WindyGridworld-v0, in Gymnasium's own spelling."""
    name, version, *_ = *re.split(r"(?=-v\d+$)", env), "-v0"
    words = re.split(r"\W+", name.replace("cartpole", "cartPole"))
    return f"jdrl/{''.join(word[:1].upper() + word[1:] for word in words)}{version}"


class SimulatorEnv(gymnasium.Env[Any, Any]):
    """Steps one state on draws from the environment's generator, and counts the time limit."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, env: str, render_mode: str | None = None, **options: Any) -> None:
        kind = ENVS.find(env)
        self.simulator = kind.build(kind.options.checked(options, "environment setting"))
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
        return self._observation(), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if not self.action_space.contains(action):
            raise gymnasium.error.InvalidAction(f"{action!r} is not in {self.action_space}.")
        draws = self.np_random.random((1, self.simulator.draw_count))
        self._states, rewards, ended = self.simulator.step(self._states, np.array([action]), draws)
        self._elapsed += 1
        truncated = self._elapsed >= self.simulator.time_limit
        return self._observation(), float(rewards[0]), bool(ended[0]), truncated, {}

    def render(self) -> Any:
        return self.simulator.space.format(self._states[0]) if self.render_mode else None

    def _observation(self) -> Any:
        return self.simulator.raw.observations(self._states)[0].copy()
