"""The grid of a finite environment, or the map of two dimensions of a continuous one."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QComboBox, QMenu

from jdrl_gui.plots.colouring import COLOUR_LABELS, COLOURINGS, colourings
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Plot
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.pointing import PointableCard
from jdrl_gui.ui.cards.what_if import WhatIf
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    holding,
    row,
)
from jdrl_gui.ui.state.cursor import Target
from jdrl_gui.ui.state.pointer import Pointer


class PlainMap(PointableCard):
    def __init__(self, pointer: Pointer) -> None:
        super().__init__("map", pointer)
        self.body.magnifies = True

    def display(self, plot: Plot) -> None:
        """The box beside the scale already names it, but for any assumption."""
        scale = plot.scale and plot.scale._replace(label=plot.scale.label if plot.doubt else "")
        super().display(replace(plot, scale=scale))

    def target_at(self, x: float, y: float) -> Target | None:
        if not ((chart := self.chart) and self.focus and self.focus.map_slice):
            return None if (state := self.pick(x, y)) is None else Target(state)
        (left, right), (bottom, top) = chart.x.limits, chart.y.limits
        if not (left <= x <= right and bottom <= y <= top):
            return None
        # Rounded as it is displayed, so that typing the state gives the same distribution.
        return Target(self.focus.map_slice.states(np.round([x], 4), np.round([y], 4))[0])


class MapCard(PlainMap):
    """With the controls."""

    def __init__(self, pointer: Pointer) -> None:
        super().__init__(pointer)
        self.make_twin = partial(PlainMap, pointer)
        self._names: list[str] = []
        self._offered: list[str] = []
        boxes = row()
        self._chooser = holding(boxes)
        self._chooser.hide()
        self.dimensions = QComboBox(), QComboBox()
        for axis, (label, box) in enumerate(zip("xy", self.dimensions, strict=True)):
            box.setToolTip(f"The state's dimension on the {label} axis")
            box.setFont(style.font(11))
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.activated.connect(lambda dimension, axis=axis: self._choose(axis, dimension))
            boxes.addWidget(style.plain_label(label, "quiet"))
            boxes.addWidget(box, 1)
        self.colour = QComboBox(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.colour.setFont(style.font(11))
        style.sized(self.colour.setFixedHeight, 19)
        self.colour.setToolTip("What the states are coloured by")
        self.colour.activated.connect(lambda row: pointer.viewpoint.set_colour(self._offered[row]))
        self.controls.addWidget(self.colour)
        self.what_if = WhatIf()
        self.column.addWidget(self._chooser)
        self.column.addWidget(self.what_if)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        space = focus.snapshot.simulator.space
        names = [each.name for each in space.dimensions]
        if names != self._names:
            self._names = names
            self._chooser.setVisible(len(names) > 2)
            for box in self.dimensions:
                box.clear()
                box.addItems(names)
        if focus.map_slice:
            for box, dimension in zip(self.dimensions, focus.map_slice.axes, strict=True):
                if not box.view().isVisible():
                    box.setCurrentIndex(dimension)
        if (offered := colourings(focus.snapshot)) != self._offered:
            self._offered = offered
            self.colour.clear()
            self.colour.addItems([COLOUR_LABELS[name] for name in offered])
            for index, name in enumerate(offered):
                self.colour.setItemData(index, COLOURINGS[name], Qt.ItemDataRole.ToolTipRole)
        if not self.colour.view().isVisible():
            self.colour.setCurrentText(COLOUR_LABELS[focus.colour])
        self.what_if.show_focus(focus)
        super().show_focus(focus, theme)

    def fill_menu(self, menu: QMenu, event: QContextMenuEvent) -> None:
        painted, at = self.body.painted, QPointF(self.body.mapFrom(self, event.pos()))
        state = self.pick(*painted.to_data(at)) if painted else None
        if self.focus is None or state is None or not self.what_if.isVisible():
            return
        env = self.focus.snapshot.simulator
        playable = env.available(state[None])[0] & ~env.is_terminal(state[None])
        for action in np.flatnonzero(playable).tolist():
            name = env.actions[action]
            choose = partial(self.what_if.choose, self.focus.snapshot.setup, int(state), action)
            menu.addAction(f"Play {name.replace('&', '&&')} here", choose)
        menu.addSeparator()

    def _choose(self, axis: int, dimension: int) -> None:
        """Choosing the other axis's dimension swaps the two."""
        if self.focus and self.focus.map_slice:
            axes = list(self.focus.map_slice.axes)
            if axes[1 - axis] == dimension:
                axes[1 - axis] = axes[axis]
            axes[axis] = dimension
            self.pointer.viewpoint.set_map_axes((axes[0], axes[1]))
