"""A table of numbers as a scene, with each sampled number's interval under it."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.plots.plot import FONT, Canvas, shortened, text_width

LINE, _LEAST_LINE, _ROOMY_LINE = 19.0, 14.0, 28.0


class Row(NamedTuple):
    label: str
    colour: str
    """Of the stripe at its left. A row with none continues the one above, in muted text."""
    cells: Sequence[str]
    intervals: Sequence[str] = ()
    bars: Sequence[float] = ()
    """Shares of each cell to fill."""


def lines(rows: Iterable[Row]) -> int:
    """Of text, with the header."""
    return 1 + sum(1 + any(row.intervals) for row in rows)


def room(canvas: Canvas, rows: Sequence[Row]) -> int:
    """How many rows fit, if they are as tall as these are on average."""
    return max((int(canvas.height / _LEAST_LINE) - 1) * len(rows) // max(lines(rows) - 1, 1), 1)


def text_table(
    header: Sequence[str], rows: Sequence[Row], canvas: Canvas, dispensable: Sequence[int] = ()
) -> Scene:
    """`header` has a heading for each cell. Where width is short, the `dispensable` columns go."""
    height = min(_ROOMY_LINE if canvas.live else LINE, canvas.height / lines(rows))
    size, top, texts, tops = min(FONT - 1, height - 1), height, [header], []
    for row in rows:
        texts += [row.cells, [x and f"({x.replace(' to', ',')})" for x in row.intervals]]
        tops.append(top)
        top += height * (1 + any(row.intervals))
    widths = {
        n: 6 + max(text_width(line[n], size) for line in texts if line[n:])
        for n in range(len(header))
    }
    named = 12 + max((text_width(row.label, size) for row in rows), default=0)
    for column in dispensable:
        if min(named, 0.3 * canvas.width) + sum(widths.values()) > canvas.width:
            del widths[column]
    named = max(min(named, canvas.width - 3 - sum(widths.values())), 30)
    spare = (canvas.width - 3 - named - sum(widths.values())) / max(len(widths), 1)
    edges = dict(zip(widths, named + np.cumsum([x + spare for x in widths.values()]), strict=True))
    items: list[Item] = []
    for row, y, ranges in zip(rows, tops, texts[2::2], strict=True):
        for x, share in zip(edges.values(), row.bars, strict=False):
            bar = box(x + 2 - 50 * share, y + 2, 50 * share, height - 4)
            items.append(Shape(bar, fill=f"{row.colour}@0.2"))
        for cells, down, ink in (
            (row.cells, 0.5, "ink" if row.colour else "muted"),
            (ranges, 1.45, "muted"),
        ):
            items += [
                Text(x, y + down * height, cells[n], size, ink, "right")
                for n, x in edges.items()
                if cells[n:]
            ]
    columns = tuple((x, header[n]) for n, x in edges.items())
    labels = tuple(
        (y + n * height, shortened(text, named - 4, size), "" if n else row.colour)
        for y, row in zip(tops, rows, strict=True)
        for n, text in enumerate(_label_lines(row, named - 4, size))
    )
    backdrop = _blank(columns, labels, canvas.width, height, size)
    return Scene(canvas.width, canvas.height, items, backdrop=backdrop)


def _label_lines(row: Row, width: float, size: float) -> list[str]:
    """A long label goes on beside the row's intervals, if it has any."""
    words = row.label.split(" ")
    fitting = (
        n for n in range(len(words), 0, -1) if text_width(" ".join(words[:n]), size) <= width
    )
    count = next(fitting, 1) if any(row.intervals) else len(words)
    return list(filter(None, [" ".join(words[:count]), " ".join(words[count:])])) or [""]


@lru_cache(maxsize=3)
def _blank(
    columns: tuple[tuple[float, str], ...],
    labels: tuple[tuple[float, str, str], ...],
    width: float,
    height: float,
    size: float,
) -> list[Item]:
    items: list[Item] = [Text(x, height / 2, text, size, "muted", "right") for x, text in columns]
    for y, label, colour in labels:
        if colour:
            items.append(Shape(box(0, y + 0.5, width, height - 1), fill="faint"))
            items.append(Shape(box(0, y + 0.5, 4, height - 1), fill=colour))
        items.append(Text(8, y + height / 2, label, size, "ink" if colour else "muted", "left"))
    return items
