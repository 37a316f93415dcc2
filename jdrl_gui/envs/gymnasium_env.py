"""Any simulator as a Gymnasium environment. Importing this registers the shipped tasks."""

from typing import Any

import gymnasium
import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.registry import find_task
from jdrl_gui.envs.spaces import NamedStates

IDS = {
    "bandit": "jdrl/Bandit-v0",
    "windy-gridworld": "jdrl/WindyGridworld-v0",
    "CartPole-v1": "jdrl/CartPole-v1",
    "gusty-cartpole": "jdrl/GustyCartPole-v0",
    "tamar-chain": "jdrl/TamarChain-v0",
    "MountainCar-v0": "jdrl/MountainCar-v0",
}


class SimulatorEnv(gymnasium.Env[Any, Any]):
    """Steps one state on draws from the environment's generator, and counts the time limit."""

    metadata = {"render_modes": ["ansi"], "render_fps": 4}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        kind = find_task(task)
        self.simulator = kind.build(kind.options.checked(options, "task setting"))
        self.render_mode = render_mode
        space = self.simulator.space
        self.action_space = gymnasium.spaces.Discrete(len(self.simulator.actions))
        if isinstance(space, NamedStates):
            self.observation_space = gymnasium.spaces.Discrete(space.size)
        else:
            largest = float(np.finfo(np.float32).max) / 2
            self.observation_space = gymnasium.spaces.Box(-largest, largest, (space.size,))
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
        return self._states[0].astype(self.observation_space.dtype)


for _task, _id in IDS.items():
    gymnasium.register(_id, f"{__name__}:SimulatorEnv", kwargs={"task": _task})
