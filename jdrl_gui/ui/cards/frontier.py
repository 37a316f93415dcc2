"""The two ways to choose how cautious the policy is: a point of the frontier, and a slider."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QWidget

from jdrl_gui.analysis.deciding.frontier import LEVELS
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.views.deciding.frontier import frontier_query, places, share
from jdrl_gui.ui.cards.card import Card, Composite
from jdrl_gui.ui.cards.marginals import LevelBox
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Slider,
    row,
)
from jdrl_gui.ui.state.pointer import Pointer

_REACH_PIXELS = 25
_LEVEL_TIP = "Find the policy with the best CVaR, which is the mean of this worst share of returns"


class LevelSlider(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.slider = Slider(0, len(LEVELS) - 1, 1, _LEVEL_TIP)
        self.label = style.plain_label(pixels=12)
        widest = style.advance("Plan for the worst 100%", 12) / style.scale()
        style.sized(self.label.setMinimumWidth, round(widest) + 6)
        self.setLayout(row(self.label, (self.slider, 1), margins=(0, 2, 0, 2)))
        self._shown: object = None

    def show_focus(self, focus: Focus) -> None:
        if focus.snapshot.setup is self._shown:
            return
        self._shown, level = focus.snapshot.setup, focus.snapshot.problem.memory.level
        self.label.setText(f"Plan for the worst {share(level)}" if level else "Choose a CVaR level")
        self.slider.show_value(int(np.abs(np.subtract(LEVELS, level or 1)).argmin()))


class RiskChooser(Composite):
    """The slider, the frontier and the policy's choices."""

    chosen = Signal(float)

    def __init__(self, pointer: Pointer) -> None:
        super().__init__("frontier", "Click a point to make it the policy.", "Choose by risk")
        self.level, self.frontier, self.earned = LevelSlider(), Card("frontier"), Card("earned")
        self.from_here = QCheckBox("From this state")
        self.from_here.setToolTip("Plan from the selected state, with the steps that it has left")
        self.from_here.toggled.connect(pointer.viewpoint.plan_from_state)
        self.controls.addWidget(self.from_here)
        self.controls.addWidget(LevelBox(pointer))
        self.column.addWidget(self.level)
        for card in (self.frontier, self.earned):
            self.adopt(card)
            self.column.addWidget(card, 1)
        self.level.slider.valueChanged.connect(lambda notch: self.chosen.emit(LEVELS[notch]))
        self.frontier.on_click(self._level_at, self.chosen.emit)

    def suits(self, focus: Focus) -> bool:
        table = focus.snapshot.simulator.table
        return table is not None and not table.reward_noise.any() and len(focus.actions) > 1

    def redraw(self, focus: Focus) -> None:
        self.level.show_focus(focus)
        for card in (self.frontier, self.earned):
            card.show_focus(focus, self.theme)

    def _level_at(self, x: float, y: float) -> float | None:
        found = self.focus and self.focus.value(frontier_query(self.focus))
        if not (self.focus and found and (chart := self.frontier.chart)):
            return None
        away, body = places(found, self.focus.risk.level)[:, :2] - (x, y), self.frontier.body
        scale = body.width() / np.ptp(chart.x.limits), body.height() / np.ptp(chart.y.limits)
        pixels = np.hypot(*(away * scale).T).round(1)
        return found.points[pixels.argmin()].level if pixels.min() < _REACH_PIXELS else None
