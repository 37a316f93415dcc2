"""Learned against true over many states. A click on a point moves the cursor there."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from jdrl_gui.analysis.calibration import Calibration, arriving_calibration
from jdrl_gui.base.waiting import Wait
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.plots.views.learning.calibration import (
    SHAPES,
    calibration_plots,
    nearest_point,
    ranking,
)
from jdrl_gui.ui.cards.card import FixedCard
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.state.cursor import Target
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream


class CalibrationColumn(QWidget):
    """It scores the step that is on screen when it opens, and again when another run is."""

    export_requested = Signal(str)

    def __init__(self, pointer: Pointer) -> None:
        super().__init__()
        self.calibration: Calibration | None = None
        self.stream = Stream(self)
        self.summary = style.plain_label(wrap=True)
        self.summary.setFont(style.font(12))
        self.cards = {
            name: FixedCard("calibration", "Click a point to go to its state.")
            for name in ("correlation", "mean", "std", SHAPES)
        }
        self._pointer, self._theme = pointer, LIGHT
        self._scored: object = None
        self._wait, self._awaited = Wait(), ""
        column = QVBoxLayout(self)
        column.setContentsMargins(0, 0, 0, 0)
        column.addWidget(self.summary, 0, Qt.AlignmentFlag.AlignTop)
        for name, card in self.cards.items():
            card.setMaximumHeight(380)
            card.body.setCursor(Qt.CursorShape.PointingHandCursor)
            card.body.pressed.connect(partial(self._go_to, name))
            card.export_requested.connect(self.export_requested)
            column.addWidget(card, 1)
        self.worst = QTreeWidget()
        self.worst.hide()
        self.worst.setRootIsDecorated(False)
        self.worst.setHeaderLabels(["Worst", "action", "own", "true"])
        self.worst.setFont(style.font(11))
        self.worst.setToolTip("The states with the largest error in a mean. Click one to go there")
        self.worst.header().setMinimumSectionSize(20)
        self.worst.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        self.worst.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.worst.header().setStretchLastSection(False)
        self.worst.setFixedHeight(100)
        self.worst.currentItemChanged.connect(self._go_to_ranked)
        column.addWidget(self.worst)
        column.addStretch()
        self._ranked: list[list[str]] = []
        self._redraw = QTimer(self, singleShot=True, interval=80)
        self._redraw.timeout.connect(self._draw)
        self.stream.arrived.connect(self._show_calibration)
        self.stream.finished.connect(self._draw)
        self.stream.failed.connect(self.summary.setText)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        self._theme = theme
        if not self.isVisible():
            return
        if self._scored is focus.snapshot.setup:
            self._draw()
            return
        self._scored, self.calibration = focus.snapshot.setup, None
        self._wait = Wait()
        self.summary.setText("Finding the truth…")
        for card in (*self.cards.values(), self.worst):
            card.hide()
        self.stream.start(partial(arriving_calibration, focus.snapshot, None, None, 0))

    def close_down(self) -> None:
        self.stream.cancel()
        self._scored = self.calibration = None

    def with_calibration(self, focus: Focus) -> Focus:
        return replace(focus, calibration=self.calibration)

    def _show_calibration(self, calibration: Calibration) -> None:
        self.calibration, done = calibration, len(calibration.states)
        left = calibration.remaining
        self._awaited = f". {self._wait.describe(done, done + left)}" * bool(left)
        if not self._redraw.isActive():
            self._redraw.start()

    def _draw(self) -> None:
        if self.calibration is None or self._pointer.focus is None:
            return
        self.summary.setText(
            self.calibration.summary + (f"{self._awaited}…" if self.stream.busy else ".")
        )
        for name, plot in calibration_plots(self.calibration, self._pointer.focus.state).items():
            self.cards[name].show_plot(plot, self._theme)
        self.worst.show()
        if (ranked := ranking(self.calibration)) != self._ranked:
            self._ranked = ranked
            with QSignalBlocker(self.worst):
                self.worst.clear()
                self.worst.addTopLevelItems([QTreeWidgetItem(each) for each in ranked])

    def _go_to_ranked(self, item: QTreeWidgetItem | None) -> None:
        if self.calibration and item:
            miss = self.calibration.worst[self.worst.indexOfTopLevelItem(item)]
            self._pin(miss.row)
            cursor = self._pointer.cursor
            if len(self.calibration.entries) > 1 and miss.entry not in cursor.pair:
                cursor.set_pair((miss.entry, cursor.pair[0]))

    def _pin(self, row: int) -> None:
        assert self.calibration is not None
        state, index = self.calibration.states[row, ...], self.calibration.episode_index(row)
        focus = self._pointer.focus
        same_episode = focus and focus.snapshot.episode is self.calibration.snapshot.episode
        self._pointer.cursor.pin(Target(state, index if same_episode else None))

    def _go_to(self, name: str, x: float, y: float) -> None:
        if self.calibration and (found := nearest_point(self.calibration, name, x, y)):
            self._pin(found[0])
            if found[1]:
                self._pointer.cursor.set_pair(found[1])
