"""Joint-GMM DQN: a Gaussian mixture over all the actions' returns, learned from paired branches.

The mixture head is the distribution that the user sees. The correlation head supplies what one
state's distribution cannot: the correlation between the returns from two different next states.
"""

import numpy as np

from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Part
from jdrl_gui.agents.deep.joint import JointHead, JointModel
from jdrl_gui.base.arrays import Array, Arrays, softmax
from jdrl_gui.laws.mixture import MixtureLaw


class MixtureModel(JointModel):
    def laws(self, states: Array) -> MixtureLaw:
        ends = np.cumsum(self.head.sizes[:4])
        means, offsets, factor, logits = np.split(self.network(states, ends[-1]), ends[:-1], axis=1)
        mixing = softmax(logits)
        offsets = offsets.reshape(*means.shape, -1).swapaxes(1, 2)
        offsets = offsets - (mixing[..., None] * offsets).sum(1, keepdims=True)
        factor = self.scale * factor.reshape(*means.shape, -1)
        centres = self.centre + self.scale * (means[:, None] + offsets)
        return MixtureLaw(mixing, centres, factor @ factor.swapaxes(1, 2))


class MixtureHead(JointHead):
    model_type = MixtureModel

    @property
    def parts(self) -> list[Part]:
        """The mean, offsets, a row of the factor L, mixture logits, the correlation vector."""
        k, vector = self.settings.components, self.settings.embedding + 1
        return [Part(1), Part(k), Part(self.actions), Part(k, shared=True), Part(vector)]

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        sizes, weights = self.sizes, self.random_weights(rng)
        weights["head.weight"][:, : sum(sizes[:4])] *= 0.1
        # L = 0 is a saddle point, and so are components that coincide. Start away from both.
        apart = np.linspace(-1, 1, self.settings.components)
        weights["head.bias"][sizes[0] : sum(sizes[:2])] = np.tile(apart, sizes[0])
        weights["head.bias"][sum(sizes[:2]) : sum(sizes[:3])] = 0.3 * np.eye(sizes[0]).ravel()
        return weights


class JointGmm(DeepAgent):
    head_type = MixtureHead
    learners = "gmm:GmmLearner"
