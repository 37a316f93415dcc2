"""Scores a step against the truth over many states, in the background, while a view wants that."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from jdrl_gui.analysis.calibration import Calibration, arriving_calibration
from jdrl_gui.base.waiting import Wait
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.state.cursor import Target
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream


class Calibrator(QObject):
    """It scores the step that is on screen when it is first asked, and again for another run."""

    changed = Signal()

    def __init__(self, pointer: Pointer) -> None:
        super().__init__(pointer)
        self.calibration: Calibration | None = None
        self.stream = Stream(self)
        self._pointer, self._wait, self._words = pointer, Wait(), ""
        self._scored: object = None
        self._askers: set[object] = set()
        self._soon = QTimer(self, singleShot=True, interval=80)
        self._soon.timeout.connect(self.changed)
        self.stream.arrived.connect(self._keep)
        self.stream.failed.connect(self._fail)
        self.stream.finished.connect(self.changed)

    @property
    def summary(self) -> str:
        if self.calibration is None:
            return self._words
        return self.calibration.summary + (f"{self._words}…" if self.stream.busy else ".")

    def ask(self, asker: object, snapshot: Snapshot) -> None:
        back = not self._askers and self.calibration
        self._askers.add(asker)
        if self._scored is not snapshot.setup or (back and back.snapshot.step != snapshot.step):
            self.score(snapshot)

    def release(self, asker: object) -> None:
        self._askers.discard(asker)
        if not self._askers and self.stream.busy:
            self.stream.cancel()
            self._scored = self.calibration = None

    def score(self, snapshot: Snapshot) -> None:
        self._scored, self.calibration = snapshot.setup, None
        self._wait, self._words = Wait(), "Finding the truth…"
        if snapshot.simulator.slow:
            self._words = "Playing whole episodes, to choose the states. This can take a minute…"
        self.stream.start(partial(arriving_calibration, snapshot, None, None, 0))
        self._soon.start()

    def pin(self, row: int) -> None:
        assert self.calibration is not None
        state, index = self.calibration.states[row, ...], self.calibration.episode_index(row)
        focus = self._pointer.focus
        same_episode = focus and focus.snapshot.episode is self.calibration.snapshot.episode
        self._pointer.cursor.pin(Target(state, index if same_episode else None))

    def _keep(self, calibration: Calibration) -> None:
        self.calibration, done = calibration, len(calibration.states)
        left = calibration.remaining
        self._words = f". {self._wait.describe(done, done + left)}" if left else ""
        if not self._soon.isActive():
            self._soon.start()

    def _fail(self, message: str) -> None:
        self.calibration, self._words = None, message
