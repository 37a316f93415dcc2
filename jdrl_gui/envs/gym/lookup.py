"""Finds an environment by its Gymnasium id, in a user's module, or among given objects."""

import copy
import importlib
import inspect
import os
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
from gymnasium.error import DependencyNotInstalled
from gymnasium.wrappers import TimeLimit

from jdrl_gui.base.errors import FAULTS, JdrlError, blame, unknown_name
from jdrl_gui.envs.gym.mujoco_setup import silence_mujoco
from jdrl_gui.envs.gym.mujoco_snapshots import copy_state, has_physics
from jdrl_gui.envs.gym.user_modules import (
    find_object,
    import_module,
    is_object,
    module_of,
    without_gymnasium,
)
from jdrl_gui.envs.gym.wrappers import Wrappers, found_wrappers, wrapped

Env = gymnasium.Env[Any, Any]

# The packages that register these ids. A name that is fixed here needs no trust.
_PACKAGES = {
    "MiniGrid-.*": "minigrid",
    "MinAtar/.*": "minatar.gym",
    "highway-.*|parking-v0": "highway_env",
    r"Panda(Reach|Push|Slide|PickAndPlace|Stack|Flip)\w*-v\d": "panda_gym",
    r"Fetch(Reach|Push|Slide|PickAndPlace)\w*-v\d": "gymnasium_robotics",
    r"\w+BulletEnv-v0": "pybullet_envs_gymnasium",
}
INSTALLS = {"mujoco": '"gymnasium[mujoco]"', "box2d": '"gymnasium[box2d]"'}


@dataclass(frozen=True)
class Maker:
    name: str
    spec: EnvSpec
    wrappers: Sequence[tuple[str, Callable[[Env], Env]]] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker process is given the class that is in use here, and not its name."""
        return Maker, (self.name, replace(self.spec, entry_point=self._creator), self.wrappers)

    def under(self, wrappers: Wrappers, limit: int | None) -> "Maker":
        """Add wrappers outside the time limit, as RL Zoo does.

        The limit is its own, or else `limit`.
        """
        spec = replace(self.spec, max_episode_steps=limit or self.spec.max_episode_steps)
        return Maker(self.name, spec, found_wrappers(wrappers))

    @property
    def arguments(self) -> dict[str, Any]:
        """What its constructor takes, with the defaults. None stands for no default."""
        found = {}
        for each in self._parameters:
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                found[each.name] = None if each.default is each.empty else each.default
        return {k: v for k, v in (found | self.spec.kwargs).items() if k != "render_mode"}

    def __call__(self, arguments: dict[str, Any], drawn: bool = False) -> tuple[Env, int | None]:
        """An instance, and the time limit that has been taken off it for the caller to count."""
        os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # pygame must open no window
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        takes_mode = any(
            each.name == "render_mode" or each.kind is each.VAR_KEYWORD for each in self._parameters
        )
        mode = {"render_mode": "rgb_array"} if drawn and takes_mode else {}
        try:
            with warnings.catch_warnings(action="ignore"):
                silence_mujoco(self._creator)
                made: Any = self._creator(**copy.deepcopy(self.spec.kwargs | arguments), **mode)
                if not isinstance(made, gymnasium.Env):
                    raise JdrlError(
                        f"It returned a {type(made).__name__} instead of a gymnasium.Env."
                    )
                limit = self.spec.max_episode_steps
                if isinstance(made, TimeLimit):
                    limit = min(made._max_episode_steps, limit or made._max_episode_steps)
                    made = made.env
                env = gymnasium.make(replace(self.spec, entry_point=lambda **_: made), -1, True)
        except FAULTS as error:
            raise self._failure(error) from error
        if not mode and (drawn or env.render_mode == "human"):
            env.unwrapped.render_mode = "rgb_array" if drawn else None
        if self.wrappers:
            return wrapped(TimeLimit(env, limit) if limit else env, self.wrappers), None
        return env, limit

    def _failure(self, error: BaseException) -> JdrlError:
        family = re.match(r"gymnasium\.envs\.(mujoco|box2d)\.", str(self.spec.entry_point))
        if family and isinstance(error, DependencyNotInstalled | ModuleNotFoundError):
            return JdrlError(
                f"{self.name} needs the package {family[1]}, which is not installed. Install the "
                f'extra jdrl-gui[{family[1]}]: run `pip install ".[{family[1]}]"` in your clone of '
                f"jdrl, or `pip install {INSTALLS[family[1]]}` anywhere."
            )
        return JdrlError(f"Gymnasium cannot make {self.name}. {blame(error)}")

    @property
    def _creator(self) -> Callable[..., Any]:
        entry: Any = self.spec.entry_point
        return entry if callable(entry) else load_env_creator(entry)

    @property
    def _parameters(self) -> list[inspect.Parameter]:
        with suppress(Exception):  # making it will say what is wrong
            made: Any = self._creator
            if not isinstance(made, type):
                return list(inspect.signature(made).parameters.values())
            if (constructor := made.__init__) is not object.__init__:  # type: ignore[misc]
                return list(inspect.signature(constructor).parameters.values())[1:]
        return []


def find_maker(name: str, other_envs: Iterable[str]) -> Maker:
    """Find the environment's constructor. A misspelt name is also compared with `other_envs`."""
    if is_object(name):
        given = find_object(name, "environment")
        make: Any = given if callable(given) else lambda: _copy(given)
        return Maker(name, EnvSpec("Given", make))
    module, wanted = module_of(bare := without_gymnasium(name)), name.rpartition(":")[2]
    members = vars(import_module(module)) if module else {}
    if module or ":" not in bare:
        _register(wanted, members)
        if wanted in gymnasium.registry:
            return Maker(name, gymnasium.registry[wanted])
    if module is None:
        error = unknown_name("environment", bare, [*other_envs, *gymnasium.registry])
        raise JdrlError(
            f"{error} `jdrl list` shows the built-in environments. Give your own as module:name."
        )
    makers = {key: each for key, each in members.items() if _makes_an_env(each)}
    if wanted in makers:
        return Maker(name, EnvSpec("Own", makers[wanted]))
    error = unknown_name("environment", wanted, [*makers, *gymnasium.registry])
    raise JdrlError(
        f"{error} The module '{module}' must register it, or define it as a class or a function."
    )


def is_known(name: str) -> bool:
    """Whether the id can be found with no module named beside it."""
    return name in gymnasium.registry or _package_of(name) is not None


def _package_of(name: str) -> str | None:
    return next((each for ids, each in _PACKAGES.items() if re.fullmatch(ids, name)), None)


def _makes_an_env(member: object) -> bool:
    return issubclass(member, gymnasium.Env) if isinstance(member, type) else callable(member)


def _register(wanted: str, members: dict[str, Any]) -> None:
    """Some packages register their ids when imported, and some only when asked."""
    package = _package_of(wanted)
    if wanted in gymnasium.registry or wanted in members:
        return
    if package:
        try:
            members = vars(importlib.import_module(package))
        except ImportError as error:
            needed = package.partition(".")[0].replace("_", "-")
            raise JdrlError(f"{wanted} needs `pip install {needed}`. {error}.") from None
    if wanted not in gymnasium.registry and callable(register := members.get("register_envs")):
        with warnings.catch_warnings(action="ignore"):
            register()


def _copy(env: Env) -> Env:
    try:
        twin = copy.deepcopy(env)
        if has_physics(env.unwrapped):  # which is copied as it was made, without later changes
            copy_state(env.unwrapped, twin.unwrapped)
        return twin
    except FAULTS as error:
        raise JdrlError(
            "jdrl needs several instances of the environment, and this one cannot be copied "
            f"({error}). Give a function that makes one."
        ) from None
