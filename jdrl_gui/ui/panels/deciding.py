"""The pages that ask why an outcome came about, and which choice to make."""

from dataclasses import replace

from PySide6.QtCore import Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from jdrl_gui.analysis.deciding.frontier import Frontier, find_frontier, usual_levels
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.cards.episode import EpisodeCard
from jdrl_gui.ui.cards.frontier import FrontierCard, LevelSlider
from jdrl_gui.ui.cards.joint import JointCard
from jdrl_gui.ui.cards.marginals import LevelBox, MarginalsCard, RiskCard
from jdrl_gui.ui.cards.pair import RunningCard, SideBySideCard
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.panels.split import Split
from jdrl_gui.ui.panels.workspace import Places
from jdrl_gui.ui.state.explainer import Explainer
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream


class _Page(Split):
    export_requested = Signal(str)

    def __init__(self, name: str, upper: Split, lower: Split, share: int) -> None:
        super().__init__(name, False, {upper: share, lower: 100 - share})
        self._cards = self.findChildren(Card)
        self._focus: Focus | None = None
        self._theme = LIGHT
        for card in self._cards:
            card.export_requested.connect(self.export_requested)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        self._focus, self._theme = focus, theme
        focus = self.completed(focus)
        for card in self._cards:
            card.show_focus(focus, theme)

    def completed(self, focus: Focus) -> Focus:
        """With what this page has found for it."""
        raise NotImplementedError

    def _redraw(self) -> None:
        if self._focus and self.isVisible():
            self.show_focus(self._focus, self._theme)


class WhyPage(_Page):
    def __init__(self, pointer: Pointer, explainer: Explainer, commands: Commands) -> None:
        self._explainer, self.places = explainer, Places("why-places", pointer)
        self.joint = JointCard(pointer, flat := QAction("2D", checkable=True))
        self.pair, self.running = (
            SideBySideCard(explainer, commands.outcomes.actions()),
            RunningCard(explainer, commands.play_pair),
        )
        self.episode = EpisodeCard(pointer, commands.play)
        self.region = Card("region", "Drag a box on the joint law, in 2D, to choose the region.")
        upper = Split("why-upper", True, {self.places: 23, self.joint: 35, self.pair: 42})
        lower = Split("why-lower", True, {self.episode: 23, self.region: 35, self.running: 42})
        super().__init__("why", upper, lower, 62)
        flat.setParent(self)
        flat.setToolTip(
            "Switch between the surface and contours, on which a region can be selected"
        )
        flat.setChecked(True)
        explainer.changed.connect(self._redraw)
        explainer.scrubbed.connect(self._show_step)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        self.places.suit(focus)
        super().show_focus(focus, theme)

    def completed(self, focus: Focus) -> Focus:
        return self._explainer.explained(focus)

    def _show_step(self) -> None:
        if self._focus:
            for card in (self.pair, self.running):
                card.show_focus(self.completed(self._focus), self._theme)


class ChoosePage(_Page):
    level_chosen = Signal(float)

    def __init__(self, pointer: Pointer, commands: Commands) -> None:
        self.places, self.level = Places("choose-places", pointer), LevelSlider()
        self.places.map.column.addWidget(self.level)
        self.frontier, self.earned = FrontierCard(pointer), Card("earned")
        self.marginals, self.episode = MarginalsCard(pointer), EpisodeCard(pointer, commands.play)
        self.advice, self.coupling = Card("advice"), Card("coupling")
        self.advice.controls.addWidget(LevelBox(pointer))
        switch, menu = QAction("Switch…", self.coupling), commands.coupling_menu
        switch.setToolTip("See the same law under another coupling")
        self.switch = self.coupling.add_control(switch)
        switch.triggered.connect(
            lambda: menu.popup(self.switch.mapToGlobal(self.switch.rect().bottomLeft()))
        )
        parts: dict[QWidget, int] = {
            self.frontier: 33,
            self.earned: 29,
            self.episode: 29,
            self.marginals: 33,
        }
        upper = Split("choose-upper", True, {self.places: 38, **parts})
        lower = Split(
            "choose-lower", True, {self.advice: 32, self.coupling: 34, RiskCard(pointer): 34}
        )
        super().__init__("choose", upper, lower, 68)
        self.stream = Stream(self)
        self._planned: tuple[object, ...] = ()
        self._frontier: Frontier | None = None
        self.stream.arrived.connect(self._keep)
        self.level.chosen.connect(self.level_chosen)
        self.frontier.chosen.connect(self.level_chosen)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        table = focus.snapshot.simulator.table
        plannable = table is not None and not table.reward_noise.any()
        for widget in (self.frontier, self.earned, self.level):
            widget.setVisible(plannable)
        for card in (self.marginals, self.episode):
            card.setVisible(not plannable)
        if plannable and _task_of(focus) != self._planned:
            self._planned, self._frontier, setup = _task_of(focus), None, focus.snapshot.setup
            self.stream.start(lambda wanted: [find_frontier(setup, None, wanted)])
        self.places.suit(focus)
        self.level.show_focus(focus)
        super().show_focus(focus, theme)

    def completed(self, focus: Focus) -> Focus:
        return replace(focus, frontier=self._frontier if _task_of(focus) == self._planned else None)

    def _keep(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._redraw()


def _task_of(focus: Focus) -> tuple[object, ...]:
    setup, settings = focus.snapshot.setup, focus.snapshot.setup.settings
    return (
        settings.env,
        setup.inputs.get(settings.env),
        settings.env_args,
        settings.gamma,
        usual_levels(setup),
    )
