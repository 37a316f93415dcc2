"""Shows the text that a command would print, as it is produced in the background."""

from collections.abc import Callable, Iterable

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontDatabase, QGuiApplication
from PySide6.QtWidgets import QDialog, QLayout, QPlainTextEdit, QPushButton, QWidget

from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import DIALOG_MARGINS, column, row
from jdrl_gui.ui.painting.lines import TextLine
from jdrl_gui.ui.workers.stream import Stream


class ReportDialog(QDialog):
    """The window stays usable behind it. Closing it cancels the work."""

    def __init__(self, parent: QWidget, title: str, purpose: str, *controls: QLayout) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.text, self.state = QPlainTextEdit(readOnly=True), TextLine(12, 10, quiet=True)
        self.text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        self.text.setAccessibleName("Results")
        self.copy = QPushButton("&Copy the text", autoDefault=False)
        self.copy.setEnabled(False)
        close = QPushButton("Close", autoDefault=False)
        above = style.plain_label(purpose, wrap=True)
        below = row((self.state, 1), self.copy, close)
        self.setLayout(
            column(above, *controls, (self.text, 1), below, margins=DIALOG_MARGINS, spacing=8)
        )
        self.resize(style.px(760), style.px(460))

        self.work = Stream(self)
        self.work.arrived.connect(self.text.appendPlainText)
        self.work.failed.connect(self.text.appendPlainText)
        self.work.progressed.connect(lambda news, _: self.state.setText(f"{news}…"))
        self.work.busy_changed.connect(lambda busy: self.state.setText("Working…" if busy else ""))
        self.text.textChanged.connect(lambda: self.copy.setEnabled(bool(self.text.toPlainText())))
        self.copy.clicked.connect(self._copy)
        close.clicked.connect(self.reject)
        self.finished.connect(lambda: self.work.shut_down())
        self.show()

    def report(self, lines: Callable[[], Iterable[str]]) -> None:
        """It replaces any earlier report."""
        self.text.clear()
        self.work.start(lines)

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self.text.toPlainText())
        self.state.setText("The text was copied to the clipboard.")
