"""What a correction's networks are given of a state."""

import math
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.spaces import StateSpace

POOLED_SIDE = 14
"""An image is averaged down to at most so many rows and columns."""


@dataclass(frozen=True)
class Features:
    """A state's encoding, and then for CVaR the return that is still needed."""

    space: StateSpace
    has_need: bool

    @property
    def size(self) -> int:
        shape = self.space.shape
        sides = (side // pooling(side) for side in shape[1:])
        return shape[0] * math.prod(sides) + self.has_need

    @property
    def active(self) -> int:
        """How many are not 0 at a state."""
        return 1 if self.space.names else self.size

    def of(self, states: Array, needs: Array | None = None) -> Array:
        """[batch, ...]. A listed state stays its number, which `dense` makes one-hot."""
        encoded = self.space.encode(states)
        if self.space.has_images:
            (planes, *sides), count = self.space.shape, len(states)
            (down, rows), (across, columns) = ((pooling(x), x // pooling(x)) for x in sides)
            blocks = encoded[:, :, : rows * down, : columns * across]
            blocks = blocks.reshape(count, planes, rows, down, columns, across)
            encoded = blocks.mean((3, 5), dtype=np.float32).reshape(count, -1)
        return encoded if needs is None else np.column_stack([encoded, needs]).astype(np.float32)

    def dense(self, inputs: Array) -> Array:
        """[batch, size]"""
        return (inputs[:, None] == np.arange(self.size)) * 1.0 if self.space.names else inputs

    def ranges(self, inputs: Array) -> tuple[Array, Array, Array, Array]:
        """Each feature's least and greatest value, and a centre and a scale for it."""
        if self.space.names:
            seen = np.isin(np.arange(self.size), inputs) * 1.0
            return 0 * seen, seen, 0 * seen, np.ones(self.size)
        low, high, std = inputs.min(0), inputs.max(0), inputs.std(0, dtype=float)
        # A flag that is seldom set would otherwise become huge.
        scale = np.maximum(std, (high - low) / 8)
        return low, high, inputs.mean(0, dtype=float), np.where(scale > 0, scale, 1.0)


def pooling(side: int) -> int:
    return -(-side // POOLED_SIDE)
