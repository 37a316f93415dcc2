"""Background work that reports as it goes, and that newer work replaces."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from PySide6.QtCore import Signal

from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.ui.workers.threads import Background, Send

Work = Callable[[], Iterable[Any]]


class Stream(Background):
    arrived = Signal(object)
    finished = Signal()

    def start(self, work: Work) -> None:
        def run(send: Send) -> Callable[[], object]:
            for result in work():
                check_cancelled()
                send(partial(self.arrived.emit, result))
            return self.finished.emit

        self._wanted = []
        self._submit(object(), run)

    def _fail(self, ticket: object, message: str) -> None:
        super()._fail(ticket, message)
        self.finished.emit()
