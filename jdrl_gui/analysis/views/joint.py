"""What the surface and the contour map have in common: the pair's density as it is drawn."""

import numpy as np

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import Table, fixed
from jdrl_gui.base.arrays import Array

GRID = 161
# Nothing is drawn thinner than this share of the axis, so a singular law is a smooth ridge.
_THINNEST = 1 / 110


def least_width(focus: Focus) -> float:
    low, high = focus.framing.returns
    return _THINNEST * (high - low)


def density(focus: Focus, x: Array, y: Array) -> Array:
    return focus.law.density(*focus.pair, x, y, least_width(focus))


def peak(focus: Focus) -> float:
    """The density's height among its components' centres, even if they lie off the axes."""
    x, y = (focus.law.marginal(action).centres for action in focus.pair)
    return float(density(focus, x[:, None], y[None]).max())


def profile(focus: Focus, action: int) -> tuple[Array, Array]:
    """Points across the axis, and an action's marginal density there as a share of its peak."""
    points, marginal = np.linspace(*focus.framing.returns, GRID), focus.law.marginal(action)
    heights = marginal.density(np.concatenate([points, marginal.centres]), least_width(focus))
    return points, heights[:GRID] / heights.max()


def grid(focus: Focus) -> tuple[Array, Array]:
    """The points along either axis, and the density [y, x] between them."""
    points = np.linspace(*focus.framing.returns, GRID)
    return points, density(focus, points[None], points[:, None])


def axis_labels(focus: Focus) -> list[str]:
    return [f"return of {name}" for name in focus.pair_names]


def table(focus: Focus) -> Table:
    points, heights = grid(focus)
    x_label, y_label = axis_labels(focus)
    return Table.of(
        [
            (x_label, np.tile(points, GRID)),
            (y_label, np.repeat(points, GRID)),
            ("density", heights.ravel()),
        ]
    )


def note(focus: Focus) -> str:
    if focus.is_terminal:
        return f"{focus.shape_label}."
    correlation = focus.law.correlation[focus.pair]
    if np.isfinite(correlation):
        sentences = [focus.shape_label, f"Correlation {fixed(correlation, 3)}"]
    else:
        sentences = [focus.shape_label, "Correlation undefined: a return does not vary"]
    low, high = focus.framing.returns
    marginals = [focus.law.marginal(action) for action in focus.pair]
    shown = min(each.probability_below(high) - each.probability_below(low) for each in marginals)
    if shown < 0.9:
        sentences.append(f"{1 - shown:.0%} or more lies off the axes")
    elif focus.law.thinnest_width(*focus.pair) < least_width(focus):
        sentences.append("Widened to be visible")
    return ". ".join(sentences) + "."
