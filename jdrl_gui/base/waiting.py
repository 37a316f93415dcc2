"""How long work has left, in words."""

import math
import time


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
