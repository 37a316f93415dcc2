"""The switch between the learned distribution, the true one, and both."""

from PySide6.QtWidgets import QButtonGroup, QHBoxLayout, QToolButton, QWidget

from jdrl_gui.plots.focus import SHOWINGS, Focus
from jdrl_gui.plots.labels import learned_label
from jdrl_gui.ui.state.viewpoint import Viewpoint

_TIPS = {
    "learned": "Draw what the agent believes, or for JIPE the Gaussian with its moments",
    "true": "Draw what this policy really earns",
    "both": "Draw the truth, with the other outlined over it",
}


class ShowingSwitch(QWidget):
    def __init__(self, viewpoint: Viewpoint) -> None:
        super().__init__()
        self.buttons = {name: QToolButton() for name in SHOWINGS}
        group, row = QButtonGroup(self), QHBoxLayout(self)
        row.setContentsMargins(0, 0, 0, 0)
        row.setSpacing(0)
        for index, (name, button) in enumerate(self.buttons.items()):
            button.setObjectName("segment")
            button.setText(name.capitalize())
            button.setToolTip(f"{_TIPS[name]} (V)")
            button.setCheckable(True)
            group.addButton(button, index)
            row.addWidget(button)
        group.idClicked.connect(lambda index: viewpoint.set_showing(SHOWINGS[index]))
        self.setEnabled(False)

    def show_focus(self, focus: Focus) -> None:
        self.setEnabled(not focus.snapshot.setup.kind.samples)
        self.buttons["learned"].setText(learned_label(focus).split()[0].capitalize())
        self.buttons[focus.showing].setChecked(True)
