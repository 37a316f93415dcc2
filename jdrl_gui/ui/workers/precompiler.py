"""Compiles ahead in a background process, whenever the window has no need of the compiler."""

import pickle
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer

from jdrl_gui.base.compile_progress import PROGRESS
from jdrl_gui.base.machine.processes import Call, Worker
from jdrl_gui.runs.precompiling import Request, compile_in_worker, should_compile_ahead

_POLL_MS = 200


class Precompiler(QObject):
    """The process is ended while a run is under way, and is started again afterwards.

    Each function is cached as soon as it is compiled, so the run goes on from where the process
    stopped. To wait for the process instead would be slow on a busy machine, at its low priority.
    """

    def __init__(self, default: Request, is_running: Callable[[], object], parent: QObject) -> None:
        super().__init__(parent)
        self._default, self._is_running = default, is_running
        self._worker: Worker | None = None
        self._was_interrupted = False
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self.poll)

    def start(self) -> None:
        if should_compile_ahead(self._default):
            self._timer.start()

    @property
    def has_work(self) -> bool:
        return self._timer.isActive()

    def poll(self) -> None:
        must_yield = self._is_running() or PROGRESS.status
        if self._worker and self._worker.has_ended:
            self._worker.close()
            self._worker = None
            if not self._was_interrupted:
                self._timer.stop()
        elif self._worker and must_yield:
            self._was_interrupted = True
            self._worker.kill()
        elif self.has_work and not (self._worker or must_yield):
            self._worker = Worker(pickle.dumps(partial(dict, self._default)))
            self._worker.send([Call(0, compile_in_worker, ())])
            self._was_interrupted = False

    def stop(self) -> None:
        self._timer.stop()
        if self._worker:
            self._worker.close()
            self._worker = None
