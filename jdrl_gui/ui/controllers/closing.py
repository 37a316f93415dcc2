"""Closing: the window goes at once, and comes back if something could not be saved."""

import sys

from PySide6.QtCore import QElapsedTimer, QObject, QTimer
from PySide6.QtWidgets import QWidget

from jdrl_gui.evaluation.service import Service
from jdrl_gui.ui.controllers.seeds import Seeds
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.workers.stream import Stream

_LOOK_EVERY_MS = 20
_GRACE_MS = 700  # for an export that is nearly done


class Closing(QObject):
    def __init__(self, session: Session, seeds: Seeds, service: Service, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._seeds, self._window = session, seeds, window
        self._service = service
        self._watch, self._waited = QTimer(self, interval=_LOOK_EVERY_MS), QElapsedTimer()
        self._watch.timeout.connect(self._look)
        session.files.jobs.save_failed.connect(self._come_back)
        session.files.jobs.failed.connect(self._tell)
        session.training.failed.connect(self._come_back)

    def allows(self) -> bool:
        """If not, it stops what is running, and closes the window again once that has saved."""
        if self._idle:
            self._watch.stop()
            return True
        self._session.leave()
        self._seeds.stop()
        if not self._watch.isActive():
            self._waited.start()
            self._watch.start()
        return False

    @property
    def _idle(self) -> bool:
        return not (self._session.trainer or self._seeds.running or self._session.files.jobs.busy)

    def _look(self) -> None:
        self._window.hide()
        for stream in self._window.findChildren(Stream):  # which would slow the saving
            stream.cancel()
        self._service.pause(True)
        self._session.leave()  # a job that has ended since may have started a run
        if self._waited.hasExpired(_GRACE_MS):
            self._seeds.abandon()
            for news in self._session.files.jobs.cancel_all_but_saving():
                self._tell(f"{news} was cancelled, as the window closed.")
        if self._idle:
            self._window.close()

    def _tell(self, message: str) -> None:
        if self._watch.isActive():
            print(f"jdrl: {message}", file=sys.stderr)

    def _come_back(self) -> None:
        """The banner says why, and the run can still be saved elsewhere."""
        if self._watch.isActive():
            self._watch.stop()
            self._service.pause(False)
            self._window.show()
