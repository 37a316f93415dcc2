"""Takes the blank room from above and below a scene."""

from dataclasses import replace

import numpy as np

from jdrl_gui.base.scene import Dots, Item, Picture, Scene, Shape, Text
from jdrl_gui.plots.plot import text_width

_ROOM = 2.0  # for the width of a stroke


def cropped(scene: Scene) -> Scene:
    ends = np.concatenate([[], *map(_ends, (*scene.backdrop, *scene.items))])
    if not len(ends := ends[np.isfinite(ends)]):
        return scene
    top, bottom = max(ends.min() - _ROOM, 0), min(ends.max() + _ROOM, scene.height)
    backdrop, items = ([_raised(x, top) for x in each] for each in (scene.backdrop, scene.items))
    return replace(scene, height=max(bottom - top, 1), items=items, backdrop=backdrop, pick=None)


def _ends(item: Item) -> list[float]:
    """Heights that bound it."""
    match item:
        case Shape():
            return list(item.points[:, 1])
        case Dots():
            return [*(item.points[:, 1] - item.sizes / 2), *(item.points[:, 1] + item.sizes / 2)]
        case Picture():
            return [item.y, item.y + item.height]
        case Text():
            reach = text_width(item.text, item.size) if item.angle else 0.6 * item.size
            return [item.y - reach, item.y + reach]


def _raised(item: Item, by: float) -> Item:
    if isinstance(item, Shape | Dots):
        return replace(item, points=np.subtract(item.points, (0, by)))
    return replace(item, y=item.y - by)
