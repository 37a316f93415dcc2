"""The window's usual controls and layouts, each made in one call."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QBoxLayout, QLayout, QLineEdit, QMenu, QSlider, QToolButton, QWidget

from jdrl_gui.ui.painting import style

Item = QWidget | QLayout | tuple[QWidget | QLayout, int]
"""Alone, or with its share of the spare room."""
Margins = tuple[int, int, int, int]
"""Left, top, right and bottom."""
DIALOG_MARGINS = 11, 11, 11, 11


def row(*items: Item, margins: Margins = (0, 0, 0, 0), spacing: int = -1) -> QBoxLayout:
    """A spacing of −1 is that of the layout around it, or else Qt's."""
    layout = QBoxLayout(QBoxLayout.Direction.LeftToRight)
    layout.setContentsMargins(*margins)
    layout.setSpacing(spacing)
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if isinstance(part, QLayout):
            layout.addLayout(part, stretch)
        else:
            layout.addWidget(part, stretch)
    return layout


def column(*items: Item, margins: Margins = (0, 0, 0, 0), spacing: int = -1) -> QBoxLayout:
    layout = row(*items, margins=margins, spacing=spacing)
    layout.setDirection(QBoxLayout.Direction.TopToBottom)
    return layout


def holding(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def tool_button(shows: str | QAction, framed: bool = False) -> QToolButton:
    button = QToolButton(autoRaise=not framed)
    button.setObjectName("segment" if framed else "")
    if isinstance(shows, str):
        button.setText(shows)
    else:
        button.setDefaultAction(shows)
    return button


def popup_menu(parent: QWidget) -> QMenu:
    menu = QMenu(parent)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    return menu


class Entry(QLineEdit):
    """Only a click or `edit` gives it the keyboard, as it would eat the window's shortcuts."""

    def __init__(self, tip: str, width: int, pixels: int = 12) -> None:
        super().__init__()
        self.setToolTip(tip)
        style.sized(self.setFixedWidth, width)
        self.setFont(style.font(pixels))
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)

    def edit(self) -> None:
        self.setFocus()
        self.selectAll()

    def paintEvent(self, event: QPaintEvent) -> None:
        """Until it is edited, a text that is too long ends in an ellipsis."""
        super().paintEvent(event)
        room, text = self.rect().adjusted(3, 2, -3, -2), self.text()
        if not self.hasFocus() and self.fontMetrics().horizontalAdvance(text) > room.width():
            with QPainter(self) as painter:
                painter.fillRect(room.adjusted(0, 0, 2, 0), self.palette().base())
                text = self.fontMetrics().elidedText(
                    text, Qt.TextElideMode.ElideRight, room.width()
                )
                painter.drawText(room, Qt.AlignmentFlag.AlignVCenter, text)

    def show_text(self, text: str) -> None:
        """Unless the user is typing."""
        if not self.hasFocus() and self.text() != text:
            self.setText(text)
            self.setCursorPosition(0)


class Slider(QSlider):
    def __init__(self, low: int, high: int, page: int, tip: str = "") -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self.setRange(low, high)
        self.setPageStep(page)
        self.setToolTip(tip)

    def show_value(self, value: int) -> None:
        """With no signal, and not while the user holds it."""
        if not self.isSliderDown():
            with QSignalBlocker(self):
                self.setValue(value)
