"""Notices a call to an environment that does not return, and abandons it when asked to stop.

Work is abandoned only inside such a call, so never in the middle of writing a file.
"""

import contextvars
import ctypes
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from jdrl_gui.base.errors import NotResponding, place_in

T = TypeVar("T")

NOTICE_SECONDS = 10.0
"""A call that has lasted this long is reported."""
GIVE_UP_SECONDS = 5.0
"""A stop waits until a call has lasted this long."""
_LOOK_SECONDS, _UNWIND_SECONDS = 0.1, 1.0
_STACK_BYTES = 16 << 20  # the compiler overflows the usual size on some systems

_calls: dict[int, "Call"] = {}
"""By thread."""
_turn = threading.RLock()  # instances may share a generator, as in a space of their class


class GivenUp(BaseException):
    """Not an `Exception`, so that neither the environment nor jdrl carries on after it."""


class Call:
    """A `with` block that runs an environment's code. One thread at a time is in such a block.

    With `kill`, the block waits for the process that runs it, and so takes no turn.
    """

    __slots__ = ("given_up", "kill", "name", "outer", "started", "turn")

    def __init__(self, name: str, kill: Callable[[], object] | None = None) -> None:
        self.name, self.kill, self.given_up = name, kill, False
        self.turn: threading.RLock | None = None

    def __enter__(self) -> None:
        self.started, self.outer = time.monotonic(), _calls.get(threading.get_ident())
        _calls[threading.get_ident()] = self
        try:
            while not (self.kill or self.turn):
                if (turn := _turn).acquire(timeout=_LOOK_SECONDS):
                    self.turn = turn
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_: object) -> None:
        if self.turn:
            self.turn.release()
        if self.outer:
            _calls[threading.get_ident()] = self.outer
        else:
            del _calls[threading.get_ident()]
        if self.given_up:
            raise GivenUp(f"{self.name} stopped responding.")

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


def longest_call() -> Call | None:
    """The longest-running call in any thread."""
    wanted = (call for call in _calls.copy().values() if not call.given_up)
    return min(wanted, key=lambda call: call.started, default=None)


def notice() -> str:
    """What to show in place of progress, or "" if every environment is responding."""
    call = longest_call()
    if not call or call.seconds < NOTICE_SECONDS:
        return ""
    return f"{call.name} has not responded for {call.seconds:,.0f} s"


def supervised(work: Callable[[], T], stopping: Callable[[], object], apart: bool = False) -> T:
    """Does the work, but raises `NotResponding` if it is in a call that hangs once `stopping`.

    Only the main thread can be woken from a sleep or a lock. Any other should ask for the work to
    be done `apart`, in a thread that can be left behind.
    """
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    if apart:
        watchdog = _Watchdog(_started_apart(attempt), stopping)
        if not watchdog.watch(outcome, may_leave=True):
            raise NotResponding(watchdog.finding)
    else:
        watchdog = _Watchdog(threading.current_thread(), stopping)
        looking = threading.Thread(target=watchdog.watch, args=(outcome, False), daemon=True)
        with _woken_by_signal():
            looking.start()
            attempt()
            looking.join()
    try:
        return outcome.result()
    except GivenUp as error:
        if not watchdog.finding:  # a supervisor around this one gave it up
            raise
        raise NotResponding(watchdog.finding) from error


class _Watchdog:
    def __init__(self, thread: threading.Thread, stopping: Callable[[], object]) -> None:
        self._thread, self._stopping = thread.ident or 0, stopping
        self.finding = ""
        """Where the work was when it was given up."""

    def watch(self, outcome: Future[Any], may_leave: bool) -> bool:
        """Watch until the work ends. Return False if it is abandoned instead."""
        warned, given_up_at = False, None
        while not wait([outcome], _LOOK_SECONDS).done:
            call = _calls.get(self._thread)
            if call and call.seconds > NOTICE_SECONDS and not warned:
                warned = True
                warnings.warn(
                    f"{self._describe(call)} If you stop the run, its last checkpoint is kept.",
                    stacklevel=1,
                )
            if self._stopping():
                self._give_up_long_calls()
            if call and call.given_up and _calls.get(self._thread) is call:
                given_up_at = given_up_at or time.monotonic()
                if may_leave and time.monotonic() > given_up_at + _UNWIND_SECONDS:
                    return False
        return True

    def _give_up_long_calls(self) -> None:
        """Abandon long calls in other threads too, because this thread's work may wait for them."""
        global _turn
        main = threading.main_thread().ident
        for thread, call in _calls.copy().items():
            if call.seconds < GIVE_UP_SECONDS or thread == main != self._thread:
                continue
            if thread == self._thread and not self.finding:
                self.finding = self._describe(call)
            first, call.given_up = not call.given_up, True
            if call.kill:
                call.kill()
            if first and call.turn is _turn:  # which it may never give back
                _turn = threading.RLock()
            if thread == main:
                _wake_main_thread()
            elif first and not call.kill:
                raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
                raise_in_thread(ctypes.c_ulong(thread), ctypes.py_object(GivenUp))

    def _describe(self, call: Call) -> str:
        frame = sys._current_frames().get(self._thread) if call.turn else None
        place = place_in(traceback.extract_stack(frame)) if frame else ""
        return f"{call.name} has stopped responding{place}."


def _started_apart(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True)
    usual = threading.stack_size(_STACK_BYTES)
    try:
        thread.start()
    finally:
        threading.stack_size(usual)
    return thread


def _wake_main_thread() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


@contextmanager
def _woken_by_signal() -> Iterator[None]:
    """In a call that has been given up, SIGINT raises `GivenUp`."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or usual is None:
        yield
        return

    def handle(number: int, frame: Any) -> None:
        if (call := _calls.get(threading.get_ident())) and call.given_up:
            raise GivenUp
        if callable(usual):
            usual(number, frame)
        elif usual == signal.SIG_DFL:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
