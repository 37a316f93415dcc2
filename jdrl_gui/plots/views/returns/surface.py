"""The joint distribution as a lit surface, stems and ties, with each marginal on a back wall."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number
from jdrl_gui.base.scene import Dots, Item, Scene, Shape, segments
from jdrl_gui.plots import heightfield
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.heightfield import Projection
from jdrl_gui.plots.plot import Canvas, Plot, levels, ticks
from jdrl_gui.plots.view import A_CHOICE, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns import atoms, joint
from jdrl_gui.plots.views.returns.surface_box import Axes, fitted_box, height_axis

_WALL_SHARE = 0.92
_NO_MASS = 1e-4  # of the peak


def surface(asked: Focus, canvas: Canvas) -> Plot:
    focus = joint.along_axes(asked)
    sketch, scale, note = joint.sketch(focus), joint.heights(focus), joint.note(focus)
    scene = _scene(focus, canvas, (*joint.axis_labels(focus), scale.quantity))
    if scale.cell and (scale.hill > 0.02 or sketch.ties):
        side = number(scale.cell)
        note += f" The surface's height is the probability per {side} × {side} cell."
    return Plot("Joint distribution", scene, lambda: joint.table(asked), note, joint.keys(focus))


def _scene(focus: Focus, canvas: Canvas, labels: tuple[str, ...]) -> Scene:
    scale = joint.heights(focus)
    marks = next(x for most in (3, 4, 6) if (x := ticks((0.0, scale.top), most))[2:])
    heights = tuple((value / scale.top, label) for value, label in marks)
    axes = Axes(focus.framing.returns, focus.pair, labels, heights)
    # On screen the heights change with every state, so they stay out of the backdrop.
    still = axes._replace(heights=()) if canvas.live else axes
    view, backdrop = fitted_box(focus.camera, still, canvas)
    low, high = focus.framing.returns
    sketch, top = joint.sketch(focus), scale.hill

    def height_at(x: Array, y: Array) -> Array:
        middle, span = (low + high) / 2, high - low
        if not 1e-3 * abs(middle) <= span < 1e30:  # float32 would draw steps, or overflow
            x, y = x.astype(np.float64), y.astype(np.float64)
        return sketch.density(middle + span * x, middle + span * y) * (top / (sketch.peak or 1.0))

    behind, in_front = _rollouts(focus, view, height_at)
    items = [*_marginal(focus, view, 0), *_marginal(focus, view, 1), *behind]
    if top > _NO_MASS:
        items.append(
            heightfield.render(height_at, view, canvas.theme.height, canvas.detail, sketch.thinnest)
        )
    items += [*_overlay(focus, view), *atoms.fin(focus, view), *atoms.stems(focus, view), *in_front]
    items += height_axis(view, axes._replace(heights=heights[1:]), canvas) if canvas.live else []

    def redrawn(width: float, height: float, labels: tuple[str, ...]) -> Scene:
        return _scene(focus, replace(canvas, width=width, height=height), labels)

    pick = partial(atoms.pick, focus, view, height_at)
    return Scene(canvas.width, canvas.height, items, pick, backdrop, labels, redrawn)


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
    sight_line = heights[0] + nearer * recede / (rise * view.wall)
    hidden, pixels = (heights > sight_line + 0.03).any(0), view(x, y, heights[0])
    return (
        [Dots(pixels[hidden], sizes[hidden], joint.ROLLOUT_COLOUR)],
        [Dots(pixels[~hidden], sizes[~hidden], joint.ROLLOUT_COLOUR)],
    )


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


VIEW: View = joint.JointView(
    "surface",
    "Joint distribution in 3D",
    "The height is how likely each pair of returns is, and the walls show each action alone. A "
    "long ridge along the dashed diagonal means that the two actions move together, so the "
    "better one wins almost always. Mass on one side of that line is where one action beats the "
    "other. A stem is one outcome, in the winner's colour, and a fin on the diagonal is the ties. "
    "Beside stems, the height of a fin or a hill is the probability in one cell of the floor.",
    surface,
    needs=[TWO_ACTIONS, A_CHOICE, TRUTH_FOUND],
)
