"""Where a watched run stops to be drawn, and how far Step goes. Neither changes a result."""

import math
import time
from dataclasses import dataclass

import numpy as np

from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training

SPEEDS = {"Slow": 4.0, "Normal": 1.0, "Fast": 0.25, "Full speed": 0.0}
"""Each is a factor on the time for which a step stays on screen."""

_FRAME_SECONDS = 0.08
_SECONDS_FOR_ITERATIONS, _ITERATIONS_IN_HALF_OF_THEM = 12.0, 30
_SECONDS_FOR_STEPS, _FIRST_STEPS = 8.0, 100
_SECONDS_FOR_NETWORKS, _FRAME_SECONDS_FOR_NETWORKS = 12.0, 0.2
_LONGEST_STRIDE_SECONDS = 2.0


@dataclass(frozen=True)
class Pace:
    """A timetable at normal speed. Early steps get most of the time, as most changes then.

    Steps count from where the run began or was resumed. `total` is None if it ends by converging.
    """

    total: int | None
    is_deep: bool = False
    """A network changes more slowly than a table at first, and takes longer to draw."""

    def frame(self, step: int) -> tuple[float, float]:
        """The next step to draw, which may be infinite, and the seconds until then."""
        now = self._seconds_to(step)
        shown = _FRAME_SECONDS_FOR_NETWORKS if self.is_deep else _FRAME_SECONDS
        following = max(self._step_at(now + shown), step + 1)
        return following, min(self._seconds_to(following), self._seconds) - now

    @property
    def _seconds(self) -> float:
        if self.is_deep:
            return _SECONDS_FOR_NETWORKS
        return _SECONDS_FOR_ITERATIONS if self.total is None else _SECONDS_FOR_STEPS

    def _first_steps(self, total: int) -> int:
        first = max(total // 50, 1)
        return first if self.is_deep else min(first, _FIRST_STEPS)

    def _seconds_to(self, step: float) -> float:
        if self.total is None:
            return self._seconds * (1 - 1 / (1 + step / _ITERATIONS_IN_HALF_OF_THEM))
        first = self._first_steps(self.total)
        return self._seconds * math.log1p(step / first) / math.log1p(self.total / first)

    def _step_at(self, seconds: float) -> float:
        if (share := seconds / self._seconds) >= 1:
            return math.inf
        if self.total is None:
            return int(_ITERATIONS_IN_HALF_OF_THEM * share / (1 - share))
        first = self._first_steps(self.total)
        return int(first * math.expm1(share * math.log1p(self.total / first)))


class Stride:
    """One press of Step: one iteration, or enough steps of a learner to show a change."""

    def __init__(self, before: Snapshot, end: int) -> None:
        self._before, self._deadline = before, math.inf
        self.end = end
        """The step at which `is_over` must next be asked."""

    def is_over(self, training: Training) -> bool:
        progress = training.progress
        if self._before.setup.kind.iterates:
            return progress.step >= self.end
        if progress.is_learning:
            # The clock starts only now, as the first steps may have waited for a compiler.
            self._deadline = min(self._deadline, time.monotonic() + _LONGEST_STRIDE_SECONDS)
            if time.monotonic() > self._deadline:
                return True
            if progress.step < self.end:
                return False
            now, before = training.snapshot().arrays, self._before.arrays
            if not all(np.array_equal(now[name], before[name]) for name in before):
                return True
        self.end = training.next_visible_step
        return False
