"""Two paired episodes, drawn side by side and as running returns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jdrl_gui.analysis.deciding.paired_episodes import PairedEpisodes
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box, placed
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.pictures import PicturesQuery
from jdrl_gui.plots.plot import (
    FONT,
    Axis,
    Canvas,
    Chart,
    Key,
    Line,
    Markers,
    Plot,
    Table,
    padded,
    shortened,
    vertical,
)
from jdrl_gui.plots.views.deciding.paths import MEET_COLOUR, PART_COLOUR, paths
from jdrl_gui.plots.views.states.board import Cells
from jdrl_gui.plots.views.states.observation import observation_scene

_LINE, _GAP, _SMALL = 15.0, 8.0, FONT - 1
_FRAME_WIDTH, _TILE_WIDTH, _BOARD_WIDTH, _NUMBERS_WIDTH = 135, 95, 190, 165
_SLOW_COLUMNS = 6
RUNNING = "Running returns"


@dataclass(frozen=True)
class Sides:
    focus: Focus
    found: PairedEpisodes
    names: Sequence[str]
    colours: list[str]
    first: int = 0
    """The number that their first step is shown under, and that `focus.why.step` counts by."""
    frame_width: int = _FRAME_WIDTH
    """The least, in a strip."""

    @property
    def step(self) -> int | None:
        """How far into them the pictures are, or None for a strip of the whole."""
        step = self.focus.why.step
        return None if step is None else min(max(step - self.first, 0), self.found.length)

    def frames(self, most: int) -> list[Focus]:
        """For an animation."""
        focus, steps = self.focus, self.found.key_steps(most)
        return [replace(focus, why=focus.why._replace(step=self.first + x)) for x in steps]


def pictures(sides: Sides) -> PicturesQuery | None:
    """Each episode's at the step that is shown, or else at each step that a strip may show."""
    found, step = sides.found, sides.step
    # Those of a narrow strip come first.
    keys = (x for columns in range(2, _SLOW_COLUMNS + 1) for x in found.key_steps(columns))
    steps = {x: x for x in keys} if step is None else {None: step}
    states = {
        (side, place): np.asarray(episode.states[min(at, len(episode.actions))])
        for place, at in steps.items()
        for side, episode in enumerate(found.episodes)
    }
    return PicturesQuery.of(found.env, dict(states.items()))


def side_by_side(sides: Sides, title: str, note: str, canvas: Canvas) -> Plot:
    found, step, env = sides.found, sides.step, sides.found.env
    tiles = bool(env.table) and env.presentation.picture is None
    if env.presentation.grid:
        steps = found.key_steps(int(canvas.width // _BOARD_WIDTH) or 1) if step is None else [step]
        items = _boards(sides, steps if step is not None or steps[1:] else [found.length], canvas)
    elif step is None:
        drawn = env.presentation.picture or env.space.has_images
        most = canvas.width // (
            _TILE_WIDTH if tiles else sides.frame_width if drawn else _NUMBERS_WIDTH
        )
        most = min(most, _SLOW_COLUMNS) if env.presentation.slow and canvas.live else most
        items = _strip(sides, found.key_steps(max(int(most), 2)), canvas)
    elif tiles:
        count = min(max(int(canvas.width // _TILE_WIDTH), 2), found.length + 1)
        first = min(max(step - count // 2, 0), found.length + 1 - count)
        items = _strip(sides, range(first, first + count), canvas)
    else:
        items = _panes(sides, step, canvas)
    earned = zip(sides.names, found.point, sides.colours, strict=True)
    keys = [Key(f"{name} earns {number(value, 4)}", colour) for name, value, colour in earned]
    return Plot(title, Scene(canvas.width, canvas.height, items), lambda: _table(sides), note, keys)


def _boards(sides: Sides, steps: Sequence[int], canvas: Canvas) -> list[Item]:
    """A wide grid's go in two rows."""
    found, grid, items = sides.found, sides.found.env.presentation.grid, list[Item]()
    assert grid is not None
    rows = 2 if len(steps) > 2 and grid.columns > 2 * grid.rows else 1
    columns, lines = -(-len(steps) // rows), 1 if steps[1:] else 2
    width, height = canvas.width / columns, canvas.height / rows
    room = replace(canvas, width=width - _GAP, height=max(height - lines * _LINE, 20))
    for index, step in enumerate(steps):
        x, y = index % columns * width, index // columns * height
        board = paths(found, sides.colours, step, room)
        items += placed(board, x + _GAP / 2, y + _LINE * (lines == 1), room.width, room.height)
        if lines == 1:
            above = y + Cells.fitted(found.env, room).top + _LINE / 2 - 2
            items.append(Text(x + width / 2, above, _heading(sides, step), _SMALL))
            continue
        below = room.height - Cells.fitted(found.env, room).top + 3
        for side, colour in enumerate(sides.colours):
            words = shortened(f"{sides.names[side]}: {_doing(sides, side, step)}", width, _SMALL)
            items.append(Text(width / 2, below + (side + 0.5) * _LINE, words, _SMALL, colour))
    return items


def _strip(sides: Sides, steps: Sequence[int], canvas: Canvas) -> list[Item]:
    """A row for each episode, and a column for each step."""
    found, items = sides.found, list[Item]()
    width, height = (canvas.width - _LINE) / len(steps), (canvas.height - _LINE) / 2
    for side, colour in enumerate(sides.colours):
        top, name = _LINE + side * height, shortened(sides.names[side], height, _SMALL)
        items.append(
            Text(_LINE / 2 - 1, top + (height - _LINE) / 2, name, _SMALL, colour, angle=90)
        )
        for column, step in enumerate(steps):
            left = _LINE + column * width
            if step <= len(found.episodes[side].actions):
                room = replace(canvas, width=width - _GAP, height=max(height - _LINE - 3, 8))
                drawn, bottom = _frame(sides, side, step, left + _GAP / 2, top, room, colour)
                words = shortened(_doing(sides, side, step, brief=True), width, _SMALL)
                caption = Text(left + width / 2, bottom + _LINE / 2 + 1, words, _SMALL, "muted")
                items += [*drawn, caption]
    for column, step in enumerate(steps):
        x, now = _LINE + (column + 0.5) * width, step == sides.step
        items.append(Text(x, _LINE / 2, _heading(sides, step), _SMALL, "accent" if now else "ink"))
        if now:
            items.append(
                Shape(box(x - width / 2 + 1, 0, width - 2, canvas.height - 1), stroke="accent")
            )
    return items


def _panes(sides: Sides, step: int, canvas: Canvas) -> list[Item]:
    """Beside each other or one above the other, whichever makes them larger."""
    found, items = sides.found, list[Item]()
    is_slow = found.env.slow or found.env.presentation.slow
    shape = None if is_slow else found.env.presentation.draw(found.episodes[0].states[0])
    aspect = shape.width / shape.height if shape else 1.25
    across = min(canvas.width / 2, aspect * canvas.height) >= min(
        canvas.width, aspect * canvas.height / 2
    )
    width, height = canvas.width / (1 + across), canvas.height / (2 - across)
    room = replace(canvas, width=width - _GAP, height=max(height - 2 * _LINE, 8))
    for side, colour in enumerate(sides.colours):
        x, y = side * across * width, side * (not across) * height
        own = min(step, len(found.episodes[side].actions))
        items += _frame(sides, side, own, x + _GAP / 2, y + _LINE, room, colour)[0]
        for words, at, ink in (
            (sides.names[side], _LINE / 2, colour),
            (_doing(sides, side, step), height - _LINE / 2, "muted"),
        ):
            items.append(Text(x + width / 2, y + at, shortened(words, width, _SMALL), _SMALL, ink))
    return items


def _frame(
    sides: Sides, side: int, step: int, x: float, y: float, room: Canvas, colour: str
) -> tuple[list[Item], float]:
    """With the picture's lower edge, as it may not fill its room."""
    env, episode = sides.found.env, sides.found.episodes[side]
    state = np.asarray(episode.states[step])
    if room.live and (slow := pictures(sides)):
        scene = slow.picture(sides.focus, (side, step if sides.step is None else None), room)
    else:
        scene = env.presentation.draw(state, episode.action_at(step))
    if scene is None and env.table:
        name = shortened(env.space.format(state), room.width - 4)
        tile = Shape(box(x, y, room.width, room.height), f"{colour}@0.16")
        return [tile, Text(x + room.width / 2, y + room.height / 2, name)], y + room.height
    if scene is None:
        scene = observation_scene(env.space, state, replace(room, width=max(room.width, 150)))
    height = min(room.height, room.width * scene.height / scene.width)
    return placed(scene, x, y, room.width, room.height), y + (room.height + height) / 2


def _heading(sides: Sides, step: int) -> str:
    found = sides.found
    return (
        f"step {sides.first + step:,}"
        + (", diverged" if step in found.partings else "")
        + (", rejoined" if step in found.meetings else "")
    )


def _doing(sides: Sides, side: int, step: int, brief: bool = False) -> str:
    episode, running = sides.found.episodes[side], sides.found.running[side]
    if step >= len(episode.actions):
        last = sides.first + len(episode.actions)
        return (
            f"total {number(running[-1])}"
            if brief
            else f"ended at step {last:,}, return {number(running[-1], 4)}"
        )
    move = sides.focus.move(episode.actions[step])
    if brief:
        return f"{move}, {'+' if episode.rewards[step] > 0 else ''}{number(episode.rewards[step])}"
    return f"plays {move}, return {number(running[step], 4)} so far"


def running(sides: Sides, note: str, canvas: Canvas) -> Plot:
    found, step, colours = sides.found, sides.step, sides.colours
    low, high = padded(np.concatenate(found.running), 0.08)
    limits = low, high + 0.08 * (high - low)
    lines = [
        Line(sides.first + np.arange(len(own)).repeat(2)[1:], own.repeat(2)[:-1], colour, width)
        for own, colour, width in zip(found.running, colours, (3.2, 1.6), strict=True)
    ]
    markers = [Markers(x.x[-1:], x.y[-1:], x.colour, 4 + 2 * x.width) for x in lines]
    keys = [Key(name, colour) for name, colour in zip(sides.names, colours, strict=True)]
    for steps, word, colour in (
        (found.partings, "states diverge", PART_COLOUR),
        (found.meetings, "states meet again", MEET_COLOUR),
    ):
        if len(steps):
            markers.append(Markers(sides.first + steps, np.full(len(steps), high), colour, 6))
            keys.append(Key(word, colour, "dot"))
    lines += [] if step is None else [vertical(sides.first + step, limits, "accent")]
    span = padded(sides.first + np.array([0, found.length]), 0.03)
    label = "return so far" if found.gamma == 1 else "discounted return so far"
    chart = Chart(
        Axis("step", span, whole=True),
        Axis(label if canvas.height > 200 else "return", limits),
        lines,
        markers,
    )
    return Plot(RUNNING, chart, lambda: _table(sides), note, keys)


def _table(sides: Sides) -> Table:
    found, rows = sides.found, list[list[Cell]]()
    for name, episode, so_far in zip(sides.names, found.episodes, found.running, strict=True):
        for step, state in enumerate(episode.states):
            move: list[Cell] = (
                [None] * 2
                if step == len(episode.actions)
                else [found.env.action_name(episode.actions[step]), float(episode.rewards[step])]
            )
            marks = int(step in found.partings), int(step in found.meetings)
            rows.append(
                [
                    name,
                    sides.first + step,
                    found.env.space.format(state),
                    *move,
                    float(so_far[step]),
                    *marks,
                ]
            )
    return Table(
        ["branch", "step", "state", "action", "reward", "return_so_far", "parted", "met"], rows
    )
