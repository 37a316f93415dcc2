"""Distribution functions, which compare two distributions with no smoothing at all."""

import itertools
from functools import partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.law import Law
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import further_laws, shape_labels, style_keys
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    Key,
    Limits,
    Line,
    Plot,
    Table,
    band,
    interval_columns,
    vertical,
)
from jdrl_gui.plots.view import TRUTH_FOUND, View
from jdrl_gui.plots.views.returns.accuracy import MARGINALS, shape_warnings
from jdrl_gui.plots.views.returns.critic import critic_keys
from jdrl_gui.plots.views.returns.densities import probabilities_up_to

_POINTS = 201


def cdf(focus: Focus, canvas: Canvas) -> Plot:
    names, limits, pair = focus.actions, focus.framing.returns, list(dict.fromkeys(focus.pair))
    further = further_laws(focus)
    keys = [*(focus.action_keys[each] for each in pair), *style_keys(focus)]
    series: list[tuple[Law, str, str]] = [(focus.law, "", "line")]
    series += [(each.law, f" ({each.label})", each.style) for each in further]
    if focus.check:
        style = "dotted" if len(further) < 2 else "line"
        keys.append(Key(focus.check.label(focus.snapshot.step), "muted", style))
        series.append((focus.check.rollouts, " (sampled)", style))
    laws, lines = {}, []
    for (law, suffix, style), action in itertools.product(series, pair):
        laws[names[action] + suffix] = marginal = law.marginal(action)
        x, y = _curve(marginal, limits, _POINTS if canvas.live else 5 * _POINTS)
        colour, width = f"action:{action}", 1.2 if suffix else 1.8
        if marginal.samples and not suffix:
            lines.append(band(x, *marginal.probability_interval(y), colour))
        if further and not suffix:  # so that a line that coincides with it still shows
            colour, width = f"{colour}@0.5", 3.0
        lines.append(Line(x, y, colour, width, style == "dashed", dotted=style == "dotted"))
    if focus.critic and focus.critic.knows_spread:
        for action in focus.believed:
            laws[f"{names[action]} ({focus.critic.name})"] = own = focus.critic.marginal(action)
            lines.append(Line(*_curve(own, limits, _POINTS), f"action:{action}", dotted=True))
        keys += critic_keys(focus)
    if focus.risk.threshold is not None:
        lines.append(vertical(focus.threshold, (0, 1), "ink@0.7", dashed=True))

    def table() -> Table:
        points = np.unique(
            np.concatenate([_places(each, limits, _POINTS) for each in laws.values()])
        )
        columns = [(f"cdf of {name}", each.cdf(points)) for name, each in laws.items()]
        for (name, values), each in zip(list(columns), laws.values(), strict=True):
            if each.samples:
                columns += interval_columns(name, np.transpose(each.probability_interval(values)))
        return Table.of([("return", points), *columns])

    chart = Chart(Axis("return", limits), Axis("cumulative probability", (-0.02, 1.02)), lines)
    # On screen, its neighbours say it.
    warning = "" if canvas.live else shape_warnings(focus, MARGINALS)
    return Plot(
        VIEW.title,
        chart,
        table,
        shape_labels(focus) + warning,
        keys,
        readout=partial(probabilities_up_to, laws, limits),
    )


def _places(law: Distribution, limits: Limits, count: int) -> Array:
    """For atoms: all that rise by 1 / `count`, and enough of the others to miss no such rise."""
    if law.width:
        return np.linspace(*limits, count // 2 + 1)
    values, _, before = law.steps
    chosen = values[np.unique(np.searchsorted(before[1:], np.linspace(0, 1, count)))]
    return np.array([limits[0], *chosen[(chosen > limits[0]) & (chosen < limits[1])], limits[1]])


def _curve(law: Distribution, limits: Limits, count: int) -> tuple[Array, Array]:
    places = _places(law, limits, count)
    if law.width:
        return places, law.cdf(places)
    return places.repeat(2), np.column_stack([law.steps.below(places), law.cdf(places)]).ravel()


VIEW = View(
    "cdf",
    "CDF",
    "Each curve is the probability that a return is at most a given value, with no smoothing. A "
    "jump is a value that has a probability of its own. The area between two curves is their "
    "Wasserstein distance, and the curve further to the right is better. A band holds the 95% "
    "interval of each sampled probability.",
    cdf,
    needs=[TRUTH_FOUND],
    splits=False,
)
