"""The thread that drives the training loop and publishes snapshots."""

import math
import threading
import time
from pathlib import Path

from PySide6.QtCore import QThread, Signal

from jdrl_gui.base.compile_notice import compiling_told_to
from jdrl_gui.base.errors import TrainingError, describe
from jdrl_gui.runs.progress import Progress
from jdrl_gui.runs.resuming import Resumption
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training
from jdrl_gui.ui.workers.stream import Cancelled

_PUBLISH_SECONDS = 0.6
_PUBLISH_SECONDS_FOR_IMAGES = 2.0  # the views then run a convolutional network over the episode
# A sweep takes microseconds, so the first ones are slowed down enough to be watched.
_WATCHED_ITERATIONS = 60
_SECONDS_PER_WATCHED_ITERATION = 0.08


class Trainer(QThread):
    """When it has finished, `result` holds the last good snapshot, and `error` any failure."""

    published = Signal(Snapshot, Progress)
    noted = Signal(str)

    def __init__(
        self, setup: Setup, folder: Path, paused: bool, resumed: Resumption | None
    ) -> None:
        super().__init__()
        self.setup, self.folder = setup, folder
        self._resumed = resumed
        self.bookmarks = resumed.snapshot.bookmarks if resumed else {}
        self.result: Snapshot | None = None
        self.ending = "Failed"
        self.error = ""
        self.delivered = True
        """Set by the window once it has drawn a snapshot, so that none ever queue up behind it."""
        self._wake = threading.Condition()
        self._steps_allowed = 0.0 if paused else math.inf
        self._stopping = False
        self._note = ""
        self._published_at = -math.inf
        images = setup.simulator.space.has_images
        self._interval = _PUBLISH_SECONDS_FOR_IMAGES if images else _PUBLISH_SECONDS

    @property
    def paused(self) -> bool:
        return self._steps_allowed != math.inf

    def set_paused(self, paused: bool) -> None:
        with self._wake:
            self._steps_allowed = 0 if paused else math.inf
            self._wake.notify()

    def step(self) -> None:
        with self._wake:
            self._steps_allowed = self._steps_allowed + 1 if self.paused else 1
            self._wake.notify()

    def stop(self) -> None:
        with self._wake:
            self._stopping = True
            self._wake.notify()

    def run(self) -> None:
        try:
            with compiling_told_to(self._tell_or_give_up):
                training = Training(self.setup, self.folder, self._resumed)
            with compiling_told_to(self.noted.emit):
                self._train(training)
        except Cancelled:
            self.noted.emit("Stopped before training began.")
        except Exception as error:
            self.error = describe(error)

    def _tell_or_give_up(self, news: str) -> None:
        """Nothing has been learned yet, so Stop need not wait for the compiler."""
        if self._stopping:
            raise Cancelled
        self.noted.emit(news)

    def _train(self, training: Training) -> None:
        self._note = training.note
        try:
            self.result = training.run(lambda: self._keep_going(training))
        except TrainingError:
            self.result = training.last_good
            raise
        self.ending = training.ending

    def _keep_going(self, training: Training) -> bool:
        progress = training.progress
        watched = self.setup.kind.iterates and progress.step < _WATCHED_ITERATIONS
        with self._wake:
            due = self.delivered and time.monotonic() - self._published_at > self._interval
            if due or watched or not self._steps_allowed:
                self.delivered = False
                self.published.emit(training.snapshot(), progress)
                self._published_at = time.monotonic()
            if self._note:  # after the first progress, which clears the news
                self.noted.emit(self._note)
                self._note = ""
            if watched and not self.paused and not self._stopping:
                self._wake.wait(_SECONDS_PER_WATCHED_ITERATION)
            self._wake.wait_for(lambda: self._steps_allowed or self._stopping)
            self._steps_allowed -= 1
            training.limit = progress.step + 1 if self.paused else self.setup.settings.steps
        return not self._stopping
