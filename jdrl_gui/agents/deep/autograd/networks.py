"""The deep agents' network in torch."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jdrl_gui.agents.deep.networks import STRIDES
from jdrl_gui.base.arrays import Array, Arrays

Weights = dict[str, Tensor]


def forward(weights: Weights, observations: Tensor, columns: int | None = None) -> Tensor:
    """[batch, outputs], or only the first `columns` of them. Integer observations are one-hot."""
    hidden, layer = _convolve(weights, observations) if observations.ndim > 2 else observations, 0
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


def _convolve(weights: Weights, images: Tensor) -> Tensor:
    hidden, layer = images.contiguous(memory_format=torch.channels_last) / 255, 0
    while (weight := weights.get(f"conv{layer}.weight")) is not None:
        bias, stride = weights.get(f"conv{layer}.bias"), STRIDES[layer, weight.shape[-1]]
        hidden, layer = functional.conv2d(hidden, weight, bias, stride).relu_(), layer + 1
    return hidden.flatten(1)


def image_features(weights: Arrays, images: Array) -> Array:
    """What the convolutions make of a batch, on the CPU."""
    tensors = {name: torch.from_numpy(each) for name, each in weights.items()}
    return np.asarray(_convolve(tensors, torch.from_numpy(images)))
