"""Current replacements for the ids that Gymnasium no longer provides."""

import re
from typing import Any

import gymnasium

from jdrl_gui.envs.gym.zoo_wrappers import VELOCITIES

_UNPLAYABLE = {"Pusher-v4"}  # it is registered, and fails under MuJoCo 3


def todays_id(name: str) -> tuple[str, dict[str, Any]]:
    """The oldest later version that can be made, and the settings that make it most alike.

    An id that needs none, or that is not Gymnasium's own, is left as it is.
    """
    if not (parts := re.fullmatch(r"(\w+?)(NoVel)?-v(\d{1,3})", name)):
        return name, {}
    stem, masked, version = parts[1], parts[2], int(parts[3])
    if masked and stem not in VELOCITIES:
        return name, {}
    settings: dict[str, Any] = {"wrappers": [{"MaskVelocityWrapper": {}}]} if masked else {}
    for later in (f"{stem}-v{each}" for each in range(version, version + 10)):
        if can_be_made(later):
            forces = later == "Ant-v4" and version < 4
            return later, settings | ({"use_contact_forces": True} if forces else {})
    return name, {}


def can_be_made(name: str) -> bool:
    """Gymnasium keeps some old ids only to raise an error."""
    if name not in gymnasium.registry or name in _UNPLAYABLE:
        return False
    return getattr(gymnasium.registry[name].entry_point, "__module__", "") != "gymnasium.envs"
