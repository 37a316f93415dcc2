"""Adam with a clipped gradient, on torch's fused kernel.

torch's own optimiser class imports its compiler, which takes two seconds of every run.
"""

import torch
from torch import Tensor
from torch.optim.adam import adam

from jdrl_gui.agents.deep.autograd.networks import Weights
from jdrl_gui.agents.deep.learner import BETAS, EPSILON, LARGEST_GRADIENT


class Adam:
    def __init__(self, weights: Weights, device: str) -> None:
        self._weights, self._device = list(weights.values()), device
        self._rate: Tensor | float = torch.zeros((), device=device) if device == "cuda" else 0.0
        self._parts = {
            "exp_avg": [torch.zeros_like(each) for each in self._weights],
            "exp_avg_sq": [torch.zeros_like(each) for each in self._weights],
            "step": [torch.zeros((), device=device) for _ in self._weights],
        }
        self.state: Weights = {
            f"{part}/{name}": tensor
            for part, tensors in self._parts.items()
            for name, tensor in zip(weights, tensors, strict=True)
        }

    def set_rate(self, rate: float) -> None:
        """On CUDA it is a tensor, so that a captured update sees each change."""
        self._rate = self._rate.fill_(rate) if isinstance(self._rate, Tensor) else rate

    def gradients(self, loss: Tensor) -> tuple[list[Tensor], Tensor]:
        """Return the clipped gradients, and their norm before clipping."""
        # The kernel reads memory in order, so each must be laid out as its weight is.
        found = torch.autograd.grad(loss, self._weights)
        gradients = [
            each if each.stride() == weight.stride() else torch.empty_like(weight).copy_(each)
            for each, weight in zip(found, self._weights, strict=True)
        ]
        norm = torch.linalg.vector_norm(torch.stack(torch._foreach_norm(gradients)))
        torch._foreach_mul_(gradients, (LARGEST_GRADIENT / (norm + 1e-6)).clamp_max(1.0))
        return gradients, norm

    @torch.no_grad()
    def step(self, gradients: list[Tensor]) -> None:
        adam(
            self._weights,
            gradients,
            self._parts["exp_avg"],
            self._parts["exp_avg_sq"],
            [],
            self._parts["step"],
            fused=True,
            capturable=self._device == "cuda",
            amsgrad=False,
            beta1=BETAS[0],
            beta2=BETAS[1],
            lr=self._rate,
            weight_decay=0.0,
            eps=EPSILON,
            maximize=False,
        )
