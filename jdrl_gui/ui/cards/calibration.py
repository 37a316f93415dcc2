"""Learned against true over many states. A click on a point or a row moves the cursor there."""

from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from jdrl_gui.analysis.calibration import Calibration
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, notice
from jdrl_gui.plots.views.learning.calibration import (
    VIEW,
    calibration_plots,
    calibration_query,
    nearest_point,
    ranking,
)
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.cards.grid import CardGrid
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.state.cursor import Target
from jdrl_gui.ui.state.pointer import Pointer

_TWO_LINES = 28


def _scored(focus: Focus | None) -> tuple[Calibration | None, str]:
    """The scores so far, and a sentence about them."""
    if focus is None:
        return None, ""
    if need := VIEW.unmet_need(focus):
        return None, need.otherwise
    found = (answer := focus.answers[calibration_query(focus)]).value
    assert found is not None
    return found, f"{found.summary}." + (f" {answer.progress}…" if found.remaining else "")


def _pin(pointer: Pointer, calibration: Calibration, row: int) -> None:
    same = pointer.focus and pointer.focus.snapshot.episode is calibration.snapshot.episode
    step = calibration.episode_index(row) if same else None
    pointer.cursor.pin(Target(calibration.states[row, ...], step))


def _folded(state: str) -> str:
    """A long name or vector goes on two lines."""
    parts = state.split(", ")
    half = -(-len(parts) // 2)
    return (
        f"{', '.join(parts[:half])},\n{', '.join(parts[half:])}"
        if parts[1:] and len(state) > 16
        else state
    )


class CalibrationGrid(CardGrid):
    def __init__(self, pointer: Pointer) -> None:
        super().__init__("calibration", "Click a point to go to its state.", pointable=True)
        self.names: list[str] = []
        self._pointer = pointer
        self.summary = style.plain_label(role="quiet", wrap=True, pixels=11)
        self.column.insertWidget(0, self.summary)
        self._again = QAction("Score this step", self, toolTip="These scores are for another step")
        self._again.triggered.connect(lambda: self._score())
        self._button = self.add_control(self._again)
        self.pressed.connect(self._go_to)

    def redraw(self, focus: Focus) -> None:
        found, summary = _scored(focus)
        plots = calibration_plots(found, focus) if found else {}
        # A plot with nothing to draw gives its room to the others, and its note to the summary.
        unfilled = dict.fromkeys(each.note for each in plots.values() if each.is_blank)
        plots = {name: each for name, each in plots.items() if not each.is_blank}
        self.names, summary = list(plots), " ".join([summary, *unfilled])
        self.summary.setText(summary if plots else "")
        self._button.setVisible(bool(found and found.snapshot.step != focus.snapshot.step))
        self.show_plots(focus, [*plots.values()] or [notice(self.title, summary, Canvas(1, 1))])

    def _score(self) -> None:
        if self.focus:
            self.focus.service.catch_up(calibration_query(self.focus).subject)

    def _go_to(self, index: int, x: float, y: float) -> None:
        scores, _ = _scored(self.focus)
        if scores and self.names and (found := nearest_point(scores, self.names[index], x, y)):
            _pin(self._pointer, scores, found[0])
            if found[1]:
                self._pointer.cursor.set_pair(found[1])


class WorstStates(Content):
    least_half = 280

    def __init__(self, pointer: Pointer) -> None:
        hint = "These states have the largest error in a mean. Click one to go there."
        super().__init__("calibration", hint, "Worst states")
        self._pointer = pointer
        self._ranked: list[list[str]] = []
        self.rows = QTreeWidget()
        self.rows.setRootIsDecorated(False)
        self.rows.setAlternatingRowColors(True)
        self.rows.setUniformRowHeights(True)
        self.rows.setFrameShape(QFrame.Shape.NoFrame)
        self.rows.setHeaderLabels(["state", "action", "predicted", "actual"])
        self.rows.setFont(style.font(11))
        header = self.rows.header()
        header.setMinimumSectionSize(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setStretchLastSection(False)
        self.rows.currentItemChanged.connect(self._go_to)
        self.note = style.plain_label(role="quiet", wrap=True, pixels=11)
        self.column.addWidget(self.note)
        self.column.addWidget(self.rows, 1)

    def redraw(self, focus: Focus) -> None:
        found, summary = _scored(focus)
        solved = found and found.snapshot.model.exact
        words = "These means are exact, so they differ only by rounding." if solved else ""
        self.note.setText(words or "These means have the largest errors." if found else summary)
        self.rows.setColumnHidden(1, len(focus.actions) == 1)
        if (ranked := ranking(found) if found else []) != self._ranked:
            self._ranked = ranked
            with QSignalBlocker(self.rows):
                self.rows.clear()
                for miss, each in zip(found.worst if found else (), ranked, strict=True):
                    state, action, predicted, actual = each
                    cells = [_folded(state), action, predicted, actual.replace(" (", "\n(")]
                    item = QTreeWidgetItem(self.rows, cells)
                    item.setToolTip(0, tip(miss.state))
                    item.setSizeHint(0, QSize(0, style.px(_TWO_LINES)))

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        if (found := _scored(self.focus)[0]) and item and self.focus:
            miss = found.worst[self.rows.indexOfTopLevelItem(item)]
            _pin(self._pointer, found, miss.row)
            if len(found.entries) > 1:
                other = next(each for each in (*self.focus.pair, 0, 1) if each != miss.entry)
                self._pointer.cursor.set_pair((miss.entry, other))
