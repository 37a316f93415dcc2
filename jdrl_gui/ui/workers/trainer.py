"""The thread that drives the training loop and publishes snapshots."""

import math
import threading
import time
from pathlib import Path

from PySide6.QtCore import QThread, Signal

from jdrl_gui.base.errors import FAULTS, NotResponding, TrainingError, describe
from jdrl_gui.base.machine.hangs import GivenUp, supervised
from jdrl_gui.base.machine.libraries import preload_for_views
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.runs.progress import Progress
from jdrl_gui.runs.resuming import Resumption
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training
from jdrl_gui.ui.workers.precedence import give_way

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
        self._training: Training | None = None
        self._resumed = resumed
        self.bookmarks = resumed.snapshot.bookmarks if resumed else {}
        self.result: Snapshot | None = None
        self.ending = "Failed"
        self.error = ""
        self.hung = False
        """It was stopped in a step that did not return, so only its last checkpoint is kept."""
        self.delivered = True
        """Set by the window once it has drawn a snapshot, so that none ever queue up behind it."""
        self._wake = threading.Condition()
        self._steps_allowed = 0.0 if paused else math.inf
        self._stopping = False
        self._note = ""
        self._published_at = self._told_at = -math.inf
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
            if self._training:
                self._training.stop()
            self._wake.notify()

    def run(self) -> None:
        try:
            with watched(give_way, self._tell):
                with watched(lambda: not self._stopping):  # nothing has been learned yet
                    self._training = supervised(self._begin, lambda: self._stopping, apart=True)
                self._train(self._training)
        except Cancelled:
            self.noted.emit("Stopped before training began.")
        except NotResponding as error:
            self.error, self.hung = str(error), True
        except (*FAULTS, GivenUp) as error:
            self.error = describe(error)
        finally:
            self._training = None  # so that its replay is not freed by the window's thread

    def _begin(self) -> Training:
        preload_for_views()
        _ = self.setup.understood
        return Training(self.setup, self.folder, self._resumed)

    def _tell(self, news: str, fraction: float | None) -> None:
        """Steps are reported with the snapshots."""
        stepping = fraction is not None and self._published_at > -math.inf
        if not stepping and time.monotonic() > self._told_at + 0.1:
            self._told_at = time.monotonic()
            self.noted.emit(f"{news}…")

    def _train(self, training: Training) -> None:
        self._note = training.note
        if self._stopping:  # since it was built
            training.stop()
        try:
            self.result = training.run(lambda: self._keep_going(training), apart=True)
        except TrainingError:
            self.result = training.last_good
            raise
        self.ending = training.ending

    def _keep_going(self, training: Training) -> bool:
        give_way()
        progress = training.progress
        slowed = self.setup.kind.iterates and progress.step < _WATCHED_ITERATIONS
        due = self.delivered and time.monotonic() - self._published_at > self._interval
        with self._wake:
            self._steps_allowed -= (goes_on := self._steps_allowed > 0)
        if due or slowed or not goes_on:  # without the lock, which the window's buttons take
            self.delivered = False
            self.published.emit(training.snapshot(), progress)
            self._published_at = time.monotonic()
        if self._told_at > -math.inf:  # that work is over
            self._told_at = -math.inf
            self.noted.emit("")
        if self._note:  # after the first progress, which clears the news
            self.noted.emit(self._note)
            self._note = ""
        with self._wake:
            if slowed and not self.paused and not self._stopping:
                self._wake.wait(_SECONDS_PER_WATCHED_ITERATION)
            if not goes_on:
                self._wake.wait_for(lambda: self._steps_allowed or self._stopping)
                self._steps_allowed -= 1
            training.limit = progress.step + 1 if self.paused else self.setup.settings.steps
        return not self._stopping
