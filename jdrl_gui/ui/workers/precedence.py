"""The window's thread goes first when it falls behind.

Qt and numpy let go of the interpreter thousands of times in one redraw, and each time a busy worker
keeps it for a whole switch interval.
"""

import sys
import threading
import time

from PySide6.QtCore import QTimer

_BEAT_MS, _SWITCH_SECONDS = 20, 5e-5
_BEHIND_SECONDS, _GIVE_UP_SECONDS, _LOOK_SECONDS = 0.04, 1.0, 0.02

_beat = threading.Condition()
_beat_at = _blocked_at = -_GIVE_UP_SECONDS


class Precedence(QTimer):
    """Its beats also let Python run a signal's handler, which it does only between statements."""

    def __init__(self) -> None:
        super().__init__(interval=_BEAT_MS)
        self._usual = sys.getswitchinterval()
        sys.setswitchinterval(_SWITCH_SECONDS)
        self.timeout.connect(_note_a_beat)
        self.start()

    def end(self) -> None:
        self.stop()
        sys.setswitchinterval(self._usual)


def give_way() -> bool:
    """For a worker to call often. Always true."""
    global _blocked_at
    while _BEHIND_SECONDS < time.monotonic() - (late := _beat_at) < _GIVE_UP_SECONDS:
        if late == _blocked_at:
            break
        worked = time.process_time()
        with _beat:
            _beat.wait(_LOOK_SECONDS * (_beat_at == late))
        if time.process_time() < worked + _LOOK_SECONDS / 20:
            _blocked_at = late  # the window is waiting too, perhaps for this worker's lock
    return True


def _note_a_beat() -> None:
    global _beat_at
    with _beat:
        _beat_at = time.monotonic()
        _beat.notify_all()
