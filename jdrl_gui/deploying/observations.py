"""How an environment's observations are laid out as the one input of an exported file."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.gym.observations import adapt, holds_text


class Layout:
    """An array stays as it is. The numbers of a Tuple or a Dict are joined into one vector."""

    def __init__(self, space: Any) -> None:
        self.space, self.is_joined = space, isinstance(space, spaces.Dict | spaces.Tuple)
        self.low, self.high = limits(space)
        self.is_whole = all(each.dtype.kind != "f" for each in _arrays(space))
        """Whether the space allows only whole numbers."""
        self.shape: tuple[int, ...] = self.low.shape if self.is_joined else space.shape
        self.dtype = np.dtype(np.int64 if self.is_whole else np.float32)
        if self.is_joined:
            self._states, self._read = adapt(space)
        else:
            self.dtype = np.dtype(space.dtype)

    def batch(self, observations: Sequence[Any]) -> Array:
        rows = list(map(self._read, observations)) if self.is_joined else observations
        return np.array(rows).astype(self.dtype).reshape(-1, *self.shape)

    def columns(self, key: str) -> range:
        """Those that hold one part of a Dict."""
        sizes = {str(name): len(limits(part)[0]) for name, part in self.space.spaces.items()}
        first = sum(list(sizes.values())[: list(sizes).index(key)])
        return range(first, first + sizes[key])

    @property
    def description(self) -> str:
        if self.is_joined:
            return f"the observation's numbers, in this order: {', '.join(self._states.keys)}"
        return "as the environment gives it"


def limits(space: Any) -> tuple[Array, Array]:
    """The least and the greatest value of each number in an observation."""
    low: list[Array] = [np.empty(0)]
    high: list[Array] = [np.empty(0)]
    for each in _arrays(space):
        if isinstance(each, spaces.Box):
            ends: Any = each.low, each.high
        elif isinstance(each, spaces.MultiBinary):
            ends = np.zeros(each.shape), np.ones(each.shape)
        else:
            ends = each.start, each.start + getattr(each, "nvec", getattr(each, "n", 0)) - 1
        low.append(np.ravel(ends[0]))
        high.append(np.ravel(ends[1]))
    return np.concatenate(low), np.concatenate(high)


def _arrays(space: Any) -> Iterator[Any]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces:
            yield from _arrays(part)
    elif not holds_text(space):
        yield space
