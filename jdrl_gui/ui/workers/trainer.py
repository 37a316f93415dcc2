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
from jdrl_gui.ui.workers.pacing import Pace, Stride
from jdrl_gui.ui.workers.precedence import give_way

_PUBLISH_SECONDS = 0.6
_PUBLISH_SECONDS_FOR_IMAGES = 2.0  # the views then run a convolutional network over the episode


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
        self._delivered = True
        self._slowness, self._next_frame, self._released_at = 0.0, 0.0, math.inf
        self._stride: Stride | None = None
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

    @property
    def is_slowed(self) -> bool:
        """A network is slowed only if it would learn to control its environment in seconds."""
        kind, env = self.setup.kind, self.setup.simulator
        is_quick = kind.controls and not (env.slow or env.space.has_images)
        return self._slowness > 0 and (is_quick or not kind.is_deep)

    def set_slowness(self, slowness: float) -> None:
        """One of the `SPEEDS`."""
        with self._wake:
            self._slowness = slowness
            self._wake.notify()

    def acknowledge(self) -> None:
        """The window has dealt with the last snapshot. None ever queue up behind it."""
        with self._wake:
            self._delivered = True
            self._wake.notify()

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
        training.limit = self.setup.settings.steps  # so that the time left is to the run's end
        progress = training.progress
        if self._stride and (not self.paused or self._stride.is_over(training)):
            self._stride = None
        rests = self.paused and self._stride is None
        self._next_frame = max(self._next_frame, progress.first_step)
        is_slowed = self.is_slowed and progress.is_learning  # a warm-up has nothing to show
        lingers = is_slowed and not self.paused and progress.step >= self._next_frame
        due = self._delivered and time.monotonic() - self._published_at > self._interval
        if due or lingers or rests:  # without the lock, which the window's buttons take
            self._delivered = False
            self.published.emit(snapshot := training.snapshot(), progress)
            self._published_at = time.monotonic()
        self._update_news()
        if lingers:
            self._linger(progress)
        if lingers or rests:
            self._wait_for_leave(Stride(snapshot, training.next_visible_step))
        limit = self._next_frame if is_slowed else math.inf
        limit = self._stride.end if self._stride else limit
        training.limit = int(min(limit, self.setup.settings.steps))
        return not self._stopping

    def _update_news(self) -> None:
        if self._told_at > -math.inf:  # that work is over
            self._told_at = -math.inf
            self.noted.emit("")
        if self._note:  # after the first progress, which clears the news
            self.noted.emit(self._note)
            self._note = ""

    def _linger(self, progress: Progress) -> None:
        """Until this step has been drawn and has had its time, which the work counts towards."""
        first, began = progress.first_step, min(self._released_at, time.monotonic())
        pace = Pace(progress.total and progress.total - first, self.setup.kind.is_deep)
        following, seconds = pace.frame(progress.step - first)
        self._next_frame = first + following
        with self._wake:
            while self.is_slowed and not (self.paused or self._stopping):
                left = began + seconds * self._slowness - time.monotonic()
                if left <= 0 and self._delivered:
                    break
                self._wake.wait(left if left > 0 else None)

    def _wait_for_leave(self, stride: Stride) -> None:
        """To go on, or to take that Step."""
        with self._wake:
            self._wake.wait_for(lambda: self._steps_allowed or self._stopping)
            if self.paused and self._steps_allowed:
                self._steps_allowed -= 1
                self._stride = stride
        self._released_at = time.monotonic()
