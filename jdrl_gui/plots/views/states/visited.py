"""The states that exploring an environment has found, laid out by their observations."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.analysis.survey import rollouts_on_the_map
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import Dots, Item, Scene, Shape, Text, box
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.colouring import Colouring, pixels_of
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, ColourScale, Key, Plot, Table, shortened, text_width
from jdrl_gui.plots.theme import readable_on
from jdrl_gui.runs.snapshot import Snapshot

_SMALL = FONT - 1
_LEFT, _BELOW, _ABOVE, _BETWEEN = 34.0, 28.0, 14.0, 8.0
_MOST_BLOCKS, _MOST_KEYS = 4, 6


class _Board(NamedTuple):
    corners: Array
    size: Array
    values: Array
    scale: ColourScale
    items: list[Item]


def visited_map(focus: Focus, canvas: Canvas) -> Plot:
    snapshot, env = focus.snapshot, focus.snapshot.simulator
    assert env.listing
    states, board = env.listing.states(), _board(snapshot, canvas, focus.colouring)
    here = board.corners[states[:, 0] == focus.state[0]]
    cursor = [Shape(box(x, y, *board.size), None, "accent", 2.5) for x, y in here]

    def pick(x: float, y: float) -> Array | None:
        inside = ((board.corners <= (x, y)) & (board.corners + board.size > (x, y))).all(1)
        return np.asarray(states[inside.argmax()]) if inside.any() else None

    def table() -> Table:
        probabilities = snapshot.policy.probabilities(states).T if env.actions else ()
        policy = (
            (f"P({name})", each) for name, each in zip(env.actions, probabilities, strict=True)
        )
        names = list(map(env.space.format, states))
        return Table.of(
            [("state", names), *focus.colouring.columns(snapshot, states, board.values), *policy]
        )

    def readout(x: float, y: float) -> str:
        if (state := pick(x, y)) is None:
            return ""
        row = (states[:, 0] == state[0]).argmax()
        value = with_interval(board.values[row], focus.colouring.interval(snapshot, state))
        return f"state {env.space.format(state)}\n{board.scale.label or focus.colour}  {value}"

    note = f"Exploration found {len(states):,} states."
    note += " A dot shows the most likely action." if env.actions else ""
    keys = [Key(name, f"action:{index}", "dot") for index, name in enumerate(focus.moves)]
    return Plot(
        "State map",
        Scene(canvas.width, canvas.height, cursor, pick, board.items),
        table,
        " ".join([note, *sampling_note(snapshot)]),
        keys * (len(keys) <= _MOST_KEYS),
        board.scale,
        readout,
    )


def sampling_note(snapshot: Snapshot) -> list[str]:
    if not snapshot.is_evaluation or snapshot.problem.is_certain:
        return []
    return [f"Each Monte Carlo estimate has {rollouts_on_the_map(snapshot.simulator)} rollouts."]


@lru_cache(maxsize=2)
def _board(snapshot: Snapshot, canvas: Canvas, colouring: Colouring) -> _Board:
    env, theme = snapshot.simulator, canvas.theme
    assert env.listing
    states = env.listing.states()
    seen = np.array([env.space.coordinates(each) for each in states], dtype=int)
    corners, size, items = _by_axes(seen, env.space.labels, canvas) or _as_tiles(len(seen), canvas)
    named, values = not items, colouring.values(snapshot, states)
    scale = colouring.scale(snapshot, values, theme.tint, theme)
    probabilities = (
        snapshot.policy.probabilities(states) if env.actions else np.ones((len(states), 2))
    )
    gap = min(*size, 24) / 12
    alone = (probabilities == probabilities.max(1, keepdims=True)).sum(1) == 1
    likeliest = np.where(alone, probabilities.argmax(1), -1)
    pixels = pixels_of(values, scale, theme)
    for (x, y), pixel, value, state in zip(corners, pixels, values, states, strict=True):
        items.append(Shape(box(x, y, *(size - gap)), "#{:02x}{:02x}{:02x}".format(*pixel)))
        ink, roomy = readable_on(pixel), size[0] >= 44 and size[1] >= 40
        if named and size[1] >= 20:
            name = shortened(env.space.format(state), size[0] - 6, _SMALL)
            items.append(Text(x + 3, y + 8, name, _SMALL, ink, "left"))
        if roomy and math.isfinite(value):
            corner = x + size[0] - 5, y + size[1] - 10
            items.append(Text(*corner, number(value), _SMALL, f"{ink}@0.75", "right"))
    for action in np.unique(likeliest[alone]):
        centres = corners[likeliest == action] + (size - gap) / 2
        items.append(
            Dots(centres, np.full(len(centres), min(*size, 26) * 0.42), f"action:{action}")
        )
    return _Board(corners, size, values, scale, items)


def _by_axes(
    seen: Array, labels: tuple[str, ...], canvas: Canvas
) -> tuple[Array, Array, list[Item]] | None:
    """The two entries with the most values are the axes, and the rest pick a block."""
    if len(labels) < 2:
        return None
    across, up, *rest = sorted(range(len(labels)), key=lambda each: -len(set(seen[:, each])))
    blocks, block = np.unique(seen[:, rest], axis=0, return_inverse=True)
    if len(blocks) > _MOST_BLOCKS:
        return None
    (xs, column), (ys, row) = (
        np.unique(seen[:, each], return_inverse=True) for each in (across, up)
    )
    above, room = _ABOVE * bool(rest), (canvas.width - _LEFT) / len(blocks)
    size = np.minimum(
        [(room - _BETWEEN) / len(xs), (canvas.height - _BELOW - above) / len(ys)], (110, 70)
    )
    lefts, floor = _LEFT + room * np.arange(len(blocks)), above + len(ys) * size[1]
    width, every = (
        len(xs) * size[0],
        np.ceil((text_width("000", _SMALL), _SMALL) / size).astype(int),
    )
    items: list[Item] = [Text(6, (above + floor) / 2, labels[up], _SMALL, angle=90)]
    for place, value in list(enumerate(ys))[:: every[1]]:
        items.append(
            Text(_LEFT - 4, floor - (place + 0.5) * size[1], str(value), _SMALL, "muted", "right")
        )
    for left, held in zip(lefts, blocks, strict=True):
        title = ", ".join(
            f"{labels[each]} = {value}" for each, value in zip(rest, held, strict=True)
        )
        items.append(Text(left + width / 2, 6, shortened(title, room, _SMALL), _SMALL))
        items.append(Text(left + width / 2, floor + 21, labels[across], _SMALL))
        for place, value in list(enumerate(xs))[:: every[0]]:
            items.append(
                Text(left + (place + 0.5) * size[0], floor + 7, str(value), _SMALL, "muted")
            )
    corners = np.column_stack([lefts[block] + column * size[0], floor - (row + 1) * size[1]])
    return corners, size, items


def _as_tiles(count: int, canvas: Canvas) -> tuple[Array, Array, list[Item]]:
    columns = min(math.ceil(math.sqrt(count * canvas.width / canvas.height / 1.6)), count)
    size = np.minimum(
        [canvas.width / columns, canvas.height / math.ceil(count / columns)], (190, 110)
    )
    row, column = np.divmod(np.arange(count), columns)
    return np.column_stack([column, row]) * size, size, []
