"""A slider for one dimension of an action, and a pad for two. Both mark the policy's own."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import QSizePolicy, QStyle, QWidget

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.plots.plot import Limits
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import Slider

_NOTCHES = 200
_OWN_KEYS = Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_PageUp, Qt.Key.Key_PageDown
_LEFT = Qt.MouseButton.LeftButton


def decimals(vectors: VectorActions, own: Array, dimension: int) -> int:
    """Enough to tell a slider's notches apart. `own` is the policy's action."""
    low, high = (each[dimension] for each in vectors.range(own))
    return 0 if vectors.whole else max(math.ceil(math.log10(_NOTCHES / max(high - low, 1e-9))), 0)


def rounded(value: float, vectors: VectorActions, own: Array, dimension: int) -> float:
    """To a number that is short to read, and that the environment takes."""
    action = np.full(vectors.size, round(value, decimals(vectors, own, dimension)))
    return float(vectors.nearest(action)[dimension])


class ActionSlider(Slider):
    moved = Signal(float)
    touched = Signal()

    def __init__(self, name: str) -> None:
        super().__init__(0, _NOTCHES, _NOTCHES // 10, "The tick is at the policy's own value")
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.limits, self.own, self._theme = (0.0, 1.0), 0.0, LIGHT
        self.valueChanged.connect(self._slide)

    def display(self, value: float, own: float, limits: Limits, whole: bool, theme: Theme) -> None:
        if self.isSliderDown():
            return
        if (own, limits, theme) != (self.own, self.limits, self._theme):
            self.own, self.limits, self._theme = own, limits, theme
            self.update()
        self.blockSignals(True)
        self.setMaximum(notches := round(min(limits[1] - limits[0], 1e9)) if whole else _NOTCHES)
        self.setPageStep(max(notches // 10, 1))
        self.setValue(self._notch(value))
        self.blockSignals(False)

    def place_of(self, value: float) -> float:
        """The x of the handle's middle at that value."""
        handle = self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength)
        return handle / 2 + (self.width() - handle) * self._notch(value) / max(self.maximum(), 1)

    def event(self, event: QEvent) -> bool:
        # While it has the keyboard, these keys are not the window's shortcuts.
        overrides = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride
        if overrides and isinstance(event, QKeyEvent) and event.key() in _OWN_KEYS:
            event.accept()
            return True
        if event.type() == QEvent.Type.FocusIn:
            self.touched.emit()
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == _LEFT:
            self.touched.emit()
            self.setSliderDown(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isSliderDown():
            left, right = map(self.place_of, self.limits)
            x = event.position().x()
            share = min(max((x - left) / max(right - left, 1), 0), 1)
            at_own = abs(x - self.place_of(self.own)) <= 1
            self.setValue(self._notch(self.own) if at_own else round(share * self.maximum()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self.setSliderDown(False)

    def hideEvent(self, event: object) -> None:
        self.setSliderDown(False)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # so that the list scrolls

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self) as painter:
            painter.setPen(style.pen(self._theme, "action:0", 2))
            x = self.place_of(self.own)
            painter.drawLine(QPointF(x, 0), QPointF(x, self.height()))

    def _notch(self, value: float) -> int:
        low, high = self.limits
        return round(self.maximum() * (value - low) / (high - low)) if high > low else 0

    def _slide(self, notch: int) -> None:
        low, high = self.limits
        at = low + (high - low) * notch / max(self.maximum(), 1)
        self.moved.emit(self.own if notch == self._notch(self.own) else at)


class Pad(QWidget):
    """The first dimension runs across, and the second up. The sliders are its keyboard."""

    moved = Signal(float, float)
    held = Signal(bool)

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.setToolTip("Drag the candidate. The cross is the policy's own action")
        self._actions, self._entry, self._theme = np.zeros((2, 2)), 1, LIGHT
        self._low, self._high, self._is_held = np.zeros(2), np.ones(2), False
        self._names: tuple[str, ...] = ("", "")

    def display(
        self, actions: Array, entry: int, limits: Array, names: tuple[str, ...], theme: Theme
    ) -> None:
        """`limits` are the two lows and the two highs."""
        self._actions, self._entry, self._names, self._theme = actions, entry, names, theme
        if not self._is_held:
            self._low, self._high = limits
        self.setAccessibleName(f"Pad for {names[0]} and {names[1]}")
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(70, 70)

    def place_of(self, action: Array) -> QPointF:
        area, (x, y) = self._area, (action - self._low) / np.maximum(self._high - self._low, 1e-12)
        return QPointF(area.left() + x * area.width(), area.bottom() - y * area.height())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() == _LEFT:
            self._hold(True)
            self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_held:
            area, at = self._area, event.position()
            shares = (at.x() - area.left()) / area.width(), (area.bottom() - at.y()) / area.height()
            self.moved.emit(*(self._low + np.clip(shares, 0, 1) * (self._high - self._low)))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._hold(False)

    def hideEvent(self, event: object) -> None:
        self._hold(False)

    def paintEvent(self, event: QPaintEvent) -> None:
        area, theme, own = self._area, self._theme, self.place_of(self._actions[0])
        with QPainter(self) as painter:
            painter.setPen(style.pen(theme, "rule"))
            painter.setBrush(style.colour(theme, "faint"))
            painter.drawRect(area)
            painter.setPen(style.pen(theme, "muted"))
            painter.setFont(style.font(10))
            across, up = (style.elided(x, int(area.width()) - 20, 10) for x in self._names)
            inside, flags = area.adjusted(3, 1, -3, -1), Qt.AlignmentFlag
            painter.drawText(inside, flags.AlignBottom | flags.AlignRight, f"{across} →")
            painter.drawText(inside, flags.AlignTop | flags.AlignLeft, f"↑ {up}")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for entry, action in enumerate(self._actions[1:], 1):
                radius = 6 if entry == self._entry else 3
                painter.setPen(style.pen(theme, "ink" if entry == self._entry else None))
                painter.setBrush(style.colour(theme, f"action:{entry}"))
                painter.drawEllipse(self.place_of(action), radius, radius)
            painter.setPen(style.pen(theme, "action:0", 2))
            for arm in (QPointF(5, 0), QPointF(0, 5)):
                painter.drawLine(own - arm, own + arm)

    @property
    def _area(self) -> QRectF:
        return QRectF(self.rect()).adjusted(7, 7, -7, -7)

    def _hold(self, is_held: bool) -> None:
        if is_held != self._is_held:
            self._is_held = is_held
            self.held.emit(is_held)
