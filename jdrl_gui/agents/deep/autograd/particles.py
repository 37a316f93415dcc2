"""Joint particles: each state's law is K equally likely points, each a return for every action.

Continued pairs teach particle k to stand for the same luck in every state, so a target can pair
the k-th particles of two different next states. docs/method.md has the loss.
"""

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.agent import Budget, Problem
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.autograd import joint_targets, particle_cramer
from jdrl_gui.agents.deep.autograd.joint import Heads, JointLearner, JointModel
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.networks import Weights, initial_weights
from jdrl_gui.agents.deep.settings import JointParticlesSettings
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.laws.particles import ParticleLaw


class ParticleHeads(Heads):
    @property
    def sizes(self) -> list[int]:
        """Means, offsets that all actions share, each action's own, correlation vectors."""
        n, k = self.actions, self.components
        return [n, k, n * k, n * (self.embedding + 1)]

    @property
    def scaled(self) -> int:
        return sum(self.sizes[:3])

    def returns(self, weights: Weights, observations: Tensor, actions: Tensor) -> BranchLaws:
        """As a mixture of K equal components that have no width."""
        means, shared, own, vectors = self.parts(weights, observations)
        offsets = shared + self.taken(own, actions)
        return BranchLaws(
            self.taken(means, actions).squeeze(-1),
            torch.full_like(offsets[..., :1], 1 / self.components),
            offsets - offsets.mean(-1, keepdim=True),
            offsets[..., :0].detach(),
            self.direction(vectors, actions),
        )


class ParticleModel(JointModel):
    def laws(self, states: Array) -> ParticleLaw:
        ends = np.cumsum(self.heads.sizes[:3])
        means, shared, own = np.split(self.output(states, ends[-1]), ends[:-1], axis=1)
        offsets = shared[..., None] + own.reshape(*means.shape, -1).swapaxes(1, 2)
        offsets -= offsets.mean(1, keepdims=True)
        return ParticleLaw(self.centre + self.scale * (means[:, None] + offsets))


class JointParticlesLearner(JointLearner):
    settings: JointParticlesSettings
    model_type = ParticleModel

    def __init__(
        self,
        problem: Problem,
        settings: JointParticlesSettings,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(problem, settings, budget, rng)
        in_order = np.tile(np.arange(settings.particles), (settings.batch_size, 1))
        # Rows of a batch are drawn at random, so a fixed shuffle for each is as good as a new one.
        shuffles = np.random.default_rng(0).permuted(in_order, axis=1)
        self._shuffles = torch.from_numpy(shuffles).to(self.device)

    @classmethod
    def heads_for(cls, problem: Problem, settings: JointParticlesSettings) -> Heads:
        return ParticleHeads(len(problem.simulator.actions), settings.particles, settings.embedding)

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        n, k, *_ = sizes = self.heads.sizes
        weights = initial_weights(self.problem.simulator.space, self.settings, sum(sizes), rng)
        weights["head.weight"][:, : self.heads.scaled] *= 0.1
        weights["head.bias"][: self.heads.scaled] *= 0.1
        # In one order everywhere, so that particle k starts as the same luck in every state.
        weights["head.bias"][n : n + k] = np.linspace(-1, 1, k)
        return weights

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        predicted, target, _, moments = self.paired_laws(batch)
        points, wanted = (each.mean[..., None] + each.offsets for each in (predicted, target))
        independent = self.problem.coupling == "first-step"
        if independent:
            wanted = torch.stack([wanted[:, 0], wanted[:, 1].gather(1, self._shuffles)], dim=1)
        points, wanted = particle_cramer.sliced(points), particle_cramer.sliced(wanted)
        self.give_way()
        distances = particle_cramer.up_to_constant(points, wanted)
        # Independent pairs have no luck in common, so continued ones teach only the marginals.
        joint = distances[: self.forks if independent else None, 2:]
        shape_loss = (distances[:, :2].mean() + joint.mean()) / 2
        offsets = predicted.offsets[: self.forks]
        covariance = (offsets[:, 0] * offsets[:, 1]).mean(-1)
        moment_loss = joint_targets.moment_loss(
            predicted, covariance, moments, self.settings.mean_weight
        )
        self.latest = [points.detach(), wanted, *moments]
        self.log("moment_loss", moment_loss)
        return shape_loss + self.settings.moment_weight * moment_loss

    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        return particle_cramer.distance(*parts).mean()


class JointParticles(DeepAgent):
    learner_type = JointParticlesLearner
