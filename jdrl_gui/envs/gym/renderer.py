"""Pictures of a Gymnasium environment, from instances that are kept for drawing alone."""

import pickle
import threading
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import FAULTS, blame
from jdrl_gui.base.machine.processes import Call, recipe_for
from jdrl_gui.base.scene import Picture, Scene
from jdrl_gui.envs.gym import mujoco_setup
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.stateful.pixels import opaque
from jdrl_gui.envs.stateful_env import EnvState, Trajectory
from jdrl_gui.envs.vector_actions import Action

_INSTANCES = 3  # for the state at the cursor, and a pair of episodes side by side

Make = Callable[[], GymnasiumEnv]
Moves = list[tuple[Action, Array]]


def scene_of(pixels: Array) -> Scene:
    height, width = pixels.shape[:2]
    return Scene(width, height, [Picture(pixels, 0, 0, width, height, smooth=width > 200)])


class Renderer:
    """It reaches a state by replay, which is one step when an episode is played forwards."""

    def __init__(self, name: str, maker: Callable[[], Make], uses_opengl: bool) -> None:
        """`maker` is called only when the first picture is wanted."""
        self._name, self._maker, self._uses_opengl = name, maker, uses_opengl
        self._places: dict[int, Trajectory | None] = dict.fromkeys(range(_INSTANCES))
        """Where each instance stands, the most recently used last."""
        self._instances: _Instances | _InstancesApart | None = None
        self._broken = False
        self._lock = threading.Lock()

    def __call__(self, state: Array, action: int | None) -> Scene | None:
        """None if the environment fails to draw, or does not come back to this state."""
        with self._lock:
            if self._broken or state[0].trajectory is None:
                return None
            try:
                picture = self._render(state[0], state[0].trajectory)
            except FAULTS as error:
                self._broken = True
                warnings.warn(
                    f"{self._name} cannot be drawn, so its observations are shown. {blame(error)}",
                    stacklevel=1,
                )
                return None
        return None if picture is None else scene_of(picture)

    def _render(self, state: EnvState, route: Trajectory) -> Array | None:
        number, way = self._nearest(route)
        del self._places[number]
        self._places[number] = None  # until it has arrived
        if self._instances is None:
            make, apart = self._maker(), self._uses_opengl
            self._instances = _InstancesApart(self._name, make) if apart else _Instances(make)
        picture = self._instances.picture(number, way, np.asarray(state.result.observation))
        self._places[number] = None if picture is None else route
        return picture

    def _nearest(self, route: Trajectory) -> tuple[int, Trajectory | Moves]:
        """An instance, and the steps that it lacks, or the whole route if it must start again."""
        for number, place in reversed(self._places.items()):
            ahead = route.steps(place.depth) if place else []
            if route is place or (ahead and ahead[0].previous is place):
                return number, [(each.action, each.draws) for each in ahead]
        return next(iter(self._places)), route


class _Instances:
    def __init__(self, make: Make) -> None:
        self._make, self._envs = make, dict[int, GymnasiumEnv]()

    def picture(self, number: int, way: Trajectory | Moves, observation: Array) -> Array | None:
        """Return the picture, or None if replaying the route does not give the observation."""
        env = self._envs[number] = self._envs.get(number) or self._new()
        if isinstance(way, Trajectory):
            way.replay(env)
        else:
            for move in way:
                env.skip(*move)
        if not np.array_equal(env.read(env.observation), observation):
            return None
        with env.blamed("render"):
            for part in mujoco_setup.simulated_parts(env.layers):
                mujoco_setup.take_context(part)
            return opaque(np.asarray(env.env.render()))

    def _new(self) -> GymnasiumEnv:
        env = self._make()
        for part in mujoco_setup.simulated_parts(env.layers):
            env.reset(0)
            mujoco_setup.prepare_to_draw(part)
        return env


class _InstancesApart:
    """In another process, as an OpenGL context belongs to one thread and a driver may crash."""

    def __init__(self, name: str, make: Make) -> None:
        self._name, (self._worker, _) = name, mujoco_setup.opengl_worker()
        weakref.finalize(self, self._worker.close)
        self._call(_begin, recipe_for(make))

    def picture(self, number: int, way: Trajectory | Moves, observation: Array) -> Array | None:
        picture: Array | None = self._call(_picture, number, way, observation)
        return picture

    def _call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._worker.send([Call(0, function, arguments)])
        return self._worker.receive(self._name)[0]


def _begin(held: list[_Instances], recipe: bytes) -> None:
    held.append(_Instances(pickle.loads(recipe)))


def _picture(held: list[_Instances], *asked: Any) -> Array | None:
    return held[0].picture(*asked)
