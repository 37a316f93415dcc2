"""The marginals, with the threshold that the risk table reads."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.chart_widget import ChartWidget
from jdrl_gui.ui.state.pointer import Pointer

_LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5)


class ReturnsCard(Card):
    """Its x axis is one that every view of the distribution shares, so they all follow its zoom."""

    def __init__(self, pointer: Pointer, view: str, axis: str, hint: str = "") -> None:
        super().__init__(view, hint)
        self._viewpoint, self._axis, self.body.level = pointer.viewpoint, axis, True

    def follow_range(self) -> None:
        if isinstance(painted := self.body.painted, ChartWidget) and (limits := painted.zoomed[0]):
            self._viewpoint.set_limits(self._axis, limits)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        if isinstance(painted := self.body.painted, ChartWidget):
            zoomed = self._viewpoint.zoomed
            painted.zoomed = [getattr(zoomed, self._axis) if zoomed else None, None]
        super().show_focus(focus, theme)

    def reset_zoom(self) -> None:
        self._viewpoint.unzoom()


class MarginalsCard(ReturnsCard):
    def __init__(self, pointer: Pointer, view: str = "marginals") -> None:
        super().__init__(pointer, view, "returns", "Click or drag to set the risk threshold.")
        self.body.takes_drags = True
        self.body.setCursor(Qt.CursorShape.SplitHCursor)
        self.body.pressed.connect(lambda x, _: pointer.viewpoint.set_threshold(x))


class LevelBox(QComboBox):
    """The share of outcomes that CVaR is measured on."""

    def __init__(self, pointer: Pointer) -> None:
        super().__init__()
        self.setFont(style.font(11))
        style.sized(self.setFixedHeight, 19)
        self.setToolTip("The share of outcomes that CVaR is measured on")
        self.addItems([f"worst {level:.0%}" for level in _LEVELS])
        self.activated.connect(lambda index: pointer.viewpoint.set_level(_LEVELS[index]))
        pointer.changed.connect(self._show_focus)

    def _show_focus(self, focus: Focus) -> None:
        if not self.view().isVisible() and focus.risk.level in _LEVELS:
            self.setCurrentIndex(_LEVELS.index(focus.risk.level))
