"""The linear learners' values and variances over all the states, beside the truth."""

import math
from collections.abc import Sequence

import numpy as np

from jdrl_gui.agents.study import Estimate, Study
from jdrl_gui.base.arrays import Array, weighted_correlation
from jdrl_gui.base.numbers import fixed
from jdrl_gui.envs.spaces import StateSpace
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import (
    Axis,
    Canvas,
    Chart,
    ColourScale,
    Key,
    Limits,
    Line,
    Markers,
    Plot,
    Table,
    levels,
    padded,
    vertical,
)
from jdrl_gui.plots.theme import Theme
from jdrl_gui.plots.view import Need, View

_MOST_STATES_MARKED = 30


def estimates(focus: Focus, canvas: Canvas) -> list[Plot]:
    study, space = focus.snapshot.model.study, focus.snapshot.simulator.space
    assert study is not None
    if space.names:
        return _along_states(focus, study, space)
    return _variance_maps(focus, study, space, canvas)


def _table(study: Study, places: list[tuple[str, Array]]) -> Table:
    columns = [(f"{each.learner} value", each.values) for each in study.values]
    columns += [(f"{each.learner} variance", each.values) for each in study.variances]
    truth = [(f"reference {name}", each) for name, each in sorted(study.reference.items())]
    return Table.of([*places, *columns, *truth])


def _along_states(focus: Focus, study: Study, space: StateSpace) -> list[Plot]:
    states = study.states
    live = ~focus.snapshot.simulator.is_terminal(states)

    def plot(title: str, exact: Array, learned: Sequence[Estimate]) -> Plot:
        lines = [Line(states[live], exact[live], "ink@0.25", 5.0)]
        lines += [Line(states[live], each.values[live], each.colour) for each in learned]
        # A learner that is running away must not flatten the others.
        reach = 2 * np.abs(exact).max() or np.inf
        limits = padded(np.concatenate([np.clip(line.y, -reach, reach) for line in lines]))
        markers = [Markers(line.x, line.y, line.colour, 4) for line in lines[1:]]
        chart = Chart(
            Axis("state", padded(states[live], 0.04), whole=True),
            Axis("", limits),
            [*lines, vertical(int(focus.state), limits, "accent")],
            markers if space.size <= _MOST_STATES_MARKED else (),
        )
        keys = [Key("exact", "ink@0.35"), *(Key(each.label, each.colour) for each in learned)]
        return Plot(
            title, chart, lambda: _table(study, [("state", np.array(space.names))]), keys=keys
        )

    return [
        plot("Value", study.true_values, study.values),
        plot("Variance", study.true_variances, study.variances),
    ]


def _variance_maps(focus: Focus, study: Study, space: StateSpace, canvas: Canvas) -> list[Plot]:
    theme = canvas.theme
    weights, truth, side = study.weights, study.true_variances, math.isqrt(len(study.states))
    limits = variance_limits(truth, weights)
    places = list(zip(space.labels, study.states.T, strict=True))
    cursor = Markers(focus.state[:1], focus.state[1:], "accent", 9, "paper")

    def plot(title: str, values: Array, note: str) -> Plot:
        chart = grid_chart(space, np.where(weights > 0, values, np.nan), limits, theme, cursor)
        scale = ColourScale("", limits, theme.height)
        return Plot(title, chart, lambda: _table(study, places), note, scale=scale)

    return [
        plot("Monte Carlo variance", truth, f"Returns are pooled on a {side}×{side} grid."),
        *(
            plot(
                f"{each.label} variance",
                each.values,
                agreement(each.values, truth, weights, canvas.is_cramped),
            )
            for each in study.variances
        ),
    ]


def variance_limits(truth: Array, weights: Array) -> Limits:
    return 0.0, float(f"{np.quantile(truth[weights > 0], 0.995):.2g}") or 1.0


def agreement(values: Array, truth: Array, weights: Array, brief: bool = False) -> str:
    correlation = fixed(weighted_correlation(values, truth, weights), 3)
    note = f"Its correlation with Monte Carlo is {correlation}, weighted by visits."
    note = f"Its correlation is {correlation}." if brief else note
    negative = weights @ (values < 0) * (truth[weights > 0].min() >= 0)  # as no variance should be
    return note + (
        f" It is negative (red) on {negative:.0%} of steps." if negative >= 0.005 else ""
    )


def grid_chart(
    space: StateSpace, values: Array, limits: Limits, theme: Theme, *markers: Markers
) -> Chart:
    """A square grid of values over a plane. NaN is left blank, and a negative variance is red."""
    image = theme.height(np.nan_to_num(levels(values, limits)))
    if limits[0] == 0:
        redness = np.clip(np.nan_to_num(values) / (-0.1 * limits[1]), 0, 1)[:, None]
        image[:] = (1 - redness) * image + redness * theme.rgba(theme.diverging.stops[3])
    image[np.isnan(values)] = theme.rgba("paper")
    x, y = (Axis(each.label, (each.low, each.high)) for each in space.dimensions)
    cells = round(len(values) ** 0.5)
    return Chart(x, y, (), markers, image.reshape(cells, cells, 4), smooth=False)


VIEW = View(
    "estimates",
    "Estimates",
    "This shows each learner's estimate at every state, beside the exact or Monte Carlo value. "
    "With few features even a learner that has converged can only come close. A map's correlation "
    "is with the Monte Carlo map, weighted by visits.",
    estimates,
    needs=[
        Need(
            lambda focus: focus.snapshot.model.study,
            "This view is for the linear learners, such as DVTD.",
            lasting=True,
        ),
        Need(
            lambda focus: (study := focus.snapshot.model.study) and len(study.states),
            "The Monte Carlo grid needs two dimensions, and episodes that end.",
            lasting=True,
        ),
    ],
)
