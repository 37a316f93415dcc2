"""The correlation between every two actions' returns."""

import itertools
import math
from functools import lru_cache

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import fixed
from jdrl_gui.base.scene import Item, Picture, Scene, Shape, Text, box, segments
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, ColourScale, Plot, Table, shortened, text_width
from jdrl_gui.plots.theme import readable_on
from jdrl_gui.plots.view import MOMENTS_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.joint import correlation_margin

_SMALL = FONT - 1
_BAND = 9.0  # between the cells and the names, for the actions' colours


def correlation(focus: Focus, canvas: Canvas, instead: Array | None = None) -> Plot:
    values, count = focus.law.correlation if instead is None else instead, len(focus.actions)
    names = tuple(shortened(name, 0.27 * canvas.width, _SMALL) for name in focus.actions)
    margin = max(text_width(name, _SMALL) for name in names) + _BAND + 2
    upright = min(canvas.width - margin, canvas.height - 26) / count < margin - _BAND - 2
    header = margin if upright else _SMALL + _BAND + 4
    cell = max(min(canvas.width - margin - 3, canvas.height - header - 3, 110 * count) / count, 2)
    left = (canvas.width + margin - count * cell) / 2
    top = (canvas.height + header - count * cell) / 2

    pixels = canvas.theme.diverging((np.nan_to_num(values) + 1) / 2)
    pixels[np.isnan(values)] = canvas.theme.rgba("faint")
    items: list[Item] = [Picture(pixels, left, top, count * cell, count * cell, smooth=False)]
    decimals, checks = 3 if cell >= 46 else 2, _checks(focus)
    size = min(FONT + 1, cell / 3.6)
    small = min(_SMALL, cell / 5.6)
    lines = len(checks) if small >= 7.5 else 0
    for row, column in itertools.product(focus.available, repeat=2):
        value = values[row, column]
        if size < 6 and not math.isnan(value):
            continue
        x, y, ink = left + column * cell, top + row * cell, readable_on(pixels[row, column])
        texts = [] if math.isnan(value) or size < 6 else [(fixed(value, decimals), size)]
        if row != column:
            texts += [(each[row][column], small) for each in checks.values() if lines]
        if math.isnan(value):
            items.append(Shape(_hatching(x, y, cell), stroke=f"muted@{0.2 if texts else 0.55}"))
        for index, (text, its_size) in enumerate(texts):
            middle = (
                y
                + cell / 2
                + (index - (len(texts) - 1) / 2) * min(cell / (max(lines, 2) + 1.5), 17)
            )
            items.append(Text(x + cell / 2, middle, text, its_size, ink))

    items += _rules(left, top, cell, count)
    row, column = focus.pair
    items.append(Shape(box(left + column * cell, top + row * cell, cell, cell), None, "ink", 2.5))

    def pick(x: float, y: float) -> tuple[int, int] | None:
        pair = math.floor((y - top) / cell), math.floor((x - left) / cell)
        return pair if pair[0] != pair[1] and set(pair) <= set(focus.available) else None

    known = focus.law.knows_dependence
    own = focus.law is focus.learned or focus.snapshot.setup.kind.iterates or focus.is_terminal
    source = focus.source_label if own else "Exact" if focus.exact else focus.shape_label
    note = f"{source}." if known else "Unknown: this agent learns each action apart."
    if instead is None and (doubt := correlation_margin(focus)):
        note += f" The marked one is{doubt}."
    if instead is None and not focus.awaits_truth and focus.pair[0] != focus.pair[1]:
        least, most = focus.law.ranges(*focus.pair).correlation
        if not math.isnan(least):
            note += (
                f" Under any coupling, the marked pair's is {fixed(least, 2)} to {fixed(most, 2)}."
            )
    if lines:
        note += f" Below: {', then '.join(checks)}."
    if known and np.isnan(values[np.ix_(focus.available, focus.available)]).any():
        note += " Hatched: undefined, as a return does not vary."
    if len(focus.available) < count:
        note += " Blank: an action that this state lacks."
    return Plot(
        VIEW.title,
        Scene(canvas.width, canvas.height, items, pick, _names(names, left, top, cell, upright)),
        lambda: _table(focus),
        note,
        scale=ColourScale("", (-1.0, 1.0), canvas.theme.diverging),
    )


@lru_cache(maxsize=2)
def _names(
    names: tuple[str, ...], left: float, top: float, cell: float, upright: bool
) -> list[Item]:
    items: list[Item] = []
    label_size = min(_SMALL, cell)
    for index, name in enumerate(names):
        x, y, colour = left + index * cell, top + index * cell, f"action:{index}"
        name_y = top - _BAND - (0 if upright else label_size / 2 + 1)
        items += [
            Shape(box(left - 6, y + 1, 3, cell - 2), fill=colour),
            Shape(box(x + 1, top - 6, cell - 2, 3), fill=colour),
            Text(left - _BAND - 1, y + cell / 2, name, label_size, align="right"),
            Text(
                x + cell / 2,
                name_y,
                name,
                label_size,
                align="left" if upright else "centre",
                angle=90 * upright,
            ),
        ]
    return items


@lru_cache(maxsize=2)
def _rules(left: float, top: float, cell: float, count: int) -> list[Item]:
    """The gaps between the cells."""
    side, gap = count * cell, 2 if cell > 20 else 1
    places = cell * np.arange(1, count) - gap / 2
    across = [box(left, top + at, side, gap) for at in places]
    down = [box(left + at, top, gap, side) for at in places]
    return [Shape(each, fill="paper") for each in (*across, *down)]


def _checks(focus: Focus) -> dict[str, list[list[str]]]:
    """The further lines of text in each cell, by what they are."""

    def short(value: float, error: float | None = None) -> str:
        if math.isnan(value):
            return "–"
        return (
            fixed(value, 3)
            if error is None
            else f"{fixed(value, 2)}±{f'{max(error, 0.01):.2f}'[1:]}"
        )

    lines = {}
    if focus.rival and focus.comparison:
        lines[focus.comparison.label] = [
            list(map(short, row)) for row in focus.rival.law.correlation
        ]
    if focus.check:
        sampled = focus.check.rollouts
        rows = zip(sampled.correlation, sampled.correlation_error, strict=True)
        lines["sampled ± its error"] = [list(map(short, values, errors)) for values, errors in rows]
    return lines | {name: [list(map(short, row)) for row in each] for name, each in _other(focus)}


def _other(focus: Focus) -> list[tuple[str, Array]]:
    """The learned correlations under the true ones, or the exact under the learned."""
    if focus.overlay and not focus.snapshot.setup.kind.iterates:
        return [("learned", focus.overlay.correlation)]
    exact = focus.exact if focus.law is focus.learned else None
    return [("exact", exact.correlation)] if exact else []


def _table(focus: Focus) -> Table:
    matrices = {"": focus.law.correlation}
    if focus.rival and focus.comparison:
        matrices[f"{focus.comparison.label}: "] = focus.rival.law.correlation
    if focus.check:
        matrices["sampled "] = focus.check.rollouts.correlation
        matrices["standard error of "] = focus.check.rollouts.correlation_error
    matrices |= {f"{name} ": each for name, each in _other(focus)}
    columns = [
        (prefix + name, column)
        for prefix, matrix in matrices.items()
        for name, column in zip(focus.actions, matrix.T, strict=True)
    ]
    return Table.of([("action", focus.actions), *columns])


def _hatching(x: float, y: float, size: float) -> Array:
    reach = np.linspace(0, 2 * size, 11 if size > 20 else 5)[1:-1]
    ends = np.column_stack([np.minimum(reach, size), np.maximum(reach - size, 0)])
    corner = np.array([x, y])
    return segments(corner + ends, corner + ends[:, ::-1])


VIEW = View(
    "correlation",
    "Correlation",
    "How far each two actions' returns move together, from −1 to 1. Near 1, luck cancels when they "
    "are compared. A hatched cell has no value, which is not the same as 0.",
    correlation,
    needs=[TWO_ACTIONS, MOMENTS_FOUND],
)
