"""Long work says how far it has come, and can be cancelled, without knowing who waits for it."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Say = Callable[[str, float | None], object]

_wanted: ContextVar[Callable[[], bool]] = ContextVar("wanted", default=lambda: True)
_say: ContextVar[Say] = ContextVar("say", default=lambda *_: None)


class Cancelled(BaseException):
    """Not an `Exception`, so that nothing on its way out takes it for a failure."""


def check_cancelled(news: str = "", fraction: float | None = None) -> None:
    """Call it many times a second, wherever the work may be given up. It raises `Cancelled`."""
    if not _wanted.get()():
        raise Cancelled
    if news:
        _say.get()(news, fraction)


@contextmanager
def watched(wanted: Callable[[], bool] | None = None, say: Say | None = None) -> Iterator[None]:
    """For this thread's work, which any watcher around this one can still cancel."""
    outer = _wanted.get()
    both = (lambda: outer() and wanted()) if wanted else outer
    tokens = _wanted.set(both), _say.set(say or _say.get())
    try:
        yield
    finally:
        _wanted.reset(tokens[0])
        _say.reset(tokens[1])


def time_left(seconds: float) -> str:
    return f"{math.ceil(seconds)} s left" if seconds < 120 else f"{seconds / 60:,.0f} min left"


class Wait:
    """For work of equal parts. The pace is taken after the first report, as starting is slow."""

    def __init__(self) -> None:
        self._first: tuple[float, int] | None = None

    def describe(self, done: int, total: int) -> str:
        """Such as "24 of 1,000, about 2 min left", with no estimate until there is a fair one."""
        started, first = self._first = self._first or (time.monotonic(), done)
        seconds, count = time.monotonic() - started, f"{done:,} of {total:,}"
        if seconds < 1 or not first < done < total:
            return count
        return f"{count}, about {time_left(seconds * (total - done) / (done - first))}"
