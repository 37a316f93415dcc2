"""One view as a dock, under a title bar that carries its controls."""

from PySide6.QtCore import QEvent, QPoint, QRect, QSize, Signal
from PySide6.QtGui import QContextMenuEvent, QMouseEvent
from PySide6.QtWidgets import QDockWidget, QFrame, QMenu, QSizePolicy, QWhatsThis

from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.docks.sides import Sides
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    column,
    holding,
    popup_menu,
    row,
    tool_button,
)
from jdrl_gui.ui.painting.lines import TextLine, tip

_GESTURES = (
    "Scroll to zoom, drag with Shift to pan, and double-click to reset. Drag the title to move "
    "the view, or double-click it to maximise."
)


class _TitleBar(QFrame):
    double_clicked = Signal()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.double_clicked.emit()  # Qt would float the dock


class Pane(QDockWidget):
    maximise_toggled = Signal()
    dismissed = Signal()
    export_requested = Signal(str)

    def __init__(self, name: str, content: Content) -> None:
        super().__init__(content.title)
        self.setObjectName(name)
        self.content, self.title = content, TextLine(13, 11, bold=True)
        self.title.setText(content.title)
        self.restore, self.more = tool_button("Restore", framed=True), tool_button("…")
        self.restore.hide()
        style.sized(self.more.setFixedSize, 20, 20)
        self.more.setToolTip("Maximise, float, hide or export this view")
        bar, body = _TitleBar(), QFrame()
        bar.setObjectName("dock-title")
        bar.setToolTip(self.explanation)
        # Qt asks a title bar its size thousands of times in one rearranging, so no Python answers.
        parts = (self.title, 1), content.controls, self.restore, self.more
        inside = holding(row(*parts, margins=(8, 3, 3, 1), spacing=2))
        inside.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        style.sized(inside.setMinimumWidth, 118)
        style.sized(inside.setFixedHeight, 25)
        bar.setLayout(row(inside))
        self.setTitleBarWidget(bar)
        body.setObjectName("dock-body")
        # Whatever it holds, a view never pushes the window off the screen.
        body.setMinimumSize(130, 70)
        self.sides = Sides(content)
        body.setLayout(column(self.sides, margins=(7, 0, 5, 4)))
        self.setWidget(body)
        content.hide()
        content.retitled.connect(self.title.setText)
        content.menu_wanted.connect(self._fill_menu)
        bar.double_clicked.connect(self.maximise_toggled)
        self.restore.clicked.connect(self.maximise_toggled)
        self.more.clicked.connect(lambda: self._show_menu(self.more.mapToGlobal(QPoint(0, 20))))

    @property
    def on_screen(self) -> bool:
        """Qt moves a dock that is behind another's tab out of the window."""
        return not self.isHidden() and (self.isFloating() or self.geometry().right() >= 0)

    @property
    def explanation(self) -> str:
        return tip(self.content.help, self.content.hint, _GESTURES)

    def sizeHint(self) -> QSize:
        return QSize(360, 280)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self._show_menu(event.globalPos())

    def closeEvent(self, event: QEvent) -> None:
        if event.spontaneous():
            self.dismissed.emit()

    def _float_or_dock(self) -> None:
        self.setFloating(not self.isFloating())
        if self.isFloating() and (home := self.parentWidget()):
            # Or it would seem not to have moved.
            self.setGeometry(QRect(home.mapToGlobal(QPoint(70, 70)), QSize(480, 400)))

    def _show_menu(self, at: QPoint) -> None:
        menu = popup_menu(self)
        self._fill_menu(menu)
        menu.popup(at)

    def _fill_menu(self, menu: QMenu) -> None:
        floating, at = self.isFloating(), self.mapToGlobal(self.rect().center())
        menu.addAction("Export this view…", lambda: self.export_requested.emit(self.content.view))
        menu.addAction("How to read this", lambda: QWhatsThis.showText(at, self.explanation, self))
        menu.addSeparator()
        if self.restore.isVisible():
            menu.addAction("Restore", self.maximise_toggled.emit)
        else:
            menu.addAction("Maximise", self.maximise_toggled.emit)
            menu.addAction("Dock" if floating else "Float", self._float_or_dock)
        menu.addAction("Hide", self.dismissed.emit)
