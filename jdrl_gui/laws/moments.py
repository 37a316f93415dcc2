"""The moments of a batch of distributions, and how far two such batches are apart."""

from typing import NamedTuple, Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.law import Law


class Moments(NamedTuple):
    """[states, actions] twice, then [states, pairs] for the pairs of actions a < b."""

    mean: Array
    std: Array
    correlation: Array

    @classmethod
    def of(cls, law: Law) -> Self:
        first, second = np.triu_indices(law.mean.shape[-1], 1)
        return cls(*np.atleast_2d(law.mean, law.std, law.correlation[..., first, second]))

    def mixed(self, probs: Array) -> "Moments":
        """The moments of the return under these action probabilities [states, actions]."""

        def expected(values: Array) -> Array:
            return np.asarray(np.where(probs > 0, probs * values, 0).sum(1, keepdims=True))

        mean = expected(self.mean)
        variance = expected(self.std**2 + (self.mean - mean) ** 2)
        return Moments(mean, np.sqrt(variance), self.correlation[:, :0])

    def errors(self, true: "Moments") -> dict[str, float]:
        """Mean absolute errors, over the entries that both define. NaN where there are none."""
        parts = zip(self._fields, self, true, strict=True)
        return {f"{name}_error": defined_mean(np.abs(own - other)) for name, own, other in parts}


def defined_mean(values: Array) -> float:
    defined = values[np.isfinite(values)]
    return float(defined.mean()) if defined.size else np.nan
