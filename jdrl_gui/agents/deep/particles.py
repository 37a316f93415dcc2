"""Joint particles: a state's distribution is K equally likely points, with a return per action.

Continued pairs teach particle k to stand for the same noise in every state, so a target can pair
the k-th particles of two different next states. docs/methods/joint-agents.md has the loss.
"""

from abc import abstractmethod

import numpy as np

from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Part
from jdrl_gui.agents.deep.joint import JointHead, JointModel
from jdrl_gui.agents.deep.learner import Learner
from jdrl_gui.agents.return_bounds import shown_bounds, storable
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.laws.distribution import UNBOUNDED, Bounds
from jdrl_gui.laws.particles import ParticleLaw, within_bounds

SPILL_WEIGHT = 2.0
"""The weight of the mean squared distance by which particles exceed the possible returns."""
SPILL_ALLOWED = 0.1
"""A margin, as a fraction of the scale. Particles scatter around a point mass on a bound, and
without a margin the penalty would push that mass inwards.
"""


class ParticleModel(JointModel):
    def laws(self, states: Array) -> ParticleLaw:
        ends = np.cumsum(self.head.sizes[:3])
        means, shared, own = np.split(self.network(states, ends[-1]), ends[:-1], axis=1)
        offsets = shared[:, None] + own.reshape(*means.shape, -1)
        offsets -= offsets.mean(2, keepdims=True)
        points = self.centre + self.scale * (means[..., None] + offsets)
        return ParticleLaw(within_bounds(points, self.bounds).swapaxes(1, 2))

    def means(self, states: Array) -> Array:
        return super().means(states).clip(*self.bounds)

    def greedy(self, states: Array) -> Array:
        """As in training, where two means beyond a bound do not tie."""
        means = super().means(states)
        return np.asarray(np.where(self.available(states), means, -np.inf).argmax(1))


class ParticleHead(JointHead):
    model_type = ParticleModel

    @property
    def parts(self) -> list[Part]:
        """The mean, offsets that all actions share, its own offsets, the correlation vector."""
        k = self.settings.particles
        return [Part(1), Part(k, shared=True), Part(k), Part(self.settings.embedding + 1)]

    @property
    def shuffles(self) -> Array:
        """A batch's rows are random, so a fixed shuffle per row is as good as a new one."""
        in_order = np.tile(np.arange(self.settings.particles), (self.settings.batch_size, 1))
        return np.random.default_rng(0).permuted(in_order, axis=1)

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        (n, k, *_), weights = self.sizes, self.random_weights(rng)
        weights["head.weight"][:, : self.scaled] *= 0.1
        weights["head.bias"][: self.scaled] *= 0.1
        # In one order everywhere, so that particle k starts as the same noise in every state.
        weights["head.bias"][n : n + k] = np.linspace(-1, 1, k)
        return weights


class KeepsWithinBounds(Learner):
    @abstractmethod
    def use_bounds(self, bounds: Bounds) -> None:
        """The loss penalises particles beyond these, and beyond none until it is called."""


class JointParticles(DeepAgent):
    head_type = ParticleHead
    learners = "particles:ParticleLearner"
    learner: KeepsWithinBounds
    _bounds_in_loss = UNBOUNDED

    def advance_towards(self, step: int) -> None:
        """The loss gets new bounds only at fixed steps, so a stop changes no result."""
        due = self.next_look
        self.learner.use_bounds(self._bounds_in_loss)
        super().advance_towards(min(step, due))
        if self.step >= due:
            self._bounds_in_loss = shown_bounds(storable(self.return_bounds))

    def state_dict(self) -> Arrays:
        return super().state_dict() | under("loss", storable(self._bounds_in_loss))

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        super().load_state_dict(step, state_dict)
        self._bounds_in_loss = shown_bounds(group(state_dict, "loss"))
