"""A row for the registered views that have no place of their own in the window."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.theme import Theme
from jdrl_gui.plots.view import USUAL_CELL, View
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.cards.card import Card

# The pages and the calibration column arrange these, or the parts of them.
_PLACED = {
    *("frame", "map", "episode", "surface", "density", "marginals", "correlation", "gap", "risk"),
    *("curves", "calibration", "estimates", "fixed-points", "panel", "compare", "cdf"),
    *("pair", "region", "advice", "coupling", "frontier", "earned"),
}


class AddedViews(QWidget):
    """Each is shown while its needs are met, with a card for each of its plots."""

    export_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.cards: dict[str, list[Card]] = {name: [] for name in VIEWS if name not in _PLACED}
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)
        self.hide()

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        counts = {name: _plot_count(VIEWS[name], focus) for name in self.cards}
        for name, cards in self.cards.items():
            while len(cards) < counts[name]:
                cards.append(Card(name, part=len(cards)))
                cards[-1].export_requested.connect(self.export_requested)
                self._row.addWidget(cards[-1], 1)
            for part, card in enumerate(cards):
                card.focus = None  # so that showing it does not draw the last one
                card.setVisible(part < counts[name])
                if part < counts[name]:
                    card.show_focus(focus, theme)
        self.setVisible(any(counts.values()))


def _plot_count(view: View, focus: Focus) -> int:
    return 0 if view.unmet_need(focus) else len(view.plots(focus, Canvas(*USUAL_CELL, detail=0.1)))
