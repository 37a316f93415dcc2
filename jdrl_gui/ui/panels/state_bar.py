"""The cursor's state and pair, and the distribution that is drawn there."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QButtonGroup, QWidget

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import SHOWINGS, Focus
from jdrl_gui.plots.labels import learned_label
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Entry,
    column,
    row,
    tool_button,
)
from jdrl_gui.ui.painting.lines import NameBox, TextLine
from jdrl_gui.ui.panels.hold_and_noise import HoldAndNoise
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.viewpoint import Viewpoint

_TIPS = {
    "learned": "Draw what the agent believes, or for JIPE the Gaussian with its moments",
    "true": "Draw what this policy really earns",
    "both": "Draw the truth, with the other outlined over it",
}


class ShowingSwitch(QWidget):
    def __init__(self, viewpoint: Viewpoint) -> None:
        super().__init__()
        self.buttons = {name: tool_button(name.capitalize(), framed=True) for name in SHOWINGS}
        self.setLayout(row(*self.buttons.values(), spacing=0))
        group = QButtonGroup(self)
        for index, (name, button) in enumerate(self.buttons.items()):
            button.setToolTip(f"{_TIPS[name]} (V)")
            button.setCheckable(True)
            group.addButton(button, index)
        group.idClicked.connect(lambda index: viewpoint.set_showing(SHOWINGS[index]))
        self.setEnabled(False)

    def show_focus(self, focus: Focus) -> None:
        self.setVisible(not focus.snapshot.is_evaluation)
        self.setEnabled(not (focus.snapshot.is_evaluation or focus.is_rebranched))
        self.buttons["learned"].setText(learned_label(focus).split()[0].capitalize())
        self.buttons[focus.showing].setChecked(True)


class PairChooser(QWidget):
    def __init__(self, pointer: Pointer, follow: QAction) -> None:
        super().__init__()
        self._pointer, self._follow = pointer, follow
        self._names: tuple[str, ...] = ()
        self._env: object = None
        self.boxes = NameBox(), NameBox()
        for side, box in enumerate(self.boxes):
            box.setFont(style.font(12))
            style.sized(box.setMaximumWidth, 220)
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.setToolTip(f"The {('first', 'second')[side]} of the pair")
            box.activated.connect(partial(self._choose, side))
        self.best = tool_button(follow, framed=True)
        versus = style.plain_label("v", "quiet")
        self.setLayout(row(self.boxes[0], versus, self.boxes[1], self.best, spacing=3))

    def show_focus(self, focus: Focus) -> None:
        self.setVisible(len(focus.actions) > 1)
        self._follow.setChecked(self._pointer.cursor.pair is None)
        for box, action in zip(self.boxes, focus.pair, strict=True):
            if focus.actions != self._names:
                box.show_names(focus.actions, steady=focus.snapshot.simulator is self._env)
            if not box.view().isVisible():
                box.setCurrentIndex(action)
        self._names, self._env = focus.actions, focus.snapshot.simulator

    def _choose(self, side: int, action: int) -> None:
        """Choosing the other's action swaps the two."""
        if focus := self._pointer.focus:
            other = focus.pair[1 - side] if action != focus.pair[1 - side] else focus.pair[side]
            if other != action:
                self._pointer.cursor.set_pair((other, action) if side else (action, other))


class StateBar(QWidget):
    failed = Signal(str)
    accepted = Signal()

    def __init__(
        self, pointer: Pointer, commands: Commands, bookmarks: Callable[[], Mapping[str, str]]
    ) -> None:
        super().__init__()
        self._pointer, self._bookmarks = pointer, bookmarks
        self.entry = Entry("Type a state, a bookmark, or @N for a step of the episode", 222)
        style.sized(self.entry.setMinimumWidth, 110)
        self.entry.returnPressed.connect(self._pin)
        self.mode = TextLine(12, 10, quiet=True)
        style.sized(self.mode.setMinimumWidth, 100)
        self._unpin = tool_button(commands.follow, framed=True)
        policy = self._unpin.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._unpin.setSizePolicy(policy)
        self.pair = PairChooser(pointer, commands.best_pair)
        self.showing = ShowingSwitch(pointer.viewpoint)
        self.hold_and_noise = HoldAndNoise(pointer.branching, self)
        self.options = tool_button(commands.hold_and_noise, framed=True)
        commands.hold_and_noise.triggered.connect(
            lambda: self.hold_and_noise.open_under(
                self.options if self.options.isVisible() else self.entry
            )
        )
        self.see_why = tool_button(commands.see_why, framed=True)
        self.keys = style.plain_label(wrap=True)
        self.keys.hide()
        label = style.plain_label("State", "quiet")
        controls = row(label, (self.entry, 9), self._unpin, (self.mode, 1), spacing=6)
        for each in (self.pair, self.options, self.showing):
            controls.addWidget(each)
            controls.addSpacing(6)
        controls.addWidget(self.see_why)
        self.setLayout(column(controls, self.keys, margins=(3, 0, 0, 0), spacing=2))

    def set_compact(self, compact: bool) -> None:
        """The menus have these too."""
        for button in (self.options, self.see_why):
            button.setVisible(not compact)

    def show_keys(self, text: str) -> None:
        self.keys.setText(text)
        self.keys.setVisible(bool(text))

    def show_focus(self, focus: Focus) -> None:
        self.entry.show_text(focus.state_label)
        self.showing.show_focus(focus)
        self.pair.show_focus(focus)
        mode, step = self._pointer.cursor.mode, focus.episode_index
        whose = "episode" if mode == "following" else f"{mode},"
        self.mode.setText(mode if step is None else f"{whose} step {step:,}")
        self._unpin.setVisible(bool(self._pointer.cursor.pinned))

    def _pin(self) -> None:
        typed = self.entry.text()
        if self._bookmarks().get(typed, "").startswith("@"):  # a step of the stored episode
            self._pointer.show_episode(None)
        try:
            self._pointer.cursor.pin_text(self._bookmarks().get(typed, typed))
        except JdrlError as error:
            self.failed.emit(str(error))
        else:
            self.entry.clearFocus()
            self.accepted.emit()
