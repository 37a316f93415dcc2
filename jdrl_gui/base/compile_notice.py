"""Tells whoever is waiting that code is being compiled, without importing the compiler."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

ON_COMPILE: ContextVar[Callable[[], object]] = ContextVar("on_compile", default=lambda: None)


@contextmanager
def compiling_told_to(say: Callable[[str], object]) -> Iterator[None]:
    """In this thread, before each function that no cache holds. `say` may raise, to stop."""
    parts = count(1)
    token = ON_COMPILE.set(lambda: say(f"Compiling for this machine, once: part {next(parts)}"))
    try:
        yield
    finally:
        ON_COMPILE.reset(token)
