"""The greedy policy of a deep agent, in a graph."""

import numpy as np

from jdrl_gui.agents.deep import standardising
from jdrl_gui.agents.deep.c51 import NetworkHistograms
from jdrl_gui.agents.deep.joint import JointModel
from jdrl_gui.agents.deep.networks import CONVOLUTIONS, VARIANCE_FLOOR
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.deploying.choices import Choice, Inexpressible
from jdrl_gui.deploying.graph import Value
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.runs.snapshot import Snapshot


def greedy_choice(inputs: GraphInputs, snapshot: Snapshot) -> Choice:
    model, weights, count = snapshot.model, snapshot.arrays, len(inputs.env.actions)
    if not isinstance(model, NetworkHistograms | JointModel):
        raise Inexpressible(f"the policy that {snapshot.setup.kind.name} learned")
    space = snapshot.simulator.space
    hidden = inputs.encoded(space)
    if units := standardising.stored(weights):
        centre, std = units.values()
        hidden = (hidden - centre) / std
    hidden = _hidden(_convolved(hidden, weights) if space.has_images else hidden, weights)
    weight, bias = weights["head.weight"], weights["head.bias"]
    if isinstance(model, JointModel):  # whose first outputs are the means, but for their units
        means = hidden @ weight[:, :count] + bias[:count]
    else:
        logits = (hidden @ weight + bias).astype(np.float64).reshape(0, count, -1)
        means = (logits.apply("Softmax", axis=2) * model.atoms).reduce("Sum", 2)
    return Choice.of_scores(means, inputs.available, samples=False)


def _convolved(image: Value, weights: Arrays) -> Value:
    hidden, kind = image / 255, "nature" if "conv0.bias" in weights else "light"
    for layer, (_, _, stride) in enumerate(CONVOLUTIONS[kind]):
        names = f"conv{layer}.weight", f"conv{layer}.bias"
        parts = [hidden.alike(weights[name]) for name in names if name in weights]
        hidden = hidden.apply("Conv", *parts, strides=[stride, stride]).apply("Relu")
    return hidden.reshape(0, -1)


def _hidden(hidden: Value, weights: Arrays) -> Value:
    layer = 0
    while f"{layer}.weight" in weights:
        hidden = hidden @ weights[f"{layer}.weight"] + weights[f"{layer}.bias"]
        gain, shift = (hidden.alike(weights[f"{layer}.{part}"]) for part in ("gain", "shift"))
        hidden = hidden.apply("LayerNormalization", gain, shift, epsilon=VARIANCE_FLOOR)
        hidden, layer = hidden.apply("Relu"), layer + 1
    return hidden
