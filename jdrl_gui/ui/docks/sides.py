"""What a dock shows: its view, and in a comparison the same view of the other run beside it."""

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QSizePolicy, QWidget

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.painting.controls import column, holding
from jdrl_gui.ui.painting.lines import TextLine
from jdrl_gui.ui.painting.style import px


class Sides(QWidget):
    def __init__(self, content: Content) -> None:
        super().__init__()
        self.content = content
        self.twin: Content | None = None
        self.names = TextLine(12, 10, bold=True), TextLine(12, 10, bold=True)
        self._halves = [holding(column(each, spacing=1)) for each in self.names]
        self._box = QBoxLayout(QBoxLayout.Direction.LeftToRight, self)
        self._box.setContentsMargins(0, 0, 0, 0)
        for half in self._halves:
            half.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
            self._box.addWidget(half, 1)
        self._place(content, 0)
        self._is_split = True
        self._set_split(False)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        make = self.content.make_twin
        if make and focus.comparison and self.twin is None:
            self.twin = make()
            self._place(self.twin, 1)
        sides = VIEWS[self.twin.view].sides(focus) if self.twin and focus.comparison else []
        self._set_split(bool(sides))
        if not (self.twin and sides):
            self.content.show_focus(focus, theme)
            return
        for label, content, (name, side) in zip(
            self.names, (self.content, self.twin), sides, strict=True
        ):
            label.setText(name)
            content.show_focus(side, theme)

    def rest(self) -> None:
        """It has left the screen."""
        self.content.rest()
        self.content.hide()
        self._set_split(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        across, down = QBoxLayout.Direction.LeftToRight, QBoxLayout.Direction.TopToBottom
        is_wide = self.width() > max(0.95 * self.height(), 2 * px(self.content.least_half))
        self._box.setDirection(across if is_wide else down)

    def _place(self, content: Content, side: int) -> None:
        layout = self._halves[side].layout()
        assert isinstance(layout, QBoxLayout)
        layout.addWidget(content, 1)

    def _set_split(self, split: bool) -> None:
        if split != self._is_split:
            self._is_split = split
            self.names[0].setVisible(split)
            self._halves[1].setVisible(split)
            if self.twin and not split:
                self.twin.rest()
