"""Gymnasium ids that are not among the shipped tasks."""

import warnings
from collections.abc import Collection

import gymnasium

from jdrl_gui.base.errors import JdrlError, unknown_name


def refusal(name: str, supported: Collection[str]) -> JdrlError:
    """Why `name` cannot be used."""
    if name not in gymnasium.registry:
        return unknown_name("task", name, supported)
    choices = f"Choose from: {', '.join(supported)}."
    try:
        with warnings.catch_warnings(action="ignore"):
            actions = gymnasium.make(name).action_space
    except (gymnasium.error.Error, ImportError) as error:
        return JdrlError(f"Gymnasium cannot make {name}: {error} {choices}")
    if not isinstance(actions, gymnasium.spaces.Discrete):
        kind = "continuous" if isinstance(actions, gymnasium.spaces.Box) else "composite"
        return JdrlError(
            f"{name} has {kind} actions, and a joint return needs a finite list of them. {choices}"
        )
    return JdrlError(f"jdrl has no branchable simulator for {name}. {choices}")
