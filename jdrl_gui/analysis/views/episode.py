"""The stored episode, as each action's mean return at every step of it."""

from functools import lru_cache

import numpy as np

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import (
    Axis,
    Canvas,
    Chart,
    Line,
    Markers,
    Plot,
    Table,
    number,
    padded,
    vertical,
)
from jdrl_gui.base.arrays import Array
from jdrl_gui.runs.snapshot import Snapshot

_MOST_STEPS_MARKED = 40


def episode(focus: Focus, canvas: Canvas) -> Plot:
    played, means = focus.snapshot.episode, _means(focus.snapshot)
    steps, limits = np.arange(len(means)), padded(means, 0.12)
    colours = [key.colour for key in focus.action_keys]
    lines = [Line(steps, each, colour, 1.0) for each, colour in zip(means.T, colours, strict=True)]
    markers = [Markers(line.x, line.y, line.colour, 5) for line in lines]
    if focus.episode_index is not None:
        lines.append(vertical(focus.episode_index, limits, "accent"))

    def table() -> Table:
        task = focus.snapshot.simulator
        return Table.of(
            [
                ("step", steps),
                ("state", [task.space.format(state) for state in played.states]),
                ("action", [*(task.actions[action] for action in played.actions), None]),
                ("reward", [*played.rewards.tolist(), None]),
                *((f"mean of {n}", each) for n, each in zip(focus.actions, means.T, strict=True)),
            ]
        )

    chart = Chart(
        Axis("step of the episode", padded(steps, 0.02), whole=True),
        Axis("mean return", limits),
        lines,
        markers if len(steps) <= _MOST_STEPS_MARKED else (),
    )
    note = f"{len(played.actions)} steps, for a total reward of {number(played.rewards.sum())}."
    # In a narrow panel, the other views' legends name the colours.
    return Plot("Episode", chart, table, note, focus.action_keys if canvas.width > 440 else ())


@lru_cache(maxsize=1)
def _means(snapshot: Snapshot) -> Array:
    states = snapshot.episode.states
    terminal = snapshot.simulator.is_terminal(states)
    return np.where(terminal[:, None], np.nan, snapshot.model.means(states))
