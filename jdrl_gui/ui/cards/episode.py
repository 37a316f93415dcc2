"""The episode strip."""

from PySide6.QtGui import QAction

from jdrl_gui.ui.cards.pointable import PointableCard
from jdrl_gui.ui.state.cursor import Target, episode_step
from jdrl_gui.ui.state.pointer import Pointer


class EpisodeCard(PointableCard):
    def __init__(self, pointer: Pointer, play: QAction) -> None:
        super().__init__("episode", pointer)
        self.add_control(play)
        self._turned = 0.0
        self.body.scrolled.connect(self._scroll)

    def _scroll(self, notches: float) -> None:
        """One step for each notch, since a pixel of a long episode spans many."""
        self._turned -= notches
        if steps := int(self._turned):
            self._turned -= steps
            if self.focus:
                step = (self.focus.episode_index or 0) + steps
                self.pointer.cursor.pin(episode_step(self.focus.snapshot, step))

    def target_at(self, x: float, y: float) -> Target | None:
        return episode_step(self.focus.snapshot, x) if self.focus else None
