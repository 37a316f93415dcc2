"""The actor of a Stable-Baselines3 zip, in a graph. jdrl has already found that it fits."""

import math
from collections.abc import Callable
from itertools import count, takewhile

import numpy as np

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.deploying.choices import Choice, Inexpressible
from jdrl_gui.deploying.graph import Value, joined
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.policies.outputs import joining
from jdrl_gui.policies.sb3_networks import STRIDES, architecture
from jdrl_gui.policies.sb3_spaces import WHOLE
from jdrl_gui.policies.sb3_zips import SavedModel

_OPERATORS = {"ReLU": "Relu", "ELU": "Elu", "CELU": "Elu", "SELU": "Selu", "LeakyReLU": "LeakyRelu"}
_COMPOSED: dict[str, Callable[[Value], Value]] = {
    "ReLU6": lambda x: x.clip(0, 6),
    "Hardtanh": lambda x: x.clip(-1, 1),
    "GELU": lambda x: x * 0.5 * ((x / math.sqrt(2)).apply("Erf") + 1),
    "SiLU": lambda x: x * x.apply("Sigmoid"),
}


def sb3_choice(inputs: GraphInputs, model: SavedModel) -> Choice:
    weights, actions = model.weights, model.settings.spaces.actions
    family, activation, scales_images = architecture(model)
    if family == "common.recurrent":
        raise Inexpressible("a recurrent network, whose memory it lacks")
    if model.statistics.frames > 1:
        raise Inexpressible("a network that stacks normalised observations")

    def through(hidden: Value, layers: list[str]) -> Value:
        for layer in layers[:-1]:
            hidden = _linear(hidden, weights, layer)
            if activation in _COMPOSED:
                hidden = _COMPOSED[activation](hidden)
            else:
                hidden = hidden.apply(_OPERATORS.get(activation, activation))
        return _linear(hidden, weights, layers[-1])

    def numbered(prefix: str) -> list[str]:
        names = (f"{prefix}.{each}" for each in count(0, 2))
        return list(takewhile(lambda name: f"{name}.weight" in weights, names))

    if family in ("dqn", "qrdqn"):
        body = "q_net" if family == "dqn" else "quantile_net"
        extractor, layers = f"{body}.features_extractor", numbered(f"{body}.{body}")
    else:
        is_own = any(key.startswith("pi_features_extractor.") for key in weights)
        extractor = "pi_features_extractor" if is_own else "features_extractor"
        layers = [*numbered("mlp_extractor.shared_net"), *numbered("mlp_extractor.policy_net")]
        layers += numbered("action_net") or ["action_net"]
    keys = model.settings.spaces.observations
    features = joined([_extracted(inputs, model, extractor, key, scales_images) for key in keys])
    scores = through(features, layers)
    if family == "qrdqn":
        scores = scores.reshape(0, -1, actions.counts[0]).reduce("Mean", 1)
    scores, samples = scores.astype(np.float64), family.startswith("common")
    if actions.kind == "MultiBinary" and family == "common":  # whose logits are for the value 1
        scores = scores @ np.kron(np.eye(actions.size), [0, 1])
    if len(actions.counts) > 1:
        scores = scores @ joining(inputs.env, actions.counts)(np.eye(sum(actions.counts)))
    return Choice.of_scores(scores, inputs.available, samples)


def _extracted(
    inputs: GraphInputs, model: SavedModel, prefix: str, key: str, scales_images: bool
) -> Value:
    """[batch, features] for one part of the observation."""
    part, statistics = model.settings.spaces.observations[key], model.statistics
    seen, space = inputs.part(None if key == WHOLE else key)
    if part.is_counted:
        values = seen.astype(np.int64)
        return joined([values.take(n, 1).one_hot(x, "f") for n, x in enumerate(part.counts)])
    seen = seen.reshape(0, *space.shape)
    if len(part.shape) == 3 and space.shape != part.shape:
        seen = seen.apply("Transpose", perm=[0, 3, 1, 2])
    if key in statistics.means:
        deviation = np.sqrt(statistics.variances[key] + statistics.epsilon)
        seen = (seen.astype(np.float64) - statistics.means[key]) / deviation
        seen = seen.clip(-statistics.clip, statistics.clip)
    seen, weights = seen.astype(np.float32), model.weights
    if part.is_image and scales_images:
        seen = seen / 255
    prefix = prefix if key == WHOLE else f"{prefix}.extractors.{key}"
    if f"{prefix}.cnn.0.weight" not in weights:
        return seen.reshape(0, -1)
    for layer, stride in STRIDES.items():
        parts = (seen.alike(weights[f"{prefix}.cnn.{layer}.{x}"]) for x in ("weight", "bias"))
        seen = seen.apply("Conv", *parts, strides=[stride, stride]).apply("Relu")
    return _linear(seen.reshape(0, -1), weights, f"{prefix}.linear.0").apply("Relu")


def _linear(hidden: Value, weights: Arrays, layer: str) -> Value:
    product, bias = hidden @ weights[f"{layer}.weight"].T, weights.get(f"{layer}.bias")
    return product if bias is None else product + bias
