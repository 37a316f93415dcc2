"""What the episodes in one region of the true distribution have in common."""

import math
from typing import cast

import numpy as np

from jdrl_gui.analysis.deciding.traits import Trait
from jdrl_gui.analysis.queries import TraitsQuery
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import number
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.laws.wording import interval_text, probability_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt
from jdrl_gui.plots.plot import Canvas, Plot, Table
from jdrl_gui.plots.text_table import LINE, Row, text_table
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.outcomes import NEEDS, OutcomesView, traits_query


def region(focus: Focus, canvas: Canvas) -> Plot:
    traits, (first, second) = focus.value(asked := traits_query(focus)), focus.pair_names
    assert asked is not None
    assert traits is not None
    left, right, bottom, top = traits.region
    room = max(int(canvas.height / LINE - 1) // 2, 1)
    shown = [_row(focus, each) for each in traits.found[:room]]
    scene = text_table(("inside", "outside") if shown else (), shown, canvas)
    where = f"{first} earns {number(right)} or less"
    if focus.why.region:
        where = f"{first} earns {number(left)} to {number(right)}"
        where += f", and {second} {number(bottom)} to {number(top)}"
    read = cast(TraitsQuery, focus.answers[asked].query).law  # perhaps an earlier estimate
    probability = probability_text(read.marginal(focus.pair[0]), traits.chance)
    whose = "The" if focus.showing == "true" else "In the environment, the"
    note = f"{whose} probability that {where} is {probability}."
    if traits.complete and traits.counts[0] and not traits.counts[1]:
        note += " Every pair of episodes is in this region, so there are none to compare with."
    elif traits.counts[0]:
        inside, outside = traits.counts
        note += f" The table compares {inside:,} such pairs of episodes with {outside:,} others"
        note += "." if traits.complete else ", so far…"
        if traits.complete and not shown:
            note += " They differ by no more than sampling noise."
    elif traits.complete and traits.chance:
        note += " That is too rare for any rollout to have fallen there."

    def table() -> Table:
        header = ["trait", "inside", "outside", "episodes_inside", "episodes_outside"]
        header += ["inside_low", "inside_high", "outside_low", "outside_high"]
        rows: list[list[Cell]] = [
            [_words(focus, x), x.inside, x.outside, *traits.counts, *np.ravel(x.intervals)]
            for x in traits.found
        ]
        return Table(header, rows)

    return Plot(VIEW.title, scene, table, f"{note} {doubt(focus)}".strip())


def _row(focus: Focus, trait: Trait) -> Row:
    colour = "accent" if trait.branch is None else f"action:{focus.pair[trait.branch]}"
    written = "{:.0%}".format if trait.is_share else number
    values = [x for x in (trait.inside, trait.outside) if not math.isnan(x)]
    ranges = [interval_text(each, written) for each in trait.intervals]
    bars = values if trait.is_share else ()
    return Row(_words(focus, trait), colour, list(map(written, values)), ranges, bars)


def _words(focus: Focus, trait: Trait) -> str:
    if trait.branch is None:
        return f"They {trait.words}"
    return f"{focus.pair_names[trait.branch]}: {trait.words}"


VIEW: View = OutcomesView(
    "region",
    "Selected region",
    "This compares the episodes whose two returns fall in a selected region with all the others, "
    "for example by the states that they visit. The region starts as the first action's worst "
    "outcomes. Brackets hold 95% intervals.",
    region,
    needs=[
        *NEEDS,
        Need(lambda focus: not (focus.truth and focus.truth.is_hindsight), HINDSIGHT),
    ],
    query=traits_query,
    waiting="Reading the episodes…",
    cell=(340.0, 230.0),
    wordy=True,
)
