"""The correlation between every two actions' returns."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import fixed
from jdrl_gui.base.scene import Item, Picture, Scene, Shape, Text, box, segments
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.wording import interval_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import for_earlier_policy, moments_label
from jdrl_gui.plots.plot import (
    FONT,
    Canvas,
    ColourScale,
    Plot,
    Table,
    interval_columns,
    shortened,
    text_width,
)
from jdrl_gui.plots.theme import readable_on
from jdrl_gui.plots.view import MOMENTS_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.joint import correlation_text, no_variation

_SMALL = FONT - 1
_BAND = 9.0  # between the cells and the names, for the actions' colours


class _Cells(NamedTuple):
    size: int
    left: float
    top: float
    width: float
    height: float
    upright: bool
    """Whether the names above them are turned on end."""
    headed: bool

    @classmethod
    def fitted(cls, names: Sequence[str], canvas: Canvas) -> "_Cells":
        """Squares, unless the room is so low that only wider cells can hold their numbers."""
        count, longest = len(names), max(text_width(name, _SMALL) for name in names)
        margin = longest + _BAND + 2
        width = max(min((canvas.width - margin - 3) / count, 110), 2)
        upright = width < 0.92 * longest
        header = min(margin, 0.3 * canvas.height) if upright else _SMALL + _BAND + 4
        # Stumps would say less than the rows' names and the colours already do.
        header = _BAND if upright and header < min(margin, 80) else header
        height = max(min((canvas.height - header - 3) / count, width), 2)
        width = min(
            width,
            max(
                height,
                72 if height >= canvas.least_text + 2 else 1.6 * height,
                longest * (not upright),
            ),
        )
        left = (canvas.width + margin - count * width) / 2
        top = (canvas.height + header - count * height) / 2
        return cls(count, left, top, width, height, upright, header > _BAND)

    def corner(self, row: int, column: int) -> tuple[float, float]:
        return self.left + column * self.width, self.top + row * self.height


def correlation(focus: Focus, canvas: Canvas, instead: Array | None = None) -> Plot:
    values, count = focus.law.correlation if instead is None else instead, len(focus.actions)
    room = min(max(0.3 * canvas.width, 80), 0.4 * canvas.width, 130)
    names = tuple(shortened(name, room, _SMALL) for name in focus.actions)
    _, left, top, width, height, *_ = cells = _Cells.fitted(names, canvas)

    pixels = canvas.theme.diverging((np.nan_to_num(values) + 1) / 2)
    pixels[np.isnan(values)] = canvas.theme.rgba("faint")
    items: list[Item] = [Picture(pixels, left, top, count * width, count * height, smooth=False)]
    decimals, least = 3 if width >= 46 else 2, canvas.least_text
    checks = _checks(focus, with_own=instead is None)
    size = min(
        FONT + 1, (width - 3) / (0.62 * (decimals + 1.6 + 1.3 * (values < 0).any())), height - 2
    )
    longest = max([7.6, *(len(x) for each in checks.values() for row in each for x in row)])
    small = min(_SMALL, width / (0.55 * longest), height / (len(checks) + 1.4))
    lines, numbered = len(checks) * (small >= least), size >= least
    for row, column in itertools.product(focus.available, repeat=2):
        value = values[row, column]
        if not numbered and not math.isnan(value):
            continue
        (x, y), ink = cells.corner(row, column), readable_on(pixels[row, column])
        texts = [] if math.isnan(value) or not numbered else [(fixed(value, decimals), size)]
        if row != column and lines:
            # A dash holds the first line, or the next would be read as this cell's value.
            texts = (texts or [("–", small)]) + [(x[row][column], small) for x in checks.values()]
        if math.isnan(value):
            hatching = _hatching(min(width, height)) * (width, height) + (x, y)
            items.append(Shape(hatching, stroke=f"muted@{0.2 if texts else 0.55}"))
        for index, (text, its_size) in enumerate(texts):
            down = (index - (len(texts) - 1) / 2) * min(height / (lines + 1.3), 17)
            items.append(Text(x + width / 2, y + height / 2 + down, text, its_size, ink))

    items += _rules(cells)
    items.append(Shape(box(*cells.corner(*focus.pair), width, height), None, "ink", 2.5))

    def pick(x: float, y: float) -> tuple[int, int] | None:
        pair = math.floor((y - top) / height), math.floor((x - left) / width)
        return pair if pair[0] != pair[1] and set(pair) <= set(focus.available) else None

    def readout(x: float, y: float) -> str:
        if (pair := pick(x, y)) is None:
            return ""
        text = correlation_text(focus.law, pair) if instead is None else fixed(values[pair], 3)
        return f"{' with '.join(focus.actions[x] for x in pair)}  {text}"

    # Where there is no room for every name, the pair's come first.
    marked = focus.pair if height < least else None
    known = focus.law.knows_dependence
    note = f"{moments_label(focus)}." if known else "This agent learns no correlations."
    if instead is None and focus.law.moment_samples and np.isfinite(values[focus.pair]):
        note += f" The marked one is {correlation_text(focus.law, focus.pair)}."
    if (
        instead is None
        and not (focus.awaits_truth or focus.passing)
        and focus.pair[0] != focus.pair[1]
    ):
        least, most = focus.law.ranges(*focus.pair).correlation
        if not math.isnan(least):
            note += f" Other couplings could give this pair {fixed(least, 2)} to {fixed(most, 2)}"
            note += f", if {shape}." if (shape := focus.law.assumed_shape) else "."
    if lines:
        note += f" Under each is {', then '.join(checks)}."
    if known and np.isnan(values[np.ix_(focus.available, focus.available)]).any():
        note += f" Hatched cells are undefined, as {no_variation(focus.law)}."
    if len(focus.available) < count:
        note += " Blank cells are actions that this state lacks."
    return Plot(
        VIEW.title,
        Scene(
            canvas.width,
            canvas.height,
            items,
            pick,
            _names(names, cells, marked),
        ),
        lambda: _table(focus),
        note,
        scale=ColourScale("", (-1.0, 1.0), canvas.theme.diverging),
        readout=readout,
    )


@lru_cache(maxsize=4)
def _names(names: tuple[str, ...], cells: _Cells, first: tuple[int, int] | None) -> list[Item]:
    _, left, top, width, height, upright, _ = cells
    size, named = min(_SMALL, height) if first is None else _SMALL - 1, list[int]()
    for index in (*(first or ()), *range(len(names))):
        if all(abs(index - each) * height >= size for each in named):
            named.append(index)
    items: list[Item] = []
    for index, name in enumerate(names):
        (x, y), colour = cells.corner(index, index), f"action:{index}"
        items.append(Shape(box(left - 6, y + 0.5, 3, height - 1), fill=colour))
        items.append(Shape(box(x + 0.5, top - 6, width - 1, 3), fill=colour))
        if index in named:
            items.append(Text(left - _BAND - 1, y + height / 2, name, size, align="right"))
            above = Text(x + width / 2, top - _BAND - size / 2 - 1, name, size)
            if upright:
                name = shortened(name, top - _BAND, size)
                above = replace(above, y=top - _BAND, text=name, align="left", angle=90)
            items += [above] if cells.headed else []
    return items


@lru_cache(maxsize=4)
def _rules(cells: _Cells) -> list[Item]:
    """The gaps between the cells."""
    count, left, top, width, height, *_ = cells
    gap = 2 if height > 20 else 1 if height > 8 else 0.4
    across = [box(left, top + n * height - gap / 2, count * width, gap) for n in range(1, count)]
    down = [box(left + n * width - gap / 2, top, gap, count * height) for n in range(1, count)]
    return [Shape(each, fill="paper") for each in (*across, *down)]


def _checks(focus: Focus, with_own: bool) -> dict[str, list[list[str]]]:
    """The further lines of text in each cell, by what they are."""

    def short(matrix: Array) -> list[list[str]]:
        return [["–" if math.isnan(x) else fixed(x, 3) for x in row] for row in matrix]

    def ranges(law: Law) -> list[list[str]]:
        ends = np.where(np.isnan(law.correlation)[..., None], np.nan, law.correlation_interval)
        return [
            [
                interval_text(x, lambda end: fixed(end, 2).replace("0.", ".").replace("1.00", "1"))
                for x in row
            ]
            for row in ends
        ]

    lines = {"its 95% interval": ranges(focus.law)} if with_own and focus.law.moment_samples else {}
    if focus.check:
        earlier = for_earlier_policy(focus, focus.check.rollouts)
        lines[f"the Monte Carlo estimate{earlier}"] = short(focus.check.rollouts.correlation)
        lines["that one's 95% interval"] = ranges(focus.check.rollouts)
    return lines | {f"the {name} value": short(each) for name, each in _other(focus)}


def _other(focus: Focus) -> list[tuple[str, Array]]:
    """The learned correlations under the true ones, or the exact under the learned."""
    if focus.overlay and not focus.snapshot.setup.kind.iterates:
        return [("learned", focus.overlay.correlation)]
    exact = focus.exact if focus.law is focus.learned else None
    return [("exact", exact.correlation)] if exact else []


def _table(focus: Focus) -> Table:
    laws: dict[str, Law] = {"": focus.law}
    laws |= {"sampled ": focus.check.rollouts} if focus.check else {}
    matrices = {prefix: law.correlation for prefix, law in laws.items()}
    if focus.check:
        matrices["standard error of "] = focus.check.rollouts.correlation_error
    matrices |= {f"{name} ": each for name, each in _other(focus)}
    columns = [
        (prefix + name, column)
        for prefix, matrix in matrices.items()
        for name, column in zip(focus.actions, matrix.T, strict=True)
    ]
    for prefix, law in laws.items():
        for name, ends in zip(focus.actions, law.correlation_interval, strict=True):
            columns += interval_columns(prefix + name, ends) if law.moment_samples else []
    return Table.of([("action", focus.actions), *columns])


def _hatching(side: float) -> Array:
    """Across a unit square."""
    reach = np.linspace(0, 2, 11 if side > 20 else 5)[1:-1]
    ends = np.column_stack([np.minimum(reach, 1), np.maximum(reach - 1, 0)])
    return segments(ends, ends[:, ::-1])


VIEW = View(
    "correlation",
    "Correlation",
    "Each cell is the correlation between two actions' returns, from −1 to 1. Near 1, noise "
    "cancels when they are compared. A hatched cell has no value, which is not the same as 0.",
    correlation,
    needs=[TWO_ACTIONS, MOMENTS_FOUND],
)
