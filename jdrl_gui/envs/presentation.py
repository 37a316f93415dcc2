"""How an environment is shown and steered. Nothing here changes a return."""

import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Picture, Scene

_ARROW_KEYS = {"Left": "LEFT", "Right": "RIGHT", "Up": "UP", "Down": "DOWN"}
_CACHE_BYTES = 200 << 20


@dataclass(frozen=True)
class Grid:
    """States laid out row by row from the top left."""

    rows: int
    columns: int
    moves: Sequence[tuple[int, int]]
    """Each action's direction as (right, down)."""
    marks: Mapping[int, str] = field(default_factory=dict)
    note: str = ""


class _Cache:
    """Pictures by state, of which the least recently used are dropped."""

    def __init__(self) -> None:
        self._scenes: dict[Hashable, Scene] = {}
        self._bytes, self._lock = 0, threading.Lock()

    def get(self, state: Array) -> Scene | None:
        with self._lock:
            if scene := self._scenes.pop(key := state_key(state), None):
                self._scenes[key] = scene
        return scene

    def put(self, state: Array, scene: Scene) -> None:
        with self._lock:
            if self._scenes.setdefault(state_key(state), scene) is scene:
                self._bytes += bytes_of(scene)
            while self._bytes > _CACHE_BYTES:
                self._bytes -= bytes_of(self._scenes.pop(next(iter(self._scenes))))


def state_key(state: Array) -> Hashable:
    """Two states that give one observation may still look different, so their routes decide."""
    return (state[0].trajectory or state[0]) if state.dtype == object else state.tobytes()


def bytes_of(scene: Scene) -> int:
    return sum(each.pixels.nbytes for each in scene.items if isinstance(each, Picture))


@dataclass(frozen=True)
class Presentation:
    picture: Callable[[Array, int | None], Scene | None] | None = None
    """Draws a state and the action taken there. It gives None for a state that it cannot draw."""
    slow: bool = False
    """Whether the window must not wait for a picture. They are then cached, by the state alone."""
    frame_rate: float = 3.0
    """Steps per second when an episode is played in the window."""
    arrow_keys: Mapping[str, str] = field(default_factory=_ARROW_KEYS.copy)
    """The action that each key plays when the user steers, if there is one of that name."""
    action_labels: tuple[str, ...] | None = None
    """Labels for display, if the actions' own names, which files and JSON keep, are unclear."""
    twins: Sequence[tuple[int, ...]] = ()
    """Groups of actions that nearly always have the same effect, and are not worth comparing."""
    ball: Callable[[Array], tuple[float, float] | None] | None = None
    """Where in the picture the thing to watch is, while it is in play. It leaves a trail."""
    grid: Grid | None = None
    slider: str = ""
    """An option of the environment, from 0 to 1, that is worth a slider."""
    cache: _Cache = field(default_factory=_Cache, init=False, compare=False)

    def draw(self, state: Array, action: int | None = None) -> Scene | None:
        if not (self.picture and self.slow):
            return self.picture(state, action) if self.picture else None
        if not (scene := self.cache.get(state)) and (scene := self.picture(state, None)):
            self.cache.put(state, scene)
        return scene
