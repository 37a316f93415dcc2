"""Which differences between two starts of a MuJoCo environment cannot change a return."""

import types
from collections.abc import Sequence
from typing import Any

import numpy as np

_CODE = types.FunctionType, types.MethodType, property
_PLANE = 0  # MuJoCo's number for that kind of geom
_KNOWN_WRAPPERS = "gymnasium.", "jdrl_gui.", "stable_baselines3.", "sb3_contrib."


def is_stock_mujoco(layers: Sequence[object]) -> bool:
    """Whether it runs Gymnasium's own code, whose rewards do not depend on where the robot is.

    That code is random only at the reset, where it perturbs the positions and velocities.
    """
    kinds = type(layers[-1]).__mro__
    stock = [each for each in kinds if each.__module__.startswith("gymnasium.envs.mujoco.")]
    if not stock or not all(type(x).__module__.startswith(_KNOWN_WRAPPERS) for x in layers[:-1]):
        return False
    added = [vars(each) for each in kinds if each not in stock[0].__mro__]
    members = (each for own in (*added, vars(layers[-1])) for each in own.items())
    return not any(isinstance(y, _CODE) and x != "__init__" for x, y in members)


def only_displaced(one: Any, other: Any) -> bool:
    """Whether two instances are in one state, or differ only by a shift along a level floor."""
    model, own, theirs = one.model, one.data, other.data
    if not (np.array_equal(own.qvel, theirs.qvel) and np.array_equal(own.xquat, theirs.xquat)):
        return False
    fixed = model.body_weldid[model.geom_bodyid] == 0
    upright = np.allclose(own.geom_xmat[fixed, -1], 1, 0, 1e-12)
    is_level = upright and (model.geom_type[fixed] == _PLANE).all()
    shifts = (own.xpos - theirs.xpos)[model.body_weldid != 0]
    return np.allclose(shifts, shifts[0] * [is_level, is_level, 0], 0, 1e-12)
