"""The speed at which the quick learners are shown. It is remembered."""

from PySide6.QtWidgets import QToolButton

from jdrl_gui.ui.commands import tick
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.painting.controls import tool_button
from jdrl_gui.ui.workers.pacing import SPEEDS

_USUAL = "Normal"
_TIP = (
    "<p>The speed of training. Many runs would learn in a second or two, so their early steps "
    "are slowed down for you to watch. The speed changes no result.</p>"
)


class Speed(Controller):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        commands = parts.commands
        self.button = tool_button(_USUAL)
        self.button.setObjectName("speed")
        self.button.setToolTip(_TIP)
        self.button.setMenu(commands.speed_menu)
        self.button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
        commands.speeds.triggered.connect(lambda action: self.choose(action.data()))
        commands.slower.triggered.connect(lambda: self._shift(-1))
        commands.faster.triggered.connect(lambda: self._shift(1))
        saved = str(prompts.preferences().value("speed"))
        self._use(saved if saved in SPEEDS else _USUAL)

    def choose(self, name: str) -> None:
        prompts.preferences().setValue("speed", name)
        self._use(name)

    def _use(self, name: str) -> None:
        self.name = name
        tick(self._commands.speeds, name)
        self.button.setText(f"Speed: {name.split()[0].lower()}")
        self._session.training.set_slowness(SPEEDS[name])

    def _shift(self, direction: int) -> None:
        names = list(SPEEDS)
        self.choose(names[min(max(names.index(self.name) + direction, 0), len(names) - 1)])
