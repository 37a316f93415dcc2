"""The deep agents' network in torch."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jdrl_gui.agents.deep.networks import CONVOLUTIONS
from jdrl_gui.base.arrays import Array, Arrays

Weights = dict[str, Tensor]


def forward(weights: Weights, observations: Tensor, columns: int | None = None) -> Tensor:
    """[batch, outputs], or only the first `columns` of them. Integer observations are one-hot."""
    hidden, layer = observations, 0
    while f"{layer}.weight" in weights:
        weight, bias = weights[f"{layer}.weight"], weights[f"{layer}.bias"]
        if hidden.ndim > 2:
            hidden = image_product(weights, hidden) + bias
        elif hidden.is_floating_point():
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


def image_product(weights: Weights, images: Tensor, shortcuts: bool = True) -> Tensor:
    """Through the convolutions and the first layer's matrix. The shortcuts are for a CPU."""
    light = "conv0.bias" not in weights
    strides = [stride for _, _, stride in CONVOLUTIONS["light" if light else "nature"]]
    kernels = [weights[f"conv{layer}.weight"] for layer in range(len(strides))]
    if shortcuts and images.is_cpu:
        # numba is slow to import
        from jdrl_gui.agents.deep.autograd import patches, sparse

        if light:
            apply: Callable[..., Tensor] = sparse.SparseProduct.apply
            return apply(images, *kernels, weights["0.weight"])
        biases = [weights[f"conv{layer}.bias"] for layer in range(len(strides))]
        layers = list(zip(kernels, biases, strides, strict=True))
        if (product := patches.patch_product(images, layers, weights["0.weight"])) is not None:
            return product
    hidden = images.contiguous(memory_format=torch.channels_last) / 255
    for layer, (kernel, stride) in enumerate(zip(kernels, strides, strict=True)):
        hidden = functional.conv2d(hidden, kernel, weights.get(f"conv{layer}.bias"), stride).relu_()
    return hidden.flatten(1) @ weights["0.weight"]


def stored_image_product(weights: Arrays, images: Array) -> Array:
    tensors = {name: torch.from_numpy(each) for name, each in weights.items()}
    return np.asarray(image_product(tensors, torch.from_numpy(images)))
