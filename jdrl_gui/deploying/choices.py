"""What a policy chooses, as values of a graph."""

from typing import NamedTuple, Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.deploying.graph import Value

_TIE = 1e-12  # equal sums of probabilities can differ by this, when added in another order
SCORES = "scores"
"""Names those of the one network in a graph, so that a check can tell where they nearly tie."""


class Inexpressible(Exception):
    """A policy has no exact graph. The message names what it is, such as "a Python rule"."""


class Choice(NamedTuple):
    action: Value
    """[batch]: the index of the likeliest."""
    probabilities: Value | None = None
    """[batch, actions] in float64, unless it is deterministic."""

    @classmethod
    def of_probabilities(cls, probabilities: Value) -> Self:
        worse = probabilities < probabilities.reduce("Max", 1, keep=True) - _TIE
        return cls((~worse).astype(np.float32).argmax(1), probabilities)

    @classmethod
    def of_scores(cls, scores: Value, available: Value | None, samples: bool) -> Self:
        """They are logits if it `samples`, and otherwise it takes the highest."""
        scores = scores.astype(np.float64)
        if available:
            scores = scores.kept_if(available, -np.inf)
        scores.graph.label(SCORES, scores)
        return cls(scores.argmax(1), scores.apply("Softmax", axis=1) if samples else None)

    @classmethod
    def of_table(cls, row: Value, table: Array) -> Self:
        """From probabilities [rows, actions]."""
        is_certain = (table.max(1) == 1).all()
        return cls(row.pick(table.argmax(1)), None if is_certain else row.pick(table.astype(float)))

    def likeliest(self) -> Self:
        return self._replace(probabilities=None)
