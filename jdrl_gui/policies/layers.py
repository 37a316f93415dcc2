"""Layers of a trained network in float32 numpy, as importing torch takes seconds.

A row's result is the same to the last bit in any batch and in any process. Rollouts are replayed
alone, and a chaotic simulator would magnify the smallest difference.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jdrl_gui.base.arrays import Array

Layer = Callable[[Array], Array]
"""From a float32 batch to another."""

_MOST_WEIGHTS = 400_000  # OpenBLAS shares a larger product among its threads, which changes sums


class Linear:
    def __init__(self, weight: Array, bias: Array) -> None:
        """`weight` is [outputs, inputs], as torch holds it."""
        self.width, self._bias = len(weight), bias
        blocks = np.array_split(weight, min(weight.size // _MOST_WEIGHTS + 1, len(weight)))
        self._blocks = [np.ascontiguousarray(each.T) for each in blocks]

    def __call__(self, inputs: Array) -> Array:
        """Along the last axis. A matrix product would sum in an order that depends on the batch."""
        rows = np.ascontiguousarray(inputs)[..., None, :]
        products = [rows @ each for each in self._blocks]
        joined = products[0] if len(products) == 1 else np.concatenate(products, -1)
        return joined[..., 0, :] + self._bias  # type: ignore[no-any-return]


class Convolution:
    """Without padding, on [batch, channels, height, width]."""

    def __init__(self, weight: Array, bias: Array, stride: int) -> None:
        self._linear = Linear(weight.reshape(len(weight), -1), bias)
        self._window, self._stride = weight.shape[2:], stride

    def __call__(self, images: Array) -> Array:
        windows = sliding_window_view(images, self._window, (2, 3))
        patches = np.moveaxis(windows[:, :, :: self._stride, :: self._stride], 1, 3)
        return np.moveaxis(self._linear(patches.reshape(*patches.shape[:3], -1)), 3, 1)


@dataclass(frozen=True)
class Sequential:
    layers: Sequence[Layer]

    def __call__(self, hidden: Array) -> Array:
        for layer in self.layers:
            hidden = layer(hidden)
        return hidden


@dataclass(frozen=True)
class Lstm:
    layers: Sequence[tuple[Linear, Linear]]
    """For each, the gates' terms in its input and in its own last output."""

    def __call__(self, inputs: Array, state: Array | None) -> tuple[Array, Array]:
        """One step. `state` is torch's pair (h, c) as [2, layers, batch, width], or None for 0."""
        shape = (2, len(self.layers), len(inputs), self.layers[0][1].width // 4)
        before = np.zeros(shape, np.float32) if state is None else state
        after = np.empty(shape, np.float32)
        for index, (from_input, from_output) in enumerate(self.layers):
            gates = from_input(inputs) + from_output(before[0, index])
            gates = gates.reshape(len(inputs), 4, -1)
            enter, keep, _, show = sigmoid(gates).swapaxes(0, 1)
            after[1, index] = cell = keep * before[1, index] + enter * np.tanh(gates[:, 2])
            after[0, index] = inputs = show * np.tanh(cell)
        return inputs, after


def flatten(batch: Array) -> Array:
    return batch.reshape(len(batch), -1)


def relu(inputs: Array) -> Array:
    return np.maximum(inputs, 0)


def sigmoid(inputs: Array) -> Array:
    return 0.5 * np.tanh(0.5 * inputs) + 0.5


def _elu(inputs: Array, alpha: float = 1.0) -> Array:
    return np.where(inputs > 0, inputs, alpha * np.expm1(np.minimum(inputs, 0)))


def _softplus(inputs: Array) -> Array:
    return np.asarray(relu(inputs) + np.log1p(np.exp(-np.abs(inputs))))


def _gelu(inputs: Array) -> Array:
    from scipy.special import erf  # slow to import

    return np.asarray(0.5 * inputs * (1 + erf(inputs / math.sqrt(2))))


ACTIVATIONS: dict[str, Layer] = {
    "ReLU": relu,
    "ReLU6": lambda x: x.clip(0, 6),
    "Tanh": np.tanh,
    "Hardtanh": lambda x: x.clip(-1, 1),
    "ELU": _elu,
    "CELU": _elu,
    "SELU": lambda x: 1.0507009873554805 * _elu(x, 1.6732632423543772),
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "GELU": _gelu,
    "SiLU": lambda x: x * sigmoid(x),
    "Mish": lambda x: x * np.tanh(_softplus(x)),
    "Sigmoid": sigmoid,
    "Softplus": _softplus,
    "Softsign": lambda x: x / (1 + np.abs(x)),
    "Identity": lambda x: x,
}
"""By the names of torch's classes, with their default arguments."""
