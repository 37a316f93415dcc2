"""Names for an environment's numbered actions and observations, for a person to read."""

from typing import Any

import numpy as np

from jdrl_gui.base.errors import JdrlError

_LISTED = {
    "gymnasium.envs.box2d.lunar_lander": ("NOOP", "LEFT", "MAIN", "RIGHT"),
    "gymnasium.envs.toy_text.blackjack": ("STICK", "HIT"),
}
_OBSERVED = {
    "gymnasium.envs.box2d.lunar_lander": (
        "x, y, x velocity, y velocity, angle, angular velocity, left leg contact, right leg contact"
    ),
    "gymnasium.envs.classic_control.pendulum": "cos(angle), sin(angle), angular velocity",
}
_MINATAR = "NOOP", "LEFT", "UP", "RIGHT", "DOWN", "FIRE"


def action_labels(env: Any) -> tuple[str, ...] | None:
    core = env.unwrapped
    module = type(core).__module__
    if env.action_space is not core.action_space:  # a wrapper has actions of its own
        return None
    if module == "minatar.gym":
        return tuple(_MINATAR[each] for each in core.action_set)
    if module.startswith("highway_env."):
        listed = getattr(core.action_type, "actions", None)
        return tuple(listed.values()) if isinstance(listed, dict) else None
    return _LISTED.get(module)


def observation_labels(env: Any, count: int, given: str | None) -> tuple[str, ...]:
    """One for each of `count` entries, or none. Those that are `given` must fit."""
    if given is not None:
        if not (names := _fitting(given, count)):
            raise JdrlError(
                f"The environment setting observation_names must give {count} different names, "
                "one for each entry of the observation."
                if count
                else "The environment setting observation_names applies to vector observations, "
                "not to images."
            )
        return names
    layer = env
    while True:
        own = getattr(layer, "observation_names", None)
        if names := _fitting(
            layer.metadata.get("observation_names") if own is None else own, count
        ):
            return names
        if layer is env.unwrapped:
            return _fitting(_OBSERVED.get(type(layer).__module__), count)
        # A wrapper has changed the entries.
        if layer.env.observation_space != env.observation_space:
            return ()
        layer = layer.env


def _fitting(given: object, count: int) -> tuple[str, ...]:
    listed = given.split(",") if isinstance(given, str) else given
    if not isinstance(listed, list | tuple | np.ndarray):
        return ()
    names = tuple(str(each).strip() for each in listed)
    return names if len(names) == len(set(names) - {""}) == count else ()
