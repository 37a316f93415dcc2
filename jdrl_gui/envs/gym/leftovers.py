"""Compares two instances after a reset, to see whether `reset()` clears all of their state."""

import sys
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.gym import generators
from jdrl_gui.envs.gym.env import GymnasiumEnv

_ONLY_RECORD = {"Monitor", "RecordEpisodeStatistics"}


def worlds_of(env: GymnasiumEnv) -> list[Any]:
    """Its Box2D worlds."""
    kind = getattr(sys.modules.get("Box2D"), "b2World", ())
    return [each for each in vars(env.layers[-1]).values() if isinstance(each, kind)]


def start_alike(one: GymnasiumEnv, other: GymnasiumEnv) -> bool:
    """Whether two instances that have just been reset hold the same numbers and bodies."""
    own, theirs = _numbers(one), _numbers(other)
    same = own.keys() == theirs.keys() and all(np.array_equal(own[x], theirs[x]) for x in own)
    return same and one.shows(other.observation)


def _numbers(env: GymnasiumEnv) -> dict[str, Array]:
    found = generators.numbers([x for x in env.layers if type(x).__name__ not in _ONLY_RECORD])
    for index, world in enumerate(worlds_of(env)):
        bodies = [(*x.position, x.angle, *x.linearVelocity, x.mass) for x in world.bodies]
        found[f"world {index}"] = np.append(bodies, (*world.gravity, world.jointCount))
    return found
