"""The floor, walls and labelled axes around the surface, and how they are fitted to a canvas."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Item, Shape, Text, segments
from jdrl_gui.plots.choices import Camera
from jdrl_gui.plots.heightfield import Projection
from jdrl_gui.plots.plot import Canvas, Limits, levels, shortened, text_width, tick_choices

_LEAST_TICKS = 3
_GAPS = 4.0, 0.0, -3.0  # between labels. A sloping edge staggers them, so the last still reads
_PREFIX = "return of "
_SNUG = 0.92  # `text_width` is generous for words, though not for digits


class Axes(NamedTuple):
    limits: Limits
    """Of both returns."""
    pair: tuple[int, int]
    labels: tuple[str, ...]
    """For x, y and z."""
    heights: tuple[tuple[float, str], ...]
    """The ticks of z, each at its share of the box's height."""


@lru_cache(maxsize=4)
def fitted_box(camera: Camera, axes: Axes, canvas: Canvas) -> tuple[Projection, list[Item]]:
    """On screen the box keeps its size while it is turned. On paper it fills the canvas."""
    size = np.array([canvas.width, canvas.height])
    if canvas.live:
        view = Projection.fitted(camera, 44, 2, canvas.width - 66, canvas.height - 26)
        return view, _box(view, axes, canvas)
    before, after = np.array([35.0, 2.0]), np.array([15.0, 25.0])
    for _ in range(3):  # the labels' margins change a little with the box
        view = Projection.filling(camera, *before, *(size - before - after))
        items = _box(view, axes, canvas, slid=False)
        walls = np.vstack([each.points for each in items if isinstance(each, Shape)])
        low, high = np.nanmin(walls, 0), np.nanmax(walls, 0)
        words = [each for each in items if isinstance(each, Text)]
        corners = np.vstack([low, high, *map(_corners, words)])
        before, after = low - corners.min(0) + 1, corners.max(0) - high + 1
    view = Projection.filling(camera, *before, *(size - before - after))
    return view, _box(view, axes, canvas)


def _box(view: Projection, axes: Axes, canvas: Canvas, slid: bool = True) -> list[Item]:
    corners = view(np.array([-0.5, 0.5, 0.5, -0.5, -0.5]), np.array([-0.5, -0.5, 0.5, 0.5, -0.5]))
    items: list[Item] = [
        Shape(corners, "faint", "rule"),
        Shape(corners[[0, 2]], stroke="muted@0.6", dashed=True),  # where the two returns tie
    ]
    shorter = float(np.hypot(*np.diff(corners[:3], axis=0).T).min())
    most = int(np.clip(shorter / (3 * canvas.tick_text), _LEAST_TICKS, 7))
    for axis in (0, 1):
        items += _side(view, axis, axes, canvas, most, _tick_labels(items))
    items += height_axis(view, axes, canvas, _tick_labels(items)) if axes.heights else []
    return [_within(x, canvas) if slid and isinstance(x, Text) and x.angle else x for x in items]


def _side(
    view: Projection, axis: int, axes: Axes, canvas: Canvas, most: int, taken: Sequence[Text]
) -> list[Item]:
    """For one action: its far wall, and its near edge with the scale."""
    far, size = math.copysign(0.5, view.turn[axis]), canvas.tick_text

    def at(along: Array | float, across: float, z: Array | float = 0.0) -> Array:
        return view(along, across, z) if axis == 0 else view(across, along, z)

    edge = at(0.5, -far) - at(-0.5, -far)
    length = float(np.hypot(*edge))
    outward = np.array([-edge[1], edge[0]]) / length
    outward *= math.copysign(1, outward @ (at(0.0, -far) - at(0.0, 0.0)))

    def scale(gap: float, marks: list[tuple[float, str]]) -> tuple[Array, list[Text], float]:
        """The ticks' places, the labels that have room, and how far those reach from the edge."""
        places = levels(np.array([value for value, _ in marks]), axes.limits) - 0.5
        widest = max((text_width(label, size) for _, label in marks), default=0.0)
        depth = abs(outward[0]) * widest + abs(outward[1]) * size
        kept: list[Text] = []
        for place, (_, label) in zip(places, marks, strict=True):
            x, y = at(place, -far) + (3 + depth / 2) * outward
            half = text_width(label, size) / 2
            x = min(max(x, half), canvas.width - half) if canvas.live else x
            text = Text(x, y, label, size, _tick_colour(canvas))
            kept += [] if _collides(text, [*taken, *kept], gap) else [text]
        return places, kept, 3 + depth

    best = -1, False
    for tried in (scale(gap, x) for gap in _GAPS for x in tick_choices(axes.limits, most)):
        if (merit := (min(len(tried[1]), _LEAST_TICKS), len(tried[1]) == len(tried[0]))) > best:
            best, (places, labels, reach) = merit, tried
        if best == (_LEAST_TICKS, True):
            break
    wall = at(np.array([-0.5, 0.5, 0.5, -0.5, -0.5]), far, np.array([0, 0, 1.0, 1.0, 0]))
    items: list[Item] = [
        Shape(wall, "faint@0.45", "rule"),
        Shape(segments(at(places, -far), at(places, far)), stroke="rule"),
        Shape(segments(at(places, far), at(places, far, 1.0)), stroke="rule@0.6"),
        Shape(at(np.array([-0.5, 0.5]), -far), stroke=f"action:{axes.pair[axis]}", width=1.8),
        *labels,
    ]
    angle = (math.degrees(math.atan2(-edge[1], edge[0])) + 90) % 180 - 90
    title, size = axes.labels[axis], canvas.label_text
    if canvas.live:  # which has room for one line
        title = title if text_width(title) < 1.05 * length else title.removeprefix(_PREFIX)
    lines = _lines(title, max(1.2 * length, 11 * size), size, 1 if canvas.live else 2)
    for row, line in enumerate(lines if outward[1] >= 0 else lines[::-1]):
        x, y = at(0.0, -far) + (reach + (0.8 + 1.15 * row) * size) * outward
        items.append(Text(x, y, line, size, angle=angle or 1e-9))  # so that it is not a tick's
    return items


def height_axis(
    view: Projection, axes: Axes, canvas: Canvas, taken: Sequence[Text] = ()
) -> list[Item]:
    cos, sin = view.turn
    shares = np.array([0.0, 0.5, 1.0, *(share for share, _ in axes.heights)])
    leftmost = -0.5 if cos >= 0 else 0.5, 0.5 if sin > 0 else -0.5
    foot, middle, top, *places = view(*leftmost, shares).tolist()
    size, colour = canvas.tick_text, _tick_colour(canvas)
    if foot[1] - top[1] < (50 if canvas.live else 2 * size):
        return []
    labels: list[Text] = []
    for (share, label), (x, y) in zip(axes.heights, places, strict=True):
        if canvas.live and text_width(label, size) > x - 4:
            label = _scientific(float(label.replace("−", "-")))
        text = Text(x - 4, y - (0 if share else 0.25 * size), label, size, colour, "right")
        labels += [] if _collides(text, [*taken, *labels]) else [text]
    items: list[Item] = [Shape(np.array([foot, top]), stroke="muted"), *labels]
    x = middle[0] - 4 - max((text_width(each.text, size) for each in labels), default=0)
    size = size if canvas.live else canvas.label_text
    lines = _lines(axes.labels[2], 0.9 * canvas.height, size, 1 if canvas.live else 2)
    if canvas.live and x < size:  # the ticks have taken the title's room
        return items
    for row, line in enumerate(lines[::-1]):
        at = x - (0.85 + 1.15 * row) * size
        items.append(
            Text(max(at, 6) if canvas.live else at, middle[1], line, size, colour, angle=90)
        )
    return items


def _scientific(value: float) -> str:
    """Such as 2e−4."""
    return np.format_float_scientific(value, 1, trim="-", exp_digits=1).replace("-", "−")


def _tick_colour(canvas: Canvas) -> str:
    return "muted" if canvas.live else "ink"


def _tick_labels(items: Sequence[Item]) -> list[Text]:
    return [each for each in items if isinstance(each, Text) and not each.angle]


def _lines(label: str, room: float, size: float, most: int) -> list[str]:
    """On one line if it fits, and otherwise broken at the space nearest its middle."""
    lines, spaces = [label], [index for index, letter in enumerate(label) if letter == " "]
    if most > 1 and spaces and text_width(label, size) > room:
        cut = min(spaces, key=lambda index: abs(2 * index - len(label)))
        lines = [label[:cut], label[cut + 1 :]]
    return [shortened(each, room, size) for each in lines if each]


def _corners(text: Text) -> Array:
    """[2, 2]: the top left and the bottom right of the upright box around it."""
    turn, half = math.radians(text.angle), _SNUG * text_width(text.text, text.size) / 2
    along = np.abs([math.cos(turn), math.sin(turn)])
    middle = np.array([text.x - (half if text.align == "right" else 0), text.y])
    reach = half * along + 0.5 * text.size * along[::-1]
    return np.array([middle - reach, middle + reach])


def _collides(text: Text, others: Sequence[Text], gap: float = _GAPS[0]) -> bool:
    """For level text, which needs a gap beside it but has some of its own above and below."""
    width = text_width(text.text, text.size)
    x = text.x - (width / 2 if text.align == "right" else 0)
    for other in others:
        its_width = text_width(other.text, other.size)
        its_x = other.x - (its_width / 2 if other.align == "right" else 0)
        if (
            abs(x - its_x) < (width + its_width) / 2 + gap
            and abs(text.y - other.y) < 0.9 * text.size
        ):
            return True
    return False


def _within(title: Text, canvas: Canvas) -> Text:
    """Slid along its own line, as far as it must be to stay on the canvas."""
    turn, at = math.radians(title.angle), np.array([title.x, title.y])
    along, reach = np.array([math.cos(turn), -math.sin(turn)]), _corners(title)[1] - at
    excess = np.clip(at, reach, (canvas.width, canvas.height) - reach) - at
    slides = np.divide(excess, along, out=np.zeros(2), where=abs(along) > 0.1)
    x, y = at + along * slides[abs(slides).argmax()]
    return replace(title, x=x, y=y)
