"""Joint-GMM DQN: a Gaussian mixture over all the actions' returns, learned from paired branches.

The mixture head is the law that the user sees. The correlation head supplies what one state's law
cannot: the correlation between the returns from two different next states.
"""

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.agent import Budget, Problem
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.cramer import PairMixture, SlicedCramer
from jdrl_gui.agents.deep.autograd.joint import Heads, JointLearner, JointModel
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.networks import Weights, initial_weights
from jdrl_gui.agents.deep.settings import JointGmmSettings
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.laws.mixture import MixtureLaw


class MixtureHeads(Heads):
    @property
    def sizes(self) -> list[int]:
        """Means, offsets, the factor L, mixture logits, correlation vectors."""
        n, k = self.actions, self.components
        return [n, n * k, n * n, k, n * (self.embedding + 1)]

    @property
    def scaled(self) -> int:
        return sum(self.sizes[:3])

    def returns(self, weights: Weights, observations: Tensor, actions: Tensor) -> BranchLaws:
        means, offsets, factor, logits, vectors = self.parts(weights, observations)
        mixing, offsets = logits.softmax(-1), self.taken(offsets, actions)
        return BranchLaws(
            self.taken(means, actions).squeeze(-1),
            mixing,
            offsets - (mixing * offsets).sum(-1, keepdim=True),
            self.taken(factor, actions),
            self.direction(vectors, actions),
        )


class MixtureModel(JointModel):
    def laws(self, states: Array) -> MixtureLaw:
        ends = np.cumsum(self.heads.sizes[:4])
        means, offsets, factor, logits = np.split(self.output(states, ends[-1]), ends[:-1], axis=1)
        mixing = np.exp(logits - logits.max(1, keepdims=True))
        mixing /= mixing.sum(1, keepdims=True)
        offsets = offsets.reshape(*means.shape, -1).swapaxes(1, 2)
        offsets = offsets - (mixing[..., None] * offsets).sum(1, keepdims=True)
        factor = self.scale * factor.reshape(*means.shape, -1)
        centres = self.centre + self.scale * (means[:, None] + offsets)
        return MixtureLaw(mixing, centres, factor @ factor.swapaxes(1, 2))


class JointGmmLearner(JointLearner):
    settings: JointGmmSettings
    model_type = MixtureModel

    def __init__(
        self, problem: Problem, settings: JointGmmSettings, budget: Budget, rng: np.random.Generator
    ) -> None:
        super().__init__(problem, settings, budget, rng)
        self._cramer = SlicedCramer(settings.slices, like=self.target["head.bias"])

    @classmethod
    def heads_for(cls, problem: Problem, settings: JointGmmSettings) -> Heads:
        return MixtureHeads(len(problem.simulator.actions), settings.components, settings.embedding)

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        sizes = self.heads.sizes
        weights = initial_weights(self.problem.simulator.space, self.settings, sum(sizes), rng)
        weights["head.weight"][:, : sum(sizes[:4])] *= 0.1
        # L = 0 is a saddle point, and so are components that coincide. Start away from both.
        apart = np.linspace(-1, 1, self.heads.components)
        weights["head.bias"][sizes[0] : sum(sizes[:2])] = np.tile(apart, sizes[0])
        weights["head.bias"][sum(sizes[:2]) : sum(sizes[:3])] = 0.3 * np.eye(sizes[0]).ravel()
        return weights

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        predicted, target, correlation, moments = self.paired_laws(batch)
        forks = self.forks
        with torch.no_grad():
            target_mixture = joint_targets.target_mixture(target.head(forks), correlation[:forks])
        self.give_way()
        mixture = joint_targets.fork_mixture(predicted.head(forks))
        moment_loss = joint_targets.moment_loss(
            predicted, joint_targets.mixture_covariance(mixture), moments, self.settings.mean_weight
        )
        self.give_way()
        shape_loss = self._cramer.up_to_constant(mixture, target_mixture).mean()
        self.latest = [*(part.detach() for part in mixture), *target_mixture, *moments]
        self.log("moment_loss", moment_loss)
        return shape_loss + self.settings.moment_weight * moment_loss

    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        return self._cramer(PairMixture(*parts[:3]), PairMixture(*parts[3:])).mean()


class JointGmm(DeepAgent):
    learner_type = JointGmmLearner
