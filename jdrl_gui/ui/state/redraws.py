"""How soon the views may be drawn again."""

import math
import time

from jdrl_gui.base.machine.processes import usable_cores

_SHARE_OF_THE_CORES, _FEWEST_A_SECOND = 0.1, 15


class Redraws:
    def __init__(self) -> None:
        self.is_sparing = False
        """Training is using every core, so whatever the window takes slows it."""
        self._drawn_at, self._cpu_then, self._cpu_each = -math.inf, 0.0, 0.0

    def note_drawing(self) -> None:
        now, cpu = time.monotonic(), time.thread_time()
        if now - self._drawn_at < 2 / _FEWEST_A_SECOND:  # so the time between went to one picture
            self._cpu_each += (cpu - self._cpu_then - self._cpu_each) / 8
        self._drawn_at, self._cpu_then = now, cpu

    def seconds_to_wait(self, refresh_rate: float) -> float:
        """No time at all after a rest, so only a pointer that keeps moving is ever held back."""
        apart = interval(refresh_rate, self._cpu_each * self.is_sparing, usable_cores())
        return max(self._drawn_at + apart - time.monotonic(), 0)


def interval(refresh_rate: float, cpu_seconds: float, cores: int) -> float:
    """Between pictures that each take so long, if they are to leave most of the cores alone."""
    spared = min(cpu_seconds / (_SHARE_OF_THE_CORES * cores), 1 / _FEWEST_A_SECOND)
    return max(1 / refresh_rate, spared)
