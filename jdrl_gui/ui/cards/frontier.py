"""The two ways to choose how cautious the policy is: a point of the frontier, and a slider."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QHBoxLayout, QSlider, QWidget

from jdrl_gui.analysis.deciding.earnings import arrivals
from jdrl_gui.analysis.deciding.frontier import (
    LEVELS,
    Frontier,
    Start,
    find_frontier,
    steps_left,
    usual_levels,
)
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import notice
from jdrl_gui.plots.views.deciding.frontier import places, share, start_of
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.cards.card import Card, Composite
from jdrl_gui.ui.cards.marginals import LevelBox
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream

_REACH_PIXELS = 25


class FrontierCard(Card):
    chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__("frontier")
        self.body.clicked.connect(self._choose)
        self.body.hovered.connect(self._offer)

    def _level_at(self, x: float, y: float) -> float | None:
        if not (self.focus and self.focus.frontier and (chart := self.chart)):
            return None
        away = places(self.focus.frontier, self.focus.risk.level)[:, :2] - (x, y)
        scale = (
            self.body.width() / np.ptp(chart.x.limits),
            self.body.height() / np.ptp(chart.y.limits),
        )
        pixels = np.hypot(*(away * scale).T).round(1)
        return (
            self.focus.frontier.points[pixels.argmin()].level
            if pixels.min() < _REACH_PIXELS
            else None
        )

    def _choose(self, x: float, y: float) -> None:
        if level := self._level_at(x, y):
            self.chosen.emit(level)

    def _offer(self, x: float, y: float) -> None:
        shapes = Qt.CursorShape
        self.body.setCursor(
            shapes.PointingHandCursor if self._level_at(x, y) else shapes.ArrowCursor
        )


class EarnedCard(Card):
    """Plays its episodes in the background. Meanwhile a run's last policy stays on show."""

    def __init__(self) -> None:
        super().__init__("earned")
        self.stream = Stream(self)
        self.stream.arrived.connect(self._keep)
        self._played: Snapshot | None = None

    def redraw(self) -> None:
        focus, played, view = self.focus, self._played, VIEWS[self.view]
        assert focus is not None
        if view.unmet_need(focus):
            super().redraw()
            return
        if not (self.stream.busy or (played and played.policy is focus.snapshot.policy)):
            self.stream.start(partial(_play, focus.snapshot))
        if played and played.setup is focus.snapshot.setup:
            self.display(view.plots(replace(focus, snapshot=played), self.canvas())[0])
        else:
            self.display(notice(view.title, "Playing episodes…", self.canvas()))

    def _keep(self, played: Snapshot) -> None:
        self._played = played
        self.refresh()


def _play(snapshot: Snapshot) -> list[Snapshot]:
    arrivals(snapshot.simulator, snapshot.policy, snapshot.setup.settings.gamma)
    return [snapshot]


class LevelSlider(QWidget):
    chosen = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, len(LEVELS) - 1)
        self.slider.setPageStep(1)
        self.slider.setToolTip(
            "Make the policy the best for the mean of this worst share of episodes"
        )
        self.label = style.plain_label()
        self.label.setFont(style.font(12))
        self.label.setMinimumWidth(style.advance("Plan for the worst 100%", 12) + 6)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 2, 0, 2)
        row.addWidget(self.label)
        row.addWidget(self.slider, 1)
        self.slider.valueChanged.connect(lambda notch: self.chosen.emit(LEVELS[notch]))
        self._shown: object = None

    def show_focus(self, focus: Focus) -> None:
        if focus.snapshot.setup is self._shown:
            return
        self._shown, level = focus.snapshot.setup, focus.snapshot.simulator.level
        self.label.setText(f"Plan for the worst {share(level)}" if level else "Plan for the worst…")
        if not self.slider.isSliderDown():
            self.slider.blockSignals(True)
            self.slider.setValue(int(np.abs(np.subtract(LEVELS, level or 1)).argmin()))
            self.slider.blockSignals(False)


class RiskChooser(Composite):
    """The slider, the frontier, which it plans in the background, and the policy's choices."""

    chosen = Signal(float)

    def __init__(self, pointer: Pointer) -> None:
        super().__init__("frontier", "Click a point to make it the policy.", "Choose by risk")
        self.level, self.frontier, self.earned = LevelSlider(), FrontierCard(), EarnedCard()
        self.from_here = QCheckBox("From this state")
        self.from_here.setToolTip("Plan from the selected state, with the steps that it has left")
        self.from_here.toggled.connect(lambda: self.refresh())
        self.controls.addWidget(self.from_here)
        self.controls.addWidget(LevelBox(pointer))
        self.column.addWidget(self.level)
        for card in (self.frontier, self.earned):
            self.adopt(card)
            self.column.addWidget(card, 1)
        self.stream = Stream(self)
        self._planned: tuple[object, Start | None] = None, None
        self._frontier: Frontier | None = None
        self.stream.arrived.connect(self._keep)
        self.earned.stream.failed.connect(self.stream.failed)
        self.level.chosen.connect(self.chosen)
        self.frontier.chosen.connect(self.chosen)

    def suits(self, focus: Focus) -> bool:
        table = focus.snapshot.simulator.table
        return table is not None and not table.reward_noise.any() and len(focus.actions) > 1

    def redraw(self) -> None:
        focus = self.focus
        assert focus is not None
        env, start, setup = _env_of(focus), self._start(focus), focus.snapshot.setup
        # A plan takes seconds, so none is begun for a state that is only passed over.
        if env != self._planned[0] or (start != self._planned[1] and not focus.passing):
            self._planned, self._frontier = (env, start), None
            self.stream.start(lambda: [find_frontier(setup, start=start)])
        self.level.show_focus(focus)
        for card in (self.frontier, self.earned):
            card.show_focus(replace(focus, frontier=self._frontier), self.theme)

    def completed(self, focus: Focus) -> Focus:
        planned = self._frontier and (_env_of(focus), self._start(focus)) == self._planned
        return replace(focus, frontier=self._frontier) if planned else focus

    def _start(self, focus: Focus) -> Start | None:
        """Where the episode is over, the frontier is of whole episodes again."""
        start = start_of(focus) if self.from_here.isChecked() and not focus.is_terminal else None
        return start if start and steps_left(focus.snapshot.setup, start.step) != 0 else None

    def _keep(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self.refresh()


def _env_of(focus: Focus) -> tuple[object, ...]:
    setup, settings = focus.snapshot.setup, focus.snapshot.setup.settings
    env = settings.env, setup.inputs.get(settings.env), settings.env_args
    return *env, settings.gamma, steps_left(setup), usual_levels(setup)
