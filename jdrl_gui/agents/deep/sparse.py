"""The light convolutions and the dense layer after them, computed only for nonzero inputs.

Under 1% of a small screen of Pong is nonzero, and with no biases most of each layer is zero too. A
dense layer is a convolution whose kernel covers its whole input, so all three share their code.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jdrl_gui.agents.deep.networks import CONVOLUTIONS
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import LOOSE, compiled, subroutine

_STRIDES = (*(stride for _, _, stride in CONVOLUTIONS["light"]), 1)


class SparseLayers:
    """For images of one `shape`. The `weights` are those that `LIGHT_WEIGHTS` names."""

    def __init__(self, weights: Sequence[Array], shape: Sequence[int]) -> None:
        *convolutions, matrix = weights
        planes, *sides = shape
        layers = [np.empty((*sides, planes), np.float32)]
        for weight, stride in zip(convolutions, _STRIDES, strict=False):
            sides = [(side - weight.shape[-1]) // stride + 1 for side in sides]
            layers.append(np.empty((*sides, len(weight)), np.float32))
        self._layers = (*layers, np.empty((1, 1, matrix.shape[1]), np.float32))
        # Each is [planes, rows, columns, outputs].
        self._kernels = (
            *(np.ascontiguousarray(each.transpose(1, 2, 3, 0)) for each in convolutions),
            matrix.reshape(len(convolutions[-1]), *sides, -1),
        )

    def product(self, images: Array) -> Array:
        """Bytes [batch, planes, rows, columns] through the convolutions and the matrix."""
        return _forward(np.ascontiguousarray(images), self._kernels, _STRIDES, self._layers)

    def gradients(self, images: Array, of_product: Array) -> list[Array]:
        """Of the weights, from the gradient of `product`."""
        kernels, layers = self._kernels, self._layers
        of_kernels, of_layers = (tuple(map(np.empty_like, each)) for each in (kernels, layers))
        images, of_product = np.ascontiguousarray(images), np.ascontiguousarray(of_product)
        _backward(images, kernels, _STRIDES, layers, of_product, of_kernels, of_layers)
        *convolutions, matrix = of_kernels
        return [
            *(each.transpose(3, 0, 1, 2) for each in convolutions),
            matrix.reshape(-1, matrix.shape[-1]),
        ]


@subroutine(inlined=True)
def _reach(place: int, size: int, stride: int, outputs: int) -> tuple[int, int]:
    """The range of outputs along one axis whose window holds `place`."""
    return max(place - size + stride, 0) // stride, min(place // stride + 1, outputs)


@compiled(inline="always")
def _is_lit(layer: Array, row: int, column: int) -> bool:
    lit = False
    for plane in range(layer.shape[2]):
        lit |= layer[row, column, plane] > 0
    return lit


@subroutine(fastmath=LOOSE, _nrt=False)
def _scatter(below: Array, kernel: Array, stride: int, above: Array) -> None:
    """Layers are [rows, columns, planes]. Skipping values that are not positive is the ReLU."""
    above.reshape(-1)[:] = 0
    for row in range(below.shape[0]):
        for column in range(below.shape[1]):
            if not _is_lit(below, row, column):
                continue
            top, bottom = _reach(row, kernel.shape[1], stride, above.shape[0])
            left, right = _reach(column, kernel.shape[2], stride, above.shape[1])
            for plane in range(below.shape[2]):
                value = below[row, column, plane]
                if value <= 0:
                    continue
                for i in range(top, bottom):
                    for j in range(left, right):
                        weights = kernel[plane, row - i * stride, column - j * stride]
                        sums = above[i, j]
                        for k in range(len(sums)):
                            sums[k] += value * weights[k]


@subroutine(fastmath=LOOSE, _nrt=False)
def _gather(
    below: Array, kernel: Array, stride: int, of_above: Array, of_kernel: Array, of_below: Array
) -> None:
    """Take gradients back through `_scatter`, and add to the kernel's."""
    of_below.reshape(-1)[:] = 0
    for row in range(below.shape[0]):
        for column in range(below.shape[1]):
            if not _is_lit(below, row, column):
                continue
            top, bottom = _reach(row, kernel.shape[1], stride, of_above.shape[0])
            left, right = _reach(column, kernel.shape[2], stride, of_above.shape[1])
            for plane in range(below.shape[2]):
                value = below[row, column, plane]
                if value <= 0:
                    continue
                total = np.float32(0)
                for i in range(top, bottom):
                    for j in range(left, right):
                        place, gradients = (
                            (plane, row - i * stride, column - j * stride),
                            of_above[i, j],
                        )
                        weights, of_weights = kernel[place], of_kernel[place]
                        for k in range(len(gradients)):
                            total += weights[k] * gradients[k]
                            of_weights[k] += value * gradients[k]
                of_below[row, column, plane] = total


@subroutine()
def _fill(image: Array, kernels: Any, strides: Any, layers: Any) -> None:
    """One image at a time, so that its layers stay in the processor's cache."""
    shades, first = image.reshape(len(image), -1), layers[0].reshape(-1, len(image))
    layers[0].reshape(-1)[:] = 0
    for plane in range(len(shades)):
        for pixel in range(shades.shape[1]):
            if shades[plane, pixel]:
                first[pixel, plane] = shades[plane, pixel] / 255
    for layer in range(len(kernels)):
        _scatter(layers[layer], kernels[layer], strides[layer], layers[layer + 1])


@compiled()
def _forward(images: Array, kernels: Any, strides: Any, layers: Any) -> Array:
    last = layers[-1].reshape(-1)
    products = np.empty((len(images), len(last)), np.float32)
    for row in range(len(images)):
        _fill(images[row], kernels, strides, layers)
        for k in range(len(last)):
            products[row, k] = last[k]
    return products


@compiled()
def _backward(
    images: Array,
    kernels: Any,
    strides: Any,
    layers: Any,
    gradients: Array,
    of_kernels: Any,
    of_layers: Any,
) -> None:
    for n in range(len(kernels)):
        of_kernels[n].reshape(-1)[:] = 0
    for row in range(len(images)):
        _fill(images[row], kernels, strides, layers)
        for k in range(gradients.shape[1]):
            of_layers[-1][0, 0, k] = gradients[row, k]
        for n in range(len(kernels) - 1, -1, -1):
            _gather(
                layers[n], kernels[n], strides[n], of_layers[n + 1], of_kernels[n], of_layers[n]
            )


SPARSE_PASSES = _forward, _backward
