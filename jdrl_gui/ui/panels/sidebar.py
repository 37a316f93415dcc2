"""The setup of the next run, above the examples and earlier runs."""

from pathlib import Path

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QMenu, QScrollArea, QVBoxLayout

from jdrl_gui.runs.folders import recent_runs
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.panels.form import SetupForm

_RUNS_LISTED = 30
_LOCATION = Qt.ItemDataRole.UserRole


class Sidebar(QFrame):
    chosen = Signal(str)
    challenged = Signal(str)
    """A run whose policy is to play against the one on screen."""

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setMinimumWidth(228)
        self.form = SetupForm()
        self.form.setObjectName("page")
        self.problem = style.plain_label(role="problem", wrap=True)
        self.form.checked.connect(self._show_problem)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(self.form)
        self.runs = QListWidget()
        self.runs.setFrameShape(QFrame.Shape.NoFrame)
        self.runs.setSpacing(2)
        self.runs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.runs.setFont(style.font(12))
        self.runs.itemActivated.connect(lambda item: self.chosen.emit(item.data(_LOCATION)))
        self.runs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.runs.customContextMenuRequested.connect(self._show_menu)

        column = QVBoxLayout(self)
        column.setContentsMargins(9, 7, 7, 7)
        column.addWidget(style.plain_label("Next run", "heading"))
        column.addWidget(scroller, 3)
        column.addWidget(self.problem)
        column.addWidget(style.plain_label("Examples, and your runs", "heading"))
        column.addWidget(self.runs, 2)
        self.list_runs()

    def list_runs(self) -> None:
        self.runs.clear()
        entries = {EXAMPLE_PREFIX + name: name for name in example_names()}
        entries |= {str(folder): _describe(folder) for folder in recent_runs(_RUNS_LISTED)}
        for location, label in entries.items():
            item = QListWidgetItem(label, self.runs)
            item.setData(_LOCATION, location)
            item.setToolTip(
                "Double-click to open, or right-click to play it against the run on screen"
            )

    def _show_menu(self, at: QPoint) -> None:
        if item := self.runs.itemAt(at):
            menu, location = QMenu(self), item.data(_LOCATION)
            menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            menu.addAction("Open", lambda: self.chosen.emit(location))
            menu.addAction("Play against the run on screen", lambda: self.challenged.emit(location))
            menu.popup(self.runs.viewport().mapToGlobal(at))

    def _show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))


def _describe(folder: Path) -> str:
    match folder.name.split("_"):
        case [day, time, task, agent, *_]:
            return f"{task} · {agent}\n{day} {time.replace('-', ':')}"
    return folder.name
