"""How much of the odds and the correlation rests on the coupling."""

import math

import numpy as np

from jdrl_gui.base.numbers import percent
from jdrl_gui.base.scene import Dots, Item, Scene, Shape, Text, box
from jdrl_gui.laws.wording import two_decimals, with_interval
from jdrl_gui.plots.findings import variance_ratio
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import shape_label
from jdrl_gui.plots.plot import (
    FONT,
    Canvas,
    Key,
    Plot,
    Table,
    interval_columns,
    shortened,
    text_width,
)
from jdrl_gui.plots.view import A_CHOICE, GOES_ON, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.accuracy import shape_warning

_SMALL, _SIDE = FONT - 1, 7.0


def coupling(focus: Focus, canvas: Canvas) -> Plot:
    law, (first, second), known = focus.law, focus.pair_names, focus.law.knows_dependence
    ranges, odds, apart = (
        law.ranges(*focus.pair),
        law.gap(*focus.pair).odds,
        law.independent_gap(*focus.pair)[1],
    )
    names = f"{first} wins", f"{second} wins", "correlation"
    own = [
        x if known else math.nan
        for x in (odds.wins, odds.losses, float(law.correlation[focus.pair]))
    ]
    gap = law.gap(*focus.pair)
    sampled = [gap.probability_interval(x) for x in own[:2]]
    ends = np.array([*sampled, law.pair_correlation_interval(*focus.pair)])
    independent = apart.wins, apart.losses, 0 * ranges.correlation[0]
    colours = *(f"action:{each}" for each in focus.pair), "accent"
    height, length, items = min(canvas.height / 3, 54), canvas.width - 2 * _SIDE, list[Item]()
    for row, (low, high) in enumerate(ranges):
        written = percent if row < 2 else two_decimals
        values = np.array([low, high, own[row], independent[row], *ends[row]])
        places = values if row < 2 else (values + 1) / 2
        left, right, here, alone, *whisker = _SIDE + length * places
        top, middle = (row + 0.25) * height, (row + 0.68) * height
        span = "undefined" if math.isnan(low) else f"range {written(low)} to {written(high)}"
        value = "" if math.isnan(own[row]) else f" {with_interval(own[row], ends[row], written)}"
        room = canvas.width - 0.9 * text_width(span + value, _SMALL)
        items += [
            Text(0, top, shortened(names[row], max(room, 30)) + value, FONT, align="left"),
            Text(canvas.width - 2, top, span, _SMALL, "muted", "right"),
            Shape(box(_SIDE, middle - 4, length, 8), fill="faint", stroke="rule"),
        ]
        if not math.isnan(low):
            items.append(
                Shape(box(left - 0.5, middle - 4, right - left + 1, 8), fill=f"{colours[row]}@0.45")
            )
            items.append(
                Shape(
                    np.array([[alone, middle - 8], [alone, middle + 8]]), stroke="muted", width=1.5
                )
            )
        if value:
            items.append(Shape(np.column_stack([whisker, [middle] * 2]), stroke="ink", width=1.5))
            items.append(Dots(np.array([[here, middle]]), np.array([10.0]), "ink"))

    def table() -> Table:
        columns = ("quantity", names), ("value", own), ("independent", independent)
        bounds = zip(("least", "most"), np.array(ranges).T, strict=True)
        return Table.of([*columns, *bounds, *interval_columns("value", ends)])

    keys = [Key(focus.problem.coupling, "ink", "dot")] * known + [Key("independent", "muted")]
    assumed = focus.snapshot.simulator.assumed_luck
    assumed = "" if canvas.is_cramped else assumed  # which the badge on the import also gives
    basis = f"{shape_label(focus)}.{shape_warning(focus)}"
    bands = "Each band is the range over all couplings of these marginals."
    note = " ".join(filter(None, [bands, variance_ratio(focus, focus.pair), assumed, basis]))
    return Plot(VIEW.title, Scene(canvas.width, canvas.height, items), table, note, keys)


VIEW = View(
    "coupling",
    "Coupling",
    "Only one action's return is ever observed, so the coupling between two returns is an "
    "assumption. Each band is the range of values that any coupling could give. Where it is "
    "narrow, the result hardly depends on that assumption. A line through a dot is its 95% "
    "interval.",
    coupling,
    needs=[TWO_ACTIONS, A_CHOICE, GOES_ON, TRUTH_FOUND],
    cell=(320.0, 200.0),
    wordy=True,
)
