"""The episode strip."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QToolButton

from jdrl_gui.ui.pointer import Pointer, Target
from jdrl_gui.ui.views.pointable import PointableCard


class EpisodeCard(PointableCard):
    def __init__(self, pointer: Pointer, play: QAction) -> None:
        super().__init__("episode", pointer)
        button = QToolButton(autoRaise=True)
        button.setDefaultAction(play)
        button.setFixedHeight(20)
        self.controls.addWidget(button)

    def target_at(self, x: float, y: float) -> Target:
        return self.pointer.episode_step(x)
