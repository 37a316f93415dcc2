"""What a user can choose about how a distribution is looked at, each as a small value."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.deciding.paired_episodes import Outcome
from jdrl_gui.analysis.deciding.traits import Region
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.spaces import StateSpace


class Risk(NamedTuple):
    """The tail's share for the quantile and CVaR, and the threshold if the user has set one."""

    level: float = 0.1
    threshold: float | None = None


class Camera(NamedTuple):
    """Degrees."""

    azimuth: float = -28.0
    elevation: float = 27.0


class Why(NamedTuple):
    """Which episodes to watch."""

    outcome: Outcome = "typical"
    step: int | None = None
    """None shows the whole of them."""
    region: Region | None = None


class Reviewing(NamedTuple):
    """A review, and the part of it that is looked at."""

    review: Review
    episode: int | None = None
    """Its number in the review's list."""
    mistake: int | None = None
    """An index into `review.mistakes`."""
    has_cursor: bool = True
    """Whether the selection's step is one of that episode's, and so is marked on its curves."""


class Planning(NamedTuple):
    """The frontier's levels, unless they are the usual ones, and where its episodes start."""

    levels: str | tuple[float, ...] | None = None
    from_state: bool = False


class Listing(NamedTuple):
    """The order of the table of states, and the conditions on its rows."""

    sort: str | None = None
    where: str | None = None


class MapSlice(NamedTuple):
    """The plane that a map shows: two dimensions vary, and the rest stay as in `through`."""

    axes: tuple[int, int]
    through: tuple[float, ...]

    def states(self, x: Array, y: Array) -> Array:
        states = np.tile(self.through, (len(x), 1))
        states[:, self.axes[0]], states[:, self.axes[1]] = x, y
        return states

    def grid(self, space: StateSpace, cells: int) -> Array:
        """The centres of a square grid of cells over the plane, row by row from the bottom."""
        centres = (np.arange(cells) + 0.5) / cells
        x, y = (
            each.low + (each.high - each.low) * centres
            for each in (space.dimensions[axis] for axis in self.axes)
        )
        return self.states(np.tile(x, cells), np.repeat(y, cells))
