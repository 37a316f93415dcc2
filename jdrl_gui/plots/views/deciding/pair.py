"""The two episodes behind one outcome: side by side, and as running returns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from jdrl_gui.analysis.deciding.paired_episodes import PairedEpisodes
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box, placed
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt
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
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.deciding.paths import MEET_COLOUR, PART_COLOUR, paths
from jdrl_gui.plots.views.outcomes import NEEDS, OutcomesView, episodes_query
from jdrl_gui.plots.views.states.observation import observation_scene

_LINE, _GAP, _SMALL = 15.0, 8.0, FONT - 1
_FRAME_WIDTH, _TILE_WIDTH, _BOARD_WIDTH = 135, 95, 190
_SLOW_COLUMNS = 6
RUNNING = "Running returns"


def _found(focus: Focus) -> PairedEpisodes:
    found = focus.value(episodes_query(focus))
    assert found is not None
    return found


def _colours(focus: Focus) -> list[str]:
    return [f"action:{each}" for each in focus.pair]


def _step(focus: Focus) -> int | None:
    return None if focus.why.step is None else min(focus.why.step, _found(focus).length)


def _pictures(focus: Focus) -> PicturesQuery | None:
    """Each episode's at the step that is shown, or else at each step that a strip may show."""
    if not all(need.met(focus) for need in NEEDS) or not focus.value(episodes_query(focus)):
        return None
    found, step = _found(focus), _step(focus)
    # Those of a narrow strip come first.
    keys = (x for columns in range(2, _SLOW_COLUMNS + 1) for x in found.key_steps(columns))
    steps = {x: x for x in keys} if step is None else {None: step}
    states = {
        (side, place): np.asarray(episode.states[min(at, len(episode.actions))])
        for place, at in steps.items()
        for side, episode in enumerate(found.episodes)
    }
    return PicturesQuery.of(found.env, dict(states.items()))


def side_by_side(focus: Focus, canvas: Canvas) -> Plot:
    found, step, env = _found(focus), _step(focus), _found(focus).env
    tiles = bool(env.table) and env.presentation.picture is None
    if env.presentation.grid:
        steps = found.key_steps(int(canvas.width // _BOARD_WIDTH) or 1) if step is None else [step]
        items = _boards(focus, steps if step is not None or steps[1:] else [found.length], canvas)
    elif step is None:
        most = canvas.width // (_TILE_WIDTH if tiles else _FRAME_WIDTH)
        most = min(most, _SLOW_COLUMNS) if env.presentation.slow and canvas.live else most
        items = _strip(focus, found.key_steps(max(int(most), 2)), canvas)
    elif tiles:
        count = min(max(int(canvas.width // _TILE_WIDTH), 2), found.length + 1)
        first = min(max(step - count // 2, 0), found.length + 1 - count)
        items = _strip(focus, range(first, first + count), canvas)
    else:
        items = _panes(focus, step, canvas)
    earned = zip(focus.pair_names, found.point, _colours(focus), strict=True)
    keys = [Key(f"{name} earns {number(value, 4)}", colour) for name, value, colour in earned]
    note = f"These two returns have a probability of {percent(found.chance)}."
    if rollouts := found.rollouts:
        times, early = round(found.chance * rollouts), "the first " if focus.refining else ""
        note = f"These two returns came in {max(times, 1):,} of {early}{rollouts:,} rollouts."
    if isinstance(focus.why.outcome, str):
        note = f"The {focus.why.outcome} gap. {note}"
    in_hindsight = focus.truth and focus.truth.is_hindsight
    note = HINDSIGHT if in_hindsight else f"{note} {doubt(focus)}".strip()
    return Plot(
        VIEW.title, Scene(canvas.width, canvas.height, items), lambda: _table(focus), note, keys
    )


def _boards(focus: Focus, steps: Sequence[int], canvas: Canvas) -> list[Item]:
    """A wide grid's go in two rows."""
    found, grid, items = _found(focus), _found(focus).env.presentation.grid, list[Item]()
    assert grid is not None
    rows = 2 if len(steps) > 2 and grid.columns > 2 * grid.rows else 1
    columns, lines = -(-len(steps) // rows), 1 if steps[1:] else 2
    width, height = canvas.width / columns, canvas.height / rows
    room = replace(canvas, width=width - _GAP, height=max(height - lines * _LINE, 20))
    for index, step in enumerate(steps):
        x, y = index % columns * width, index // columns * height
        board = paths(found, _colours(focus), step, room)
        items += placed(board, x + _GAP / 2, y + _LINE * (lines == 1), room.width, room.height)
        if lines == 1:
            items.append(Text(x + width / 2, y + _LINE / 2, _heading(found, step), _SMALL))
            continue
        for side, colour in enumerate(_colours(focus)):
            words = shortened(f"{focus.pair_names[side]}: {_doing(focus, side, step)}", width)
            items.append(Text(width / 2, room.height + (side + 0.5) * _LINE, words, _SMALL, colour))
    return items


def _strip(focus: Focus, steps: Sequence[int], canvas: Canvas) -> list[Item]:
    """A row for each episode, and a column for each step."""
    found, items = _found(focus), list[Item]()
    width, height = (canvas.width - _LINE) / len(steps), (canvas.height - _LINE) / 2
    for side, colour in enumerate(_colours(focus)):
        top, name = _LINE + side * height, shortened(focus.pair_names[side], height, _SMALL)
        items.append(
            Text(_LINE / 2 - 1, top + (height - _LINE) / 2, name, _SMALL, colour, angle=90)
        )
        for column, step in enumerate(steps):
            left = _LINE + column * width
            if step <= len(found.episodes[side].actions):
                room = replace(canvas, width=width - _GAP, height=max(height - _LINE - 3, 8))
                items += _frame(focus, side, step, left + _GAP / 2, top, room, colour)
                words = shortened(_doing(focus, side, step, brief=True), width, _SMALL)
                items.append(
                    Text(left + width / 2, top + height - _LINE / 2 - 2, words, _SMALL, "muted")
                )
    for column, step in enumerate(steps):
        x, now = _LINE + (column + 0.5) * width, step == _step(focus)
        items.append(Text(x, _LINE / 2, _heading(found, step), _SMALL, "accent" if now else "ink"))
        if now:
            items.append(
                Shape(box(x - width / 2 + 1, 0, width - 2, canvas.height - 1), stroke="accent")
            )
    return items


def _panes(focus: Focus, step: int, canvas: Canvas) -> list[Item]:
    """Beside each other or one above the other, whichever makes them larger."""
    found, items = _found(focus), list[Item]()
    is_slow = found.env.slow or found.env.presentation.slow
    shape = None if is_slow else found.env.presentation.draw(found.episodes[0].states[0])
    aspect = shape.width / shape.height if shape else 1.25
    across = min(canvas.width / 2, aspect * canvas.height) >= min(
        canvas.width, aspect * canvas.height / 2
    )
    width, height = canvas.width / (1 + across), canvas.height / (2 - across)
    room = replace(canvas, width=width - _GAP, height=max(height - 2 * _LINE, 8))
    for side, colour in enumerate(_colours(focus)):
        x, y = side * across * width, side * (not across) * height
        own = min(step, len(found.episodes[side].actions))
        items += _frame(focus, side, own, x + _GAP / 2, y + _LINE, room, colour)
        for words, at, ink in (
            (focus.pair_names[side], _LINE / 2, colour),
            (_doing(focus, side, step), height - _LINE / 2, "muted"),
        ):
            items.append(Text(x + width / 2, y + at, shortened(words, width, _SMALL), _SMALL, ink))
    return items


def _frame(
    focus: Focus, side: int, step: int, x: float, y: float, room: Canvas, colour: str
) -> list[Item]:
    env, episode = _found(focus).env, _found(focus).episodes[side]
    state = np.asarray(episode.states[step])
    if room.live and (slow := _pictures(focus)):
        scene = slow.picture(focus, (side, step if _step(focus) is None else None), room)
    else:
        scene = env.presentation.draw(state, episode.action_at(step))
    if scene is None and env.table:
        name = shortened(env.space.format(state), room.width - 4)
        tile = Shape(box(x, y, room.width, room.height), f"{colour}@0.16")
        return [tile, Text(x + room.width / 2, y + room.height / 2, name)]
    if scene is None:
        scene = observation_scene(env.space, state, replace(room, width=max(room.width, 190)))
    return placed(scene, x, y, room.width, room.height)


def _heading(found: PairedEpisodes, step: int) -> str:
    return (
        f"step {step:,}"
        + (", apart" if step in found.partings else "")
        + (", met" if step in found.meetings else "")
    )


def _doing(focus: Focus, side: int, step: int, brief: bool = False) -> str:
    episode, running = _found(focus).episodes[side], _found(focus).running[side]
    if step >= len(episode.actions):
        return (
            f"total {number(running[-1])}"
            if brief
            else f"over after step {len(episode.actions):,}, with {number(running[-1], 4)}"
        )
    move = focus.move(episode.actions[step])
    if brief:
        return f"{move}, {'+' if episode.rewards[step] > 0 else ''}{number(episode.rewards[step])}"
    return f"plays {move}, with {number(running[step], 4)} so far"


def running(focus: Focus, canvas: Canvas) -> Plot:
    found, step, colours = _found(focus), _step(focus), _colours(focus)
    low, high = padded(np.concatenate(found.running), 0.08)
    limits = low, high + 0.08 * (high - low)
    lines = [
        Line(np.arange(len(own)).repeat(2)[1:], own.repeat(2)[:-1], colour, width)
        for own, colour, width in zip(found.running, colours, (3.2, 1.6), strict=True)
    ]
    markers = [Markers(x.x[-1:], x.y[-1:], x.colour, 4 + 2 * x.width) for x in lines]
    keys = [Key(name, colour) for name, colour in zip(focus.pair_names, colours, strict=True)]
    for steps, word, colour in (
        (found.partings, "part", PART_COLOUR),
        (found.meetings, "meet", MEET_COLOUR),
    ):
        if len(steps):
            markers.append(Markers(steps, np.full(len(steps), high), colour, 6))
            keys.append(Key(word, colour, "dot"))
    lines += [] if step is None else [vertical(step, limits, "accent")]
    span = padded(np.array([0, found.length]), 0.03)
    label = "return so far" if found.gamma == 1 else "discounted return so far"
    chart = Chart(
        Axis("step", span, whole=True),
        Axis(label if canvas.height > 200 else "return", limits),
        lines,
        markers,
    )
    return Plot(RUNNING, chart, lambda: _table(focus), _story(focus), keys)


def _story(focus: Focus) -> str:
    found, coupling = _found(focus), focus.problem.coupling
    story = "Their states never differ"
    if len(found.partings):
        story = f"They part at step {found.partings[0]:,}, and never meet again"
    if len(found.meetings):
        story = (
            f"They part at step {found.partings[0]:,}, and meet again at step {found.meetings[0]:,}"
        )
        story += f" ({len(found.partings):,} partings in all)" if len(found.partings) > 1 else ""
    luck = {
        "shared": "They have common random numbers throughout",
        "same-state": "They share random numbers only while in one state",
        "first-step": "They share only the first step's random numbers",
    }[coupling]
    longer = max(found.episodes, key=lambda each: len(each.actions))
    if found.env.is_terminal(longer.states[-1:])[0]:
        return f"{story}. {luck}."
    if found.length == focus.problem.horizon or found.env.is_truncated(longer.states[-1:])[0]:
        return f"{story}. {luck}. Play stops when time runs out."
    faded = found.gamma**found.length <= NEGLIGIBLE_TAIL
    return f"{story}. {luck}.{' Play stops where the discount leaves nothing.' if faded else ''}"


def _table(focus: Focus) -> Table:
    found, rows = _found(focus), list[list[Cell]]()
    for name, episode, so_far in zip(focus.pair_names, found.episodes, found.running, strict=True):
        for step, state in enumerate(episode.states):
            move: list[Cell] = (
                [None] * 2
                if step == len(episode.actions)
                else [found.env.action_name(episode.actions[step]), float(episode.rewards[step])]
            )
            marks = int(step in found.partings), int(step in found.meetings)
            rows.append(
                [name, step, found.env.space.format(state), *move, float(so_far[step]), *marks]
            )
    return Table(
        ["branch", "step", "state", "action", "reward", "return_so_far", "parted", "met"], rows
    )


class _PairView(OutcomesView):
    def own_frames(self, focus: Focus, most: int) -> list[Focus] | None:
        steps = _found(focus).key_steps(most)
        return [replace(focus, why=focus.why._replace(step=step)) for step in steps]


VIEW: View = _PairView(
    "pair",
    "Paired episodes",
    "Two episodes that give one point of the distribution. They share a start and their random "
    "numbers, so whatever differs is due to the choice. On a grid, a dashed cell is where they "
    "part, and a solid one where they meet again.",
    lambda focus, canvas: [side_by_side(focus, canvas), running(focus, canvas)],
    needs=NEEDS,
    query=episodes_query,
    pictures=_pictures,
    waiting="Finding the episodes…",
    cell=(600.0, 235.0),
    stacked=True,
)
