"""The boxes for how long each first action is held, and for the noise on the policy."""

from functools import partial

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QDoubleSpinBox, QFormLayout, QMenu, QWidget, QWidgetAction

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.playing import LONGEST_EPISODE
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import holding
from jdrl_gui.ui.state.branching import Branching

_WIDTH = 330
_FIELDS = {
    "hold": (
        "Steps to hold",
        "Each branch repeats its first action for this many steps, because a single step often "
        "changes nothing.",
    ),
    "action_noise": (
        "Action noise",
        "For continuous actions, this is the noise's standard deviation as a fraction of half the "
        "action range. For discrete actions, it is the probability of a random action.",
    ),
    "observation_noise": (
        "Observation noise",
        "This is the noise's standard deviation, as a fraction of each observation variable's "
        "standard deviation over the stored episode.",
    ),
}


class HoldAndNoise(QMenu):
    """Under each box is its meaning, or else why this run cannot have it."""

    def __init__(self, branching: Branching, parent: QWidget) -> None:
        super().__init__(parent)
        self._branching, form = branching, QFormLayout()
        self.boxes = {name: QDoubleSpinBox() for name in _FIELDS}
        self.notes = {x: style.plain_label(role="quiet", wrap=True, pixels=11) for x in _FIELDS}
        for name, box in self.boxes.items():
            box.setKeyboardTracking(False)
            box.setRange(*((1, LONGEST_EPISODE) if name == "hold" else (0, 1)))
            box.setDecimals(0 if name == "hold" else 3)
            box.setSingleStep(1 if name == "hold" else 0.05)
            box.setAccessibleName(_FIELDS[name][0])
            box.valueChanged.connect(partial(self._change, name))
            style.sized(self.notes[name].setFixedWidth, _WIDTH)
            form.addRow(_FIELDS[name][0], box)
            form.addRow(self.notes[name])
        self.others = QCheckBox("Play the episode's own action once, and hold the others")
        self.others.clicked.connect(lambda on: branching.change(hold_others=on))
        form.addRow(self.others)
        self._boxes = QWidgetAction(self)
        self._boxes.setDefaultWidget(holding(form))
        self.addAction(self._boxes)

    def open_under(self, button: QWidget) -> None:
        for name, box in self.boxes.items():
            refusal = self._branching.refusal(**{name: 2 if name == "hold" else 0.1})
            self.notes[name].setText(refusal or _FIELDS[name][1])
            box.setEnabled(not refusal)
            with QSignalBlocker(box):
                box.setValue(getattr(self._branching.options, name))
        self.others.setEnabled(self.boxes["hold"].isEnabled())
        self.others.setChecked(self._branching.options.hold_others)
        self.removeAction(self._boxes)  # a menu measures an action only when it is added
        self.addAction(self._boxes)
        self.popup(button.mapToGlobal(button.rect().bottomLeft()))
        for box in [each for each in self.boxes.values() if each.isEnabled()][:1]:
            box.setFocus()
            box.selectAll()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return QWidget.focusNextPrevChild(self, forwards)  # a menu's own would skip the boxes

    def _change(self, name: str, value: float) -> None:
        try:
            self._branching.change(**{name: round(value) if name == "hold" else value})
        except JdrlError as error:  # another run has opened meanwhile
            self.notes[name].setText(str(error))
