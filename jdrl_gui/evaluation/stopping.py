"""When a rollout of a slow environment may stop, with the rest of its return dropped."""

import math

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.envs.simulator import Simulator

_SHARE_OF_THE_ERROR = 0.1
_LEAST_DISCOUNT, _GREATEST_DISCOUNT = 1e-8, 0.01
_FIRST_IF_CLIPPED = 1e-3
_USUAL_COUNT, _GROWTH = 100, 4


class StoppingRule:
    """What is dropped is at most a tenth of the standard error of any mean, or any mean gap.

    The first rollouts run on until the discount is 1e-8, to show how large a return can be. It is
    revised only at fixed counts, so no rollout depends on the sizes of the batches.
    """

    def __init__(self, env: Simulator, count: int) -> None:
        """`count` is the most rollouts that one estimate may get."""
        self._count, self._first_stage = count, _GROWTH
        self.largest = 0.0
        """The largest absolute return so far, from any step onwards."""
        self.negligible = _LEAST_DISCOUNT if env.reward_limit == math.inf else _FIRST_IF_CLIPPED
        """The discount at which to stop."""
        self._unknown = self.negligible

    def stage_end(self, done: int) -> int:
        """The count at which to `revise` next, in an estimate that has so many rollouts."""
        end = self._first_stage
        while end <= done:
            end *= _GROWTH
        return end

    def revise(self, returns: Array) -> None:
        """`returns` [rollouts, branches] are an estimate's so far."""
        self._first_stage = _GROWTH**2  # for the estimates at other states
        returns = returns[:, np.isfinite(returns[0])]
        gaps = returns[:, :, None] - returns[:, None]
        deviations = np.append(returns.std(0), gaps.std(0))
        # A gap that has varied only by what was dropped says nothing of the error.
        deviations = deviations[deviations > max(ROUNDING, 4 * self.negligible) * self.largest]
        self.negligible = self._unknown
        if len(deviations):
            final = min(self._count, max(_GROWTH * len(returns), _USUAL_COUNT))
            allowed = _SHARE_OF_THE_ERROR * deviations.min() / math.sqrt(final)
            bound = 2 * self.largest  # a gap has two returns
            self.negligible = min(max(allowed / bound, _LEAST_DISCOUNT), _GREATEST_DISCOUNT)
