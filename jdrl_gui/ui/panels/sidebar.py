"""The user's runs and the examples, above the setup of the next run."""

from pathlib import Path

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtWidgets import QFrame, QListWidget, QListWidgetItem, QScrollArea, QSpinBox

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.folders import recent_runs
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names, runs_within
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.runs.storage.notes import Notes, read_notes
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    column,
    row,
)
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.panels.form import SetupForm

_RUNS_LISTED, _MOST_SEEDS = 200, 100
_MARGINS = 9, 7, 7, 7
_LOCATION = Qt.ItemDataRole.UserRole


class Sidebar(QFrame):
    chosen = Signal(str)
    menu_wanted = Signal(str, QPoint)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("card")
        self.setFixedWidth(222)
        self.form = SetupForm()
        self.form.setObjectName("page")
        self.problem = style.plain_label(role="problem", wrap=True)
        self.form.checked.connect(self._show_problem)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setFrameShape(QFrame.Shape.NoFrame)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(self.form)
        self.seeds = QSpinBox(minimum=1, maximum=_MOST_SEEDS, prefix="seeds: ")
        self.seeds.setFont(style.font(12))
        self.seeds.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.seeds.setToolTip("With more than one, Train runs them all, each in its own process")
        self.runs = QListWidget()
        self.runs.setFrameShape(QFrame.Shape.NoFrame)
        self.runs.setObjectName("runs")
        self.runs.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.runs.setFont(style.font(12))
        self.runs.itemActivated.connect(lambda item: self.chosen.emit(item.data(_LOCATION)))
        self.runs.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.runs.customContextMenuRequested.connect(self._ask_for_menu)

        listed = style.plain_label("Runs and examples", "heading")
        new = row((style.plain_label("New run", "heading"), 1), self.seeds)
        whole = column(listed, (self.runs, 1), new, (scroller, 1), self.problem, margins=_MARGINS)
        self.setLayout(whole)
        self.form.more.toggled.connect(lambda on: whole.setStretchFactor(scroller, 3 if on else 1))
        self.list_runs()

    def list_runs(self) -> None:
        self.runs.clear()
        for folder in recent_runs(_RUNS_LISTED):
            try:
                notes = read_notes(folder)
            except JdrlError as error:
                notes = Notes(note=str(error))
            self._add(str(folder), _describe(folder, notes), notes.name, notes.note, folder.name)
        for name in example_names():
            self._add(EXAMPLE_PREFIX + name, name)

    def _add(self, location: str, label: str, *about: str) -> None:
        item = QListWidgetItem(label, self.runs)
        item.setData(_LOCATION, location)
        item.setToolTip(tip(*about, "Double-click to open, or right-click for more."))

    def _ask_for_menu(self, at: QPoint) -> None:
        if item := self.runs.itemAt(at):
            self.menu_wanted.emit(item.data(_LOCATION), self.runs.viewport().mapToGlobal(at))

    def _show_problem(self, problem: str) -> None:
        self.problem.setText(problem)
        self.problem.setVisible(bool(problem))


def _describe(folder: Path, notes: Notes) -> str:
    name, about = folder.name, []
    match folder.name.split("_"):
        case [day, time, env, agent, *_]:
            name, about = f"{env} · {agent}", [f"{day} {time[:5].replace('-', ':')}"]
    if seeds := runs_within(folder):
        whole = all(read_status(each) == "finished" for each in seeds)
        about.append(f"{len(seeds)} seeds" if whole else "seeds, unfinished")
    lines = notes.name or name, " · ".join(about), notes.note
    return "\n".join(" ".join(line.split()) for line in lines if line)
