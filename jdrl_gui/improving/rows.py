"""What paired rollouts found at many states, for a network to be fitted to."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array


class Rows(NamedTuple):
    """Each row is one batch of paired rollouts at one state."""

    inputs: Array
    """[rows, ...], as `Features.of` gives them."""
    means: Array
    """[rows, actions]: each action's mean outcome, or NaN if it was not played."""
    variances: Array
    """[rows]: of one rollout's outcome, less the mean of that rollout's actions."""
    counts: Array
    """[rows]: of rollouts."""
    states: Array
    """[rows]: a number that the rows of one state share."""

    @classmethod
    def joined(cls, parts: "list[Rows]") -> "Rows":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))
