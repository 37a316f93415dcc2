"""Where the window speaks: a banner for failures, and the status bar for the rest."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QFrame, QProgressBar, QPushButton, QSizePolicy, QStatusBar, QWidget

from jdrl_gui.base.machine import hangs
from jdrl_gui.runs.progress import Progress
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    row,
    tool_button,
)
from jdrl_gui.ui.painting.lines import TextLine


class Banner(QFrame):
    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("banner")
        self.label = style.plain_label(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.accept, self.dismiss = QPushButton(), tool_button("Dismiss")
        self._answers: list[Callable[[], object]] = []
        self.dismiss.clicked.connect(lambda: self._answer(0))
        self.accept.clicked.connect(lambda: self._answer(1))
        self.setLayout(row((self.label, 1), self.accept, self.dismiss, margins=(10, 5, 5, 5)))
        self.hide()

    def report(self, message: str) -> None:
        self._answers = []
        self.label.setText(message)
        self.accept.hide()
        self.show()

    def offer(
        self,
        message: str,
        button: str,
        accepted: Callable[[], object],
        declined: Callable[[], object],
    ) -> None:
        self.report(message)
        self._answers = [declined, accepted]
        self.accept.setText(button)
        self.accept.show()

    def _answer(self, choice: int) -> None:
        self.hide()
        if self._answers:
            self._answers[choice]()


class _News(TextLine):
    emptied_or_filled = Signal()

    def setText(self, text: str) -> None:
        had_text = bool(self.text())
        super().setText(text)
        if had_text != bool(text):
            self.emptied_or_filled.emit()


class Status(QStatusBar):
    """The timeline is on the left, progress follows it during a run, and then the latest news."""

    def __init__(self, timeline: QWidget, speed: QWidget) -> None:
        super().__init__(sizeGripEnabled=False)
        self.progress, self.news = TextLine(12, 10), _News(12, 10, quiet=True)
        self.setContentsMargins(8, 0, 8, 0)
        self.addPermanentWidget(timeline)
        self.addPermanentWidget(speed)
        self.addPermanentWidget(self.progress, 1)
        self.addPermanentWidget(self.news, 1)
        self.review = TextLine(12, 10, quiet=True)
        self.addPermanentWidget(self.review, 1)
        self.review.hide()
        self.job_bar, self.cancel = QProgressBar(textVisible=False), tool_button("Cancel")
        style.sized(self.job_bar.setFixedSize, 90, 6)
        self.addPermanentWidget(self.job_bar)
        self.addPermanentWidget(self.cancel)
        self.news.emptied_or_filled.connect(self._share_room)
        self.set_running(False)
        self.set_busy(False)
        self._silence, watch = "", QTimer(self, interval=500)
        watch.timeout.connect(self._show_silence)
        watch.start()

    def _show_silence(self) -> None:
        """An environment that hangs sends no progress, and the last speed would stay."""
        before, self._silence = self._silence, hangs.notice()
        line = self.news if self.progress.isHidden() else self.progress
        if self._silence or (before and line.text() == before):
            line.setText(self._silence)

    def _share_room(self) -> None:
        self.news.setVisible(bool(self.news.text()) or self.progress.isHidden())

    def set_busy(self, busy: bool) -> None:
        self.job_bar.setRange(0, 0)
        self.job_bar.setVisible(busy)
        self.cancel.setVisible(busy)

    def show_job(self, news: str, fraction: float | None) -> None:
        self.news.setText(f"{news}…")
        self.job_bar.setRange(0, 0 if fraction is None else 100)
        self.job_bar.setValue(round(100 * (fraction or 0)))

    def show_review(self, progress: str) -> None:
        self.review.setText(progress)
        self.review.setVisible(bool(progress))

    def set_running(self, running: bool) -> None:
        if not running:
            self.progress.setText("")
        self.progress.setVisible(running)
        self._share_room()

    def show_progress(self, progress: Progress) -> None:
        if not self.progress.text():
            self.news.setText("")
        self.progress.setText(str(progress))
