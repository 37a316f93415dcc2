"""Controls that change an exactly solved environment or its policy, so that the answer follows."""

from typing import cast

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent, QStandardItemModel
from PySide6.QtWidgets import QBoxLayout, QComboBox, QLayout, QSizePolicy, QWidget

from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.edits import with_action, with_option
from jdrl_gui.runs.setup import Setup
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Slider,
    row,
)

_LEAST_SLIDER, _ONE_LINE = 50, 270
_ACTION_TIP = "The policy's action in this state. A right click on a cell works too"


class WhatIf(QWidget):
    edited = Signal(object, object)
    """The request and its inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.focus: Focus | None = None
        self.action, self.slider = QComboBox(placeholderText="mixed"), Slider(0, 100, 5)
        self.action.setToolTip(_ACTION_TIP)
        self.action.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.action.setMinimumContentsLength(4)
        self.action.setFont(style.font(11))
        label = style.plain_label("policy", "quiet", pixels=11)
        self._option = style.plain_label(role="quiet", pixels=11)
        style.sized(self.slider.setMinimumWidth, _LEAST_SLIDER)
        choosing, sliding = row(label, (self.action, 1)), row(self._option, (self.slider, 1))
        self._lines = row((choosing, 1), (sliding, 1))
        self._lines.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setLayout(self._lines)
        self.action.activated.connect(
            lambda action: self.focus and self.choose(self._setup, int(self.focus.state), action)
        )
        self.slider.valueChanged.connect(self._slide)
        self._setup: Setup | None = None
        self.hide()

    def show_focus(self, focus: Focus) -> None:
        snapshot, self.focus = focus.snapshot, focus
        editable = snapshot.model.exact and snapshot.problem.memory.needs is None
        self.setVisible(editable)
        if not editable:
            return
        if snapshot.setup is not self._setup:
            self._setup = snapshot.setup
            self._show_env(snapshot.setup)
        probabilities = snapshot.policy.probabilities(focus.state[None])[0]
        self.action.setEnabled(not focus.is_terminal)
        listed = cast(QStandardItemModel, self.action.model())
        for action, legal in enumerate(snapshot.simulator.available(focus.state[None])[0]):
            listed.item(action).setEnabled(bool(legal))
        self.action.setCurrentIndex(int(probabilities.argmax()) if probabilities.max() == 1 else -1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow map, as in a comparison, the slider takes a line of its own."""
        way, is_narrow = QBoxLayout.Direction, self.width() < style.px(_ONE_LINE)
        self._lines.setDirection(way.TopToBottom if is_narrow else way.LeftToRight)

    def choose(self, setup: Setup | None, state: int, action: int) -> None:
        """A menu can stay open while another run arrives, and is then ignored."""
        if setup and setup is self._setup:
            self.edited.emit(*with_action(setup, state, action))

    def _show_env(self, setup: Setup) -> None:
        self.action.clear()
        self.action.addItems(setup.simulator.actions)
        name = setup.simulator.presentation.slider
        for widget in (self._option, self.slider):
            widget.setVisible(bool(name))
        if name:
            value = setup.settings.env_args[name]
            self._option.setText(f"{name.split('_')[0]} {value:.2f}")
            self.slider.setToolTip(f"The environment's {name}")
            self.slider.show_value(round(100 * value))

    def _slide(self, percent: int) -> None:
        if self._setup:
            name = self._setup.simulator.presentation.slider
            self.edited.emit(*with_option(self._setup, name, percent / 100))
