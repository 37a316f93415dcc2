"""Convolutions that compute each distinct patch of a batch once.

A game's screens are mostly background, and two branches differ in few places. So the windows of
each layer are numbered, with one number for equal windows wherever they lie. A layer is then a
table with a row for each number, and the next layer's windows are made of those numbers.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled, subroutine

CELL = 4
"""The first layer's stride. Its windows are made of squares of this side, whose rows are words."""
_MOST_DISTINCT = 0.5  # of the squares. With more, an ordinary convolution is quicker


def patch_product(
    images: Tensor, layers: Sequence[tuple[Tensor, Tensor, int]], matrix: Tensor
) -> Tensor | None:
    """Bytes [batch, planes, rows, columns] through each (kernel, bias, stride), then `matrix`.

    None if too little of the batch is repeated.
    """
    words = images[..., : images.shape[3] // CELL * CELL].contiguous().numpy().view(np.int32)
    distinct, numbers = _number_windows(words, (CELL, 1), (CELL, 1))
    if len(distinct) >= _MOST_DISTINCT * numbers.size:
        return None
    table = torch.from_numpy(distinct.view(np.uint8)) / 255
    for layer, (kernel, bias, stride) in enumerate(layers):
        side = 1 if layer else CELL
        size, stride = kernel.shape[-1] // side, stride // side
        distinct, numbers = _number_windows(numbers, (size, size), (stride, stride))
        kernel = kernel.view(len(kernel), -1, size, side, size, side).permute(0, 2, 4, 1, 3, 5)
        table = functional.linear(
            _rows(table, distinct).flatten(1), kernel.flatten(1), bias
        ).relu_()
    distinct, numbers = _number_windows(numbers, numbers.shape[2:], (1, 1))
    products = _rows(table, distinct).transpose(1, 2).flatten(1) @ matrix
    return _rows(products, numbers.ravel())


def _rows(table: Tensor, numbers: Array) -> Tensor:
    return functional.embedding(torch.from_numpy(numbers), table)


@compiled()
def _number_windows(
    grids: Array, size: tuple[int, ...], stride: tuple[int, ...]
) -> tuple[Array, Array]:
    """The distinct windows of int32 [batch, planes, rows, columns], and grids of their numbers."""
    count, planes, height, width = grids.shape
    rows, columns = (height - size[0]) // stride[0] + 1, (width - size[1]) // stride[1] + 1
    offsets = np.empty(planes * size[0] * size[1], np.uint64)
    for k in range(len(offsets)):
        plane, row = divmod(k // size[1], size[0])
        offsets[k] = (plane * height + row) * width + k % size[1]
    numbers, flat = np.empty((count, 1, rows, columns), np.int32), grids.reshape(-1)
    distinct, found = np.empty((numbers.size, len(offsets)), np.int32), 0
    slots = np.full(2 * numbers.size + 1, -1, np.int32)  # a hash table of numbers
    for grid in range(count):
        for i in range(rows):
            for j in range(columns):
                corner = np.uint64((grid * planes * height + i * stride[0]) * width + j * stride[1])
                number = numbers[grid - 1, 0, i, j] if grid else -1  # which is usually right
                if number < 0 or _differs(flat, corner, offsets, distinct, number):
                    code = 0
                    for k in range(len(offsets)):
                        distinct[found, k] = flat[corner + offsets[k]]
                        code = (code + distinct[found, k]) * 0x2545F4914F6CDD1D
                    slot = (code >> 32) % len(slots)
                    while slots[slot] >= 0 and _differs(
                        flat, corner, offsets, distinct, slots[slot]
                    ):
                        slot = (slot + 1) % len(slots)
                    if slots[slot] < 0:
                        slots[slot], found = found, found + 1
                    number = slots[slot]
                numbers[grid, 0, i, j] = number
    return distinct[:found], numbers


@subroutine(inlined=True, _nrt=False)
def _differs(flat: Array, corner: Any, offsets: Array, distinct: Array, number: int) -> bool:
    differences = 0
    for k in range(len(offsets)):
        differences |= flat[corner + offsets[k]] ^ distinct[number, k]
    return differences != 0
