"""A progress bar that floats over the main area while the user is waiting for the compiler."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QProgressBar

from jdrl_gui.base.compile_progress import PROGRESS
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import column, row
from jdrl_gui.ui.panels.main_area import MainArea

_POLL_MS, _WIDTH, _GAP = 200, 460, 24


class CompileCard(QFrame):
    def __init__(self, area: MainArea) -> None:
        super().__init__(area)
        self._area = area
        self.setObjectName("card")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        title = style.plain_label("Compiling for this computer", "heading")
        why = style.plain_label("This happens only once. The result is kept on disk.", "quiet")
        self.figures, self.bar = style.plain_label(), QProgressBar(textVisible=False)
        style.sized(self.bar.setFixedHeight, 8)
        heading = row((title, 1), self.figures)
        self.setLayout(column(heading, self.bar, why, margins=(16, 12, 16, 12), spacing=8))
        self.hide()
        timer = QTimer(self, interval=_POLL_MS)
        timer.timeout.connect(self.refresh)
        timer.start()

    def refresh(self) -> None:
        if status := PROGRESS.status:
            self.figures.setText(status.figures)
            self.bar.setRange(0, 0 if status.fraction is None else 1000)
            self.bar.setValue(round(1000 * (status.fraction or 0)))
            self._place()
            self.raise_()
        self.setVisible(status is not None)

    def _place(self) -> None:
        """Under the page's message if it has one, and otherwise at the bottom, out of the way."""
        area, hint = self._area, self.sizeHint()
        width = min(max(style.px(_WIDTH), hint.width()), area.width())
        top = area.height() - hint.height() - _GAP
        if area.currentWidget() is area.waiting:
            top = min(top, area.detail.geometry().bottom() + _GAP)
        self.setGeometry((area.width() - width) // 2, top, width, hint.height())
