"""What the surface and the contour map have in common: the pair's distribution as it is drawn."""

from dataclasses import replace
from functools import lru_cache, partial
from typing import NamedTuple

import contourpy
import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import fixed
from jdrl_gui.laws.bins import choose_bins, round_width
from jdrl_gui.laws.law import DrawnLaw, Law
from jdrl_gui.laws.samples import gaps_of
from jdrl_gui.laws.sketch import Limits, Sketch, binned, profile
from jdrl_gui.laws.wording import probability_text, with_interval
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import (
    EXACT_MOMENTS,
    joint_label,
    learned_label,
    moments_label,
    shape_label,
)
from jdrl_gui.plots.plot import Key, Table
from jdrl_gui.plots.view import View
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.plots.views.returns.drawn_correlation import remark

GRID = 161
TIE_COLOUR = "accent"
OVERLAY_COLOUR = "ink@0.75"
ROLLOUT_COLOUR = "#d6204b@0.6"
_MASSES = (0.5, 0.8, 0.95)
_MOST_LABELS = 5
_CELL_SHARE = 1 / 10  # of the axis


def is_transposed(focus: Focus) -> bool:
    """Whether the pair's second action is along x.

    A pair that follows the state begins with whichever action is played there. Its axes keep the
    environment's order of actions, so that they do not swap from one state to the next.
    """
    return focus.pair_follows and focus.pair[0] > focus.pair[1]


def along_axes(focus: Focus) -> Focus:
    """With its pair in the order x, y."""
    return replace(focus, pair=(focus.pair[1], focus.pair[0])) if is_transposed(focus) else focus


@lru_cache(maxsize=4)
def _sketch(law: DrawnLaw, pair: tuple[int, int], limits: Limits) -> Sketch:
    return law.sketch(*pair, limits)


def sketch(focus: Focus, law: DrawnLaw | None = None) -> Sketch:
    return _sketch(law or focus.law, focus.pair, focus.framing.returns)


def grid(focus: Focus, law: DrawnLaw | None = None) -> tuple[Array, Array]:
    """The points along either axis, and the smooth part's density [y, x] between them."""
    points = np.linspace(*focus.framing.returns, GRID)
    return points, sketch(focus, law).density(points[None], points[:, None])


def contours(focus: Focus, law: DrawnLaw | None = None) -> Array:
    """Outlines [points, 2] of the smallest regions that hold `_MASSES` of the smooth part."""
    outlines, whole = [np.empty((0, 2))], sketch(focus, law).mass
    if whole < 0.5:  # they would trace a remainder's noise
        return outlines[0]
    points, density = grid(focus, law)
    descending = np.sort(density, axis=None)[::-1]
    mass = np.cumsum(descending) * (points[1] - points[0]) ** 2 / whole
    tracer = contourpy.contour_generator(points, points, density, line_type="ChunkCombinedNan")
    for index in np.searchsorted(mass, [each for each in _MASSES if each < mass[-1]]):
        outline = tracer.lines(descending[index])[0][0]
        if outline is not None:
            outlines += [np.asarray(outline), np.full((1, 2), np.nan)]
    return np.vstack(outlines)


def overlay_marks(focus: Focus) -> tuple[Array, Array]:
    """The overlay's contours, or else its particles: [points, 2] each."""
    if focus.overlay is None:
        return np.empty((0, 2)), np.empty((0, 2))
    atoms = focus.overlay.pair_atoms(*focus.pair)
    return (
        (np.empty((0, 2)), atoms.points)
        if atoms
        else (contours(focus, focus.overlay), np.empty((0, 2)))
    )


def stems(focus: Focus) -> dict[str, Array]:
    """Those on the axes, as [M, 3] of (x, y, probability), by the colour of the winner."""
    found, (low, high) = sketch(focus).stems, focus.framing.returns
    found = found[((found[:, :2] >= low) & (found[:, :2] <= high)).all(1)]
    if not len(found):
        return {}
    lead, (first, second) = gaps_of(found[:, :2]), focus.pair
    winners = {f"action:{second}": lead < 0, TIE_COLOUR: lead == 0, f"action:{first}": lead > 0}
    return {colour: found[own] for colour, own in winners.items() if own.any()}


def labels_apart(pixels: Array, masses: Array) -> list[int]:
    """The heaviest stems whose labels, above those pixels, would not cover one another."""
    kept: list[int] = []
    for index in np.argsort(-masses, kind="stable")[:_MOST_LABELS].tolist():
        if masses[index] > 0.02 and (np.abs(pixels[kept] - pixels[index]) > (30, 15)).any(1).all():
            kept.append(index)
    return kept


class Heights(NamedTuple):
    """One scale for a sketch's stems, its fin of ties and its smooth part."""

    top: float
    """A probability, or where there is only a smooth part, a density."""
    hill: float
    """The smooth part's peak, as a share of `top`."""
    fin: float = 0.0
    """The share of `top` for each unit of the ties' density."""
    cell: float = 0.0
    """Beside stems, the others show the probability that a cell of this side holds."""

    @property
    def quantity(self) -> str:
        return "probability" if self.cell else "density"


def heights(focus: Focus) -> Heights:
    found, (low, high) = sketch(focus), focus.framing.returns
    ties = found.ties if found.ties and found.ties.peak else None
    least = focus.shared_limits[1] if focus.shared_limits else 0.0
    if not len(found.stems) and ties is None:
        top = max(found.peak, least) or 1.0
        return Heights(top, found.peak / top)
    # In a wider cell, a narrow hill would seem to hold more than it does.
    widths = [_CELL_SHARE * (high - low), *([ties.peak_width] if ties else [])]
    cell = round_width(min(widths + ([(found.mass / found.peak) ** 0.5] if found.peak else [])))
    hill, fin = found.peak * cell**2, ties.peak * cell if ties else 0.0
    top = max(least, hill, fin, float(found.stems[:, 2].max(initial=0)))
    return Heights(top, hill / top, cell / top, cell)


class JointView(View):
    def sides(self, focus: Focus) -> list[tuple[str, Focus]]:
        """They share one scale of height, if it measures the same thing."""
        sides = super().sides(focus)
        scales = [heights(each) for _, each in sides if not self.unmet_need(each)]
        if len(scales) < 2 or scales[0].quantity != scales[1].quantity:
            return sides
        limits = 0.0, max(each.top for each in scales)
        return [(name, replace(each, shared_limits=limits)) for name, each in sides]


Wall = tuple[Array, Array, Array]
"""A marginal at heights up to 1: a curve's x and y, and the tops [M, 2] of stems."""


def wall(focus: Focus, law: DrawnLaw, action: int) -> Wall:
    """The pair's are on one scale, and so are the overlay's."""
    return _walls(focus.law, focus.overlay, focus.pair, focus.framing.returns)[law, action]


@lru_cache(maxsize=4)
def _walls(
    law: DrawnLaw, overlay: DrawnLaw | None, pair: tuple[int, int], limits: Limits
) -> dict[tuple[DrawnLaw, int], Wall]:
    laws = {(each, x): each.marginal(x) for each in (law, overlay) if each for x in pair}
    found = {key: profile(each, limits) for key, each in laws.items()}
    width = choose_bins(laws.values(), found.values(), limits).width
    top = max(max(x.peak * width, x.stems[:, 1].max(initial=0)) for x in found.values()) or 1.0
    walls = {}
    for key, each in found.items():
        (x, y), tops = each.outline, each.stems / [1, top]
        shown = (tops[:, 0] >= limits[0]) & (tops[:, 0] <= limits[1]) & (tops[:, 1] > 0.01)
        walls[key] = x, y * width / top, tops[shown]
    return walls


def axis_labels(focus: Focus) -> list[str]:
    return [f"return of {name}" for name in focus.pair_names]


def keys(focus: Focus) -> list[Key]:
    found, picture = [], sketch(focus)
    if len(picture.stems) or picture.ties:
        (first, second), gap = focus.pair, focus.law.gap(*focus.pair)
        wins, ties, losses = (probability_text(gap, each) for each in gap.odds)
        found = (
            [
                Key(f"{focus.actions[first]} wins {wins}", f"action:{first}", "dot"),
                Key(f"tie {ties}", TIE_COLOUR, "dot"),
                Key(f"{focus.actions[second]} wins {losses}", f"action:{second}", "dot"),
            ]
            if not focus.is_terminal
            else []
        )
    if focus.overlay:
        style = "dot" if focus.overlay.pair_atoms(*focus.pair) else "dashed"
        found.append(Key(learned_label(focus), OVERLAY_COLOUR, style))
    if focus.check:
        found.append(Key(focus.check.label(focus.snapshot.step), ROLLOUT_COLOUR, "dot"))
    return found


def table(focus: Focus) -> Table:
    """The grid, then any rollouts with their numbers, then any atoms with their probabilities.

    Atoms are not smoothed here: their density is the mass around each point, per unit of area.
    """
    (points, density), atoms = grid(focus), focus.law.pair_atoms(*focus.pair)
    if atoms:
        density = binned(np.vstack([atoms.points.T, atoms.weights]), points)
    parts = {
        "density": np.column_stack(
            [np.tile(points, GRID), points.repeat(GRID), density.ravel()]
        ).tolist()
    }
    if focus.check:
        sampled = enumerate(focus.check.rollouts.returns[:, focus.pair].tolist())
        parts["rollout"] = [[x, y, n] for n, (x, y) in sampled]
    if atoms:
        points, weights = atoms.distinct
        parts["probability"] = np.column_stack([points, weights]).tolist()
    ends = ["probability_low", "probability_high"] if atoms and focus.law.shape_error else []
    interval = focus.law.marginal(focus.pair[0]).probability_interval
    rows = (
        [
            *(x, y, *(value if column == name else None for column in parts)),
            *(interval(value) if ends and name == "probability" else [None] * len(ends)),
        ]
        for name, part in parts.items()
        for x, y, value in part
    )
    return Table([*axis_labels(focus), *parts, *ends], rows)


def correlation_text(law: Law, pair: tuple[int, int]) -> str:
    """With its interval, if it is sampled."""
    value, ends = float(law.correlation[pair]), law.pair_correlation_interval(*pair)
    return with_interval(value, ends, partial(fixed, decimals=2 if ends[1] - ends[0] > 0.05 else 3))


def correlations(focus: Focus) -> str:
    """The correlation of each distribution that is drawn, under the name of its source."""
    law, pair, overlay = focus.law, focus.pair, focus.overlay

    def as_drawn(each: DrawnLaw) -> str:
        whole, limits = float(each.correlation[pair]), focus.framing.returns
        return correlation_text(each, pair) + remark(sketch(focus, each), limits, whole)

    if not law.knows_dependence:
        said = ["The correlation is unknown"]
    elif np.isnan(law.correlation[pair]):
        said = [f"The correlation is undefined, as {no_variation(law)}"]
    else:
        # The sentence before names the shape's source, which exact moments do not share.
        is_exact = law is focus.truth and law.shape_error and moments_label(focus) == EXACT_MOMENTS
        said = [f"The {'exact ' if is_exact else ''}correlation is {as_drawn(law)}"]
    if overlay and overlay.knows_dependence and not focus.snapshot.setup.kind.iterates:
        said.append(f"The learned one is {as_drawn(overlay)}")
    if focus.check:
        said.append(f"The rollouts give {correlation_text(focus.check.rollouts, pair)}")
    if focus.check and focus.exact and law is focus.learned:
        said.append(f"The exact one is {correlation_text(focus.exact, pair)}")
    return ". ".join(said)


def no_variation(law: Law) -> str:
    return "a return has not varied so far" if law.has_sampled_means else "a return does not vary"


def note(focus: Focus) -> str:
    if focus.is_terminal:
        return f"{shape_label(focus)}."
    sentences = [joint_label(focus), correlations(focus)]
    low, high = focus.framing.returns
    marginals = [focus.law.marginal(action) for action in focus.pair]
    shown = min(each.cdf(high) - each.probability_below(low) for each in marginals)
    if shown < 0.9:
        sentences.append(f"At least {1 - shown:.0%} lies outside the axes")
    elif sketch(focus).widened:
        sentences.append("The peak is drawn wider than it is")
    return ". ".join(sentences) + "." + shape_warning(focus)
