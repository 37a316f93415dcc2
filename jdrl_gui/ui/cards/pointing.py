"""Views in which a point is a state, or a pair of actions."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction

from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.cards.grid import CardGrid
from jdrl_gui.ui.state.cursor import Target, episode_step
from jdrl_gui.ui.state.pointer import Pointer

POINTING = "Hover to preview a state, click to pin it, or press Esc to follow the agent."


def pin(pointer: Pointer, target: Target | None) -> None:
    """A click beside every state changes nothing."""
    if target:
        pointer.cursor.pin(target)


class PointableCard(Card):
    def __init__(self, view: str, pointer: Pointer, hint: str = "") -> None:
        super().__init__(view, f"{POINTING} {hint}")
        self.pointer = pointer
        self.body.awaits_plot = lambda: pointer.pending
        self.body.takes_drags = True
        self.body.setCursor(Qt.CursorShape.CrossCursor)
        self.body.hovered.connect(lambda x, y: pointer.hover(self.target_at(x, y)))
        self.body.left.connect(lambda: pointer.hover(None))
        self.body.pressed.connect(lambda x, y: pin(pointer, self.target_at(x, y)))

    def target_at(self, x: float, y: float) -> Target | None:
        raise NotImplementedError


class EpisodeCard(PointableCard):
    def __init__(self, pointer: Pointer, play: QAction) -> None:
        super().__init__(
            "episode", pointer, "Scroll with Shift to step, and press [ or ] to jump to a dot."
        )
        self.add_control(play)
        self.body.level = True
        self.body.stepped.connect(self._step)

    def _step(self, steps: int) -> None:
        """One step for each notch, since a pixel of a long episode spans many."""
        if self.focus:
            step = (self.focus.episode_index or 0) + steps
            self.pointer.cursor.pin(episode_step(self.focus.snapshot, step))

    def target_at(self, x: float, y: float) -> Target | None:
        return episode_step(self.focus.snapshot, x) if self.focus else None


class FrameCard(Card):
    """An environment that has a map and no picture needs only the map."""

    def __init__(self) -> None:
        super().__init__("frame")

    def suits(self, focus: Focus) -> bool:
        env = focus.snapshot.simulator
        return env.presentation.picture is not None or not env.has_map


class EstimatesGrid(CardGrid):
    def __init__(self, pointer: Pointer) -> None:
        super().__init__("estimates", POINTING, pointable=True)
        self.hovered.connect(lambda _, x, y: pointer.hover(self._target(x, y)))
        self.pressed.connect(lambda _, x, y: pin(pointer, self._target(x, y)))
        self.left.connect(lambda: pointer.hover(None))

    def _target(self, x: float, y: float) -> Target | None:
        if self.focus is None:
            return None
        space = self.focus.snapshot.simulator.space
        if space.names:
            return Target(np.asarray(min(max(round(x), 0), space.size - 1)))
        return Target(np.round([x, y], 4)) if space.size == 2 else None


class FixedPointsGrid(CardGrid):
    chosen = Signal(dict)

    def __init__(self) -> None:
        super().__init__("fixed-points", "Click to run the study there.", pointable=True)
        self.pressed.connect(self._choose)

    def _choose(self, _: int, x: float, y: float) -> None:
        if self.focus and (study := self.focus.snapshot.model.study) and study.error_maps:
            notches = len(study.error_maps[0].values) - 1
            place = (np.round(notches * np.clip([x, y], 0, 1)) / notches).tolist()
            self.chosen.emit(dict(zip(study.map_settings, place, strict=True)))
