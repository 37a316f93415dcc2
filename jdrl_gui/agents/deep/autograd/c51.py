"""C51's loss."""

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd.learner import TorchLearner
from jdrl_gui.agents.deep.autograd.networks import Weights, forward
from jdrl_gui.agents.deep.c51 import KeepsAtoms
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.deep.settings import C51Settings


def project(values: Tensor, probabilities: Tensor, atoms: Tensor) -> Tensor:
    """Share each value's mass [batch, J] between the atoms [K] on either side, by nearness.

    A value beyond an edge goes to the edge atom.
    """
    last = len(atoms) - 1
    place = ((values - atoms[0]) * (last / (atoms[-1] - atoms[0]))).clamp(0, last)
    below = place.floor().clamp_max(last - 1)
    upper_share = probabilities * (place - below)
    projected = probabilities.new_zeros(len(values), len(atoms))
    projected.scatter_add_(1, below.long(), probabilities - upper_share)
    return projected.scatter_add_(1, below.long() + 1, upper_share)


class C51Learner(KeepsAtoms, TorchLearner):
    settings: C51Settings

    def __init__(self, head: Head, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, device, rng)
        self.atoms = torch.zeros(self.settings.atoms, device=self.device)
        self.use_support()

    def action_values(self, observations: Tensor) -> Tensor:
        return self._logits(self.online, observations).softmax(-1) @ self.atoms

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        rows = torch.arange(len(batch.actions), device=self.device)
        with torch.no_grad():
            after = self._logits(self.target, batch.next_observations[:, 0])
            chosen = after[rows, batch.next_actions[:, 0]].softmax(-1)
            target = project(batch.returns + batch.discounts * self.atoms, chosen, self.atoms)
        logits = self._logits(self.online, batch.observations[:, 0])[rows, batch.actions[:, 0]]
        loss = -(target * logits.log_softmax(-1)).sum(1).mean()
        self.log("cross_entropy", loss)
        return loss

    def use_support(self) -> None:
        self.atoms.copy_(torch.tensor(self.support - self.origin, dtype=torch.float32))

    def _logits(self, weights: Weights, observations: Tensor) -> Tensor:
        return forward(weights, observations).view(len(observations), -1, self.settings.atoms)
