"""Rollouts at one state, to overlay on the distribution that is drawn there."""

from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.samples import SampleLaw, doubts

_MOST_POINTS_DRAWN = 2000


@dataclass(frozen=True, eq=False)
class Check:
    rollouts: SampleLaw
    policy_step: int | None = None
    """Under control, the step whose greedy policy was followed."""

    def label(self, step: int) -> str:
        """What was sampled, for a reader who is looking at `step`."""
        label = f"{self.rollouts.count:,} rollouts"
        if self.policy_step not in (None, step):
            label += f" of the policy at step {self.policy_step:,}"
        sampled = self.rollouts
        return label + doubts(
            sampled.conditioning, bool((sampled.std > 0).any()), sampled.cut_share
        )

    def points(self, pair: tuple[int, int]) -> tuple[Array, Array]:
        """The pair's distinct returns [points, 2], and a size in pixels that grows with repeats."""
        returns = self.rollouts.returns[:_MOST_POINTS_DRAWN]
        points, repeats = np.unique(
            returns[:, pair[0]] + 1j * returns[:, pair[1]], return_counts=True
        )
        sizes = np.round(2.4 + 22 * np.sqrt((repeats - 1) / len(returns)))
        return np.column_stack([points.real, points.imag]), np.clip(sizes, 3, 16)
