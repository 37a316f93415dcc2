"""Turns the parts of an agent that change in place into arrays, and back again."""

import json
from collections.abc import Mapping

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError

Parts = Mapping[str, Array | np.random.Generator]


def as_arrays(parts: Parts) -> Arrays:
    """The arrays are not copied. A generator becomes its state, as JSON."""
    return {
        name: np.frombuffer(json.dumps(each.bit_generator.state).encode(), np.uint8)
        if isinstance(each, np.random.Generator)
        else each
        for name, each in parts.items()
    }


def refill(parts: Parts, stored: Arrays) -> None:
    """Restore the parts in place, from the arrays that `as_arrays` gave."""
    for name, each in parts.items():
        if isinstance(each, np.random.Generator):
            each.bit_generator.state = json.loads(stored[name].tobytes())
        else:
            require_fit(name, stored[name].shape == each.shape)
            each[...] = stored[name]


def require_fit(name: str, fits: bool | np.bool) -> None:
    if not fits:
        raise JdrlError(f"its '{name}' does not fit the run's settings")
