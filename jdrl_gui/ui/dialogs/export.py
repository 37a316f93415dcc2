"""Previews a figure, and then saves it, copies it, or copies the command that remakes it."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QDialog,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.figures.export import picture
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.source_flags import policy_flags, trust_flags
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.export_choices import ExportChoices
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    DIALOG_MARGINS,
    column,
    holding,
    row,
)
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.session.files import for_a_figure
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.review_choice import REVIEW_VIEWS
from jdrl_gui.ui.workers.stream import Stream

_PREVIEW_DPI, _TYPING_RESTS_MS = 200, 350
_COPIED = "The command was copied. Run it in a terminal to make this figure again."


class ExportDialog(QDialog):
    """It keeps the focus that was on screen when it opened."""

    def __init__(
        self, focus: Focus, view: str, is_usual: bool, session: Session, parent: QWidget
    ) -> None:
        """If the view `is_usual`, and not asked for by name, the last panels stand in for it."""
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._focus, self._session = focus, session
        self._image = QImage()
        has_history = bool(session.run.folder or focus.snapshot.setup.lineage.models)
        self.choices = choices = ExportChoices(focus, view, is_usual, has_history, self)
        self.preview = style.plain_label(wrap=True)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.save, self.copy = QPushButton("&Save…"), QPushButton("Copy the &picture")
        self.copy_command, close = QPushButton("Copy the &command"), QPushButton("Close")
        self.save.setDefault(True)
        self.note = style.plain_label(role="quiet", wrap=True, pixels=11)
        self.note.setMinimumHeight(54)  # so that a message does not move the buttons

        heading, form = style.plain_label("Panels", "heading"), choices.look_form()
        below = self.save, self.copy, self.copy_command, self.note, close
        side = holding(column(heading, (choices.views, 1), form, *below, margins=(9, 0, 0, 0)))
        side.setFixedWidth(285)
        figure = column((self.preview, 1), choices.words_form())
        self.setLayout(row((figure, 1), side, margins=DIALOG_MARGINS))
        self.resize(1040, 700)

        # The window owns the stream, so that closing this never waits for a drawing to end.
        self._stream: Stream = session.files.previewer
        self._stream.arrived.connect(self._show_preview)
        self._stream.failed.connect(self._show_failure)
        self._stream.progressed.connect(self._show_wait)
        session.run.noted.connect(self._show_news)
        session.files.jobs.failed.connect(self.note.setText)
        self.finished.connect(self._stream.cancel)
        self._soon = QTimer(self, singleShot=True, interval=_TYPING_RESTS_MS)
        self._soon.timeout.connect(self._draw)
        choices.typed.connect(self._draw_soon)
        choices.chosen.connect(self._draw)
        self.save.clicked.connect(self._ask_where)
        self.copy.clicked.connect(self._copy_picture)
        self.copy_command.clicked.connect(self._copy_command)
        close.clicked.connect(self.reject)
        self._draw()

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        if not self._image.isNull():
            ratio = self.devicePixelRatioF()
            fitted = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            pixmap = QPixmap(self._image.scaled(self.preview.size() * ratio, *fitted))
            pixmap.setDevicePixelRatio(ratio)
            self.preview.setPixmap(pixmap)

    @property
    def _stem(self) -> str:
        return f"{prompts.stem(self._focus.snapshot)}-{self.choices.view.replace(',', '-')}"

    def _draw_soon(self) -> None:
        self.copy.setEnabled(False)
        self._soon.start()

    def _read_look(self) -> Look | None:
        try:
            return self.choices.look()
        except JdrlError as error:
            self._show_failure(str(error))
            return None

    def _draw(self) -> None:
        focus, view, size = self._focus, self.choices.view, self.choices.size.currentData()
        self._image = QImage()
        self._soon.stop()
        self._stream.cancel()
        self.copy.setEnabled(False)
        self.save.setEnabled(True)
        self.copy_command.setEnabled(True)
        self.preview.setText("Drawing…")
        if look := self._read_look():
            # The truth on screen may still be sharpening, and a figure has the final one.
            self._stream.start(
                lambda: [picture(for_a_figure(focus, view), view, size, _PREVIEW_DPI, look)]
            )

    def _show_preview(self, drawn: tuple[bytes, str]) -> None:
        self._image = QImage.fromData(drawn[0])
        self.note.setText(drawn[1])
        self.note.setToolTip(tip(drawn[1]) if drawn[1] else "")
        self.copy.setEnabled(True)
        self.resizeEvent(None)

    def _show_wait(self, news: str) -> None:
        self.preview.setText(f"{news}…")

    def _show_failure(self, message: str) -> None:
        self.preview.setText(f"This figure cannot be drawn.\n\n{message}")
        self.note.clear()
        self.save.setEnabled(False)
        self.copy_command.setEnabled(False)

    def _ask_where(self) -> None:
        view, size = self.choices.view, self.choices.size.currentData()
        animate = self.choices.motion.currentData() or None
        if (look := self._read_look()) is None:
            return

        def write(path: Path) -> None:
            self._session.files.export(self._focus, view, path, size, animate, look)
            self.accept()

        filters = ["Animation (*.gif)"] if animate else prompts.EXPORT_FILTERS
        prompts.ask_to_save(self, "Save the figure", self._stem, filters, write)

    def _copy_picture(self) -> None:
        QGuiApplication.clipboard().setImage(self._image)
        self.note.setText(f"The picture was copied at {_PREVIEW_DPI} dpi.")

    def _copy_command(self) -> None:
        focus, session, choices = self._focus, self._session, self.choices
        animate = choices.motion.currentData() or None
        if (look := self._read_look()) is None:
            return
        view, size, folder = choices.view, choices.size.currentData(), session.run.folder
        out = f"{self._stem}.{'gif' if animate else 'pdf'}"

        def command() -> str:
            other = focus.comparison
            against = other and (other.location or session.run.location_of(other.snapshot))
            request = FigureRequest.of(focus, view, size, animate, against or None, look)
            setup = focus.snapshot.setup
            flags = trust_flags(setup, other.snapshot.setup if other else setup)
            if animate != "training" and "history" not in view.split(","):
                needs_it = REVIEW_VIEWS & {*view.split(",")} or focus.snapshot.review
                chosen = focus.reviewing if needs_it else None
                source = chosen.review.as_snapshot if chosen else focus.snapshot
                return request.command(session.run.location_of(source), out, flags)
            if focus.episode_index is not None and (
                focus.map_slice or focus.snapshot.simulator.table
            ):
                request = replace(request, state=focus.snapshot.simulator.space.format(focus.state))
            if folder:
                return request.command(str(folder), out, flags)
            [models] = {each.parent.absolute() for each in setup.lineage.models.values()}
            return request.command(str(models), out, [*policy_flags(setup), *flags])

        def copy(text: str) -> None:
            QGuiApplication.clipboard().setText(text)
            session.run.noted.emit(_COPIED)

        session.files.jobs.start("Saving this step for the command…", command, copy)

    def _show_news(self, news: str) -> None:
        if news == _COPIED:
            self.note.setText(news)
