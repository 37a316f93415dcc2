"""The area of a plot. It pans and zooms, and reports the pointer in data units."""

import math
from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QRubberBand, QSizePolicy, QWidget

from jdrl_gui.base.scene import Scene
from jdrl_gui.plots.plot import Chart, Plot, readout
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.chart_widget import ChartWidget
from jdrl_gui.ui.painting.scene_widget import SceneWidget

ZOOM_STEP = 1.2
_JITTER = 5  # pixels that a hand may move after a click without meaning to
_LEFT, _MIDDLE = Qt.MouseButton.LeftButton, Qt.MouseButton.MiddleButton
_SHIFT = Qt.KeyboardModifier.ShiftModifier


def is_blank(plot: Plot) -> bool:
    return isinstance(plot.body, Scene) and not (plot.body.items or plot.body.backdrop)


class Body(QWidget):
    """Takes the mouse itself: pyqtgraph would drop fast moves."""

    hovered = Signal(float, float)
    pressed = Signal(float, float)
    """Also sent while the button stays down."""
    dragged = Signal(float, float)
    """In pixels."""
    clicked = Signal(float, float)
    """On a release where the button went down."""
    boxed = Signal(float, float, float, float)
    """On a release elsewhere, if it is `boxing`: the box's two corners."""
    released = Signal()
    left = Signal()
    double_clicked = Signal()
    scrolled = Signal(float)
    """With Shift, or over what does not zoom."""
    stepped = Signal(int)
    """The same in whole notches towards the user. A touchpad's fractions add up."""
    ranged = Signal()
    """The user has panned or zoomed."""
    resized = Signal()

    def __init__(self) -> None:
        super().__init__(mouseTracking=True)
        self.setMinimumSize(60, 40)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.painted: ChartWidget | SceneWidget | None = None
        self.boxing = False
        self.takes_drags = False
        """If so, only Shift or the middle button pans."""
        self.level = False
        """Whether it pans and zooms along x alone."""
        self.magnifies = False
        """Whether a scene zooms, as every chart does."""
        self.awaits_plot: Callable[[], bool] = lambda: False
        """Whether a new plot is on its way, with which the values at the pointer will be read."""
        self.values = style.plain_label(role="readout", pixels=11)
        self.notice = style.plain_label(role="quiet", wrap=True, pixels=12)
        for label in (self.values, self.notice):
            label.setParent(self)
            label.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            label.hide()
        self.notice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._plot: Plot | None = None
        self._made: dict[type, ChartWidget | SceneWidget] = {}
        self._pressed_at: QPointF | None = None
        self._went_down_at: QPointF | None = None
        self._pointed_at: QPointF | None = None
        self._band: QRubberBand | None = None
        self._turned = 0.0

    @property
    def zoomed(self) -> bool:
        return self.painted is not None and any(self.painted.zoomed)

    @property
    def magnification(self) -> float:
        return self.painted.magnification if isinstance(self.painted, SceneWidget) else 1.0

    def display(self, plot: Plot, theme: Theme, changed: bool) -> None:
        kind, self._plot = ChartWidget if isinstance(plot.body, Chart) else SceneWidget, plot
        if self.painted is None or type(self.painted) is not kind:
            if self.painted is not None:
                self.painted.hide()
            self.painted = self._made[kind] = self._made.get(kind) or kind()
            self.painted.setParent(self)
            self.painted.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            self.painted.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.painted.setGeometry(self.rect())
            self.painted.lower()
            self.painted.show()
        if changed:
            self.painted.display(plot.body, theme)  # type: ignore[arg-type]
        self.notice.setText(plot.note if is_blank(plot) else "")
        self.notice.setVisible(is_blank(plot))
        self._show_values()

    def reset_zoom(self) -> None:
        for each in self._made.values():
            each.reset()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.notice.setGeometry(self.rect())
        if self.painted is not None:
            self.painted.setGeometry(self.rect())
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.painted is not None and event.button() in (_LEFT, _MIDDLE):
            self._pressed_at = event.position()
            if event.button() == _LEFT and not event.modifiers() & _SHIFT:
                self._went_down_at = event.position()
                self.pressed.emit(*self.painted.to_data(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        first, last, self._went_down_at = self._went_down_at, event.position(), None
        self.released.emit()
        if self._band:
            self._band.hide()
        if self.painted is None or first is None:
            return
        if (last - first).manhattanLength() <= _JITTER:
            self.clicked.emit(*self.painted.to_data(first))
        elif self.boxing:
            self.boxed.emit(*self.painted.to_data(first), *self.painted.to_data(last))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.painted is None:
            return
        moved = None if self._pressed_at is None else event.position() - self._pressed_at
        if moved is not None and event.buttons() & (_LEFT | _MIDDLE):
            self._drag(event.position(), moved)
        elif moved is None or moved.manhattanLength() > _JITTER:
            self._pressed_at, self._pointed_at = None, event.position()
            self.hovered.emit(*self.painted.to_data(event.position()))
            if not self.awaits_plot():
                self._show_values()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        self._went_down_at = None
        self.double_clicked.emit()

    def leaveEvent(self, event: object) -> None:
        self._pointed_at = None
        self.values.hide()
        self.left.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Some systems turn the wheel sideways under Shift.
        notches = (event.angleDelta().y() or event.angleDelta().x()) / 120
        if self.painted is None or not self._moves or event.modifiers() & _SHIFT:
            self.scrolled.emit(notches)
            self._turned, steps = math.modf(self._turned - notches)
            if steps:
                self.stepped.emit(int(steps))
        else:
            self.painted.zoom(event.position(), ZOOM_STEP**notches, self.level)
            self.ranged.emit()

    @property
    def _moves(self) -> bool:
        return self.magnifies or isinstance(self.painted, ChartWidget)

    def _drag(self, position: QPointF, moved: QPointF) -> None:
        assert self.painted is not None
        start, self._pointed_at = self._went_down_at, None
        self.values.hide()
        if start is None or not self.takes_drags:
            clicking = start is not None and (position - start).manhattanLength() <= _JITTER
            if self._moves and not clicking:
                self._pressed_at = position
                self.painted.pan(moved, self.level)
                self.ranged.emit()
            return
        self._pressed_at = position
        if self.boxing:
            self._band = self._band or QRubberBand(QRubberBand.Shape.Rectangle, self)
            self._band.setGeometry(QRectF(start, position).normalized().toRect())
            self._band.show()
        self.dragged.emit(moved.x(), moved.y())
        self.pressed.emit(*self.painted.to_data(position))

    def _show_values(self) -> None:
        at, painted, label = self._pointed_at, self.painted, self.values
        if at is None or painted is None or self._plot is None:
            return
        text = readout(self._plot, *painted.to_data(at)) if painted.holds(at) else ""
        label.setVisible(bool(text))
        if text != label.text():
            label.setText(text)
            label.resize(label.sizeHint())
        # In the corner that is furthest from the pointer.
        x = max(self.width() - label.width(), 0) if at.x() < self.width() / 2 else 0
        y = max(self.height() - label.height(), 0) if at.y() < self.height() / 2 else 0
        label.move(x, y)
