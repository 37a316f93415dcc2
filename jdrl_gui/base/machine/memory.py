"""How much more memory this process may take."""

from typing import NamedTuple

import psutil

from jdrl_gui.base.errors import JdrlError

SMALL = 10**8
"""This many bytes are assumed to fit, because importing Dask in order to check is slow."""


class Room(NamedTuple):
    size: int
    """In bytes."""
    limit: str = ""
    """The name of the limit that applies, unless it is the machine's own memory."""

    def __str__(self) -> str:
        under = f" under {self.limit}" if self.limit else ""
        return f"{amount(self.size)} of memory is free{under}"


def amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e8 else f"{size / 1e6:.0f} MB"


def free_memory() -> Room:
    """The lesser of what the machine has available, and what a container or a job leaves."""
    from distributed.system import memory_limit

    left = max(memory_limit() - psutil.Process().memory_info().rss, 0)
    return min(
        Room(psutil.virtual_memory().available), Room(left, "the limit of this container or job")
    )


def require_memory(
    needed: float, what: str, advice: str, error: type[JdrlError] = JdrlError
) -> None:
    """Refuse to go on unless `needed` bytes are free. `what` needs them, and `advice` is a fix."""
    if needed > SMALL and needed > (free := free_memory()).size:
        raise error(f"{what} would take about {amount(needed)}, and {free}. {advice}")
