"""The state and pair. Hovering previews a state, a click pins it, or it follows the agent."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.action_gaps import next_critical
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.selection import ANY_START
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.states import episode_index, find_state
from jdrl_gui.ui.state.viewpoint import Viewpoint


class Target(NamedTuple):
    state: Array
    episode_index: int | None = None
    critical: bool = False
    """It was jumped to because the choice matters, so the pair is its best and worst actions."""


def episode_step(snapshot: Snapshot, index: float) -> Target:
    """The nearest that the stored episode has."""
    states = snapshot.episode.states
    nearest = min(max(round(index), 0), len(states) - 1)
    return Target(states[nearest], nearest)


class Cursor:
    def __init__(
        self, shown: Callable[[], Focus | None], changed: Callable[[], object], viewpoint: Viewpoint
    ) -> None:
        self._shown, self._changed, self._viewpoint = shown, changed, viewpoint
        self.hovered: Target | None = None
        self.pinned: Target | None = None
        self.position = 0.0
        """The step of the stored episode that it returns to."""
        self.pair: tuple[int, int] | None = None
        """None follows the state."""

    @property
    def chosen(self) -> Target | None:
        """None while it follows the agent."""
        return self.hovered or self.pinned

    @property
    def mode(self) -> str:
        return "preview" if self.hovered else "pinned" if self.pinned else "following"

    def hover(self, target: Target | None) -> None:
        if target and self.pinned and same_state(target.state, self.pinned.state):
            target = None
        self.hovered = target
        self._changed()

    def pin(self, target: Target) -> None:
        self.pinned, self.hovered = target, None
        if target.episode_index is not None:
            self.position = target.episode_index
        self._viewpoint.look_at(target.state)
        self._changed()

    def pin_text(self, text: str) -> None:
        if (focus := self._shown()) and focus.snapshot.start_truth and text == ANY_START:
            self.follow()
        elif focus:
            self.pin(Target(find_state(focus.snapshot, text), episode_index(focus.snapshot, text)))

    def follow(self) -> None:
        self.pinned = self.hovered = None
        if focus := self._shown():
            self._viewpoint.look_at(focus.snapshot.simulator.space.centre)
        self._changed()

    def nudge(self, right: int, up: int) -> None:
        if (focus := self._shown()) and (state := _neighbour(focus, right, up)) is not None:
            self.pin(Target(state))

    def move_in_episode(self, steps: int) -> None:
        if focus := self._shown():
            self.pin(episode_step(focus.snapshot, int(self.position) + steps))

    def jump_to_critical(self, direction: int) -> None:
        if focus := self._shown():
            step = next_critical(focus.snapshot, int(self.position), direction)
            if step is not None:
                self.pair = None
                self.pin(episode_step(focus.snapshot, step)._replace(critical=True))

    def set_pair(self, pair: tuple[int, int] | None) -> None:
        self.pair = pair
        self._changed()

    def next_pair(self) -> None:
        if (focus := self._shown()) and len(focus.available) > 1:
            pairs = list(itertools.permutations(focus.available, 2))
            first, second = pairs[(pairs.index(focus.pair) + 1) % len(pairs)]
            self.set_pair((first, second))


def _neighbour(focus: Focus, right: int, up: int) -> Array | None:
    """The state one step away on the map, for those who have only the keyboard."""
    env, plane = focus.snapshot.simulator, focus.map_slice
    if env.table:
        grid = env.presentation.grid
        state = focus.place + right - up * (grid.columns if grid else 1)
        return np.asarray(state) if 0 <= state < env.space.size else None
    if env.listing and (listed := env.listing.found) is not None:
        here = np.flatnonzero(listed[:, 0] == focus.state[0])
        return np.asarray(listed[(here.sum() + right + up) % len(listed)])
    if plane is None:
        return None
    moved = focus.state.copy()
    for axis, way in zip(plane.axes, (right, up), strict=True):
        each = env.space.dimensions[axis]
        moved[axis] = round(
            np.clip(moved[axis] + way * (each.high - each.low) / 40, each.low, each.high), 4
        )
    return moved
