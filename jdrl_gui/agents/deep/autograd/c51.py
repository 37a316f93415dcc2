"""C51 (Bellemare, Dabney and Munos, 2017): each action's return as a histogram on fixed atoms."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.agent import Budget, Problem, require_shapes
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.autograd.learner import TorchLearner
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.networks import (
    Weights,
    evaluate,
    forward,
    initial_weights,
    stored_weights,
)
from jdrl_gui.agents.deep.settings import C51Settings
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.agents.support import CategoricalModel, choose_atoms
from jdrl_gui.base.arrays import Array, Arrays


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


@dataclass(frozen=True, eq=False)
class NetworkHistograms(CategoricalModel):
    weights: Weights

    def probabilities(self, states: Array) -> Array:
        logits = evaluate(self.weights, self.problem.simulator, states)
        return logits.view(len(states), -1, len(self.atoms)).double().softmax(-1).numpy()


class C51Learner(TorchLearner):
    settings: C51Settings

    def __init__(
        self, problem: Problem, settings: C51Settings, budget: Budget, rng: np.random.Generator
    ) -> None:
        self._support = choose_atoms(problem, settings)
        super().__init__(problem, settings, budget, rng)
        self.atoms = torch.tensor(self._support, dtype=torch.float32, device=self.device)

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        task = self.problem.simulator
        outputs = len(task.actions) * self.settings.atoms
        weights = initial_weights(task.space, self.settings, outputs, rng)
        weights["head.weight"] *= 0.1
        return weights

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

    def arrays(self) -> Arrays:
        return super().arrays() | {"atoms": self._support.copy()}

    def state_dict(self) -> Arrays:
        return super().state_dict() | {"atoms": self._support}

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)
        self._take_atoms(state_dict)

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self._take_atoms(arrays)

    def _take_atoms(self, stored: Arrays) -> None:
        refill({"atoms": self._support}, stored)
        self._load({"atoms": self.atoms}, stored)

    @classmethod
    def model(cls, problem: Problem, settings: C51Settings, arrays: Arrays) -> NetworkHistograms:
        task = problem.simulator
        weights = stored_weights(task.space, settings, len(task.actions) * settings.atoms, arrays)
        require_shapes(arrays, {"atoms": (settings.atoms,)})
        return NetworkHistograms(problem, arrays["atoms"], weights)

    def _logits(self, weights: Weights, observations: Tensor) -> Tensor:
        return forward(weights, observations).view(len(observations), -1, self.settings.atoms)


class C51(DeepAgent):
    learner_type = C51Learner
