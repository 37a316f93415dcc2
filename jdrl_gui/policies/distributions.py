"""Samples action vectors from the distribution parameters that a policy outputs."""

import math
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.draws import choose, normal, spread
from jdrl_gui.envs.vector_actions import VectorActions


def per_value(logits: Array) -> Array:
    """From a logit for each flag, [batch, D], to one for each of its two values."""
    return np.stack([np.zeros_like(logits), logits], -1).reshape(len(logits), -1)


class ActionDistribution:
    """The base class is deterministic: its parameters are the action."""

    def actions(self, parameters: Array, uniforms: Array | None) -> Array:
        """[batch, D] from [batch, P] and a uniform for each row, or with None the likeliest."""
        return parameters

    def log_probabilities(self, parameters: Array, uniforms: Array) -> Array:
        """[batch]: of the actions that those uniforms give, as an entropy bonus counts them."""
        return np.zeros(len(parameters))


@dataclass(frozen=True)
class Gaussian(ActionDistribution):
    """Its parameters are the D means, and then the D logarithms of the standard deviations."""

    space: VectorActions
    squashed: bool = False
    """Whether tanh maps a draw into the bounds. If not, it is clipped to them."""

    def actions(self, parameters: Array, uniforms: Array | None) -> Array:
        drawn = self._drawn(parameters, uniforms)
        return self.space.nearest(self.space.stretched(np.tanh(drawn)) if self.squashed else drawn)

    def log_probabilities(self, parameters: Array, uniforms: Array) -> Array:
        """A squashed action is measured on [−1, 1], as Stable-Baselines3 measures it."""
        noise, log_std = normal(spread(uniforms, self.space.size)), parameters[:, self.space.size :]
        densities = -(noise**2) / 2 - log_std - math.log(2 * math.pi) / 2
        if self.squashed:
            densities -= np.log(1 - np.tanh(self._drawn(parameters, uniforms)) ** 2 + 1e-6)
        return np.asarray(densities.sum(1))

    def _drawn(self, parameters: Array, uniforms: Array | None) -> Array:
        mean, log_std = parameters[:, : self.space.size], parameters[:, self.space.size :]
        if uniforms is None:
            return mean
        return np.asarray(mean + np.exp(log_std) * normal(spread(uniforms, self.space.size)))


@dataclass(frozen=True)
class Choices(ActionDistribution):
    """Independent discrete choices. Its parameters are a logit for each value of each in turn."""

    space: VectorActions

    def actions(self, parameters: Array, uniforms: Array | None) -> Array:
        logits = self.space.by_choice(parameters)
        if uniforms is None:
            return np.asarray(self.space.low + np.array([each.argmax(1) for each in logits]).T)
        weights = (np.exp(each - each.max(1, keepdims=True)) for each in logits)
        values = list(map(choose, weights, spread(uniforms, self.space.size).T))
        return np.asarray(self.space.low + np.array(values).T)
