"""Says what the views are showing, and takes a typed state."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QGridLayout, QLineEdit, QSizePolicy, QToolButton, QWidget

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.findings import contest
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import caveat, provenance
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.panels.showing import ShowingSwitch
from jdrl_gui.ui.state.pointer import Pointer


class StateBar(QWidget):
    failed = Signal(str)
    accepted = Signal()

    def __init__(
        self, pointer: Pointer, follow: QAction, bookmarks: Callable[[], Mapping[str, str]]
    ) -> None:
        super().__init__()
        self._pointer, self._bookmarks = pointer, bookmarks
        self.entry = QLineEdit()
        self.entry.setToolTip("Type a state, a bookmark, or @N for a step of the episode")
        self.entry.setFixedWidth(215)
        self.entry.setFocusPolicy(Qt.FocusPolicy.ClickFocus)  # it has a shortcut, and eats others
        self.entry.returnPressed.connect(self._pin)
        self.mode = style.plain_label(role="quiet")
        self.mode.setFixedWidth(self.fontMetrics().horizontalAdvance("following @0000"))
        self.provenance = style.plain_label(wrap=True)
        self.provenance.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.caveat = style.plain_label(role="quiet", wrap=True)
        for label in (self.provenance, self.caveat):
            label.setFont(style.font(12 if label is self.provenance else 11))
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._unpin = QToolButton()
        self._unpin.hide()
        self._unpin.setDefaultAction(follow)
        policy = self._unpin.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._unpin.setSizePolicy(policy)

        self.showing = ShowingSwitch(pointer.viewpoint)
        grid = QGridLayout(self)
        grid.setContentsMargins(4, 0, 4, 0)
        grid.setVerticalSpacing(2)
        row = (
            style.plain_label("State", "heading"),
            self.entry,
            self.mode,
            self._unpin,
            self.showing,
            self.provenance,
        )
        for column, widget in enumerate(row):
            grid.addWidget(widget, 0, column)
        grid.setColumnStretch(len(row) - 1, 1)
        grid.addWidget(self.caveat, 1, 0, 1, len(row))
        self.keys = style.plain_label(wrap=True)
        self.keys.hide()
        self.finding = style.plain_label(wrap=True)
        self.finding.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.finding.hide()
        grid.addWidget(self.finding, 3, 0, 1, len(row))
        grid.addWidget(self.keys, 2, 0, 1, len(row))

    def show_keys(self, text: str) -> None:
        self.keys.setText(text)
        self.keys.setVisible(bool(text))

    def show_focus(self, focus: Focus) -> None:
        if not self.entry.hasFocus():
            self.entry.setText(focus.state_label)
        self.showing.show_focus(focus)
        step = "" if focus.episode_index is None else f" @{focus.episode_index}"
        self.mode.setText(self._pointer.cursor.mode + step)
        self._unpin.setVisible(bool(self._pointer.cursor.pinned))
        against = f"\nagainst {provenance(focus.comparison.snapshot)}" if focus.comparison else ""
        self.provenance.setText(provenance(focus.snapshot) + against)
        self.finding.setVisible(bool(focus.snapshot.setup.problem.contenders))
        self.finding.setText(contest(focus))
        self.caveat.setText(caveat(focus.snapshot))
        self.caveat.setVisible(bool(self.caveat.text()))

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
