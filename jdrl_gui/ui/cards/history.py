"""The history of the state under the pointer, with a choice of what it follows."""

from PySide6.QtCore import Qt, Signal

from jdrl_gui.analysis.history import METRICS, OF_A_PAIR
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import NameBox
from jdrl_gui.ui.state.viewpoint import Viewpoint


class HistoryCard(Card):
    step_chosen = Signal(float)

    def __init__(self, viewpoint: Viewpoint) -> None:
        super().__init__("history", "Click or drag along it to go to a checkpoint.")
        self._metrics: list[str] = []
        self.chooser = NameBox()
        self.chooser.setFont(style.font(11))
        style.sized(self.chooser.setFixedHeight, 19)
        self.chooser.setToolTip("The statistic to plot")
        self.chooser.setAccessibleName("Metric")
        self.chooser.activated.connect(lambda row: viewpoint.set_metric(self._metrics[row]))
        self.controls.addWidget(self.chooser)
        self.body.takes_drags = True
        self.body.setCursor(Qt.CursorShape.CrossCursor)
        self.body.pressed.connect(self._choose_step)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        offered = [each for each in METRICS if len(focus.actions) > 1 or each not in OF_A_PAIR]
        if offered != self._metrics:
            self._metrics = offered
            self.chooser.show_names([METRICS[each] for each in offered])
        if not self.chooser.view().isVisible() and focus.metric in offered:
            self.chooser.setCurrentIndex(offered.index(focus.metric))
        super().show_focus(focus, theme)

    def _choose_step(self, x: float, _: float) -> None:
        if self.chart:
            self.step_chosen.emit(10**x if self.chart.x.log else x)
