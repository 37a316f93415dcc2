"""The learning curves, side by side."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QHBoxLayout, QWidget

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.theme import Theme
from jdrl_gui.analysis.views.curves import curves
from jdrl_gui.ui.card import FixedCard


class CurveRow(QWidget):
    export_requested = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.cards: list[FixedCard] = []
        self._shown: object = None
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(0, 0, 0, 0)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        if self._shown == (focus.snapshot, theme):
            return
        self._shown = focus.snapshot, theme
        plots = curves(focus.snapshot)
        while len(self.cards) < len(plots):
            self.cards.append(FixedCard("curves", "Each tick on the axis marks a checkpoint."))
            self.cards[-1].export_requested.connect(self.export_requested)
            self._row.addWidget(self.cards[-1], 1)
        for index, card in enumerate(self.cards):
            if index < len(plots):
                card.show_plot(plots[index], theme)
            else:
                card.hide()
