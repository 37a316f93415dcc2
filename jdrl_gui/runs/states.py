"""From a state as the user gives it: a name, numbers, a bookmark, or "@N" for a step."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.runs.snapshot import Snapshot


def episode_index(snapshot: Snapshot, state: StateLike | None) -> int | None:
    """N for "@N", 0 for None, and None for any other way to give a state."""
    if state is None:
        return 0
    state = _looked_up(snapshot, state)
    if not (isinstance(state, str) and state.strip().startswith("@")):
        return None
    if state.strip() in snapshot.simulator.space.names:
        return None
    number, last = state.strip()[1:], len(snapshot.episode.states) - 1
    if not (number.isdecimal() and len(number) < 10 and int(number) <= last):
        raise JdrlError(f"There is no step {state}: the stored episode runs from @0 to @{last}.")
    return int(number)


def find_state(snapshot: Snapshot, state: StateLike | None) -> Array:
    index = episode_index(snapshot, state)
    if index is not None:
        return np.asarray(snapshot.episode.states[index])
    assert state is not None
    return snapshot.simulator.parse(_looked_up(snapshot, state))


def _looked_up(snapshot: Snapshot, state: StateLike) -> StateLike:
    """A state's own name wins over a bookmark's."""
    if not isinstance(state, str) or state in snapshot.simulator.space.names:
        return state
    return snapshot.bookmarks.get(state, state)
