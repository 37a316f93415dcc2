"""Joint-GMM DQN: a Gaussian mixture over all the actions' returns, learned from paired branches.

The mixture head is the distribution that the user sees. The correlation head supplies what one
state's distribution cannot: the correlation between the returns from two different next states.
"""

from itertools import accumulate, pairwise

import numpy as np

from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Part
from jdrl_gui.agents.deep.joint import JointHead, JointModel
from jdrl_gui.base.arrays import Array, Arrays, softmax
from jdrl_gui.laws.mixture import MixtureLaw

SHAPE_FIRST = 400
"""For this many updates, the moment terms do not move the components' weights or offsets. They are
phased in over as many updates again. While the moments are far off, those terms would otherwise
merge the components.
"""
SLICE_WEIGHT = 2.0
"""With separate covariances, the weight of a slice that has the batch's mean variance."""


class MixtureModel(JointModel):
    def laws(self, states: Array) -> MixtureLaw:
        ends = list(accumulate(self.head.sizes[:4], initial=0))
        outputs = self.network(states, ends[-1])
        means, offsets, factor, logits = (outputs[:, start:end] for start, end in pairwise(ends))
        mixing = softmax(logits)
        offsets = offsets.reshape(*means.shape, -1).swapaxes(1, 2)
        offsets = offsets - (mixing[..., None] * offsets).sum(1, keepdims=True)
        factors = self.scale * factor.reshape(*means.shape, -1, self.head.actions).swapaxes(1, 2)
        within = factors @ factors.swapaxes(2, 3)
        if within.shape[1] < offsets.shape[1]:  # the components share it
            within = within.repeat(offsets.shape[1], axis=1)
        centres = self.centre + self.scale * (means[:, None] + offsets)
        return MixtureLaw(mixing, centres, within, self.bounds)


class MixtureHead(JointHead):
    model_type = MixtureModel

    @property
    def covariances(self) -> int:
        """How many factors L there are: one for each component, or one that they share."""
        return int(self.settings.components) if self.settings.covariance == "separate" else 1

    @property
    def parts(self) -> list[Part]:
        """The mean, offsets, a row of each factor, mixture logits, the correlation vector."""
        k, vector = self.settings.components, self.settings.embedding + 1
        rows = self.covariances * self.actions
        return [Part(1), Part(k), Part(rows), Part(k, shared=True), Part(vector)]

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        sizes, weights = self.sizes, self.random_weights(rng)
        weights["head.weight"][:, : sum(sizes[:4])] *= 0.1
        # L = 0 is a saddle point, and so are components that coincide. Start away from both.
        apart = np.linspace(-1, 1, self.settings.components)
        weights["head.bias"][sizes[0] : sum(sizes[:2])] = np.tile(apart, sizes[0])
        factors = np.tile(0.1 * np.eye(sizes[0]), self.covariances)
        weights["head.bias"][sum(sizes[:2]) : sum(sizes[:3])] = factors.ravel()
        return weights


class JointGmm(DeepAgent):
    head_type = MixtureHead
    learners = "gmm:GmmLearner"
