"""The clock by which the stored episode plays."""

import time

from PySide6.QtCore import QObject, QTimer, Signal

_INTERVAL_MS, _LONGEST_INTERVAL_MS = 50, 500
_SPARING_FACTOR = 26  # times the time to draw, of which painting is not counted


class Playback(QObject):
    ticked = Signal(float)
    """The seconds since the last tick."""
    toggled = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._timer = QTimer(self, interval=_INTERVAL_MS)
        self._timer.timeout.connect(self._tick)
        self._ticked_at, self._sparingly, self._drawing_seconds = 0.0, False, 0.0

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    @property
    def accompanies_training(self) -> bool:
        return self._sparingly

    def set_playing(self, playing: bool, sparingly: bool = False) -> None:
        """`sparingly` shows fewer frames, to leave the interpreter to a run in progress."""
        self._ticked_at, self._sparingly = time.monotonic(), sparingly
        if playing:
            self._timer.start()
        else:
            self._timer.stop()
        self.toggled.emit()

    def note_drawing(self, seconds: float) -> None:
        """How long the views took over a focus."""
        self._drawing_seconds += (seconds - self._drawing_seconds) / 8

    def _tick(self) -> None:
        elapsed, self._ticked_at = time.monotonic() - self._ticked_at, time.monotonic()
        wait = _SPARING_FACTOR * 1000 * self._drawing_seconds * self._sparingly
        self._timer.setInterval(int(min(max(wait, _INTERVAL_MS), _LONGEST_INTERVAL_MS)))
        self.ticked.emit(elapsed)
