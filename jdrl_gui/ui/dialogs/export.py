"""Previews a figure, and then saves it, copies it, or copies the command that remakes it."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QGuiApplication, QImage, QPixmap, QResizeEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QSizePolicy,
    QWidget,
)

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.figures.export import SIZES, picture
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.plots.findings import finding
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import PALETTES
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.source_flags import policy_flags, trust_flags
from jdrl_gui.ui.dialogs import prompts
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
_CHECKED, _NAME = Qt.CheckState.Checked, Qt.ItemDataRole.UserRole
_COPIED = "Copied. It remakes this figure from a terminal."
_MOTIONS = {
    None: "A still figure",
    "episode": "The episode, as a GIF",
    "training": "Training, as a GIF",
}


class ExportDialog(QDialog):
    """It keeps the focus that was on screen when it opened."""

    def __init__(self, focus: Focus, view: str, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._focus, self._session = focus, session
        self._image = QImage()
        self.size_choice, self.motion, self.palette_choice = QComboBox(), QComboBox(), QComboBox()
        self._chosen, self.views = view.split(","), QListWidget()
        self.views.setToolTip("Tick several for lettered panels, in the order that you tick them")
        for name in (each for each in VIEWS if VIEWS[each].suits(focus) or each in self._chosen):
            item = QListWidgetItem(f"{VIEWS[name].title}  ({name})", self.views)
            item.setData(_NAME, name)
            item.setToolTip(tip(VIEWS[name].help))
            item.setCheckState(_CHECKED if name in self._chosen else Qt.CheckState.Unchecked)
        self.titled, self.title = QCheckBox("&Title"), QLineEdit(finding(focus).removesuffix("."))
        self.title.setCursorPosition(0)
        self.labels = QLineEdit(placeholderText=f"{focus.actions[0]}=new name, …")
        self.labels.setToolTip("OLD=NEW for an action, a title, an axis or an entry of a legend")
        self.footer = QCheckBox("Caption and source under it")
        self.footer.setChecked(True)
        self.palette_choice.addItems(list(PALETTES))
        for name, label in SIZES.items():
            self.size_choice.addItem(label, name)
        for kind, label in _MOTIONS.items():
            if kind != "training" or session.run.folder or focus.snapshot.setup.lineage.models:
                self.motion.addItem(label, kind)
        self.preview = style.plain_label()
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        self.save, self.copy = QPushButton("&Save…"), QPushButton("Copy the &picture")
        self.copy_command, close = QPushButton("Copy the &command"), QPushButton("Close")
        self.save.setDefault(True)
        self.note = style.plain_label(role="quiet", wrap=True, pixels=11)
        self.note.setMinimumHeight(54)  # so that a message does not move the buttons

        form = QFormLayout()
        form.addRow(self.titled, self.title)
        form.addRow("&Labels", self.labels)
        form.addRow("Pal&ette", self.palette_choice)
        form.addRow("Si&ze", self.size_choice)
        form.addRow("&Make", self.motion)
        form.addRow(self.footer)
        heading = style.plain_label("Panels", "heading")
        below = self.save, self.copy, self.copy_command, self.note, close
        side = holding(column(heading, (self.views, 1), form, *below, margins=(9, 9, 9, 9)))
        side.setFixedWidth(285)
        self.setLayout(row((self.preview, 1), side, margins=DIALOG_MARGINS))
        self.resize(1000, 640)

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
        self.views.itemChanged.connect(self._tick)
        self.title.textEdited.connect(lambda text: self.titled.setChecked(bool(text)))
        for line in (self.title, self.labels):
            line.textEdited.connect(self._draw_soon)
        for choice in (self.size_choice, self.palette_choice):
            choice.activated.connect(self._draw)
        for switch in (self.titled, self.footer):
            switch.toggled.connect(self._draw)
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
    def view(self) -> str:
        return ",".join(self._chosen)

    @property
    def _stem(self) -> str:
        return f"{prompts.stem(self._focus.snapshot)}-{'-'.join(self._chosen)}"

    def _tick(self, item: QListWidgetItem) -> None:
        self._chosen = [each for each in self._chosen if each != item.data(_NAME)]
        if item.checkState() == _CHECKED:
            self._chosen.append(item.data(_NAME))
        self._draw()

    def _draw_soon(self) -> None:
        self.copy.setEnabled(False)
        self._soon.start()

    def _read_look(self) -> Look | None:
        title = self.title.text() if self.titled.isChecked() else ""
        chosen = self.footer.isChecked(), self.labels.text(), self.palette_choice.currentText()
        try:
            if not self._chosen:
                raise JdrlError("Tick at least one panel.")
            return Look.of(title, *chosen)
        except JdrlError as error:
            self._show_failure(str(error))
            return None

    def _draw(self) -> None:
        focus, view, size = self._focus, self.view, self.size_choice.currentData()
        self._image = QImage()
        self._soon.stop()
        self._stream.cancel()
        self.copy.setEnabled(False)
        self.preview.setText("Drawing…")
        if look := self._read_look():
            # The truth on screen may still be sharpening, and a figure has the final one.
            self._stream.start(
                lambda: [picture(for_a_figure(focus, view), view, size, _PREVIEW_DPI, look)]
            )

    def _show_preview(self, drawn: tuple[bytes, str]) -> None:
        self._image = QImage.fromData(drawn[0])
        self.note.setText(drawn[1])
        self.copy.setEnabled(True)
        self.resizeEvent(None)

    def _show_wait(self, news: str) -> None:
        self.preview.setText(f"{news}…")

    def _show_failure(self, message: str) -> None:
        self.preview.setText("This view cannot be drawn.")
        self.note.setText(message)

    def _ask_where(self) -> None:
        view, size, animate = self.view, self.size_choice.currentData(), self.motion.currentData()
        if (look := self._read_look()) is None:
            return

        def write(path: Path) -> None:
            self._session.files.export(self._focus, view, path, size, animate, look)
            self.accept()

        filters = ["Animation (*.gif)"] if animate else prompts.EXPORT_FILTERS
        prompts.ask_to_save(self, f"Export the {view}", self._stem, filters, write)

    def _copy_picture(self) -> None:
        QGuiApplication.clipboard().setImage(self._image)
        self.note.setText(f"Copied, at {_PREVIEW_DPI} dpi.")

    def _copy_command(self) -> None:
        focus, session, animate = self._focus, self._session, self.motion.currentData()
        if (look := self._read_look()) is None:
            return
        view, size, folder = self.view, self.size_choice.currentData(), session.run.folder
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
