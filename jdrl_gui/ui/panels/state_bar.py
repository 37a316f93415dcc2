"""The cursor's state and pair, and the distribution that is drawn there."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLineEdit,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import NameBox, TextLine
from jdrl_gui.ui.panels.showing import ShowingSwitch
from jdrl_gui.ui.state.pointer import Pointer


def _button(action: QAction) -> QToolButton:
    button = QToolButton()
    button.setObjectName("segment")
    button.setDefaultAction(action)
    return button


class PairChooser(QWidget):
    def __init__(self, pointer: Pointer, follow: QAction) -> None:
        super().__init__()
        self._pointer, self._follow = pointer, follow
        self._names: tuple[str, ...] = ()
        self.boxes = NameBox(), NameBox()
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(3)
        for side, box in enumerate(self.boxes):
            box.setFont(style.font(12))
            box.setMaximumWidth(220)
            box.setSizeAdjustPolicy(box.SizeAdjustPolicy.AdjustToContents)
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.setToolTip(f"The {('first', 'second')[side]} of the pair")
            box.activated.connect(partial(self._choose, side))
        self.best = _button(follow)
        for widget in (self.boxes[0], style.plain_label("v", "quiet"), self.boxes[1], self.best):
            row.addWidget(widget)

    def show_focus(self, focus: Focus) -> None:
        self.setVisible(len(focus.actions) > 1)
        self._follow.setChecked(self._pointer.cursor.pair is None)
        for box, action in zip(self.boxes, focus.pair, strict=True):
            if focus.actions != self._names:
                box.clear()
                box.addItems(focus.actions)
                box.view().setMinimumWidth(min(box.view().sizeHintForColumn(0) + 24, 500))
            if not box.view().isVisible():
                box.setCurrentIndex(action)
        self._names = focus.actions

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
        self.entry = QLineEdit()
        self.entry.setToolTip("Type a state, a bookmark, or @N for a step of the episode")
        self.entry.setFont(style.font(12))
        self.entry.setFixedWidth(222)
        self.entry.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # it has a shortcut, and eats others
        self.entry.returnPressed.connect(self._pin)
        self.mode, self._unpin = TextLine(12, 10, quiet=True), _button(commands.follow)
        self.mode.setMinimumWidth(84)
        policy = self._unpin.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._unpin.setSizePolicy(policy)
        self.pair = PairChooser(pointer, commands.best_pair)
        self.showing, self.see_why = ShowingSwitch(pointer.viewpoint), _button(commands.see_why)
        self.keys = style.plain_label(wrap=True)
        self.keys.hide()
        column, row = QVBoxLayout(self), QHBoxLayout()
        column.setContentsMargins(3, 0, 0, 0)
        column.setSpacing(2)
        row.setSpacing(6)
        for widget in (style.plain_label("State", "quiet"), self.entry, self._unpin, self.mode):
            row.addWidget(widget)
        for each in (self.pair, self.showing, self.see_why):
            row.addWidget(each)
            row.addSpacing(6 * (each is not self.see_why))
        column.addLayout(row)
        column.addWidget(self.keys)

    def show_keys(self, text: str) -> None:
        self.keys.setText(text)
        self.keys.setVisible(bool(text))

    def show_focus(self, focus: Focus) -> None:
        if not self.entry.hasFocus() and self.entry.text() != focus.state_label:
            self.entry.setText(focus.state_label)
            self.entry.setCursorPosition(0)
        self.showing.show_focus(focus)
        self.pair.show_focus(focus)
        step = "" if focus.episode_index is None else f" @{focus.episode_index}"
        self.mode.setText(self._pointer.cursor.mode + step)
        self._unpin.setVisible(bool(self._pointer.cursor.pinned))

    def edit(self) -> None:
        self.entry.setFocus()
        self.entry.selectAll()

    def _pin(self) -> None:
        try:
            self._pointer.cursor.pin_text(
                self._bookmarks().get(self.entry.text(), self.entry.text())
            )
        except JdrlError as error:
            self.failed.emit(str(error))
        else:
            self.entry.clearFocus()
            self.accepted.emit()
