"""The cursor's state and pair, and the distribution that is drawn there."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QButtonGroup, QSizePolicy, QToolButton, QWidget

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import SHOWINGS, Focus
from jdrl_gui.plots.labels import learned_label
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Entry,
    column,
    holding,
    row,
    tool_button,
)
from jdrl_gui.ui.painting.lines import NameBox, TextLine
from jdrl_gui.ui.panels.hold_and_noise import HoldAndNoise
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.viewpoint import Viewpoint

_LABELS = {"learned": "Learned", "true": "Monte Carlo", "both": "Overlay"}
_TIPS = {
    "learned": "Draw the distribution that the agent has learned. For JIPE, this is the Gaussian "
    "with the same means and covariances",
    "true": "Draw the policy's actual return distribution. It is exact where it can be solved, and "
    "otherwise a Monte Carlo estimate",
    "both": "Draw the exact or Monte Carlo distribution, with the other outlined over it",
}


class ShowingSwitch(QWidget):
    def __init__(self, viewpoint: Viewpoint) -> None:
        super().__init__()
        self.buttons = {name: tool_button(_LABELS[name], framed=True) for name in SHOWINGS}
        style.sized(self.buttons["true"].setMinimumWidth, 90)  # so that nothing moves with its text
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
        learned, truth = learned_label(focus), focus.truth
        self.buttons["learned"].setText(learned[0].upper() + learned[1:])
        is_exact = not truth.shape_error if truth else focus.snapshot.simulator.table is not None
        self.buttons["true"].setText("Exact" if is_exact else _LABELS["true"])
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
            box.setToolTip(
                f"Choose the {('first', 'second')[side]} of the two that the views compare"
            )
            box.activated.connect(partial(self._choose, side))
        self.best = tool_button(follow, framed=True)
        versus = style.plain_label("vs", "quiet")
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
        self.entry = Entry("Type a state, a bookmark, or @N for step N of the episode", 222)
        style.sized(self.entry.setMinimumWidth, 110)
        self.entry.setPlaceholderText("@N for step N")
        self.entry.returnPressed.connect(self._pin)
        self.mode = TextLine(12, 10, quiet=True)
        self._unpin = tool_button(commands.follow, framed=True)
        pinning = holding(row(self._unpin, (self.mode, 1), spacing=6))
        style.sized(pinning.setMinimumWidth, 118)
        pinning.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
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
        controls = row(label, (self.entry, 9), (pinning, 1), spacing=6)
        for each in (self.pair, self.options, self.showing):
            controls.addWidget(each)
            controls.addSpacing(2)
        controls.addWidget(self.see_why)
        self.setLayout(column(controls, self.keys, margins=(3, 0, 0, 0), spacing=2))
        for button in self.findChildren(QToolButton):
            button.setFont(style.font(12))

    def set_compact(self, compact: bool) -> None:
        """The menus have these too."""
        for button in (self.options, self.see_why):
            button.setVisible(not compact)

    def show_keys(self, text: str) -> None:
        self.keys.setText(text)
        self.keys.setVisible(bool(text))

    def show_focus(self, focus: Focus) -> None:
        is_only_a_step = focus.state_label == f"@{focus.episode_index}"  # which `mode` spells out
        self.entry.show_text("" if is_only_a_step else focus.state_label)
        self.showing.show_focus(focus)
        self.pair.show_focus(focus)
        cursor, step = self._pointer.cursor, focus.episode_index
        if step is None:
            self.mode.setText(cursor.mode if cursor.chosen else "")
        else:
            self.mode.setText(f"step {step:,}" if cursor.pinned else f"episode step {step:,}")
        self._unpin.setVisible(bool(cursor.pinned))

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
