"""What the window offers before a run is open: to train, to open an agent, or an example."""

from collections.abc import Sequence
from itertools import pairwise

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QAction, QKeyEvent, QResizeEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QFrame,
    QLabel,
    QListWidget,
    QListWidgetItem,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QWidget,
)

from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import Item, column, holding, row
from jdrl_gui.ui.painting.lines import TextLine, tip
from jdrl_gui.ui.panels.example_gallery import ExampleGallery
from jdrl_gui.ui.state.listed_runs import Listed

_LOCATION = Qt.ItemDataRole.UserRole
_PURPOSE = "See what each action of an RL agent could return, and how those returns move together."
_WATCH = (
    "Joint-GMM DQN learns to balance a pole in random gusts of wind. The joint distribution of "
    "the two actions' returns forms as you watch."
)
_OWN = (
    "Open a run that jdrl saved, a Stable-Baselines3 zip, an ONNX file, an RL Zoo folder or a "
    "Python function. You can also drop a file on this window."
)


class StartScreen(QScrollArea):
    chosen = Signal(str)
    """The location of an example or of a recent file."""
    left = Signal()

    def __init__(self, commands: Commands) -> None:
        super().__init__(widgetResizable=True)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.watch = _button("Watch it learn", commands.watch)
        self.watch.setObjectName("primary")
        settings = _button("Choose the settings", commands.new)
        self.file = _button("File…", commands.open)
        self.folder = _button("Folder…", commands.open_run)
        self.function = _button("Python function…", commands.open_function)
        self.back = QPushButton("Back to the run")
        self.back.setToolTip("Return to the run that is open (Esc)")
        self.back.clicked.connect(self.left)
        self.recent = QListWidget()
        self.recent.setObjectName("runs")
        self.recent.setAccessibleName("Recent files")
        self.recent.setFrameShape(QFrame.Shape.NoFrame)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setSelectionMode(QListWidget.SelectionMode.NoSelection)
        self.recent.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.recent.setSpacing(2)
        self.recent.setFont(style.font(12))
        self.recent.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        style.sized(self.recent.setMinimumHeight, 70)
        self.recent.itemClicked.connect(lambda item: self.chosen.emit(item.data(_LOCATION)))
        self._no_recent = _paragraph(
            "The runs that you train and the files that you open appear here."
        )
        self._no_recent.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.gallery = ExampleGallery()
        self.gallery.chosen.connect(self.chosen)

        openers = row((self.file, 2), (self.folder, 2), (self.function, 3))
        self._choices = holding(
            column(
                _card("Watch an agent learn", _paragraph(_WATCH), row((self.watch, 1), settings)),
                _card("Open your own agent", _paragraph(_OWN), openers),
                (_card("Recent files", (self.recent, 1), (self._no_recent, 1)), 1),
                spacing=10,
            )
        )
        purpose = TextLine(15, 10, quiet=True)
        purpose.setText(_PURPOSE)
        top = row(_heading("jdrl", 26), (purpose, 1), self.back, spacing=14)
        examples = column(_heading("Browse the examples"), (self.gallery, 1), spacing=6)
        examples.setContentsMargins(0, 2, 0, 0)
        body = row(self._choices, (examples, 1), spacing=18)
        page = holding(column(top, (body, 1), margins=(14, 10, 14, 0), spacing=10))
        page.setObjectName("page")
        self.setWidget(page)
        order = self.watch, settings, self.file, self.folder, self.function, self.recent
        for first, second in pairwise((*order, *self.gallery.thumbnails, self.back)):
            QWidget.setTabOrder(first, second)
        self.setFocusProxy(self.watch)

    def show_recent(self, files: Sequence[Listed]) -> None:
        self.recent.clear()
        for file in files:
            item = QListWidgetItem(file.label, self.recent)
            item.setData(_LOCATION, file.location)
            item.setToolTip(tip(*file.about))
        self.recent.setVisible(bool(files))
        self._no_recent.setVisible(not files)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._choices.setFixedWidth(max(style.px(340), min(self.width() // 4, style.px(460))))
        super().resizeEvent(event)

    def event(self, event: QEvent) -> bool:
        # The window's one-key shortcuts, such as the arrows, are for a run that is out of sight.
        if event.type() == QEvent.Type.ShortcutOverride and isinstance(event, QKeyEvent):
            commanding = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
            is_function_key = Qt.Key.Key_F1 <= event.key() <= Qt.Key.Key_F12
            if not (event.modifiers() & commanding or is_function_key):
                event.accept()
                return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        focused, is_enter = self.focusWidget(), event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if is_enter and isinstance(focused, QAbstractButton):
            focused.click()
        elif is_enter and focused is self.recent and (item := self.recent.currentItem()):
            self.chosen.emit(item.data(_LOCATION))
        elif event.key() == Qt.Key.Key_Escape and self.back.isVisible():
            self.left.emit()
        else:
            super().keyPressEvent(event)


def _button(text: str, action: QAction) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(action.toolTip())
    style.sized(button.setMinimumHeight, 30)
    button.clicked.connect(action.trigger)
    action.enabledChanged.connect(button.setEnabled)
    return button


def _heading(text: str, pixels: int = 16) -> QLabel:
    label = style.plain_label(text)
    label.setFont(style.font(pixels, bold=True))
    return label


def _paragraph(text: str) -> QLabel:
    return style.plain_label(text, "quiet", wrap=True, pixels=13)


def _card(title: str, *items: Item) -> QFrame:
    card = QFrame()
    card.setObjectName("card")
    card.setLayout(column(_heading(title), *items, margins=(14, 12, 14, 14), spacing=8))
    return card
