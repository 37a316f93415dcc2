"""The candidate actions, where actions are vectors. The distribution follows the one that moves."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QIcon, QPixmap
from PySide6.QtWidgets import QFrame, QGridLayout, QScrollArea

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.evaluation.branches import MOST_CANDIDATES
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.cards.action_controls import ActionSlider, Pad, decimals, rounded
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import Entry, holding
from jdrl_gui.ui.painting.lines import NameBox, tip
from jdrl_gui.ui.state.branching import Branching

_HINT = (
    "Drag a slider, or type a value, to move the candidate that is compared with the policy's own "
    "action. The tick on a slider is the policy's value."
)
_NAME_WIDTH = 84


class ActionsPanel(Content):
    def __init__(self, branching: Branching) -> None:
        super().__init__("sweep", _HINT, "Actions")
        self.views, self._branching = set(), branching
        self.sliders: list[ActionSlider] = []
        self.entries: list[Entry] = []
        self._vectors: VectorActions | None = None
        self._listed: object = None
        self._wants_keyboard = False
        self.chooser, self.pad = NameBox(), Pad()
        self.chooser.setFont(style.font(12))
        self.chooser.setAccessibleName("Candidate to move")
        self.chooser.setToolTip("The candidate to move, and to compare with the policy's action")
        self.chooser.activated.connect(lambda index: branching.choose(index + 1))
        self.add = QAction("Add", self, toolTip="Add a candidate, at the policy's action")
        self.remove = QAction("Remove", self, toolTip="Remove this candidate")
        self.reset = QAction("Reset", self, toolTip="Go back to a few around the policy's action")
        self.buttons = {}
        for action, use in (
            (self.add, branching.add),
            (self.remove, branching.remove),
            (self.reset, branching.reset),
        ):
            action.triggered.connect(use)
            self.buttons[action] = self.add_control(action)
            self.buttons[action].setFont(style.font(11))
        self.pad.moved.connect(lambda x, y: self._move({0: x, 1: y}))
        self.pad.held.connect(branching.set_dragging)
        self.note = style.plain_label(role="problem", wrap=True, pixels=11)
        self.note.hide()
        self._scroller = QScrollArea(widgetResizable=True)
        self._scroller.setFrameShape(QFrame.Shape.NoFrame)
        self._scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        style.sized(self._scroller.setMinimumHeight, 22)
        self.column.setSpacing(3)
        for widget, share in (
            (self.chooser, 0),
            (self.pad, 9),
            (self._scroller, 1),
            (self.note, 0),
        ):
            self.column.addWidget(widget, share)

    def take_keyboard(self) -> None:
        """As soon as it is on screen."""
        self._wants_keyboard = True
        self.refresh()

    def redraw(self, focus: Focus) -> None:
        vectors, branching = focus.snapshot.simulator.vector_actions, self._branching
        if vectors is None or focus.first_actions is None:
            return
        if vectors is not self._vectors:
            self._rebuild(vectors)
        actions, entry = branching.actions, branching.entry
        own, action = actions[0], actions[entry]
        low, high = vectors.range(own)
        limits = np.array([np.minimum(low, action), np.maximum(high, action)])
        for axis, (slider, box) in enumerate(zip(self.sliders, self.entries, strict=True)):
            ends = float(limits[0, axis]), float(limits[1, axis])
            slider.display(action[axis], own[axis], ends, vectors.whole, self.theme)
            box.show_text(f"{action[axis]:z.{decimals(vectors, own, axis)}f}")
        if vectors.size == 2:
            self.pad.display(actions, entry, limits, vectors.names, self.theme)
        self._list([f"{n}:  {vectors.label(x, own)}" for n, x in enumerate(actions[1:], 1)], entry)
        self.add.setEnabled(len(actions) <= MOST_CANDIDATES)
        self.remove.setEnabled(len(actions) > 2)
        self.reset.setEnabled(bool(branching.options.candidates))
        allowed = focus.is_outdated or focus.is_terminal or entry in focus.available
        if not any(each.hasFocus() for each in self.entries):
            self._say("" if allowed else "This state does not allow that action.")
        if self._wants_keyboard:
            self._wants_keyboard = False
            self.sliders[focus.dimension].setFocus()

    def _list(self, names: list[str], entry: int) -> None:
        if (names, self.theme) != self._listed:
            self._listed = names, self.theme
            self.chooser.show_names(names)
            for index in range(len(names)):
                swatch = QPixmap(10, 10)
                swatch.fill(style.colour(self.theme, f"action:{index + 1}"))
                self.chooser.setItemIcon(index, QIcon(swatch))
        if not self.chooser.view().isVisible():
            self.chooser.setCurrentIndex(entry - 1)

    def _rebuild(self, vectors: VectorActions) -> None:
        self._vectors, self.sliders, self.entries, grid = vectors, [], [], QGridLayout()
        grid.setVerticalSpacing(2)
        grid.setColumnStretch(1, 1)
        for axis, name in enumerate(vectors.names):
            label = style.plain_label(
                style.elided(name, style.px(_NAME_WIDTH), 11, middle=True), pixels=11
            )
            label.setToolTip(tip(name))
            slider = ActionSlider(name)
            slider.moved.connect(lambda value, axis=axis: self._move({axis: value}))
            slider.touched.connect(partial(self._touch, axis))
            slider.sliderPressed.connect(partial(self._branching.set_dragging, True))
            slider.sliderReleased.connect(partial(self._branching.set_dragging, False))
            box = Entry("Type a value, and press Enter", 50, 11)
            box.setAccessibleName(f"Value of {name}")
            box.setAlignment(Qt.AlignmentFlag.AlignRight)
            box.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
            box.returnPressed.connect(partial(self._type, axis))
            box.editingFinished.connect(self.refresh, Qt.ConnectionType.QueuedConnection)
            for place, widget in enumerate((label, slider, box)):
                grid.addWidget(widget, axis, place)
            self.sliders.append(slider)
            self.entries.append(box)
        grid.setRowStretch(vectors.size, 1)
        grid.setContentsMargins(0, 0, 3, 0)
        page = holding(grid)
        page.setObjectName("page")
        self._scroller.setWidget(page)
        self._scroller.setMinimumHeight(page.sizeHint().height() if vectors.size <= 2 else 22)
        self.pad.setVisible(vectors.size == 2)

    def _touch(self, axis: int) -> None:
        if self.focus:
            self._branching.set_dimension(axis)

    def _move(self, values: dict[int, float]) -> None:
        if self.focus and (vectors := self._vectors):
            actions = self._branching.actions
            own, action = actions[0], actions[self._branching.entry]
            for axis, value in values.items():
                action[axis] = value if value == own[axis] else rounded(value, vectors, own, axis)
            self._branching.move(action)

    def _type(self, axis: int) -> None:
        if not (self.focus and (vectors := self._vectors)):
            return
        branching, part = self._branching, slice(axis, axis + 1)
        alone = replace(
            vectors, low=vectors.low[part], high=vectors.high[part], names=vectors.names[part]
        )
        action = branching.actions[branching.entry]
        try:
            action[part] = alone.parse(self.entries[axis].text())
        except JdrlError as error:
            self._say(str(error))
        else:
            branching.move(action)
            self.sliders[axis].setFocus()

    def _say(self, problem: str) -> None:
        self.note.setText(problem)
        self.note.setVisible(bool(problem))
