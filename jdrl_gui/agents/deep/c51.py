"""C51 (Bellemare, Dabney and Munos, 2017): each action's return as a histogram on fixed atoms."""

from dataclasses import dataclass

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Head, Part
from jdrl_gui.agents.deep.networks import StoredNetwork
from jdrl_gui.agents.support import CategoricalModel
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


class C51(DeepAgent):
    head_type = HistogramHead
    learners = "c51:C51Learner"
