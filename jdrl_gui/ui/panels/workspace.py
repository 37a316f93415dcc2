"""The arrangement of the views."""

from PySide6.QtCore import QSettings, Signal

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.cards.correlation import CorrelationCard
from jdrl_gui.ui.cards.episode import EpisodeCard
from jdrl_gui.ui.cards.joint import JointCard, RivalCard
from jdrl_gui.ui.cards.marginals import MarginalsCard, RiskCard
from jdrl_gui.ui.cards.rows import CurveRow
from jdrl_gui.ui.cards.state_map import MapCard
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.panels.split import Split
from jdrl_gui.ui.state.pointer import Pointer


class Places(Split):
    """The task's picture above its map, or whichever of them it has."""

    def __init__(self, name: str, pointer: Pointer) -> None:
        self.frame, self.map = Card("frame"), MapCard(pointer)
        super().__init__(name, False, {self.frame: 37, self.map: 63})
        self._task: object = None
        self._drawn = False

    def suit(self, focus: Focus, tight: bool = False) -> None:
        """Where room is `tight`, the map will do alone."""
        task = focus.snapshot.simulator
        if task is not self._task:
            self._task = task
            self._drawn = task.presentation.draw(focus.state) is not None
        self.frame.setVisible(not task.has_map or (self._drawn and not tight))
        self.map.setVisible(task.has_map)


class Workspace(Split):
    export_requested = Signal(str)

    def __init__(self, pointer: Pointer, commands: Commands) -> None:
        places = Places("places", pointer)
        self.frame, self.map, self._places = places.frame, places.map, places
        self.episode = EpisodeCard(pointer, commands.play)
        self.joint = JointCard(pointer, commands.flat)
        self.rival = RivalCard(pointer, commands.flat)
        self.correlation = CorrelationCard(pointer)
        self.marginals = MarginalsCard(pointer)
        self.risk = RiskCard(pointer)
        self.gap = Card("gap")
        self.cdf = MarginalsCard(pointer, "cdf")
        self.curves = CurveRow()
        upper = Split(
            "upper", True, {places: 31, self.joint: 38, self.rival: 38, self.correlation: 31}
        )
        lower = Split("lower", True, {self.marginals: 37, self.cdf: 26, self.gap: 37})
        bottom = Split("bottom", True, {self.episode: 21, self.curves: 44, self.risk: 35})
        super().__init__("rows", False, {upper: 50, lower: 26, bottom: 24})
        self._usual_sizes: list[int] = []
        self._views: list[Card | CurveRow] = [*self.findChildren(Card), self.curves]
        for view in self._views:
            view.export_requested.connect(self.export_requested)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        sweep = focus.comparison is not None and len(focus.comparison.curves) > 1
        self._places.suit(focus, tight=sweep)
        for card in (self.joint, self.correlation, self.gap):
            card.setVisible(len(focus.actions) > 1)
        self._favour_curves(sweep)
        for view in self._views:
            view.show_focus(focus, theme)

    def _favour_curves(self, favoured: bool) -> None:
        """In a sweep they are the point, and have long legends."""
        if favoured != bool(self._usual_sizes):
            sizes = [4400, 2200, 3400] if favoured else self._usual_sizes
            self._usual_sizes = self.sizes() if favoured else []
            self.setSizes(sizes)
            self.risk.setVisible(not favoured)

    def remember(self, saved: QSettings) -> None:
        if not self._usual_sizes:
            super().remember(saved)
