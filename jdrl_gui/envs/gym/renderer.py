"""Pictures of a Gymnasium environment, from instances that are kept for drawing alone."""

import threading
import warnings
from collections.abc import Callable

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import FAULTS, blame
from jdrl_gui.base.scene import Picture, Scene
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.stateful.pixels import opaque
from jdrl_gui.envs.stateful_env import EnvState, Trajectory

_INSTANCES = 3  # for the state at the cursor, and a pair of episodes side by side


def scene_of(pixels: Array) -> Scene:
    height, width = pixels.shape[:2]
    return Scene(width, height, [Picture(pixels, 0, 0, width, height, smooth=width > 200)])


class Renderer:
    def __init__(self, name: str, make: Callable[[], GymnasiumEnv]) -> None:
        self._name, self._make = name, make
        self._idle: list[tuple[GymnasiumEnv, Trajectory]] = []
        """Each with where it stands, the most recently used last."""
        self._broken = False
        self._lock = threading.Lock()

    def __call__(self, state: Array, action: int | None) -> Scene | None:
        """None if the environment fails to draw, or does not come back to this state."""
        if self._broken or state[0].trajectory is None:
            return None
        with self._lock:
            try:
                picture = self._render(state[0], state[0].trajectory)
            except FAULTS as error:
                self._broken = True
                warnings.warn(f"{self._name} cannot be drawn. {blame(error)}", stacklevel=1)
                return None
        return None if picture is None else scene_of(picture)

    def _render(self, state: EnvState, trajectory: Trajectory) -> Array | None:
        """By replay, which is one step when an episode is played forwards."""
        env, ahead = self._nearest(trajectory)
        result = trajectory.replay(env) if ahead is None else state.result
        for step in ahead or ():
            result = env.step(step.action, step.draws)
        if not np.array_equal(result.observation, state.result.observation):
            return None
        self._idle.append((env, trajectory))
        return opaque(np.asarray(env.env.render()))

    def _nearest(self, trajectory: Trajectory) -> tuple[GymnasiumEnv, list[Trajectory] | None]:
        """An instance, and the steps that it lacks, or None if it must start again."""
        for index, (_, shown) in reversed(list(enumerate(self._idle))):
            ahead = trajectory.steps(shown.depth)
            if trajectory is shown or (ahead and ahead[0].previous is shown):
                return self._idle.pop(index)[0], ahead
        return self._idle.pop(0)[0] if len(self._idle) >= _INSTANCES else self._make(), None
