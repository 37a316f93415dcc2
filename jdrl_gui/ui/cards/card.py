"""A framed plot. It draws whatever `Plot` it is given, and reports the pointer in data units."""

import html
from typing import Any

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import (
    QAction,
    QContextMenuEvent,
    QHelpEvent,
    QMouseEvent,
    QResizeEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QMenu,
    QRubberBand,
    QSizePolicy,
    QToolButton,
    QToolTip,
    QVBoxLayout,
    QWhatsThis,
    QWidget,
)

from jdrl_gui.base.scene import Scene
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Chart, Plot
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.painting.caption import Caption
from jdrl_gui.ui.painting.chart_widget import ChartWidget
from jdrl_gui.ui.painting.scene_widget import SceneWidget

_JITTER = 5  # pixels that a hand may move after a click without meaning to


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
    left = Signal()
    double_clicked = Signal()
    scrolled = Signal(float)
    resized = Signal()

    def __init__(self) -> None:
        super().__init__(mouseTracking=True)
        self.setMinimumSize(120, 62)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.painted: ChartWidget | SceneWidget | None = None
        self._made: dict[type, ChartWidget | SceneWidget] = {}
        self._pressed_at: QPointF | None = None
        self._went_down_at: QPointF | None = None
        self._band: QRubberBand | None = None
        self.boxing = False

    def display(self, plot: Plot, theme: Theme) -> None:
        kind = ChartWidget if isinstance(plot.body, Chart) else SceneWidget
        if self.painted is None or type(self.painted) is not kind:
            if self.painted is not None:
                self.painted.hide()
            self.painted = self._made[kind] = self._made.get(kind) or kind()
            self.painted.setParent(self)
            self.painted.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
            self.painted.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            self.painted.setGeometry(self.rect())
            self.painted.show()
        self.painted.display(plot.body, theme)  # type: ignore[arg-type]

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.painted is not None:
            self.painted.setGeometry(self.rect())
        self.resized.emit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.painted is not None and event.button() == Qt.MouseButton.LeftButton:
            self._pressed_at = self._went_down_at = event.position()
            self.pressed.emit(*self.painted.to_data(event.position()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        first, last, self._went_down_at = self._went_down_at, event.position(), None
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
        if moved is not None and event.buttons() & Qt.MouseButton.LeftButton:
            self._pressed_at = event.position()
            if self.boxing and self._went_down_at is not None:
                self._band = self._band or QRubberBand(QRubberBand.Shape.Rectangle, self)
                self._band.setGeometry(
                    QRectF(self._went_down_at, event.position()).normalized().toRect()
                )
                self._band.show()
            self.dragged.emit(moved.x(), moved.y())
            self.pressed.emit(*self.painted.to_data(event.position()))
        elif moved is None or moved.manhattanLength() > _JITTER:
            self._pressed_at = None
            self.hovered.emit(*self.painted.to_data(event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        self._went_down_at = None
        self.double_clicked.emit()

    def leaveEvent(self, event: object) -> None:
        self.left.emit()

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.scrolled.emit(event.angleDelta().y() / 120)


class Card(QFrame):
    """Shows the view called `view`. A subclass adds controls, and gives the pointer a meaning."""

    export_requested = Signal(str)

    def __init__(self, view: str, hint: str = "", part: int = 0) -> None:
        """`part` picks one of the view's plots."""
        super().__init__()
        self.setObjectName("card")
        self.view, self._part = view, part
        self.focus: Focus | None = None
        self.plot: Plot | None = None
        self.theme = LIGHT
        self._shown: tuple[object, ...] = ()
        self.caption, self.body = Caption(), Body()
        self._hint = hint
        self.body.resized.connect(self.redraw)
        self.controls = QHBoxLayout(self.caption)
        self.controls.setContentsMargins(0, 0, 0, 0)
        self.controls.setSpacing(0)
        self.controls.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignTop)
        self.column = QVBoxLayout(self)
        self.column.setContentsMargins(8, 5, 6, 4)
        self.column.setSpacing(1)
        self.column.addWidget(self.caption)
        self.column.addWidget(self.body, 1)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        self.focus, self.theme = focus, theme
        self.redraw()

    def redraw(self) -> None:
        if self.focus is not None and self.isVisible():
            self.display(VIEWS[self.view].plots(self.focus, self.canvas())[self._part])

    def canvas(self) -> Canvas:
        size = self.body.size().expandedTo(self.body.minimumSize())
        return Canvas(size.width(), size.height(), self.theme, live=True)

    def display(self, plot: Plot) -> None:
        shown, self.plot = self._shown, plot
        self._shown = plot.body, self.theme, self.body.size()
        self.caption.reserved = self.controls.sizeHint().width()
        self.caption.display(plot, self.theme, self.body.width())
        if not shown or shown[0] is not plot.body or shown[1:] != self._shown[1:]:
            self.body.display(plot, self.theme)

    def add_control(self, action: QAction) -> QToolButton:
        button = QToolButton(autoRaise=True)
        button.setDefaultAction(action)
        button.setFixedHeight(20)
        self.controls.addWidget(button)
        return button

    def pick(self, x: float, y: float) -> Any:
        """What the scene has at this point, or None."""
        body = self.plot.body if self.plot else None
        return body.pick(x, y) if isinstance(body, Scene) and body.pick else None

    def fill_menu(self, menu: QMenu, x: float, y: float) -> None:
        """Add what a right click at this point offers."""

    def event(self, event: QEvent) -> bool:
        """Resting on the title explains the view."""
        if isinstance(event, QHelpEvent) and self.caption.geometry().contains(event.pos()):
            QToolTip.showText(event.globalPos(), self._explanation, self)
            return True
        return super().event(event)

    @property
    def _explanation(self) -> str:
        return f"<p>{html.escape(VIEWS[self.view].help)}</p>" + f"<p>{self._hint}</p>" * bool(
            self._hint
        )

    def showEvent(self, event: object) -> None:
        self.redraw()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if self.body.painted is not None:
            self.fill_menu(
                menu, *self.body.painted.to_data(QPointF(self.body.mapFrom(self, event.pos())))
            )
        menu.addAction("Export this view…", lambda: self.export_requested.emit(self.view))
        at = event.globalPos()
        menu.addAction("How to read this", lambda: QWhatsThis.showText(at, self._explanation, self))
        menu.popup(event.globalPos())


class FixedCard(Card):
    """Its owner supplies a chart, which does not depend on the room that it has."""

    def show_plot(self, plot: Plot, theme: Theme) -> None:
        self.theme = theme
        self.show()
        self.display(plot)

    def redraw(self) -> None:
        if self.plot is not None:
            self.display(self.plot)
