"""A copy of a policy as a small network, fitted to the policy's probabilities."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.deploying.choices import Choice
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.improving.features import Features

_WIDTH, _UPDATES, _BATCH, _RATE = 128, 3000, 256, 5e-3
_ILLEGAL = -1e9


@dataclass(frozen=True, eq=False)
class Student:
    centre: Array
    scale: Array
    layers: list[tuple[Array, Array]]
    """Each one's weights [inputs, outputs] and biases. ReLU lies between them."""

    @classmethod
    def fitted(cls, features: Features, seen: Array, available: Array, wanted: Array) -> "Student":
        """By cross-entropy. `seen` is [states, features], and the others [states, actions]."""
        rng, (_, _, centre, scale) = np.random.default_rng(0), features.ranges(seen)
        inputs, targets, lacking = (
            torch.tensor(each, dtype=torch.float32)
            for each in ((seen - centre) / scale, wanted, _ILLEGAL * ~available)
        )
        layers = [
            [
                torch.tensor(rng.uniform(-1, 1, shape) / before**0.5).float().requires_grad_()
                for shape in ((before, after), (after,))
            ]
            for before, after in pairwise((seen.shape[1], _WIDTH, _WIDTH, wanted.shape[1]))
        ]
        torch.set_num_threads(1)
        optimiser = torch.optim.Adam([x for layer in layers for x in layer], _RATE, fused=True)
        for update in range(_UPDATES):
            check_cancelled()
            hidden = inputs[some := torch.from_numpy(rng.integers(len(seen), size=_BATCH))]
            for index, (weight, bias) in enumerate(layers):
                hidden = torch.addmm(bias, hidden.relu() if index else hidden, weight)
            optimiser.param_groups[0]["lr"] = _RATE * min(2 * (1 - update / _UPDATES), 1)
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(hidden + lacking[some], targets[some]).backward()
            optimiser.step()
        return cls(centre, scale, [(x.detach().numpy(), y.detach().numpy()) for x, y in layers])

    def __call__(self, inputs: GraphInputs) -> Choice:
        hidden = (inputs.features(inputs.env.space) - self.centre) / self.scale
        for index, (weight, bias) in enumerate(self.layers):
            hidden = (hidden.apply("Relu") if index else hidden) @ weight + bias
        return Choice.of_scores(hidden, inputs.available, samples=True)
