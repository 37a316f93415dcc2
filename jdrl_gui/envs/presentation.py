"""How an environment is shown and steered. Nothing here changes a return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Scene

_ARROW_KEYS = {"Left": "LEFT", "Right": "RIGHT", "Up": "UP", "Down": "DOWN"}


@dataclass(frozen=True)
class Grid:
    """States laid out row by row from the top left."""

    rows: int
    columns: int
    moves: Sequence[tuple[int, int]]
    """Each action's direction as (right, down)."""
    marks: Mapping[int, str] = field(default_factory=dict)
    note: str = ""


@dataclass(frozen=True)
class Presentation:
    picture: Callable[[Array, int | None], Scene | None] | None = None
    """Draws a state and the action taken there. It gives None for a state that it cannot draw."""
    frame_rate: float = 3.0
    """Steps per second when an episode is played in the window."""
    arrow_keys: Mapping[str, str] = field(default_factory=_ARROW_KEYS.copy)
    """The action that each key plays when the user steers, if there is one of that name."""
    action_labels: tuple[str, ...] | None = None
    """For the eye, where the actions' own names, which files and JSON keep, say too little."""
    twins: Sequence[tuple[int, ...]] = ()
    """Groups of actions that nearly always do the same, and so make a dull pair."""
    ball: Callable[[Array], tuple[float, float] | None] | None = None
    """Where in the picture the thing to watch is, while it is in play. It leaves a trail."""
    grid: Grid | None = None
    slider: str = ""
    """An option of the environment, from 0 to 1, that is worth a slider."""

    def draw(self, state: Array, action: int | None = None) -> Scene | None:
        return self.picture(state, action) if self.picture else None
