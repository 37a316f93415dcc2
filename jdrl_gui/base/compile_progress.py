"""How far this process has come with compiling. The window and the terminal both poll it.

It does not import numba, which is slow to load.
"""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from jdrl_gui.base.waiting import time_left

_ENOUGH_TO_ESTIMATE = 0.1  # of the work
_GAP_SECONDS = 2.0  # a run does other work between two functions, and the bar should not flicker
_ABANDONED_SECONDS = 20.0


class CompileStatus(NamedTuple):
    fraction: float | None
    """None until a first function is finished, since nothing is known of the pace before that."""
    seconds_left: float | None

    def __str__(self) -> str:
        return ": ".join(filter(None, ["Compiling for this computer, once", self.figures]))

    @property
    def figures(self) -> str:
        """As in "40% done, about 12 s left"."""
        parts = [] if self.fraction is None else [f"{math.floor(100 * self.fraction)}% done"]
        if self.seconds_left:
            parts.append(time_left(self.seconds_left))
        return ", ".join(parts)


class CompileProgress:
    """Work is counted in units that are roughly proportional to compile time."""

    def __init__(self) -> None:
        self._pending: dict[str, int] = {}
        self._done = self._depth = 0
        self._seconds, self._changed_at = 0.0, -math.inf
        self._status = CompileStatus(None, None)

    @contextmanager
    def compiling(self, name: str, needed: Mapping[str, int]) -> Iterator[None]:
        """One function is compiled in this block, and its callees in blocks nested within it.

        `needed` gives the work for this function, and for any others that are known to follow.
        """
        if not self._depth and (not self._pending or self._idle_seconds > _ABANDONED_SECONDS):
            self._pending, self._done, self._seconds = {}, 0, 0.0
        self._pending = {**needed, **self._pending, name: needed[name]}
        self._nest(1)
        try:
            yield
            self._done += self._pending.pop(name, 0)
        except BaseException:
            self._pending.clear()
            raise
        finally:
            self._nest(-1)

    @property
    def status(self) -> CompileStatus | None:
        """None if nothing is being compiled. Any thread may read it."""
        is_under_way = self._depth or (self._pending and self._idle_seconds < _GAP_SECONDS)
        return self._status if is_under_way else None

    @property
    def _idle_seconds(self) -> float:
        return time.monotonic() - self._changed_at

    def _nest(self, change: int) -> None:
        if self._depth:
            self._seconds += self._idle_seconds
        if not self._done:
            self._status = CompileStatus(None, None)
        elif left := sum(self._pending.values()):
            # More work may come to light, but the bar should not move backwards.
            fraction = max(self._done / (self._done + left), self._status.fraction or 0)
            seconds = self._seconds * left / self._done
            self._status = CompileStatus(
                fraction, seconds if fraction >= _ENOUGH_TO_ESTIMATE else None
            )
        self._changed_at = time.monotonic()
        self._depth += change


PROGRESS = CompileProgress()
