"""The installed environments whose spaces suit a policy's file."""

import importlib.util
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from jdrl_gui.base.archives import read_npy
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.atari.options import atari_options
from jdrl_gui.envs.gym.lookup import INSTALLS, find_maker
from jdrl_gui.envs.gym.old_ids import can_be_made
from jdrl_gui.envs.gymnasium_env import make_env
from jdrl_gui.envs.registry import ENVS
from jdrl_gui.policies.onnx_files import OnnxModel
from jdrl_gui.policies.sb3_agents import env_settings
from jdrl_gui.policies.sb3_spaces import Part, Spaces
from jdrl_gui.policies.sb3_zips import read_settings
from jdrl_gui.runs.agent_folders.requests import holds_models, models_in
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.storage.locations import expanded

_COPIES = "phys2d/", "tabular/", "jdrl/"  # of others, in JAX or under another name
_EMULATED = "pong-objects"

Fit = Callable[[Any, Any], int]
"""From an observation space and an action space: 0 if they do not suit, and more the better."""


def matching_envs(location: str) -> tuple[list[str], str]:
    """The likeliest first, and a sentence on any that were not tried. It can take seconds."""
    name = (
        str([*models_in(expanded(location)).values()][-1]) if holds_models(location) else location
    )
    if (suffix := Path(name).suffix.lower()) not in _FITS:
        return [], ""
    content = Inputs().read(name)
    if suffix == ".zip" and "preprocessing" in env_settings(read_settings(name, content).spaces):
        return [], "It observes Atari frames, so give its game by an id such as PongNoFrameskip-v4."
    fit, found, names = _FITS[suffix](name, content), {}, list(_installed())
    for index, env in enumerate(names):
        check_cancelled("Looking for environments whose spaces match", index / len(names))
        if own := _spaces_of(env):
            with suppress(JdrlError, ValueError, NotImplementedError):
                found[env] = fit(*own)
    path, best = str(expanded(name).absolute()).lower(), max([1, *found.values()])

    def rank(env: str) -> tuple[bool, bool, str, int]:
        stem, _, version = env.partition("-v")
        later = -int(version) if version.isdecimal() else 0
        return env.lower() not in path, stem.lower() not in path, stem, later

    untried = (
        f"Those that need {package} were not tried: `pip install {install}` adds them."
        for package, install in INSTALLS.items()
        if not importlib.util.find_spec("Box2D" if package == "box2d" else package)
    )
    return sorted((env for env in found if found[env] == best), key=rank), " ".join(untried)


def _installed() -> Iterator[str]:
    for name in dict.fromkeys([*filter(can_be_made, gymnasium.registry), *ENVS]):
        spec = gymnasium.registry.get(name)
        is_emulated = (
            name == _EMULATED or atari_options(name) or (spec and "ale_py" in str(spec.entry_point))
        )
        if not (is_emulated or name.startswith(_COPIES)):
            yield name


@cache
def _spaces_of(name: str) -> tuple[Any, Any] | None:
    with suppress(JdrlError):  # such as for a package that it lacks
        env = find_maker(name, ())({})[0] if name in gymnasium.registry else make_env(name)
        env.close()
        return env.observation_space, env.action_space
    return None


def _zip_fit(name: str, content: bytes) -> Fit:
    saved = read_settings(name, content).spaces

    def fit(observations: Any, actions: Any) -> int:
        given = Spaces.of(observations, actions)
        if given.observations.keys() != saved.observations.keys():
            return 0
        acts = _likeness(saved.actions, given.actions) == 2
        return acts and min(
            _likeness(x, given.observations[k]) for k, x in saved.observations.items()
        )

    return fit


def _likeness(saved: Part, given: Part) -> int:
    """2 with the same bounds, and 1 with others, as between versions of an environment."""
    shapes = given.shape, given.channels_first.shape if given.is_image else None
    if saved.kind != given.kind or saved.shape not in shapes:
        return 0
    if np.allclose(saved.low, given.low) and np.allclose(saved.high, given.high):
        return 2
    return 0 if saved.is_counted else 1


def _onnx_fit(name: str, content: bytes) -> Fit:
    def fit(observations: Any, actions: Any) -> int:
        model = OnnxModel(name, content, observations)
        answers = model.answer(list(model.outputs.values()), observations.sample())
        if spaces.flatdim(actions) in (each.size for each in answers if each.dtype.kind == "f"):
            return 2
        return isinstance(actions, spaces.Discrete) and any(x.dtype.kind in "iu" for x in answers)

    return fit


def _table_fit(name: str, content: bytes) -> Fit:
    table = read_npy(name, content)

    def fit(observations: Any, actions: Any) -> int:
        parts: Any = (
            observations.spaces if isinstance(observations, spaces.Tuple) else [observations]
        )
        if not all(isinstance(each, spaces.Discrete) for each in (*parts, actions)):
            return 0
        states = tuple(each.n for each in parts)
        return table.shape in (states, (*states, actions.n))

    return fit


_FITS = {".zip": _zip_fit, ".onnx": _onnx_fit, ".npy": _table_fit}
