"""C51 (Bellemare, Dabney and Munos, 2017): each action's return as a histogram on fixed atoms."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Head, Part
from jdrl_gui.agents.deep.learner import Learner
from jdrl_gui.agents.deep.networks import StoredNetwork
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.agents.support import CategoricalModel, choose_atoms
from jdrl_gui.base.arrays import Array, Arrays, softmax


@dataclass(frozen=True, eq=False)
class NetworkHistograms(CategoricalModel):
    network: StoredNetwork

    def probabilities(self, states: Array) -> Array:
        shape = len(states), len(self.problem.entries), len(self.atoms)
        return softmax(self.network(states).reshape(shape))


class HistogramHead(Head):
    @property
    def parts(self) -> list[Part]:
        return [Part(self.settings.atoms)]

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        weights = self.random_weights(rng)
        weights["head.weight"] *= 0.1
        return weights

    def model(self, arrays: Arrays) -> NetworkHistograms:
        network = self.network(arrays)
        require_shapes(arrays, {"atoms": (self.settings.atoms,)})
        return NetworkHistograms(self.problem, arrays["atoms"], network)


class KeepsAtoms(Learner):
    """Goes before a backend's learner, to store the support beside the weights."""

    @cached_property
    def support(self) -> Array:
        return choose_atoms(self.problem, self.settings)

    @abstractmethod
    def use_support(self) -> None:
        """Called whenever it has been loaded."""

    def arrays(self) -> Arrays:
        return super().arrays() | {"atoms": self.support.copy()}  # type: ignore[safe-super]

    def state_dict(self) -> Arrays:
        return super().state_dict() | {"atoms": self.support}  # type: ignore[safe-super]

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)  # type: ignore[safe-super]
        self._load_support(state_dict)

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)  # type: ignore[safe-super]
        self._load_support(arrays)

    def _load_support(self, stored: Arrays) -> None:
        refill({"atoms": self.support}, stored)
        self.use_support()


class C51(DeepAgent):
    head_type = HistogramHead
    learners = "c51:C51Learner"
