"""Summarises how a user's MDP was read, so that a mistake in the file is noticed."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.sheets.cells import some_of
from jdrl_gui.envs.simulator import Simulator

_MOST_NAMED = 5


def understood(env: Simulator) -> str:
    table, names = env.table, np.array(env.space.names, dtype=object)
    assert table is not None

    def named(states: Array) -> str:
        return some_of(names[states].tolist(), _MOST_NAMED)

    flagged = table.terminal & (table.probability > 0) & ~table.terminal_states[table.next_state]
    count = int(flagged[table.available].sum())
    unreached = np.setdiff1d(table.live_states, table.reachable_states)
    parts = [
        _counted(table.size, "state"),
        f"{_counted(len(env.actions), 'action')} ({some_of(env.actions, _MOST_NAMED)})",
        f"start: {named(table.start_probability > 0)}",
    ]
    if table.terminal_states.any():
        parts.append(f"terminal: {named(table.terminal_states)}")
    elif not count:
        parts.append("no terminal state")
    if count:
        parts.append(f"{_counted(count, 'outcome')} marked terminal")
    if len(unreached):
        parts.append(f"unreachable: {named(unreached)}")
    return "; ".join(parts)


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
