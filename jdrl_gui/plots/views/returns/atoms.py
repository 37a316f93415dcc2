"""What stands on the surface's floor besides the surface: stems for atoms, and a fin for ties."""

from collections.abc import Callable

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import percent
from jdrl_gui.base.scene import Dots, Item, Shape, Text, circle, segments
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.heightfield import Projection
from jdrl_gui.plots.plot import FONT, levels
from jdrl_gui.plots.views.returns import joint

_REACH = 8  # pixels
_TALL = 0.04  # of the box. Shorter stems are only dots, and are painted together.


def fin(focus: Focus, view: Projection) -> list[Item]:
    sketch = joint.sketch(focus)
    if sketch.ties is None or not sketch.ties.peak:
        return []
    returns, heights = sketch.ties.outline
    along = levels(returns, focus.framing.returns) - 0.5
    heights = heights * joint.heights(focus).fin
    along = np.r_[along[0], along, along[-1]]
    outline = view(along, along, np.pad(heights, 1))
    colour = joint.TIE_COLOUR
    return [Shape(outline, fill=f"{colour}@0.42"), Shape(outline, stroke=colour, width=1.8)]


def stems(focus: Focus, view: Projection) -> list[Item]:
    """Each with a head and a shadow, the far ones first."""
    if not (found := joint.stems(focus)):
        return []
    colours = np.repeat(list(found), [len(each) for each in found.values()])
    every = np.vstack(list(found.values()))
    (x, y), masses = levels(every[:, :2], focus.framing.returns).T - 0.5, every[:, 2]
    heights = masses / joint.heights(focus).top
    feet, tops, unit = view(x, y), view(x, y, heights), min(max(view.scale / 260, 0.7), 1.5)
    sizes, tall = unit * (2.2 + 9 * np.sqrt(heights)), heights > _TALL
    items: list[Item] = []
    for colour in found:
        if (own := (colours == colour) & ~tall).any():
            items.append(Shape(segments(feet[own], tops[own]), stroke=colour))
            items.append(Dots(tops[own], sizes[own], f"{colour}@0.8"))
    for index in sorted(np.flatnonzero(tall), key=lambda index: feet[index, 1]):
        colour, size, top = str(colours[index]), sizes[[index]], tops[[index]]
        shadow = feet[index] + circle(0, 0, 0.55 * size[0])[::2] * (1, view.tilt[1])
        items += [
            Shape(shadow, fill=f"{colour}@0.3"),
            Shape(np.array([feet[index], tops[index]]), stroke=colour, width=0.27 * size[0]),
            Dots(top, size, colour),
            Dots(top - 0.16 * size, 0.34 * size, "#ffffff@0.6"),
        ]
    for labelled in joint.labels_apart(tops, masses):
        x, y = tops[labelled] - (0, sizes[labelled] / 2 + 8)
        if y < 6:  # at the far corner there is no room above it
            x, y = tops[labelled] + (sizes[labelled] / 2 + 19, 0)
        if not ((np.abs(tops[:, 0] - x) < 17) & (tops[:, 1] < y + 9) & (feet[:, 1] > y)).any():
            items.append(Text(x, y, percent(masses[labelled]), FONT - 1))
    return items


def pick(
    focus: Focus, view: Projection, height_at: Callable[[Array, Array], Array], x: float, y: float
) -> tuple[float, float] | None:
    """The two returns under a pixel: a stem's, or where the eye meets the fin or the surface."""
    (low, high), sketch = focus.framing.returns, joint.sketch(focus)
    if found := joint.stems(focus):
        every = np.vstack(list(found.values()))
        places = levels(every[:, :2], (low, high)).T - 0.5
        feet, tops = (
            view(*places),
            view(places[0], places[1], every[:, 2] / joint.heights(focus).top),
        )
        to_head = np.hypot(*(tops - (x, y)).T)
        to_stem = np.hypot(tops[:, 0] - x, y - np.clip(y, tops[:, 1], feet[:, 1])) + _REACH / 2
        if (misses := np.minimum(to_head, to_stem)).min() < _REACH:
            first, second, _ = every[misses.argmin()].tolist()
            return first, second
    z = np.linspace(1, 0, 120)
    across, away = view.under(x, y, z)
    met = height_at(across, away) >= z
    if sketch.ties and sketch.ties.peak:
        returns, heights = sketch.ties.outline
        heights = heights * joint.heights(focus).fin
        fin_height = np.interp(across, levels(returns, (low, high)) - 0.5, heights, 0, 0)
        on_fin = np.r_[False, np.diff(across > away)] & (fin_height >= z)
        met, away = met | on_fin, np.where(on_fin, across, away)
    hits = np.flatnonzero((met | (z == 0)) & (np.maximum(abs(across), abs(away)) <= 0.5))
    if not len(hits):
        return None
    first, second = (float(low + (high - low) * (each[hits[0]] + 0.5)) for each in (across, away))
    return first, second
