"""The environment setting `wrappers`, which has the form of RL Zoo's `env_wrapper`."""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import gymnasium
from gymnasium import wrappers
from pydantic import ValidationError

from jdrl_gui.base.errors import FAULTS, JdrlError, blame, unknown_name
from jdrl_gui.envs.gym import zoo_wrappers
from jdrl_gui.envs.gym.user_modules import import_module, module_of

Env = gymnasium.Env[Any, Any]
Wrappers = list[dict[str, dict[str, Any]]]
"""From the innermost out. Each has one key, its name, and under that its arguments."""

_LIBRARIES = r"(gym|gymnasium|rl_zoo3|utils|sb3_contrib|stable_baselines3)\.(common\.)?"
_THEIR_MODULES = re.compile(_LIBRARIES + r"(wrappers|vec_env|monitor)(\.\w+)*")


def _of_minigrid(name: str, env: Env, **arguments: Any) -> Env:
    return getattr(import_module("minigrid.wrappers"), name)(env, **arguments)  # type: ignore[no-any-return]


def _resized(env: Env, shape: list[int]) -> Env:
    return wrappers.ResizeObservation(env, (shape[0], shape[1]))


# None of these reads a file or imports what its arguments name, so they need no trust.
KNOWN: dict[str, Callable[..., Env]] = {
    "TimeFeatureWrapper": zoo_wrappers.TimeFeatureWrapper,
    "HistoryWrapper": zoo_wrappers.HistoryWrapper,
    "HistoryWrapperObsDict": zoo_wrappers.HistoryWrapper,
    "MaskVelocityWrapper": zoo_wrappers.MaskVelocityWrapper,
    "FrameSkip": zoo_wrappers.FrameSkip,
    "VecFrameStack": zoo_wrappers.VecFrameStack,
    "TimeLimit": wrappers.TimeLimit,
    "FlattenObservation": wrappers.FlattenObservation,
    "FilterObservation": wrappers.FilterObservation,
    "FrameStackObservation": wrappers.FrameStackObservation,
    "GrayscaleObservation": wrappers.GrayscaleObservation,
    "GrayScaleObservation": wrappers.GrayscaleObservation,
    "ResizeObservation": _resized,
    "YAMLCompatResizeObservation": _resized,
    "RescaleObservation": wrappers.RescaleObservation,
    "TimeAwareObservation": wrappers.TimeAwareObservation,
    "ClipAction": wrappers.ClipAction,
    "RescaleAction": wrappers.RescaleAction,
    "ClipReward": wrappers.ClipReward,
    **{
        f"minigrid.wrappers:{name}": partial(_of_minigrid, name)
        for name in ("FlatObsWrapper", "ImgObsWrapper", "FullyObsWrapper")
    },
}
_ONLY_WATCH = "Monitor", "VecMonitor", "RecordEpisodeStatistics", "VecCheckNan", "RecordVideo"


def read_wrappers(given: object) -> Wrappers:
    """From a name, a name with its arguments, or a list of those. Text may be JSON, or names.

    A well-known wrapper gets its short name, and any other is named as `module:Class`. Those that
    only keep a log are left out.
    """
    if isinstance(given, str):
        try:
            given = json.loads(given)
        except (ValueError, RecursionError):
            given = [each for each in str(given).split(",") if each.strip()]
    found = []
    for entry in given if isinstance(given, list | tuple) else [] if given is None else [given]:
        name, arguments = entry, None
        if isinstance(entry, dict) and len(entry) == 1:
            [(name, arguments)] = entry.items()
        if not (isinstance(name, str) and isinstance(arguments, dict | None)):
            raise JdrlError(
                f"Bad wrapper {entry!r:.200}: give its name, or its name and arguments as in "
                '{"HistoryWrapper": {"horizon": 2}}.'
            )
        if short := _short_name(name.strip()):
            found.append({short: dict(arguments or {})})
    return found


def _short_name(name: str) -> str:
    module, _, own = name.replace(":", ".").rpartition(".")
    module = module.replace("gym_minigrid", "minigrid")
    if not module or _THEIR_MODULES.fullmatch(module):
        if own in _ONLY_WATCH:
            return ""
        if own in KNOWN:
            return own
    if not module_of(f"{module}:{own}"):
        error = unknown_name("wrapper", name, KNOWN)
        raise JdrlError(
            f"{error} Give any other wrapper as module:Class. In JSON, use double quotes."
        )
    return f"{module}:{own}"


def foreign(given: Wrappers) -> list[str]:
    """The names of those that are someone else's code."""
    return [name for each in given for name in each if name not in KNOWN]


def found_wrappers(given: Wrappers) -> list[tuple[str, Callable[[Env], Env]]]:
    """Each by its name, with its arguments given. This imports those that are `foreign`."""
    named = (pair for each in given for pair in each.items())
    return [(name, partial(_find(name), **arguments)) for name, arguments in named]


def _find(name: str) -> Callable[..., Env]:
    if name in KNOWN:
        return KNOWN[name]
    module, _, own = name.partition(":")
    members = {key: x for key, x in vars(import_module(module)).items() if callable(x)}
    if own not in members:
        raise unknown_name("wrapper", own, (x for x in members if not x.startswith("_")))
    return members[own]  # type: ignore[no-any-return]


def wrapped(env: Env, found: Iterable[tuple[str, Callable[[Env], Env]]]) -> Env:
    for name, wrap in found:
        try:
            if not isinstance(env := wrap(env), gymnasium.Env):
                raise JdrlError(f"It returned a {type(env).__name__} instead of a gymnasium.Env.")
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
            raise JdrlError(f"The wrapper {name} has a bad argument. {cause}.") from None
        except FAULTS as error:
            raise JdrlError(f"The wrapper {name} failed. {blame(error)}") from error
    return env
