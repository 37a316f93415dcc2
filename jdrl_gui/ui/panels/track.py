"""The timeline's slider. Saved steps are evenly spaced on it, so dense ones can be told apart."""

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from jdrl_gui.ui.painting import style

_PLACES_FOR_A_WHOLE_RUN = 25
_MOVES = {Qt.Key.Key_Left: -1, Qt.Key.Key_Down: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Up: 1}
_JUMPS = Qt.Key.Key_Home, Qt.Key.Key_End


class Track(QWidget):
    """It is filled as far as the run has come, and has a tick at each saved step."""

    chosen = Signal(float)
    moved = Signal(int)
    """By one saved step, back (−1) or on (1)."""

    def __init__(self) -> None:
        super().__init__()
        style.sized(self.setFixedSize, 280, 20)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAccessibleName("Timeline")
        self.setToolTip("Drag to move between checkpoints, or click here and use the arrow keys")
        self._step, self._steps, self._places = 0, [0], 1.0

    def display(self, step: int, reached: int, total: int, saved: tuple[int, ...]) -> None:
        steps = sorted({*saved, reached})
        to_come = _PLACES_FOR_A_WHOLE_RUN * (1 - reached / total) if total > reached else 0
        shown = step, steps, max(len(steps) - 1 + to_come, 1.0)
        if shown != (self._step, self._steps, self._places):
            self._step, self._steps, self._places = shown
            self.update()

    @property
    def _end(self) -> int:
        """The room for the handle at either end."""
        return style.px(7)

    def place_of(self, step: int) -> QPointF:
        """Where its mark is."""
        index = float(np.interp(step, self._steps, range(len(self._steps))))
        is_whole = len(self._steps) == 1 and self._places == 1
        share = 1.0 if is_whole and step else index / self._places
        return QPointF(self._end + share * (self.width() - 2 * self._end), self.height() / 2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = round(
            (event.position().x() - self._end) / (self.width() - 2 * self._end) * self._places
        )
        self.chosen.emit(self._steps[min(max(index, 0), len(self._steps) - 1)])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def event(self, event: QEvent) -> bool:
        # While it has the keyboard, the arrows are its own, and do not move along the episode.
        if event.type() == QEvent.Type.ShortcutOverride and _is_for_it(event):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not _is_for_it(event):
            event.ignore()
        elif (key := Qt.Key(event.key())) in _MOVES:
            self.moved.emit(_MOVES[key])
        else:
            self.chosen.emit(self._steps[0 if key == Qt.Key.Key_Home else -1])

    def paintEvent(self, event: QPaintEvent) -> None:
        palette, unit = self.palette(), self.height() / 20
        quiet, top, thickness = palette.placeholderText().color(), 8 * unit, 4 * unit
        length = self.width() - 2 * self._end
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for index in range(len(self._steps) if self._steps[1:] else 0):
                x = self._end + index / self._places * length
                painter.fillRect(QRectF(x - 0.5, 13 * unit, 1, thickness), quiet)
            quiet.setAlpha(70)
            painter.fillRect(QRectF(self._end, top, length, thickness), quiet)
            reached = self.place_of(self._steps[-1]).x() - self._end
            painter.fillRect(QRectF(self._end, top, reached, thickness), palette.highlight())
            painter.setPen((palette.text() if self.hasFocus() else palette.base()).color())
            painter.setBrush(palette.highlight())
            painter.drawEllipse(self.place_of(self._step), 5.5 * unit, 5.5 * unit)


def _is_for_it(event: QEvent) -> bool:
    if not isinstance(event, QKeyEvent):
        return False
    held = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
    return not held and event.key() in (*_MOVES, *_JUMPS)
