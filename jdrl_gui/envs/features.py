"""Sparse feature vectors for linear learners. Each kind but the table takes points in [0, 1]ᴰ."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array

_RBF_WIDTH = 0.7  # in spacings
_RBF_WINDOW = 6  # centres along each dimension; a further one would get under 1e-4 of the peak
TILINGS = 8


class Rows(NamedTuple):
    """The features that are not zero: their int32 `indices` and their `values`, [states, few]."""

    indices: Array
    values: Array

    def times(self, weights: Array) -> Array:
        """[states, ...] for weights [features, ...]."""
        return np.asarray(np.einsum("sk,sk...->s...", self.values, weights[self.indices]))

    def dense(self, size: int) -> Array:
        matrix = np.zeros((len(self.indices), size))
        np.put_along_axis(matrix, self.indices, self.values, axis=1)
        return matrix


@dataclass(frozen=True)
class Features:
    size: int
    of: Callable[[Array], Rows]

    def after(self, place: Callable[[Array], Array]) -> "Features":
        """Return the same features, applied to the point that `place` maps each state to."""
        return Features(self.size, lambda states: self.of(place(states)))


def tabular(count: int) -> Features:
    return Features(
        count, lambda states: Rows(states[:, None].astype(np.int32), np.ones((len(states), 1)))
    )


def tamar(count: int, degree: int) -> Features:
    """The thesis's (5.5): powers of (s + 1) / |S|, up to 1 for values and 2 for variances."""
    powers = np.arange(degree + 1, dtype=np.int32)

    def of(states: Array) -> Rows:
        return Rows(np.tile(powers, (len(states), 1)), ((states[:, None] + 1) / count) ** powers)

    return Features(degree + 1, of)


def radial(dimensions: int, resolution: int) -> Features:
    """The thesis's (5.8): Gaussians on a regular grid, scaled to sum to 1."""
    window = np.arange(min(_RBF_WINDOW, resolution), dtype=np.int32)

    def of(points: Array) -> Rows:
        indices, values = np.zeros((len(points), 1), np.int32), np.ones((len(points), 1))
        for place in np.clip(points, 0, 1).T * (resolution - 1):
            first = np.clip(
                place.astype(np.int32) - (len(window) - 1) // 2, 0, resolution - len(window)
            )
            centres = first[:, None] + window
            heights = np.exp(-(((place[:, None] - centres) / _RBF_WIDTH) ** 2) / 2)
            heights /= heights.sum(1, keepdims=True)
            indices = (indices[:, :, None] * resolution + centres[:, None]).reshape(len(points), -1)
            values = (values[:, :, None] * heights[:, None]).reshape(len(points), -1)
        return Rows(indices, values)

    return Features(resolution**dimensions, of)


def tiles(dimensions: int, resolution: int) -> Features:
    """Grids of `resolution` tiles a side, displaced by 1, 3, 5… eighths along each dimension.

    The values have the norm of a typical radial vector, so that one step size suits both.
    """
    shifts = np.outer(np.arange(TILINGS), 2 * np.arange(dimensions) + 1) % TILINGS / TILINGS
    strides, each = resolution ** np.arange(dimensions), resolution**dimensions

    def of(points: Array) -> Rows:
        cells = (np.clip(points, 0, 1)[:, None] * (resolution - 1) + shifts).astype(np.int64)
        indices = (cells @ strides + each * np.arange(TILINGS)).astype(np.int32)
        return Rows(indices, np.full(indices.shape, 1 / TILINGS))

    return Features(TILINGS * each, of)
