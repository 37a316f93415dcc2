"""The joint distribution as a lit surface, stems and ties, with each marginal on a back wall."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Dots, Item, Scene, Shape, Text, segments
from jdrl_gui.plots import heightfield
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.heightfield import Projection
from jdrl_gui.plots.plot import FONT, Canvas, Limits, Plot, levels, shortened, text_width, ticks
from jdrl_gui.plots.view import A_CHOICE, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns import atoms, joint

_WALL_SHARE = 0.92
_NO_MASS = 1e-4  # of the peak
_SMALL = FONT - 1


def surface(focus: Focus, canvas: Canvas) -> Plot:
    view = Projection.fitted(focus.camera, 44, 2, canvas.width - 66, canvas.height - 26)
    low, high = focus.framing.returns
    sketch = joint.sketch(focus)
    top = sketch.mass / (sketch.tallest or 1.0)

    def height_at(x: Array, y: Array) -> Array:
        middle, span = (low + high) / 2, high - low
        if not 1e-3 * abs(middle) <= span < 1e30:  # float32 would draw steps, or overflow
            x, y = x.astype(np.float64), y.astype(np.float64)
        return sketch.density(middle + span * x, middle + span * y) * (top / (sketch.peak or 1.0))

    behind, in_front = _rollouts(focus, view, height_at)
    items = [*_marginal(focus, view, 0), *_marginal(focus, view, 1), *behind]
    if top > _NO_MASS:
        support = [_support(focus, action) for action in focus.pair]
        items.append(
            heightfield.render(height_at, view, canvas.theme.height, canvas.detail, support)
        )
    items += [*_overlay(focus, view), *atoms.fin(focus, view), *atoms.stems(focus, view), *in_front]
    labels = (*joint.axis_labels(focus), "density" if sketch.mass > 0.99 else "probability")
    backdrop, pick = (
        _box(view, (low, high), focus.pair, labels, canvas),
        partial(atoms.pick, focus, view, height_at),
    )
    scene = Scene(canvas.width, canvas.height, items, pick, backdrop)
    return Plot(
        joint.title(focus), scene, lambda: joint.table(focus), joint.note(focus), joint.keys(focus)
    )


def _support(focus: Focus, action: int) -> Limits:
    """The stretch of floor where a marginal has mass. The joint density has none beyond it."""
    x, heights, tops = joint.wall(focus, focus.law, action)
    places = levels(np.append(x[heights > _NO_MASS], tops[:, 0]), focus.framing.returns) - 0.5
    if not len(places):
        return 0.0, 0.0
    return max(places.min() - 0.025, -0.5), min(places.max() + 0.025, 0.5)


def _overlay(focus: Focus, view: Projection) -> list[Item]:
    """On the floor."""
    contours, particles = (
        levels(each, focus.framing.returns) - 0.5 for each in joint.overlay_marks(focus)
    )
    x, y = particles[np.abs(particles).max(1) <= 0.5].T
    if len(x):
        return [Dots(view(x, y), np.full(len(x), 3.5), joint.OVERLAY_COLOUR)]
    return (
        [Shape(view(*contours.T), stroke=joint.OVERLAY_COLOUR, dashed=True)]
        if len(contours)
        else []
    )


def _rollouts(
    focus: Focus, view: Projection, height_at: Callable[[Array, Array], Array]
) -> tuple[list[Item], list[Item]]:
    """Each rests on the surface: first those that the surface hides, and then the others."""
    if focus.check is None:
        return [], []
    points, sizes = focus.check.points(focus.pair)
    places = levels(points, focus.framing.returns) - 0.5
    inside = np.abs(places).max(1) <= 0.5
    if not inside.any():
        return [], []
    (x, y), sizes = places[inside].T, sizes[inside]
    (cos, sin), (rise, recede) = view.turn, view.tilt
    nearer = np.linspace(0, 0.7, 24)[:, None]
    heights = np.minimum(height_at(x - nearer * sin, y - nearer * cos), 1)
    sight_line = heights[0] + nearer * recede / (rise * heightfield.BOX_HEIGHT)
    hidden, pixels = (heights > sight_line + 0.03).any(0), view(x, y, heights[0])
    return (
        [Dots(pixels[hidden], sizes[hidden], joint.ROLLOUT_COLOUR)],
        [Dots(pixels[~hidden], sizes[~hidden], joint.ROLLOUT_COLOUR)],
    )


def _floor(view: Projection) -> list[Item]:
    corners = view(np.array([-0.5, 0.5, 0.5, -0.5, -0.5]), np.array([-0.5, -0.5, 0.5, 0.5, -0.5]))
    return [
        Shape(corners, "faint", "rule"),
        Shape(corners[[0, 2]], stroke="muted@0.6", dashed=True),  # where the two returns tie
    ]


@lru_cache(maxsize=2)
def _box(
    view: Projection, limits: Limits, pair: tuple[int, int], labels: tuple[str, ...], canvas: Canvas
) -> list[Item]:
    sides = (_side(view, axis, limits, f"action:{pair[axis]}", labels[axis]) for axis in (0, 1))
    items = [*_floor(view), *next(sides), *next(sides), *_height_axis(view, labels[2])]
    return [
        _within(each, canvas) if isinstance(each, Text) and each.angle else each for each in items
    ]


def _within(title: Text, canvas: Canvas) -> Text:
    """Slid along its own line, as far as it must be to stay on the canvas."""
    turn, half = math.radians(title.angle), 0.48 * text_width(title.text, title.size)
    along, at = np.array([math.cos(turn), -math.sin(turn)]), np.array([title.x, title.y])
    reach = half * abs(along) + 0.45 * title.size * abs(along[::-1])
    excess = np.clip(at, reach, (canvas.width, canvas.height) - reach) - at
    slides = np.divide(excess, along, out=np.zeros(2), where=abs(along) > 0.1)
    x, y = at + along * slides[abs(slides).argmax()]
    return replace(title, x=x, y=y)


def _marginal(focus: Focus, view: Projection, axis: int) -> list[Item]:
    """On the action's far wall."""
    far, action = math.copysign(0.5, view.turn[axis]), focus.pair[axis]
    colour = f"action:{action}"

    def on_wall(returns: Array, heights: Array) -> Array:
        along, z = levels(returns, focus.framing.returns) - 0.5, _WALL_SHARE * heights
        return view(far, along, z) if axis else view(along, far, z)

    items: list[Item] = []
    x, heights, tops = joint.wall(focus, focus.law, action)
    if len(x):
        outline = on_wall(np.concatenate([x[:1], x, x[-1:]]), np.concatenate([[0], heights, [0]]))
        items += [
            Shape(outline, fill=f"{colour}@0.2"),
            Shape(outline[1:-1], stroke=colour, width=1.8),
        ]
    if len(tops):
        feet = on_wall(tops[:, 0], 0 * tops[:, 1])
        items.append(Shape(segments(feet, on_wall(*tops.T)), stroke=f"{colour}@0.45", width=2))
    if focus.overlay and len((curve := joint.wall(focus, focus.overlay, action))[0]):
        items.append(Shape(on_wall(*curve[:2]), stroke=colour, dashed=True))
    return items


def _side(view: Projection, axis: int, limits: Limits, colour: str, title: str) -> list[Item]:
    """For one action: its far wall, and its near edge with the scale."""
    far = math.copysign(0.5, view.turn[axis])

    def at(along: Array | float, across: float, z: Array | float = 0.0) -> Array:
        return view(along, across, z) if axis == 0 else view(across, along, z)

    edge = at(0.5, -far) - at(-0.5, -far)
    length = float(np.hypot(*edge))
    near_corner = -math.copysign(0.5, view.turn[1 - axis])

    def labelled(value: float) -> bool:
        """At the near corner, the first action's edge has the room."""
        place = float(levels(np.array(value), limits)) - 0.5
        return axis == 0 or abs(place - near_corner) * length >= 14

    for most in range(int(np.clip(length / 36, 2, 7)), 9):
        marks = ticks(limits, most)
        if sum(labelled(value) for value, _ in marks) > 1:  # one label gives no scale
            break
    places = levels(np.array([value for value, _ in marks]), limits) - 0.5
    wall = at(np.array([-0.5, 0.5, 0.5, -0.5, -0.5]), far, np.array([0, 0, 1.0, 1.0, 0]))
    items: list[Item] = [
        Shape(wall, "faint@0.45", "rule"),
        Shape(segments(at(places, -far), at(places, far)), stroke="rule"),
        Shape(segments(at(places, far), at(places, far, 1.0)), stroke="rule@0.6"),
        Shape(at(np.array([-0.5, 0.5]), -far), stroke=colour, width=1.8),
    ]

    outward = np.array([-edge[1], edge[0]]) / length
    outward *= math.copysign(1, outward @ (at(0.0, -far) - at(0.0, 0.0)))
    widest = max((text_width(label, _SMALL) for _, label in marks), default=0.0)
    clearance = (abs(outward[0]) * widest + abs(outward[1]) * _SMALL) / 2
    for place, (value, label) in zip(places, marks, strict=True):
        if labelled(value):
            x, y = at(place, -far) + (4 + clearance) * outward
            items.append(Text(x, y, label, _SMALL, "muted"))
    x, y = at(0.0, -far) + (15 + 2 * clearance) * outward
    angle = (math.degrees(math.atan2(-edge[1], edge[0])) + 90) % 180 - 90
    # On a short edge the whole title would run off the picture.
    title = title if text_width(title) < 1.05 * length else title.removeprefix("return of ")
    label = shortened(title, max(1.2 * length, 130))
    return [*items, Text(x, y, label, FONT, angle=angle)]


def _height_axis(view: Projection, quantity: str) -> list[Item]:
    corners = [(x, y) for x in (-0.5, 0.5) for y in (-0.5, 0.5)]
    leftmost = min(corners, key=lambda corner: float(view(*corner)[0]))
    foot, middle, top = view(*leftmost, np.array([0.0, 0.5, 1.0]))
    if foot[1] - top[1] < 50:
        return []
    return [
        Shape(np.array([foot, top]), stroke="muted"),
        Text(middle[0] - 5, middle[1], "0.5", _SMALL, "muted", "right"),
        Text(top[0] - 5, top[1], "1", _SMALL, "muted", "right"),
        Text(middle[0] - 34, middle[1], f"relative {quantity}", _SMALL, "muted", angle=90),
    ]


VIEW = View(
    "surface",
    "Joint distribution",
    "The height is how likely each pair of returns is, and the walls show each action alone. A "
    "long ridge along the dashed diagonal means that the two actions move together, so the "
    "better one wins almost always. Mass on one side of that line is where one action beats the "
    "other. A stem is one outcome, in the winner's colour, and a fin on the diagonal is the ties. "
    "Beside stems, a fin or a hill is as tall as its whole probability.",
    surface,
    needs=[TWO_ACTIONS, A_CHOICE, TRUTH_FOUND],
)
