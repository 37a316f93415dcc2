"""Distribution functions, which compare two distributions with no smoothing at all."""

from functools import partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import second_law, shape_label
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
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.plots.views.returns.critic import critic_keys
from jdrl_gui.plots.views.returns.densities import probabilities_up_to

_POINTS = 201


def cdf(focus: Focus, canvas: Canvas) -> Plot:
    names, limits, pair = focus.actions, focus.framing.returns, list(dict.fromkeys(focus.pair))
    label, second = second_law(focus)
    keys = [focus.action_keys[each] for each in pair] + (
        [Key(label, "muted", "dashed")] if second else []
    )
    keys += [Key("sampled", "muted", "dotted")] if focus.check else []
    sampled = focus.check.rollouts if focus.check else None
    laws, lines = {}, []
    for law, suffix in ((focus.law, ""), (second, f" ({label})"), (sampled, " (sampled)")):
        for action in pair if law else ():
            assert law is not None
            laws[names[action] + suffix] = marginal = law.marginal(action)
            x, y = _curve(marginal, limits, _POINTS if canvas.live else 5 * _POINTS)
            if marginal.samples and not suffix:
                lines.append(band(x, *marginal.probability_interval(y), f"action:{action}"))
            style = {"dashed": law is second, "dotted": law is sampled}
            width = 1.0 if suffix else 1.8
            lines.append(Line(x, y, f"action:{action}", width, **style))  # type: ignore[arg-type]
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

    chart = Chart(Axis("return", limits), Axis("P(at most)", (-0.02, 1.02)), lines)
    warning = "" if canvas.live else shape_warning(focus)  # on screen, its neighbours say it
    return Plot(
        VIEW.title,
        chart,
        table,
        f"{shape_label(focus)}.{warning}",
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
    "The probability that a return is at most each value, unsmoothed. An atom is a jump, and "
    "the area between two curves is how far they are apart. Lower and to the right is better. A "
    "band holds the 95% interval of each sampled probability.",
    cdf,
    needs=[TRUTH_FOUND],
)
