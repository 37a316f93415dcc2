"""A finite environment's states as cells: its own grid if it has one, and otherwise named tiles."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.base.scene import Item, Picture, Scene, Shape, Text, arrow, box, segments
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.colouring import COLOUR_LABELS, Colouring, pixels_of
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, ColourScale, Plot, Table, shortened, text_width
from jdrl_gui.plots.theme import Theme, readable_on
from jdrl_gui.runs.snapshot import Snapshot

_SMALL = FONT - 1
_LEAST_FOR_TEXT = 46
_LEAST_FOR_ARROWS = 16
_MOST_MARKED = 12
_LINE = 13


@dataclass(frozen=True)
class Cells:
    count: int
    rows: int
    columns: int
    left: float
    top: float
    width: float
    height: float
    named: bool = True
    """If not, the tiles are too small for names, and each row has its first beside it."""

    @classmethod
    def fitted(cls, env: Simulator, canvas: Canvas) -> "Cells":
        count, room = env.space.size, (canvas.width - 6, canvas.height - 6)
        if grid := env.presentation.grid:
            rows, columns = grid.rows, grid.columns
            width = height = min(room[0] / columns, room[1] / rows)
        else:
            longest = _longest_name(env.space.names)
            columns, rows, width, height = _tiled(count, *room, 1.6)
            if min(width, height) < _LEAST_FOR_TEXT:  # they hold a name alone
                columns, rows, width, height = _tiled(count, *room, max(longest / _LINE, 1.6))
            if height < _LINE or width < min(longest, 60):
                gutter = min(longest, canvas.width / 4)
                columns, rows, width, height = _tiled(count, room[0] - gutter, room[1], 1.0)
                top = (canvas.height - rows * height) / 2
                return cls(count, rows, columns, gutter + 3, top, width, height, named=False)
        left, top = (canvas.width - columns * width) / 2, (canvas.height - rows * height) / 2
        return cls(count, rows, columns, left, top, width, height)

    def corner(self, state: int) -> tuple[float, float]:
        row, column = divmod(state, self.columns)
        return self.left + column * self.width, self.top + row * self.height

    def state_at(self, x: float, y: float) -> Array | None:
        row, column = (y - self.top) // self.height, (x - self.left) // self.width
        state = int(row * self.columns + column)
        return np.asarray(state) if 0 <= column < self.columns and 0 <= state < self.count else None


def _tiled(count: int, width: float, height: float, aspect: float) -> tuple[int, int, float, float]:
    """Columns, rows, and the size of a tile."""
    columns = min(math.ceil(math.sqrt(count * width / height / aspect)), count)
    rows = math.ceil(count / columns)
    return columns, rows, min(width / columns, 190), min(height / rows, 110)


@lru_cache(maxsize=2)
def _longest_name(names: tuple[str, ...]) -> float:
    return min(max(text_width(name, _SMALL - 1) for name in names) + 8, 150)


def board(focus: Focus, canvas: Canvas, with_values: bool) -> Plot:
    snapshot, env = focus.snapshot, focus.snapshot.simulator
    colouring, outcomes, grid = (
        focus.colouring,
        snapshot.setup.problem.table,
        env.presentation.grid,
    )
    cells, (policy, values) = Cells.fitted(env, canvas), _policy_and_values(snapshot, colouring)
    x, y = cells.corner(focus.place)
    pair = focus.pair if snapshot.setup.problem.branches else None
    cursor = Shape(box(x + 1, y + 1, cells.width - 2, cells.height - 2), None, "accent", 3)
    onward = (
        []
        if grid or not snapshot.setup.problem.per_action
        else _next_states(focus, outcomes, cells)
    )
    items, backdrop = (
        [*onward, *([cursor] if not focus.drawn_start else [])],
        _cells(snapshot, canvas, with_values, colouring, pair, focus.moves),
    )

    def table() -> Table:
        probabilities = [(f"P({name})", policy[:, index]) for index, name in enumerate(env.actions)]
        own = colouring.columns(snapshot, np.arange(len(values)), values)
        return Table.of([("state", env.space.names), *own, *probabilities])

    note = (
        "Arrows show the policy"
        if grid
        else "Each tile shows a state and the policy's action"
        + (". The next states of the two actions are marked" if onward else "")
    )
    if snapshot.setup.problem.branches:
        shade = f"The shading is the {COLOUR_LABELS[focus.colour]} under {focus.actions[0]}"
        note = f"Each policy's action has its own colour. {shade}"
    elif level := snapshot.problem.memory.level:
        aim = "the mean return" if level == 1 else f"CVaR {100 * level:g}%"
        note = f"Each state shows its best first action for {aim}"
    if not cells.named:
        note = "Each tile is a state, and each row is labelled with its first state"

    def readout(x: float, y: float) -> str:
        if (state := cells.state_at(x, y)) is None:
            return ""
        label = _scale(snapshot, values, colouring, canvas.theme).label or focus.colour
        value = with_interval(float(values[state]), colouring.interval(snapshot, state))
        return f"state {env.space.format(state)}\n{label}  {value}"

    return Plot(
        "State map" if with_values else "Environment",
        Scene(canvas.width, canvas.height, items, cells.state_at, backdrop),
        table,
        f"{note}; {grid.note}." if grid and grid.note else f"{note}.",
        scale=_scale(focus.snapshot, values, colouring, canvas.theme) if with_values else None,
        readout=readout,
    )


def _next_states(focus: Focus, table: OutcomeTable, cells: Cells) -> list[Item]:
    """The probability that each action of the pair leads to each tile, or to the likeliest."""
    items: list[Item] = []
    for slot, action in enumerate(() if focus.is_terminal else dict.fromkeys(focus.pair)):
        taken = int(focus.state), action
        probabilities = np.bincount(table.places[table.next_state[taken]], table.probability[taken])
        for state in np.argsort(-probabilities, kind="stable")[
            : min(np.count_nonzero(probabilities), _MOST_MARKED)
        ].tolist():
            x, y = cells.corner(state)
            if cells.height < _LEAST_FOR_TEXT or cells.width < 114:
                items.append(
                    Shape(box(x, y, cells.width, cells.height), None, f"action:{action}", 2)
                )
                continue
            x, y = x + 5 + 33 * slot, y + cells.height - 18
            items.append(Shape(box(x, y, 31, 14), fill=f"action:{action}"))
            items.append(Text(x + 15.5, y + 7, f"{probabilities[state]:.0%}", _SMALL - 1, "paper"))
    return items


@lru_cache(maxsize=2)
def _policy_and_values(snapshot: Snapshot, colouring: Colouring) -> tuple[Array, Array]:
    states = np.arange(snapshot.simulator.space.size)
    policy = (
        snapshot.policy.probabilities(states) * ~snapshot.simulator.is_terminal(states)[:, None]
    )
    if grid := snapshot.simulator.presentation.grid:
        reachable = snapshot.setup.problem.table.base.reachable_states
        policy[np.setdiff1d(list(grid.marks), reachable).astype(int)] = 0
    return policy, colouring.values(snapshot, states)


def _scale(snapshot: Snapshot, values: Array, colouring: Colouring, theme: Theme) -> ColourScale:
    return colouring.scale(
        snapshot, values[snapshot.problem.table.base.reachable_states], theme.tint, theme
    )


@lru_cache(maxsize=2)
def _cells(
    snapshot: Snapshot,
    canvas: Canvas,
    with_values: bool,
    colouring: Colouring,
    pair: tuple[int, int] | None,
    moves: tuple[str, ...],
) -> list[Item]:
    """All that stays the same while the pointer moves. `pair` is of policies that are compared."""
    env, outcomes = snapshot.simulator, snapshot.setup.problem.table.base
    grid = env.presentation.grid
    cells, (policy, values) = Cells.fitted(env, canvas), _policy_and_values(snapshot, colouring)
    pixels = np.zeros((cells.rows * cells.columns, 4), dtype=np.uint8)
    pixels[: cells.count] = pixels_of(
        values if with_values else values * np.nan,
        _scale(snapshot, values, colouring, canvas.theme),
        canvas.theme,
    )
    pixels[np.flatnonzero(outcomes.terminal_states)] = canvas.theme.rgba("muted@0.5")
    size = cells.columns * cells.width, cells.rows * cells.height
    items: list[Item] = [
        Picture(pixels.reshape(cells.rows, -1, 4), cells.left, cells.top, *size, smooth=False),
        dividers(cells),
    ]
    if grid and snapshot.problem.memory.level and pair is None:
        items += _route(snapshot, cells)
    side = min(cells.width, cells.height)
    if not grid and side < _LEAST_FOR_TEXT:
        return items + _small_tiles(env, policy, pixels, cells)
    for state in range(cells.count if side >= _LEAST_FOR_ARROWS else 0):
        x, y = cells.corner(state)
        middle = x + cells.width / 2, y + cells.height / 2
        if pair is None:
            items += _policy_marks(env, moves, policy[state], *middle, cells)
        elif policy[state].any():
            probabilities = snapshot.policy.probabilities(
                snapshot.problem.branch_starts(np.array([state]))[0]
            )
            for way, entry in zip((-1, 1), pair, strict=True):
                at = (
                    middle[0] + way * 0.13 * side * bool(grid),
                    middle[1] + way * (0.13 * side if grid else 7),
                )
                items += _policy_marks(
                    env, moves, probabilities[entry], *at, cells, f"action:{entry}"
                )
        mark = grid.marks.get(state, "") if grid else ""
        terminal = outcomes.terminal_states[state]
        is_closed = terminal or bool(mark and state not in outcomes.reachable_states)
        if is_closed:
            label = mark or "terminal"
            label = label if cells.width >= 8 * len(label) else label[0].upper()
            items.append(
                Text(
                    x + cells.width / 2,
                    y + cells.height / 2,
                    label,
                    min(FONT, max(side / 2, canvas.least_text)),
                )
            )
        if side >= _LEAST_FOR_TEXT:
            ink = readable_on(pixels[state])
            name = env.space.names[state]
            if mark and not is_closed and text_width(f"{name} {mark}", _SMALL) <= cells.width - 8:
                name += f" {mark}"
            items.append(
                Text(
                    x + 6,
                    y + 11,
                    shortened(name, cells.width - 8, _SMALL),
                    _SMALL,
                    "ink" if terminal else ink,
                    "left",
                )
            )
            if with_values and not is_closed:
                text = number(values[state])
                if colouring.name in ("correlation", "upset"):
                    text = fixed(values[state], 2)
                elif text_width(text, _SMALL) > cells.width - 4:
                    text = number(values[state], 1)
                text = text.replace("undefined", "–")
                corner = x + cells.width - 6, y + cells.height - 10
                items.append(Text(*corner, text, _SMALL, f"{ink}@0.75", "right"))
    return items


def _small_tiles(env: Simulator, policy: Array, pixels: Array, cells: Cells) -> list[Item]:
    """Each has its name and a stripe for its likeliest action, or else each row has one name."""
    names, size, items = env.space.names, _SMALL - 1, list[Item]()
    if not cells.named:
        for state in range(0, cells.count, cells.columns * math.ceil(_LINE / cells.height)):
            name, y = shortened(names[state], cells.left - 3, size), cells.corner(state)[1]
            y = max(y + cells.height / 2, size / 2)
            items.append(Text(cells.left - 3, y, name, size, "muted", "right"))
        return items
    for state, name in enumerate(names):
        x, y = cells.corner(state)
        if policy[state].any():
            stripe = box(x + 1, y + 1, 3, cells.height - 2)
            items.append(Shape(stripe, fill=f"action:{policy[state].argmax()}"))
        name, middle = shortened(name, cells.width - 6, size), y + cells.height / 2
        ink = readable_on(pixels[state]) if policy[state].any() else "ink"
        items.append(Text(x + 2 + cells.width / 2, middle, name, size, ink))
    return items


def _route(snapshot: Snapshot, cells: Cells) -> list[Item]:
    """The way from the start, for as long as each move most likely goes as meant."""
    table, states = snapshot.problem.table, [int(snapshot.episode.states[0])]
    while len(states) < cells.count:
        taken = states[-1], int(snapshot.policy.probabilities(np.array(states[-1:]))[0].argmax())
        if table.probability[taken].max() <= 0.5:
            break
        way = table.probability[taken].argmax()
        states.append(int(table.next_state[taken][way]))
        if table.terminal[taken][way]:
            break
    points = np.array([cells.corner(each) for each in table.places[states]]) + cells.width / 2
    return [Shape(points, stroke="accent@0.3", width=cells.width / 5)] if len(states) > 1 else []


def dividers(cells: Cells) -> Shape:
    xs = cells.left + cells.width * np.arange(cells.columns + 1)
    ys = cells.top + cells.height * np.arange(cells.rows + 1)
    starts = [(x, ys[0]) for x in xs] + [(xs[0], y) for y in ys]
    ends = [(x, ys[-1]) for x in xs] + [(xs[-1], y) for y in ys]
    width = min(3.0, min(cells.width, cells.height) / 12)
    return Shape(segments(np.array(starts), np.array(ends)), stroke="paper", width=width)


def _policy_marks(
    env: Simulator,
    moves: tuple[str, ...],
    probabilities: Array,
    x: float,
    y: float,
    cells: Cells,
    colour: str = "",
) -> list[Item]:
    """With a `colour` they are smaller, as two policies share the cell."""
    side, taken = min(cells.width, cells.height), np.flatnonzero(probabilities)
    if grid := env.presentation.grid:
        marks: list[Item] = []
        for action in taken.tolist():
            length = (
                side * (0.4 if side >= _LEAST_FOR_TEXT else 0.6) * math.sqrt(probabilities[action])
            )
            length *= 0.75 if colour else 1
            dx, dy = length * np.array(grid.moves[action])
            back = 0.5 if len(taken) == 1 else 0.0
            outline = arrow(x - back * dx, y - back * dy, dx, dy, length / 5.5)
            marks.append(Shape(outline, colour or f"action:{action}", "paper@0.8"))
        return marks
    if not len(taken):
        return []
    likeliest = int(probabilities.argmax())
    label = moves[likeliest] + (f" {probabilities[likeliest]:.0%}" if len(taken) > 1 else "")
    return [Text(x, y, shortened(label, cells.width - 8), FONT, colour or f"action:{likeliest}")]
