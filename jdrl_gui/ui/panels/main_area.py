"""The middle of the window: the start screen, the run's views, or why there are none yet."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QWidget

from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import column, holding


class MainArea(QStackedWidget):
    def __init__(self, start: QWidget, run: QWidget) -> None:
        super().__init__()
        self.start, self.run = start, run
        self.title = style.plain_label(wrap=True)
        self.title.setFont(style.font(19, bold=True))
        self.detail = style.plain_label(role="quiet", wrap=True, pixels=13)
        for label in (self.title, self.detail):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        lines = column(self.title, self.detail, spacing=8)
        lines.insertStretch(0)
        lines.addStretch()
        self.waiting = holding(lines)
        for page in (self.waiting, run, start):
            self.addWidget(page)

    def show_message(self, title: str, detail: str) -> None:
        self.title.setText(title)
        self.detail.setText(detail)
        self.setCurrentWidget(self.waiting)
