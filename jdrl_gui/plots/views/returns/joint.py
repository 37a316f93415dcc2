"""What the surface and the contour map have in common: the pair's distribution as it is drawn."""

from functools import lru_cache

import contourpy
import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import fixed, percent
from jdrl_gui.laws.law import DrawnLaw
from jdrl_gui.laws.samples import gaps_of
from jdrl_gui.laws.sketch import Limits, Sketch, binned, profile
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Key, Table
from jdrl_gui.plots.views.returns.accuracy import shape_warning

GRID = 161
TIE_COLOUR = "accent"
OVERLAY_COLOUR = "ink@0.75"
ROLLOUT_COLOUR = "#d6204b@0.6"
_MASSES = (0.5, 0.8, 0.95)
_MOST_LABELS = 5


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
    points, heights = grid(focus, law)
    descending = np.sort(heights, axis=None)[::-1]
    mass = np.cumsum(descending) * (points[1] - points[0]) ** 2 / whole
    tracer = contourpy.contour_generator(points, points, heights, line_type="ChunkCombinedNan")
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
    """Those on the axes, as [M, 3] of (x, y, chance), by the colour of the action that wins."""
    found, (low, high) = sketch(focus).stems, focus.framing.returns
    found = found[((found[:, :2] >= low) & (found[:, :2] <= high)).all(1)]
    if not len(found):
        return {}
    lead, (first, second) = gaps_of(found[:, :2]), focus.pair
    winners = {f"action:{second}": lead < 0, TIE_COLOUR: lead == 0, f"action:{first}": lead > 0}
    return {colour: found[own] for colour, own in winners.items() if own.any()}


def labels_apart(pixels: Array, chances: Array) -> list[int]:
    """The heaviest stems whose labels, above those pixels, would not cover one another."""
    kept: list[int] = []
    for index in np.argsort(-chances, kind="stable")[:_MOST_LABELS].tolist():
        if chances[index] > 0.02 and (np.abs(pixels[kept] - pixels[index]) > (30, 15)).any(1).all():
            kept.append(index)
    return kept


def wall(focus: Focus, law: DrawnLaw, action: int) -> tuple[Array, Array, Array]:
    """An action's marginal at heights up to 1: a curve's x and y, and the tops [M, 2] of stems."""
    return _wall(law, action, focus.framing.returns)


@lru_cache(maxsize=4)
def _wall(law: DrawnLaw, action: int, limits: Limits) -> tuple[Array, Array, Array]:
    (low, high), found = limits, profile(law.marginal(action), limits)
    (x, heights), tallest = found.outline, found.tallest or 1.0
    tops = found.stems[(found.stems[:, 0] >= low) & (found.stems[:, 0] <= high)] / [1, tallest]
    return x, heights * found.mass / (tallest * (found.peak or 1.0)), tops[tops[:, 1] > 0.01]


def title(focus: Focus) -> str:
    return "Joint law" if focus.law.pair_atoms(*focus.pair) else "Joint density"


def axis_labels(focus: Focus) -> list[str]:
    return [f"return of {name}" for name in focus.pair_names]


def keys(focus: Focus) -> list[Key]:
    found, picture = [], sketch(focus)
    if len(picture.stems) or picture.ties:
        (first, second), (wins, ties, losses) = focus.pair, focus.law.gap(*focus.pair).odds
        found = [
            Key(f"{focus.actions[first]} wins {percent(wins)}", f"action:{first}", "dot"),
            Key(f"tie {percent(ties)}", TIE_COLOUR, "dot"),
            Key(f"{focus.actions[second]} wins {percent(losses)}", f"action:{second}", "dot"),
        ] * (not focus.is_terminal)
    if focus.overlay:
        style = "dot" if focus.overlay.pair_atoms(*focus.pair) else "dashed"
        found.append(Key(focus.learned_label, OVERLAY_COLOUR, style))
    if focus.check:
        found.append(Key(focus.check.label(focus.snapshot.step), ROLLOUT_COLOUR, "dot"))
    return found


def table(focus: Focus) -> Table:
    """The grid, then any rollouts with their numbers, then any atoms with their chances.

    Atoms are not smoothed here: their density is the mass around each point, per unit of area.
    """
    (points, heights), atoms = grid(focus), focus.law.pair_atoms(*focus.pair)
    if atoms:
        heights = binned(np.vstack([atoms.points.T, atoms.weights]), points)
    parts = {
        "density": np.column_stack(
            [np.tile(points, GRID), points.repeat(GRID), heights.ravel()]
        ).tolist()
    }
    if focus.check:
        sampled = enumerate(focus.check.rollouts.returns[:, focus.pair].tolist())
        parts["rollout"] = [[x, y, n] for n, (x, y) in sampled]
    if atoms:
        parts["probability"] = np.column_stack(atoms.distinct).tolist()
    rows = (
        [x, y, *(value if column == name else None for column in parts)]
        for name, part in parts.items()
        for x, y, value in part
    )
    return Table([*axis_labels(focus), *parts], rows)


def correlation_margin(focus: Focus) -> str:
    """To follow the pair's correlation, where rollouts leave its third decimal in doubt."""
    truth = focus.truth if focus.law is focus.truth else None
    error = truth.pair_correlation_error(*focus.pair) if truth else 0.0
    return f" ± {error:.3f}" if error >= 0.0005 else ""


def correlations(focus: Focus) -> str:
    """The pair's correlation, and then the truth's."""
    own = focus.law.correlation[focus.pair]
    unknown = not focus.law.knows_dependence
    parts = [f"Correlation {'unknown' if unknown else fixed(own, 3)}{correlation_margin(focus)}"]
    if focus.overlay and not focus.snapshot.setup.kind.iterates and focus.overlay.knows_dependence:
        parts.append(f"learned {fixed(focus.overlay.correlation[focus.pair], 3)}")
    if focus.check is None:
        parts[0] += "" if unknown or np.isfinite(own) else ": a return does not vary"
        return "; ".join(parts)
    sampled = focus.check.rollouts
    value, error = sampled.correlation[focus.pair], sampled.correlation_error[focus.pair]
    if np.isfinite(value):
        parts.append(f"sampled {fixed(value, 3)} ± {error:.3f}")
    else:
        parts.append("a sampled return does not vary")
    if focus.exact and focus.law is focus.learned:
        parts.append(f"exact {fixed(focus.exact.correlation[focus.pair], 3)}")
    return "; ".join(parts)


def note(focus: Focus) -> str:
    if focus.is_terminal:
        return f"{focus.shape_label}."
    sentences = [focus.joint_label, correlations(focus)]
    low, high = focus.framing.returns
    marginals = [focus.law.marginal(action) for action in focus.pair]
    shown = min(each.cdf(high) - each.probability_below(low) for each in marginals)
    if shown < 0.9:
        sentences.append(f"{1 - shown:.0%} or more lies off the axes")
    elif sketch(focus).widened:
        sentences.append("Widened to be visible")
    return ". ".join(sentences) + "." + shape_warning(focus)
