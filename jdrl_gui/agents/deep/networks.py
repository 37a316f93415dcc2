"""The deep agents' network as a dictionary of weights: its shapes, its start, and its answers.

Plain dictionaries make the target network, the published copy and the checkpoint the same thing.
"""

import math
from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import cast

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.deep import standardising
from jdrl_gui.agents.deep.settings import DeepSettings
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import StateSpace

# What images pass through first: each layer's planes, kernel and stride. The Nature CNN is from
# Mnih et al. (2015). The light one has no biases, so that an empty background stays 0.
CONVOLUTIONS = {"nature": ((32, 8, 4), (64, 4, 2), (64, 3, 1)), "light": ((32, 4, 3), (32, 3, 2))}
LIGHT_WEIGHTS = "conv0.weight", "conv1.weight", "0.weight"
VARIANCE_FLOOR = 1e-5  # of each layer norm, as torch has it
IMAGES_AT_ONCE = 128


def weight_shapes(
    space: StateSpace, settings: DeepSettings, outputs: int
) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    inputs = space.shape
    convolutions = CONVOLUTIONS[settings.convolutions] if len(inputs) > 1 else ()
    for layer, (planes, kernel, stride) in enumerate(convolutions):
        shapes[f"conv{layer}.weight"] = (planes, inputs[0], kernel, kernel)
        if settings.convolutions == "nature":
            shapes[f"conv{layer}.bias"] = (planes,)
        inputs = (planes, *((side - kernel) // stride + 1 for side in inputs[1:]))
    for layer in range(settings.layers):
        before = settings.width if layer else math.prod(inputs)
        shapes[f"{layer}.weight"] = (before, settings.width)
        for part in ("bias", "gain", "shift"):
            shapes[f"{layer}.{part}"] = (settings.width,)
    return shapes | {"head.weight": (settings.width, outputs), "head.bias": (outputs,)}


def initial_weights(
    space: StateSpace, shapes: dict[str, tuple[int, ...]], rng: np.random.Generator
) -> Arrays:
    """Drawn with numpy, so that a seed gives the same start on every device."""
    weights: Arrays = {}
    for name, shape in shapes.items():
        layer, part = name.split(".")
        one_hot = layer == "0" and bool(space.names)
        bound = 1 / math.sqrt(1 if one_hot else shapes[f"{layer}.weight"][0])
        if layer.startswith("conv"):  # He's scale, since no normalisation follows
            bound = math.sqrt(6 / math.prod(shape[1:])) if part == "weight" else 0.0
        if part in ("gain", "shift"):
            weights[name] = np.full(shape, part == "gain", dtype=np.float32)
        else:
            weights[name] = rng.uniform(-bound, bound, shape).astype(np.float32)
    return weights


def hidden_layers(weights: Arrays, first_product: Array) -> list[Array]:
    """Each one's units, from the inputs times the first matrix. That product is overwritten."""
    layers: list[Array] = []
    while (weight := weights.get(f"{(layer := len(layers))}.weight")) is not None:
        hidden = layers[-1] @ weight if layer else first_product
        hidden += weights[f"{layer}.bias"]
        width = hidden.shape[1]
        hidden -= hidden.sum(1, keepdims=True) / width
        hidden /= np.sqrt(np.vecdot(hidden, hidden) / width + VARIANCE_FLOOR)[:, None]
        hidden *= weights[f"{layer}.gain"]
        hidden += weights[f"{layer}.shift"]
        layers.append(np.maximum(hidden, 0, out=hidden))
    return layers


class StoredNetwork:
    """Read from a checkpoint. It needs torch, which is slow to import, only for the Nature CNN."""

    def __init__(self, env: Simulator, shapes: dict[str, tuple[int, ...]], arrays: Arrays) -> None:
        self._env, units = env, standardising.stored(arrays)
        shapes = shapes | dict.fromkeys(units, env.space.shape)
        require_shapes(arrays, shapes)
        self._weights = {name: arrays[name].astype(np.float32) for name in shapes}
        self._units = standardising.stored(self._weights)

    def __call__(self, states: Array, columns: int | None = None) -> Array:
        """[batch, outputs], or only the first `columns` of them."""
        weights = self._weights
        with np.errstate(over="ignore", invalid="ignore"):  # callers refuse what is not finite
            hidden = self._in_parts(self.features, states)
            output = hidden @ weights["head.weight"][:, :columns] + weights["head.bias"][:columns]
        return np.asarray(output, dtype=np.float64)

    def features(self, observations: Array) -> Array:
        """[batch, width]: what the head is given, for observations as the replay holds them."""
        return self._layers(observations)[-1]

    def hidden_units(self, states: Array) -> Array:
        """float32 [batch, units]: the `features`, or for images those of every dense layer."""
        first = 0 if self._env.space.has_images else -1
        with np.errstate(over="ignore", invalid="ignore"):
            return self._in_parts(lambda seen: np.hstack(self._layers(seen)[first:]), states)

    def _in_parts(self, function: Callable[[Array], Array], states: Array) -> Array:
        """Apply a function to the observations. Images go a few at a time, to bound the memory."""
        count = -(-len(states) // IMAGES_AT_ONCE) if self._env.space.has_images else 1
        seen = map(self._env.observe, np.array_split(states, count) if count > 1 else [states])
        parts = [function(standardising.standardised(x, self._units)) for x in seen]
        return np.concatenate(parts) if count > 1 else parts[0]

    def _layers(self, seen: Array) -> list[Array]:
        if seen.ndim > 2:
            return hidden_layers(self._weights, self._image_product()(seen))
        first = self._weights["0.weight"]
        return hidden_layers(self._weights, seen @ first if seen.ndim > 1 else first[seen])

    def _image_product(self) -> Callable[[Array], Array]:
        """Pass images through the convolutions and the first layer's matrix."""
        if "conv0.bias" in self._weights:
            stored = resolve_name(f"{__package__}.autograd.networks:stored_image_product")
            return partial(stored, self._weights)
        light = [self._weights[name] for name in LIGHT_WEIGHTS]
        layers = resolve_name(f"{__package__}.sparse:SparseLayers")
        return cast(Callable[[Array], Array], layers(light, self._env.space.shape).product)
