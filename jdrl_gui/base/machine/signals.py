"""Ctrl-C and SIGTERM as a request to stop in good order."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_interrupt(callback: Callable[[int], object]) -> Iterator[None]:
    """`callback` is given the signal's number. Off the main thread this does nothing."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main_thread else ()
    previous = [signal.signal(number, lambda caught, _: callback(caught)) for number in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, previous, strict=True):
            signal.signal(number, handler)
