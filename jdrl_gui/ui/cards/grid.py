"""A view that has any number of plots, with a card for each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QGridLayout

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, Plot
from jdrl_gui.plots.theme import Theme
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.cards.card import Card, Composite
from jdrl_gui.ui.painting import style

_AXIS_WIDTH, _WORDS_HEIGHT, _LEAST_SIDE = 50, 85, 60
LEAST_FOR_TWO = 340
"""The height below which two stacked plots give way to the first, as in a comparison."""


class _Cell(Card):
    """Its grid supplies the plot."""

    given: Plot

    def redraw(self, focus: Focus) -> None:
        self.display(self.given)


class CardGrid(Composite):
    """The signals give a card's number, and a point in its data units."""

    hovered = Signal(int, float, float)
    pressed = Signal(int, float, float)
    released = Signal()
    left = Signal()

    def __init__(
        self, view: str, hint: str = "", pointable: bool = False, stacked: bool = False
    ) -> None:
        super().__init__(view, hint)
        self._stacked = stacked
        self.cards: list[_Cell] = []
        self._pointable, self._grid = pointable, QGridLayout()
        self._shape = 0, 0
        self._titles: list[str] = []
        self._grid.setSpacing(4)
        self.column.addLayout(self._grid, 1)

    def redraw(self, focus: Focus) -> None:
        size = (self.cards[0].body.size() if self.cards else self.size()) / style.scale()
        canvas = Canvas(max(size.width(), 120), max(size.height(), 62), self.theme, live=True)
        self.show_plots(focus, VIEWS[self.view].plots(focus, canvas))

    def show_plots(self, focus: Focus, plots: Sequence[Plot]) -> None:
        if self._stacked and self.height() < style.px(LEAST_FOR_TWO):
            plots = plots[:1]
        while len(self.cards) < len(plots):
            self._add_card()
        self._titles = [each.title for each in plots]
        self._arrange(len(plots))
        for card, plot in zip(self.cards, plots, strict=False):
            if card is not self.cards[0] and plot.scale and plot.scale == plots[0].scale:
                plot = replace(plot, scale=None)
            earlier = self.cards[: self.cards.index(card)]
            if any(set(plot.keys) <= set(each.given.keys) for each in earlier):
                plot = replace(plot, keys=())
            card.caption.headed, card.given = plot.title != self.title, plot
            card.show_focus(focus, self.theme)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange(self._shape[0])
        if any(each.chart is None for each in self.cards):
            self.refresh()  # a scene is laid out for its room

    def _arrange(self, count: int) -> None:
        """In as many columns as leave the cards largest, and if possible their titles whole."""

        widest = max((style.advance(x, int(FONT), bold=True) for x in self._titles), default=0)

        def merit(columns: int) -> tuple[bool, float, int]:
            width, height = self.width() / columns, self.height() / -(-count // columns)
            side = min(width - style.px(_AXIS_WIDTH), height - style.px(_WORDS_HEIGHT))
            return width > widest + 4 and side > style.px(_LEAST_SIDE), side, -columns

        columns = 1 if self._stacked else max(range(count, 0, -1), key=merit, default=0)
        if (count, columns) == self._shape:
            return
        self._shape = count, columns
        for index, card in enumerate(self.cards):
            self._grid.removeWidget(card)
            if index < count:
                line, place = divmod(index, columns)
                self._grid.addWidget(
                    card, line, place, 1, columns - place if index == count - 1 else 1
                )
            card.setVisible(index < count)
            self._grid.setColumnStretch(index, int(index < columns))
            self._grid.setRowStretch(index, int(index * columns < count))

    def _add_card(self) -> None:
        card, index = _Cell(self.view), len(self.cards)
        card.setParent(self)
        self.adopt(card)
        if self._pointable:
            card.body.takes_drags = True
            card.body.setCursor(Qt.CursorShape.CrossCursor)
            card.body.hovered.connect(partial(self.hovered.emit, index))
            card.body.pressed.connect(partial(self.pressed.emit, index))
            card.body.released.connect(self.released)
            card.body.left.connect(self.left)
        self.cards.append(card)


class CurveGrid(CardGrid):
    def __init__(self) -> None:
        super().__init__("curves", "Drag along a curve to go to a checkpoint.", pointable=True)
        self._shown: object = None

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        wanted = focus.snapshot, focus.latest, focus.comparison, theme
        if self._shown != wanted or self.focus is None:
            self._shown = wanted
            super().show_focus(focus, theme)
