"""What Refine learns: K particles for each state, each with a return for every action."""

import math
from dataclasses import dataclass

import numpy as np

from jdrl_gui.agents.agent import Model, Problem, require_shapes
from jdrl_gui.agents.deep import standardising
from jdrl_gui.agents.deep.networks import hidden_layers
from jdrl_gui.agents.refining.settings import RefineSettings
from jdrl_gui.agents.return_bounds import shown_bounds
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.laws.distribution import Bounds
from jdrl_gui.laws.particles import ParticleLaw, within_bounds

_POOLED_SIDE = 21
SHRINKAGE = 0.3
"""An offset x counts as x − t tanh(x / t), so that a network's noise does not break a tie."""


def network_inputs(problem: Problem, units: Arrays, states: Array) -> Array:
    """Indices for a finite environment, or else float32 [batch, inputs].

    They include the hidden units of the policy's own network, if it has one. Those stand in for
    an image, so that no convolution is trained. `units` standardise the observations.
    """
    env, features = problem.simulator, problem.policy and problem.policy.hidden_units
    if env.space.has_images and features:
        return features(states)
    seen = standardising.standardised(env.observe(states), units)
    if env.space.has_images:
        return _pooled(seen)
    return np.hstack([seen, features(states)]) if features and seen.ndim > 1 else seen


def _pooled(images: Array) -> Array:
    for axis in (2, 3):
        side = images.shape[axis]
        stride = math.ceil(side / _POOLED_SIDE)
        images = np.add.reduceat(images, range(0, side, stride), axis, np.float32) / stride
    return images.reshape(len(images), math.prod(images.shape[1:])) / 255


def weight_shapes(
    inputs: int, actions: int, settings: RefineSettings
) -> dict[str, tuple[int, ...]]:
    """The head gives the particles of the state's return, and then each action's offsets."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer in range(settings.layers):
        shapes[f"{layer}.weight"] = (settings.width if layer else inputs, settings.width)
        shapes |= {f"{layer}.{part}": (settings.width,) for part in ("bias", "gain", "shift")}
    outputs = (1 + actions) * settings.particles
    return shapes | {"head.weight": (settings.width, outputs), "head.bias": (outputs,)}


@dataclass(frozen=True, eq=False)
class RefinedModel(Model):
    """A return is centre + scale × the network's output."""

    weights: Arrays
    input_units: Arrays
    centre: float
    scale: float
    bounds: Bounds

    @classmethod
    def of(cls, problem: Problem, settings: RefineSettings, arrays: Arrays) -> "RefinedModel":
        env, units = problem.simulator, standardising.stored(arrays)
        shapes = weight_shapes(len(arrays.get("0.weight", ())), len(env.actions), settings)
        require_shapes(arrays, shapes | dict.fromkeys(units, env.space.shape) | {"units": (2,)})
        weights = {name: arrays[name].astype(np.float32) for name in shapes}
        centre, scale = arrays["units"].tolist()
        return cls(problem, weights, units, centre, scale, shown_bounds(arrays))

    def laws(self, states: Array) -> ParticleLaw:
        weights, parts = self.weights, 1 + len(self.problem.entries)
        inputs, first = network_inputs(self.problem, self.input_units, states), weights["0.weight"]
        with np.errstate(over="ignore", invalid="ignore"):  # callers refuse what is not finite
            hidden = hidden_layers(weights, inputs @ first if inputs.ndim > 1 else first[inputs])
            outputs = (hidden[-1] @ weights["head.weight"] + weights["head.bias"]).astype(float)
        outputs = outputs.reshape(len(states), parts, outputs.shape[1] // parts)
        offsets = outputs[:, 1:] - SHRINKAGE * np.tanh(outputs[:, 1:] / SHRINKAGE)
        points = self.centre + self.scale * (outputs[:, :1] + offsets)
        return ParticleLaw(within_bounds(points, self.bounds).swapaxes(1, 2))
