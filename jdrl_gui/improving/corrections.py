"""One accepted round's change to a policy: an ensemble of small networks that may overrule it."""

from dataclasses import dataclass, field, fields

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError

MEMBERS, WIDTH = 5, 64


@dataclass(frozen=True, eq=False)
class Correction:
    """Each member gives every action's advantage, from `(features − centre) / scale`.

    It has two hidden layers with ReLU. The weights are [members, inputs, outputs], and the biases
    [members, 1, outputs].
    """

    low: Array
    high: Array
    """[features]: beyond these it has seen no state, and changes nothing."""
    centre: Array
    scale: Array
    weight0: Array
    bias0: Array
    weight1: Array
    bias1: Array
    weight2: Array
    bias2: Array
    evidence: Array = field(default_factory=lambda: np.ones(1))
    """[1]: an action is changed if the members' mean gain exceeds so many of their SDs."""

    @classmethod
    def stored(cls, arrays: Arrays, features: int, actions: int) -> "Correction":
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
            ("low", "high", "centre", "scale"), (features,)
        )
        shapes["evidence"], sizes = (1,), (features, WIDTH, WIDTH, actions)
        for layer in range(3):
            shapes[f"weight{layer}"] = MEMBERS, sizes[layer], sizes[layer + 1]
            shapes[f"bias{layer}"] = MEMBERS, 1, sizes[layer + 1]
        for name, shape in shapes.items():
            if name not in arrays or arrays[name].shape != shape:
                raise JdrlError(f"the array '{name}' is missing or does not have the shape {shape}")
        # In double precision, so that an action does not turn on the rest of its batch.
        return cls(**{name: arrays[name].astype(np.float64) for name in shapes})

    @property
    def arrays(self) -> Arrays:
        return {each.name: getattr(self, each.name).astype(np.float32) for each in fields(self)}

    def advantages(self, features: Array) -> Array:
        """[members, batch, actions]"""
        hidden = (features - self.centre) / self.scale @ self.weight0 + self.bias0
        hidden = np.maximum(hidden, 0) @ self.weight1 + self.bias1
        return np.asarray(np.maximum(hidden, 0) @ self.weight2 + self.bias2)

    def applied(self, features: Array, actions: Array, available: Array | None) -> Array:
        """What it plays in place of each of the `actions` [batch, K]."""
        advantages = self.advantages(features)
        own = np.take_along_axis(advantages, actions[None], -1)
        gains = advantages[:, :, None] - own[..., None]
        mean = gains.mean(0)
        merits = mean > self.evidence * gains.std(0)
        merits[((features < self.low) | (features > self.high)).any(1)] = False
        if available is not None:
            merits &= available[:, None]
        return np.where(merits.any(-1), np.where(merits, mean, -np.inf).argmax(-1), actions)
