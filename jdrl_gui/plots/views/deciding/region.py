"""What the episodes in one region of the true distribution have in common."""

import math

from jdrl_gui.analysis.deciding.traits import Trait
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.laws.law import HINDSIGHT
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, Plot, Table, shortened
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views.outcomes import NEEDS, OutcomesView, traits_query

_ROW, _COLUMN, _SMALL = 19.0, 62.0, FONT - 1


def region(focus: Focus, canvas: Canvas) -> Plot:
    traits, (first, second) = focus.value(traits_query(focus)), focus.pair_names
    assert traits is not None
    left, right, bottom, top = traits.region
    shown = traits.found[: max(int(canvas.height / _ROW) - 1, 1)]
    edges = canvas.width - _COLUMN - 6, canvas.width - 6
    headings = zip(edges, ("these", "the rest"), strict=True) if shown else ()
    items: list[Item] = [
        Text(x, _ROW / 2, words, _SMALL, "muted", "right") for x, words in headings
    ]
    for index, trait in enumerate(shown, 1):
        y, colour = (
            index * _ROW,
            "accent" if trait.branch is None else f"action:{focus.pair[trait.branch]}",
        )
        words = shortened(_words(focus, trait), 1.1 * (edges[0] - _COLUMN - 6), _SMALL)
        items += [
            Shape(box(0, y + 0.5, canvas.width, _ROW - 1), fill="faint"),
            Shape(box(0, y + 0.5, 4, _ROW - 1), fill=colour),
            Text(9, y + _ROW / 2, words, _SMALL, align="left"),
        ]
        for x, value, ink in zip(edges, trait[3:], ("ink", "muted"), strict=True):
            if trait.is_share and value > 0:
                length = value * (_COLUMN - 6)
                items.append(
                    Shape(box(x + 3 - length, y + 2, length, _ROW - 4), fill=f"{colour}@0.2")
                )
            written = (
                "–" if math.isnan(value) else f"{value:.0%}" if trait.is_share else number(value)
            )
            items.append(Text(x, y + _ROW / 2, written, _SMALL, ink, "right"))

    where = f"{first} earns {number(right)} or less"
    if focus.why.region:
        where = f"{first} earns {number(left)} to {number(right)}"
        where += f", and {second} {number(bottom)} to {number(top)}"
    chance = "chance" if focus.showing == "true" else "true chance"
    note = f"Where {where}: a {chance} of {percent(traits.chance)}."
    if traits.counts[0]:
        note += (
            f" Pairs of episodes read: {traits.counts[0]:,} there, and {traits.counts[1]:,} others"
        )
        note += "." if traits.complete else ", so far…"
        note += " Nothing sets so few apart beyond luck." if traits.complete and not shown else ""
    elif traits.complete and traits.chance:
        note += " That is too rare for any rollout to have fallen there."

    def table() -> Table:
        rows = ((_words(focus, x), x.inside, x.outside, *traits.counts) for x in traits.found)
        return Table(["trait", "inside", "outside", "episodes_inside", "episodes_outside"], rows)

    return Plot(
        VIEW.title,
        Scene(canvas.width, canvas.height, items),
        table,
        f"{note} {focus.doubt}".strip(),
    )


def _words(focus: Focus, trait: Trait) -> str:
    if trait.branch is None:
        return f"They {trait.words}"
    return f"{focus.pair_names[trait.branch]}: {trait.words}"


VIEW: View = OutcomesView(
    "region",
    "In common",
    "What sets apart the episodes whose two returns fall in a box of the true law, such as the "
    "states that they pass through. The box starts as the first action's worst outcomes.",
    region,
    needs=[
        *NEEDS,
        Need(lambda focus: not (focus.truth and focus.truth.is_hindsight), HINDSIGHT),
    ],
    query=traits_query,
    waiting="Reading the episodes…",
    cell=(340.0, 230.0),
)
