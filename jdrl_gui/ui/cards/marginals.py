"""The marginals, with the threshold that the risk table reads."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.state.pointer import Pointer

_LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5)


class MarginalsCard(Card):
    def __init__(self, pointer: Pointer, view: str = "marginals") -> None:
        super().__init__(view, "Click or drag to set the risk table's threshold.")
        self.body.setCursor(Qt.CursorShape.SplitHCursor)
        self.body.pressed.connect(lambda x, _: pointer.viewpoint.set_threshold(x))


class LevelBox(QComboBox):
    """The share of outcomes that CVaR is measured on."""

    def __init__(self, pointer: Pointer) -> None:
        super().__init__()
        self.setFont(style.font(11))
        self.setFixedHeight(19)
        self.setToolTip("The share of outcomes that CVaR is measured on")
        self.addItems([f"worst {level:.0%}" for level in _LEVELS])
        self.activated.connect(lambda index: pointer.viewpoint.set_level(_LEVELS[index]))
        pointer.changed.connect(self._show_focus)

    def _show_focus(self, focus: Focus) -> None:
        if not self.view().isVisible() and focus.risk.level in _LEVELS:
            self.setCurrentIndex(_LEVELS.index(focus.risk.level))


class RiskCard(Card):
    def __init__(self, pointer: Pointer) -> None:
        super().__init__(
            "risk",
            "CVaR is the mean of the worst share of returns. Drag the threshold on the marginals.",
        )
        self.level = LevelBox(pointer)
        self.controls.addWidget(self.level)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        sources = 1 + bool(focus.check) + (focus.needs_truth and focus.exact is not None)
        self.body.setMinimumHeight(12 * (max(min(len(focus.actions), 6), 2 * sources) + 1))
        super().show_focus(focus, theme)
