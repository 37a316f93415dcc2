"""The light convolutions and the dense layer after them, as one operation of torch's."""

from typing import Any

import torch
from torch import Tensor

from jdrl_gui.agents.deep.sparse import SparseLayers


class SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, images: Tensor, *weights: Tensor) -> Tensor:
        context.images = images.numpy()
        context.layers = SparseLayers([each.detach().numpy() for each in weights], images.shape[1:])
        return torch.from_numpy(context.layers.product(context.images))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        found = context.layers.gradients(context.images, gradients[0].numpy())
        return None, *map(torch.from_numpy, found)
