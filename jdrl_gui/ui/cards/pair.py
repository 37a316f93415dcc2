"""Two episodes side by side, and the running returns that are their scrubber."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Plot, notice
from jdrl_gui.plots.views.deciding import pair
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.state.explainer import Explainer


class _PairPart(Card):
    """It draws only its own plot of the view, as a task's pictures may be costly."""

    def __init__(
        self, title: str, draw: Callable[[Focus, Canvas], Plot], hint: str, explainer: Explainer
    ) -> None:
        super().__init__(pair.VIEW.name, hint)
        self._title, self._draw, self._explainer = title, draw, explainer
        self._turned = 0.0
        self.body.scrolled.connect(self._scroll)

    def redraw(self) -> None:
        if self.focus is not None and self.isVisible():
            need, canvas = pair.VIEW.unmet_need(self.focus), self.canvas()
            self.display(
                notice(self._title, need.otherwise, canvas)
                if need
                else self._draw(self.focus, canvas)
            )

    def _scroll(self, notches: float) -> None:
        steps, self._turned = divmod(self._turned - notches, 1)
        self._explainer.go_to((self._explainer.why.step or 0) + steps)


class SideBySideCard(_PairPart):
    def __init__(self, explainer: Explainer, outcomes: list[QAction]) -> None:
        super().__init__(
            pair.VIEW.title, pair.side_by_side, "Scroll to step through them.", explainer
        )
        for action in outcomes:
            self.add_control(action)


class RunningCard(_PairPart):
    def __init__(self, explainer: Explainer, play: QAction) -> None:
        super().__init__(
            pair.RUNNING, pair.running, "Click, drag or scroll to move both episodes.", explainer
        )
        self.add_control(play)
        self.body.setCursor(Qt.CursorShape.SplitHCursor)
        self.body.pressed.connect(lambda step, _: explainer.go_to(round(step)))
