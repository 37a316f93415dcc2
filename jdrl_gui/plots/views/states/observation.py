"""A plain view of what the agent sees, for an environment that cannot draw itself."""

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import Item, Picture, Scene, Shape, Text, box
from jdrl_gui.envs.spaces import StateSpace
from jdrl_gui.envs.stateful.pixels import opaque
from jdrl_gui.plots.plot import FONT, Canvas, Table, shortened, text_width

_ROW = 20.0


def observation_scene(space: StateSpace, state: Array, canvas: Canvas) -> Scene:
    seen = space.coordinates(state)
    if space.has_images:
        picture = opaque(np.moveaxis(seen, 0, -1) if len(seen) == 3 else seen[-1])
        rows, columns = picture.shape[:2]
        return Scene(columns, rows, [Picture(picture, 0, 0, columns, rows, smooth=False)])
    fitting = max(int(canvas.height / (FONT + 2)), 2)
    shown = len(seen) if len(seen) <= fitting else fitting - 1
    row = min(_ROW, canvas.height / (shown + (shown < len(seen))))
    names = [shortened(label, 0.45 * canvas.width) for label in space.labels[:shown]]
    values_end = max(map(text_width, names)) + 62
    reach = (canvas.width - values_end - 14) / 2
    middle, lengths = values_end + 10 + reach, reach * space.scaled(seen).clip(-1, 1)
    counted = {each.index: each for each in space.categories}
    items: list[Item] = []
    for index, name in enumerate(names):
        y = (index + 0.5) * row
        items.append(Text(0, y, name, FONT, "muted", "left"))
        items.append(Text(values_end, y, number(float(seen[index])), FONT, align="right"))
        left, length = middle, float(lengths[index])
        if category := counted.get(index):
            length = 2 * reach / category.count
            left = middle - reach + length * (float(seen[index]) - category.first)
        items.append(Shape(box(middle - reach, y - 4, 2 * reach, 8), fill="faint"))
        items.append(Shape(box(left, y - 4, length, 8), fill="accent"))
    if shown < len(seen):
        more = f"and {len(seen) - shown:,} more, which the CSV holds"
        items.append(Text(0, (shown + 0.5) * row, more, FONT, "muted", "left"))
    return Scene(canvas.width, canvas.height, items)


def observation_table(space: StateSpace, state: Array) -> Table:
    seen = space.coordinates(state)
    if not space.has_images:
        return Table.of([("dimension", space.labels), ("value", seen)])
    places = np.indices(seen.shape).reshape(3, -1)
    return Table.of(
        [*zip(("plane", "row", "column"), places, strict=True), ("value", seen.ravel())]
    )
