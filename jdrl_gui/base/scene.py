"""A picture as plain shapes, which the window and the exporter both know how to paint.

The origin is the top left corner and y grows downwards. A colour is "#rrggbb" or a role that the
theme resolves: "ink", "muted", "rule", "faint", "paper", "accent" or "action:N". A suffix such as
"@0.3" sets its opacity.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from jdrl_gui.base.arrays import Array

_LEAST_TEXT = 9.8
_UNIT_CIRCLE = np.exp(2j * np.pi * np.linspace(0, 1, 25)).view(float).reshape(-1, 2)


@dataclass(frozen=True)
class Shape:
    """A polygon if it has a fill, and otherwise a line, which NaN points break."""

    points: Array
    fill: str | None = None
    stroke: str | None = None
    width: float = 1.0  # in pixels, at any scale
    dashed: bool = False


@dataclass(frozen=True)
class Text:
    """One line of plain text, centred vertically on y. Its size is in the scene's units."""

    x: float
    y: float
    text: str
    size: float = 12.0
    colour: str = "ink"
    align: Literal["left", "centre", "right"] = "centre"
    angle: float = 0.0  # degrees anticlockwise


@dataclass(frozen=True)
class Picture:
    """RGBA pixels [rows, columns, 4] stretched over a box."""

    pixels: Array
    x: float
    y: float
    width: float
    height: float
    smooth: bool = True


@dataclass(frozen=True)
class Dots:
    """Discs at `points` [count, 2], with diameters [count] in pixels."""

    points: Array
    sizes: Array
    colour: str


Item = Shape | Text | Picture | Dots


@dataclass(frozen=True)
class Scene:
    """Items in painting order. `pick` says what lies at a point, or None.

    The `backdrop` goes under them. The window repaints it only when it is another object.
    """

    width: float
    height: float
    items: Sequence[Item]
    pick: Callable[[float, float], Any] | None = None
    backdrop: Sequence[Item] = ()
    axis_labels: tuple[str, ...] = ()
    """For x, y and z, if it has axes."""
    redrawn: "Callable[[float, float, tuple[str, ...]], Scene] | None" = None
    """The same with another width, height and `axis_labels`."""


def box(x: float, y: float, width: float, height: float) -> Array:
    """The closed outline of a rectangle."""
    return np.array([[x, y], [x + width, y], [x + width, y + height], [x, y + height], [x, y]])


def circle(x: float, y: float, radius: float) -> Array:
    """The closed outline of a circle."""
    return np.asarray(np.add((x, y), radius * _UNIT_CIRCLE))


def arrow(x: float, y: float, dx: float, dy: float, thickness: float) -> Array:
    """The outline of an arrow from (x, y) to (x + dx, y + dy)."""
    length = float(np.hypot(dx, dy))
    neck = max(length - 2.6 * thickness, 0.0)
    along = np.array([0, neck, neck, length, neck, neck, 0])
    across = thickness * np.array([0.5, 0.5, 1.6, 0, -1.6, -0.5, -0.5])
    return np.column_stack(
        [x + (along * dx - across * dy) / length, y + (along * dy + across * dx) / length]
    )


def segments(starts: Array, ends: Array) -> Array:
    """Separate strokes [count, 2] joined into the points of one `Shape`."""
    return np.stack([starts, ends, np.full(np.shape(starts), np.nan)], axis=1).reshape(-1, 2)


def placed(scene: Scene, x: float, y: float, width: float, height: float) -> list[Item]:
    """Its items, fitted into the middle of a box. Text that would be too small is left out."""
    scale = min(width / scene.width, height / scene.height)
    x, y = x + (width - scale * scene.width) / 2, y + (height - scale * scene.height) / 2
    items: list[Item] = []
    for item in (*scene.backdrop, *scene.items):
        match item:
            case Shape() | Dots():
                items.append(replace(item, points=scale * item.points + (x, y)))
            case Text() if scale * item.size >= _LEAST_TEXT:
                at = x + scale * item.x, y + scale * item.y
                items.append(replace(item, x=at[0], y=at[1], size=min(scale * item.size, 12)))
            case Picture():
                corner = x + scale * item.x, y + scale * item.y
                wide, high = scale * item.width, scale * item.height
                smooth = item.smooth or wide < item.pixels.shape[1]
                items.append(Picture(item.pixels, *corner, wide, high, smooth))
    return items
