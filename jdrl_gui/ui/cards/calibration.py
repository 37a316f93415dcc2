"""Learned against true over many states. A click on a point or a row moves the cursor there."""

from dataclasses import replace

from PySide6.QtCore import QSignalBlocker
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFrame, QHeaderView, QTreeWidget, QTreeWidgetItem

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, notice
from jdrl_gui.plots.views.learning.calibration import calibration_plots, nearest_point, ranking
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.cards.grid import CardGrid
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.state.calibrator import Calibrator
from jdrl_gui.ui.state.pointer import Pointer


class CalibrationGrid(CardGrid):
    def __init__(self, pointer: Pointer, calibrator: Calibrator) -> None:
        super().__init__("calibration", "Click a point to go to its state.", pointable=True)
        self.names: list[str] = []
        self._pointer, self._calibrator = pointer, calibrator
        self.summary = style.plain_label(role="quiet", wrap=True)
        self.summary.setFont(style.font(11))
        self.column.insertWidget(0, self.summary)
        self._again = QAction("Score this step", self, toolTip="These are of another step")
        self._again.triggered.connect(
            lambda: calibrator.score(self.focus.snapshot) if self.focus else None
        )
        self._button = self.add_control(self._again)
        self.pressed.connect(self._go_to)
        calibrator.changed.connect(self.refresh)

    def redraw(self) -> None:
        assert self.focus is not None
        self._calibrator.ask(self, self.focus.snapshot)
        found, summary = self._calibrator.calibration, self._calibrator.summary
        plots = calibration_plots(found, self.focus.state) if found else {}
        self.names = list(plots)
        self.summary.setText(summary * bool(found))
        self._button.setVisible(bool(found and found.snapshot.step != self.focus.snapshot.step))
        self.show_plots([*plots.values()] or [notice(self.title, summary, Canvas(1, 1))])

    def rest(self) -> None:
        super().rest()
        self._calibrator.release(self)

    def completed(self, focus: Focus) -> Focus:
        whole = self.focus and not self._calibrator.stream.busy
        return replace(focus, calibration=self._calibrator.calibration if whole else None)

    def _go_to(self, index: int, x: float, y: float) -> None:
        calibration = self._calibrator.calibration
        if (
            calibration
            and self.names
            and (found := nearest_point(calibration, self.names[index], x, y))
        ):
            self._calibrator.pin(found[0])
            if found[1]:
                self._pointer.cursor.set_pair(found[1])


class WorstStates(Content):
    def __init__(self, pointer: Pointer, calibrator: Calibrator) -> None:
        hint = "These states have the largest error in a mean. Click one to go there."
        super().__init__("calibration", hint, "Worst states")
        self._pointer, self._calibrator = pointer, calibrator
        self._ranked: list[list[str]] = []
        self.rows = QTreeWidget()
        self.rows.setRootIsDecorated(False)
        self.rows.setFrameShape(QFrame.Shape.NoFrame)
        self.rows.setHeaderLabels(["state", "action", "its mean", "true mean"])
        self.rows.setFont(style.font(12))
        header = self.rows.header()
        header.setMinimumSectionSize(20)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.setStretchLastSection(False)
        self.rows.currentItemChanged.connect(self._go_to)
        self.note = style.plain_label(role="quiet", wrap=True)
        self.note.setFont(style.font(11))
        self.column.addWidget(self.note)
        self.column.addWidget(self.rows, 1)
        calibrator.changed.connect(self.refresh)

    def redraw(self) -> None:
        assert self.focus is not None
        self._calibrator.ask(self, self.focus.snapshot)
        found = self._calibrator.calibration
        solved = found and found.snapshot.model.exact
        words = "These means were solved for, so they differ by rounding alone." if solved else ""
        self.note.setText(
            words or "The largest errors in a mean." if found else self._calibrator.summary
        )
        if (ranked := ranking(found) if found else []) != self._ranked:
            self._ranked = ranked
            with QSignalBlocker(self.rows):
                self.rows.clear()
                for each in ranked:
                    QTreeWidgetItem(self.rows, each).setToolTip(0, tip(each[0]))

    def rest(self) -> None:
        super().rest()
        self._calibrator.release(self)

    def _go_to(self, item: QTreeWidgetItem | None) -> None:
        if (found := self._calibrator.calibration) and item and self.focus:
            miss = found.worst[self.rows.indexOfTopLevelItem(item)]
            self._calibrator.pin(miss.row)
            if len(found.entries) > 1:
                other = next(each for each in (*self.focus.pair, 0, 1) if each != miss.entry)
                self._pointer.cursor.set_pair((miss.entry, other))
