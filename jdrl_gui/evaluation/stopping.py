"""When a rollout of a slow environment may stop, with the rest of its return dropped."""

import math

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.envs.simulator import Simulator

_SHARE_OF_THE_ERROR = 0.1
_LEAST_DISCOUNT, _GREATEST_DISCOUNT = 1e-8, 0.01
_FIRST_IF_CLIPPED = 1e-3
_USUAL_COUNT = 100


class StoppingRule:
    """What is dropped is at most a tenth of the standard error of any mean, or any mean gap.

    The first rollouts run on until the discount is 1e-8, to show how large a return can be.
    """

    def __init__(self, env: Simulator, count: int) -> None:
        """`count` is the most rollouts that one estimate may get."""
        self._count, self._largest = count, 0.0
        self.informed = False
        self.negligible = _LEAST_DISCOUNT if env.reward_limit == math.inf else _FIRST_IF_CLIPPED
        """The discount at which to stop."""
        self._unknown = self.negligible

    def note(self, returns: Array, largest: float) -> None:
        """`returns` [rollouts, branches] are an estimate's so far. See `Returns` for `largest`."""
        self._largest, self.informed = max(self._largest, largest), True
        returns = returns[:, np.isfinite(returns[0])]
        gaps = returns[:, :, None] - returns[:, None]
        deviations = np.append(returns.std(0), gaps.std(0))
        # A gap that has varied only by what was dropped says nothing of the error.
        deviations = deviations[deviations > max(ROUNDING, 4 * self.negligible) * self._largest]
        self.negligible = self._unknown
        if len(deviations):
            final = min(self._count, max(4 * len(returns), _USUAL_COUNT))
            allowed = _SHARE_OF_THE_ERROR * deviations.min() / math.sqrt(final)
            bound = 2 * self._largest  # a gap has two returns
            self.negligible = min(max(allowed / bound, _LEAST_DISCOUNT), _GREATEST_DISCOUNT)
