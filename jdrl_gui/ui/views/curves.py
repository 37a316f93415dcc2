"""The learning curves, side by side."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.theme import Theme
from jdrl_gui.analysis.views.curves import curves
from jdrl_gui.ui.card import Card


class _CurveCard(Card):
    def redraw(self) -> None:
        if self.plot is not None:
            self.display(self.plot)


class CurveRow(QWidget):
    export_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.cards: list[Card] = []
        self._shown: object = None
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        if self._shown == (focus.snapshot, theme):
            return
        self._shown = focus.snapshot, theme
        plots = curves(focus.snapshot)
        while len(self.cards) < len(plots):
            self.cards.append(_CurveCard("curves", "Each tick on the axis marks a checkpoint."))
            self.cards[-1].export_requested.connect(self.export_requested)
            self._row.addWidget(self.cards[-1], 1)
        for index, card in enumerate(self.cards):
            card.setVisible(index < len(plots))
            if index < len(plots):
                card.theme = theme
                card.display(plots[index])
