"""The multilayer perceptron of the deep agents, as a function of a dictionary of weights.

Plain dictionaries make the target network, the published copy and the checkpoint the same thing.
"""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jdrl_gui.agents.settings import DeepSettings
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import NamedStates, StateSpace

Weights = dict[str, Tensor]


def weight_shapes(
    space: StateSpace, settings: DeepSettings, outputs: int
) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in range(settings.layers):
        shapes[f"{layer}.weight"] = (settings.width if layer else space.size, settings.width)
        for part in ("bias", "gain", "shift"):
            shapes[f"{layer}.{part}"] = (settings.width,)
    return shapes | {"head.weight": (settings.width, outputs), "head.bias": (outputs,)}


def initial_weights(
    space: StateSpace, settings: DeepSettings, outputs: int, rng: np.random.Generator
) -> Arrays:
    """Drawn with numpy, so that a seed gives the same start on every device."""
    shapes = weight_shapes(space, settings, outputs)
    weights: Arrays = {}
    for name, shape in shapes.items():
        layer, part = name.split(".")
        one_hot = layer == "0" and isinstance(space, NamedStates)
        bound = 1 / math.sqrt(1 if one_hot else shapes[f"{layer}.weight"][0])
        if part in ("gain", "shift"):
            weights[name] = np.full(shape, part == "gain", dtype=np.float32)
        else:
            weights[name] = rng.uniform(-bound, bound, shape).astype(np.float32)
    return weights


def forward(weights: Weights, observations: Tensor, columns: int | None = None) -> Tensor:
    """[batch, outputs], or only the first `columns` of them. Integer observations are one-hot."""
    hidden, layer = observations, 0
    while f"{layer}.weight" in weights:
        weight, bias = weights[f"{layer}.weight"], weights[f"{layer}.bias"]
        if hidden.is_floating_point():
            hidden = torch.addmm(bias, hidden, weight)
        else:
            hidden = weight.index_select(0, hidden) + bias
        gain, shift = weights[f"{layer}.gain"], weights[f"{layer}.shift"]
        hidden = functional.layer_norm(hidden, bias.shape, gain, shift).relu_()
        layer += 1
    weight, bias = weights["head.weight"], weights["head.bias"]
    if columns is not None:
        weight, bias = weight[:, :columns], bias[:columns]
    return torch.addmm(bias, hidden, weight)


def available_devices() -> list[str]:
    """Best first."""
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [name for name, present in found.items() if present] + ["cpu"]


def pick_device(name: str) -> str:
    devices = available_devices()
    if name != "auto" and name not in devices:
        raise JdrlError(
            f"The device '{name}' is not available to torch {torch.__version__} on this machine. "
            f"Choose from: auto, {', '.join(devices)}."
        )
    return devices[0] if name == "auto" else name
