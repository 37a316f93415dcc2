"""Controls that change an exactly solved environment or its policy, so that the answer follows."""

from typing import cast

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QStandardItemModel
from PySide6.QtWidgets import QComboBox, QHBoxLayout, QSlider, QWidget

from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.edits import with_action, with_option
from jdrl_gui.runs.setup import Setup
from jdrl_gui.ui.painting import style


class WhatIf(QWidget):
    edited = Signal(object, object)
    """The request and its inputs."""

    def __init__(self) -> None:
        super().__init__()
        self.focus: Focus | None = None
        self.action, self.slider = QComboBox(), QSlider(Qt.Orientation.Horizontal)
        self.action.setToolTip(
            "The policy's action in this state. A right click on a cell works too"
        )
        self.action.setPlaceholderText("mixed")
        self.action.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.action.setMinimumContentsLength(4)
        self.slider.setRange(0, 100)
        self.slider.setPageStep(5)
        self._option = style.plain_label(role="quiet")
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        for widget in (
            style.plain_label("policy", "quiet"),
            self.action,
            self._option,
            self.slider,
        ):
            widget.setFont(style.font(11))
            row.addWidget(widget, int(widget in (self.action, self.slider)))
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
        chances = snapshot.policy.probabilities(focus.state[None])[0]
        self.action.setEnabled(not focus.is_terminal)
        listed = cast(QStandardItemModel, self.action.model())
        for action, legal in enumerate(snapshot.simulator.available(focus.state[None])[0]):
            listed.item(action).setEnabled(bool(legal))
        self.action.setCurrentIndex(int(chances.argmax()) if chances.max() == 1 else -1)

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
            if not self.slider.isSliderDown():
                self.slider.blockSignals(True)
                self.slider.setValue(round(100 * value))
                self.slider.blockSignals(False)

    def _slide(self, percent: int) -> None:
        if self._setup:
            name = self._setup.simulator.presentation.slider
            self.edited.emit(*with_option(self._setup, name, percent / 100))
