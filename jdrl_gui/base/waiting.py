"""Lets long work report its progress and be cancelled, without knowing who is waiting for it."""

import math
import time
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Say = Callable[[str, float | None], object]

_STEADY = 1.5  # the most that the pace may differ between the last two quarters of the work
_SPACING = 0.01  # of the reports that are kept, as a share of the time so far

_wanted: ContextVar[Callable[[], bool]] = ContextVar("wanted", default=lambda: True)
_say: ContextVar[Say] = ContextVar("say", default=lambda *_: None)


class Cancelled(BaseException):
    """Not an `Exception`, so that no handler mistakes it for a failure."""


def check_cancelled(news: str = "", fraction: float | None = None) -> None:
    """Call it many times a second, wherever the work may be given up. It raises `Cancelled`."""
    if not _wanted.get()():
        raise Cancelled
    if news:
        _say.get()(news, fraction)


@contextmanager
def watched(wanted: Callable[[], bool] | None = None, say: Say | None = None) -> Iterator[None]:
    """Watch this thread's work. An enclosing watcher can still cancel it."""
    outer = _wanted.get()
    both = (lambda: outer() and wanted()) if wanted else outer
    tokens = _wanted.set(both), _say.set(say or _say.get())
    try:
        yield
    finally:
        _wanted.reset(tokens[0])
        _say.reset(tokens[1])


@contextmanager
def stage(name: str, fraction: float | None = None) -> Iterator[Callable[[str], None]]:
    """Report a stage in place of whatever its parts report. It gives a function to add a detail."""
    say = _say.get()

    def tell(detail: str) -> None:
        check_cancelled()
        say(f"{name}: {detail}" if detail else name, fraction)

    tell("")
    with watched(say=lambda *_: None):
        yield tell


def time_left(seconds: float) -> str:
    amount = f"{math.ceil(seconds)} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    return f"about {amount} left"


class Wait:
    """Estimates the time left from the recent pace, and gives none while that pace is changing.

    The first half of the work so far is ignored, as it may have included loading or compiling.
    The total must be the amount at which the work will really stop, and not an upper limit.
    """

    def __init__(self) -> None:
        self._times: list[float] = []
        self._counts: list[int] = []

    def note(self, done: int, now: float) -> None:
        """Record that so much was done when a clock, in seconds, read `now`."""
        times, counts = self._times, self._counts
        if counts and done < counts[-1]:  # the work has started again
            del times[:], counts[:]
        if len(times) > 2 and times[-1] - times[-2] < _SPACING * (now - times[0]):
            del times[-1], counts[-1]
        if not counts or done > counts[-1]:
            times.append(now)
            counts.append(done)

    def seconds_left(self, total: int) -> float | None:
        times, counts = self._times, self._counts
        if len(times) < 3 or counts[-1] >= total or times[-1] - times[0] < 1:
            return None
        quarter = (counts[-1] - counts[0]) / 4
        middle = bisect_right(counts, counts[-1] - quarter) - 1
        start = min(bisect_right(counts, counts[-1] - 2 * quarter), middle) - 1
        if start < 0:
            return None
        *paces, overall = (
            (times[last] - times[first]) / (counts[last] - counts[first])
            for first, last in ((start, middle), (middle, -1), (start, -1))
        )
        return overall * (total - counts[-1]) if max(paces) <= _STEADY * min(paces) else None

    def describe(self, done: int, total: int) -> str:
        """Note the progress, and give it as in "24 of 1,000, about 2 min left"."""
        self.note(done, time.monotonic())
        count, seconds = f"{done:,} of {total:,}", self.seconds_left(total)
        return f"{count}, {time_left(seconds)}" if seconds else count
