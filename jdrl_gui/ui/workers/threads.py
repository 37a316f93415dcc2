"""The thread behind a stream or a queue of jobs. The window never waits for it."""

import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from PySide6.QtCore import QObject, Qt, Signal

from jdrl_gui.base.errors import FAULTS, describe
from jdrl_gui.base.machine.hangs import GivenUp
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.ui.workers.precedence import give_way

_SECONDS_BETWEEN_REPORTS = 0.1

Send = Callable[[Callable[[], object]], None]


class Background(QObject):
    """Work that is no longer wanted ends at `check_cancelled`, and is then not heard from."""

    failed = Signal(str)
    busy_changed = Signal(bool)
    progressed = Signal(str, object)
    """The work's own words, and the share that is done or None."""
    _sent = Signal(object, object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._thread = ThreadPoolExecutor(1, "jdrl-background")
        self._wanted: list[object] = []
        self._closed, self._reported_at = False, -math.inf
        self._sent.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    @property
    def busy(self) -> bool:
        return bool(self._wanted)

    def cancel(self) -> None:
        if self._wanted:
            self._wanted = []
            self.busy_changed.emit(False)

    def shut_down(self, wait: bool = False) -> None:
        self._wanted, self._closed = [], True
        self._thread.shutdown(wait, cancel_futures=True)

    def _submit(self, ticket: object, work: Callable[[Send], Callable[[], object]]) -> None:
        """`work` may send calls to the window's thread, and returns the last."""
        if not self._closed:
            self._wanted.append(ticket)
            self._thread.submit(self._run, ticket, work)
            self.busy_changed.emit(True)

    def _run(self, ticket: object, work: Callable[[Send], Callable[[], object]]) -> None:
        def send(call: Callable[[], object]) -> None:
            if ticket in self._wanted:
                self._sent.emit(ticket, call)

        def say(news: str, fraction: float | None) -> None:
            if (now := time.monotonic()) > self._reported_at + _SECONDS_BETWEEN_REPORTS:
                self._reported_at = now
                send(lambda: self.progressed.emit(news, fraction))

        if ticket not in self._wanted:
            return
        try:
            with watched(lambda: give_way() and ticket in self._wanted, say):
                last = work(send)
        except Cancelled:
            return
        except GivenUp:
            last = partial(self._fail, ticket, "The environment stopped responding.")
        except FAULTS as error:
            last = partial(self._fail, ticket, describe(error))
        send(lambda: self._end(ticket, last))

    def _fail(self, ticket: object, message: str) -> None:
        self.failed.emit(message)

    def _end(self, ticket: object, last: Callable[[], object]) -> None:
        self._wanted.remove(ticket)
        self.busy_changed.emit(self.busy)
        last()

    def _deliver(self, ticket: object, call: Callable[[], object]) -> None:
        if ticket in self._wanted:
            call()
