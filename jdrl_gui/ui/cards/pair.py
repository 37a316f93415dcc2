"""Two episodes side by side, and the running returns that are their scrubber."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Plot, notice
from jdrl_gui.plots.views.deciding import pair
from jdrl_gui.ui.cards.card import Card, Composite
from jdrl_gui.ui.cards.grid import LEAST_FOR_TWO
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.state.explainer import Explainer


class _PairPart(Card):
    """It draws only its own plot of the view, as an environment's pictures may be costly."""

    def __init__(self, title: str, draw: Callable[[Focus, Canvas], Plot]) -> None:
        super().__init__(pair.VIEW.name, title=title)
        self._draw = draw

    def redraw(self, focus: Focus) -> None:
        if need := pair.VIEW.unmet_need(focus):
            self.display(notice(self.title, need.otherwise, self.canvas()))
        else:
            self.display(self._draw(focus, self.canvas()))


class PairPlayer(Composite):
    def __init__(self, explainer: Explainer, outcomes: list[QAction], play: QAction) -> None:
        hint = "Drag along the running returns, or scroll over the episodes, to move both."
        super().__init__(pair.VIEW.name, hint)
        self._explainer, self._shown = explainer, explainer.episodes
        self.episodes = _PairPart(pair.VIEW.title, pair.side_by_side)
        self.running = _PairPart(pair.RUNNING, pair.running)
        for card, share in ((self.episodes, 56), (self.running, 44)):
            self.adopt(card)
            self.column.addWidget(card, share)
            card.body.stepped.connect(lambda n: explainer.go_to((explainer.why.step or 0) + n))
        self.episodes.caption.headed = False
        for action in (*outcomes, play):
            self.add_control(action)
        self.running.body.takes_drags = self.running.body.level = True
        self.running.body.setCursor(Qt.CursorShape.SplitHCursor)
        self.running.body.pressed.connect(lambda step, _: explainer.go_to(round(step)))
        explainer.scrubbed.connect(self.refresh)

    def resizeEvent(self, event: object) -> None:
        self.running.setVisible(self.height() >= style.px(LEAST_FOR_TWO))

    def redraw(self, focus: Focus) -> None:
        focus = replace(focus, why=self._explainer.why)
        if self._shown is not self._explainer.episodes:
            self._shown = self._explainer.episodes
            self.running.body.reset_zoom()
            grid = focus.snapshot.simulator.presentation.grid
            self.column.setStretch(0, 32 if grid and grid.columns > 2 * grid.rows else 56)
        for card in (self.episodes, self.running):
            card.show_focus(focus, self.theme)
