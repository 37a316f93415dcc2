"""Two episodes' paths on their environment's grid."""

import numpy as np

from jdrl_gui.analysis.deciding.paired_episodes import PairedEpisodes
from jdrl_gui.base.scene import Item, Picture, Scene, Shape, Text, box, circle
from jdrl_gui.plots.plot import FONT, Canvas, text_width
from jdrl_gui.plots.views.states.board import Cells, dividers

PART_COLOUR, MEET_COLOUR = "ink", "accent"
_ASIDE = 0.12  # of a cell, so that both paths show where they agree
_CENTRE = 0.56, 0.62  # below a cell's mark
_MARK, _OPEN, _CLOSED = FONT - 2, "faint", "muted@0.35"


def paths(found: PairedEpisodes, colours: list[str], step: int, canvas: Canvas) -> Scene:
    """Bold up to `step`, and faint beyond it."""
    env, table, grid = found.env, found.env.plain.table, found.env.presentation.grid
    assert table is not None
    assert grid is not None
    cells, theme = Cells.fitted(env, canvas), canvas.theme
    side = cells.width
    closed = np.isin(table.states, table.reachable_states, invert=True)
    closed &= table.terminal_states | np.isin(table.states, list(grid.marks))
    pixels = np.where(closed[:, None], theme.rgba(_CLOSED), theme.rgba(_OPEN))
    pixels = pixels.astype(np.uint8).reshape(cells.rows, -1, 4)
    size = cells.columns * side, cells.rows * side
    items: list[Item] = [
        Picture(pixels, cells.left, cells.top, *size, smooth=False),
        dividers(cells),
    ]
    marks: list[Item] = []
    for state, mark in grid.marks.items() if side >= 22 else ():
        x, y = np.add(cells.corner(state), 0.04 * side + 1.5).tolist()
        label = mark if side >= max(44, 7 * len(mark)) else mark[0].upper()
        # On the cell's own colour, so that a path passes under the word.
        plate = box(x, y, min(text_width(label, _MARK) + 2, side - 3), _MARK + 1)
        marks += [Shape(plate, fill) for fill in ("paper", _CLOSED if closed[state] else _OPEN)]
        marks.append(Text(x + 1, y + _MARK / 2 + 0.5, label, _MARK, "ink@0.7", "left"))

    places = [env.places(each.states) for each in found.episodes]
    for steps, colour in ((found.partings - 1, PART_COLOUR), (found.meetings, MEET_COLOUR)):
        for state in np.unique(places[0][steps[steps <= step]]).tolist():
            inset = side * (0.04 if colour == PART_COLOUR else 0.1)
            corner = np.add(cells.corner(state), inset)
            outline = box(corner[0], corner[1], side - 2 * inset, side - 2 * inset)
            items.append(Shape(outline, stroke=colour, width=1.3, dashed=colour == PART_COLOUR))
    heads: list[Item] = []
    for way, own, colour in zip((-1, 1), places, colours, strict=True):
        points = np.array([cells.corner(each) for each in own.tolist()]) + side * (
            np.add(_CENTRE, way * _ASIDE)
        )
        walked, width = points[: step + 1], min(max(side / 16, 1.5), 3.5)
        items.append(Shape(points, stroke=f"{colour}@0.22", width=width))
        items += [Shape(walked, stroke=colour, width=width)] if len(walked) > 1 else []
        heads.append(
            Shape(circle(walked[-1, 0], walked[-1, 1], max(0.13 * side, 3)), colour, "paper")
        )
    return Scene(canvas.width, canvas.height, [*items, *marks, *heads])
