"""What was made of a user's MDP, so that a slip in its file shows."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Hashable

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.sheets.sheet import some_of
from jdrl_gui.envs.simulator import Simulator

_MOST_NAMED, _MOST_COMPARISONS, _ALIKE = 5, 20_000, 0.75


def understood(task: Simulator) -> str:
    table, names = task.table, np.array(task.space.names, dtype=object)
    assert table is not None

    def named(states: Array) -> str:
        return some_of(names[states].tolist(), _MOST_NAMED)

    flagged = table.terminal & (table.probability > 0) & ~table.terminal_states[table.next_state]
    count = int(flagged[table.available].sum())
    endings = [f"terminal: {named(table.terminal_states)}"] * bool(table.terminal_states.any())
    endings += [f"{_counted(count, 'outcome')} marked terminal"] * bool(count)
    unreached = np.setdiff1d(table.live_states, table.reachable_states)
    return "; ".join(
        [
            _counted(table.size, "state"),
            f"{_counted(len(task.actions), 'action')} ({some_of(task.actions, _MOST_NAMED)})",
            f"start: {named(table.start_probability > 0)}",
            *(endings or ["nothing is terminal"]),
            *[f"unreachable: {named(unreached)}"] * bool(len(unreached)),
        ]
    )


def near_misses(suspects: list[str], sound: list[str]) -> list[tuple[str, str]]:
    """Suspects that are nearly one of the sound names, each with that name."""
    peers: defaultdict[Hashable, list[str]] = defaultdict(list)
    for name in sound:
        peers[_indices(name)].append(name)
    found, budget = list[tuple[str, str]](), _MOST_COMPARISONS
    for name in suspects:
        others = {_letters(each): each for each in peers[_indices(name)][:budget]}
        budget -= len(others)
        near = difflib.get_close_matches(_letters(name), others, 1, _ALIKE)
        found += [(name, others[each]) for each in near]
    return found[:_MOST_NAMED]


def likely_slips(task: Simulator, unflagged: Collection[int]) -> list[str]:
    """A misspelt next state ends the episode, and a misspelt action is one that others lack.

    `unflagged` holds the states that some row enters without calling that terminal.
    """
    table, names = task.table, task.space.names
    assert table is not None
    ends = [names[each] for each in sorted(unflagged) if table.terminal_states[each]]
    found = [
        f"'{name}' has no rows, so it is terminal. Should it be '{near}'?"
        for name, near in near_misses(ends, [names[each] for each in table.live_states])
    ]
    has = table.available[table.live_states]
    for action in np.flatnonzero(has.sum(0) == 1).tolist():
        lacked = ~has[has[:, action].argmax()] & (has.sum(0) > 1)
        others = [task.actions[each] for each in np.flatnonzero(lacked)]
        for name, near in near_misses([task.actions[action]], others):
            found.append(f"Only one state has the action '{name}'. Should it be '{near}'?")
    return found


def _indices(name: str) -> Hashable:
    """s9 is no slip for s10, nor room A for room B."""
    found = re.findall(r"-?\d+|(?<![^\W_])[^\W\d_](?![^\W_])(?=\W*$)", name.casefold())
    return tuple(each.lstrip("0") for each in found)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", name.casefold()) or name


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
