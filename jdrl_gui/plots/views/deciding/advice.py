"""The best choice at a state by the mean, by CVaR, and by the probability of winning."""

import math
from functools import partial

import numpy as np

from jdrl_gui.analysis.deciding.advice import Advice, advise
from jdrl_gui.base.numbers import fixed, number, percent
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.laws.wording import with_interval
from jdrl_gui.plots.findings import advice_scope
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import joint_label
from jdrl_gui.plots.plot import FONT, Canvas, Plot, Table, interval_columns, shortened, text_width
from jdrl_gui.plots.view import A_CHOICE, GOES_ON, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.accuracy import shape_warning

_SMALL, _INDENT = FONT - 1, 10


def advice(focus: Focus, canvas: Canvas) -> Plot:
    found, names = advise(focus.law, focus.risk.level), focus.actions
    worst, winning = f"{100 * focus.risk.level:g}%", "Most likely to win"
    headings = (
        ["Highest mean return"],
        [f"Highest CVaR (the mean of the worst {worst})", f"Highest CVaR {worst}"],
        [f"{winning} against its strongest rival", winning] if focus.available[2:] else [winning],
    )
    room, span = canvas.width - _INDENT - 2, float(np.ptp(focus.framing.returns))
    height, items = min(canvas.height / 3, 62), list[Item]()
    count = focus.law.marginal(focus.pair[0]).samples
    sampling = f"Sampling: {count:,} rollouts so far"
    undecided = sampling if focus.refining and count else "No clear best"
    for row, (each, heading) in enumerate(zip(found, headings, strict=True)):
        ranked = sorted(focus.available, key=lambda entry: -each.scores[entry])
        choice = " or ".join(names[entry] for entry in each.best)
        leaders = [f"{shortened(names[x], 60)}: {_score(each, x, span)}" for x in ranked[:2]]
        lines = (
            (heading, _SMALL, "muted"),
            ([choice if len(each.best) < len(ranked) else undecided], FONT + 2, "ink"),
            ([";  ".join(leaders), leaders[0]], _SMALL, "muted"),
        )
        y, colour = row * height, f"action:{ranked[0]}" if len(each.best) == 1 else "muted"
        items += [
            Shape(box(0, y + 1, canvas.width, height - 3), fill="faint"),
            Shape(box(0, y + 1, 4, height - 3), fill=colour),
        ]
        for place, (texts, size, ink) in zip((0.2, 0.49, 0.78), lines, strict=True):
            fitting = (x for x in texts if text_width(x, size) <= room)
            text = next(fitting, shortened(texts[-1], room, size))
            items.append(Text(_INDENT, y + place * height, text, size, ink, "left"))

    def table() -> Table:
        columns = [(each.measure, each.scores) for each in found]
        entries = np.arange(len(names))
        columns += [(f"best_by_{x.measure}", np.isin(entries, x.best).astype(int)) for x in found]
        columns += [("level", np.full(len(names), focus.risk.level))]
        columns += [end for x in found for end in interval_columns(x.measure, x.intervals)]
        return Table.of([("action", names), *columns])

    note = f"{advice_scope(focus)} {joint_label(focus)}.{shape_warning(focus)}"
    return Plot(VIEW.title, Scene(canvas.width, canvas.height, items), table, note)


def _score(found: Advice, entry: int, span: float) -> str:
    """No finer than a few ten-thousandths of the returns' `span`, however many the rollouts."""
    score, ends = found.scores[entry], found.intervals[entry]
    if found.measure == "winning":
        return with_interval(score, ends, percent)
    if 0 < ends[1] - ends[0] < 0.01 * span:
        decimals = max(math.ceil(3.3 - math.log10(span)), 0)
        return with_interval(score, ends, partial(fixed, decimals=decimals))
    return with_interval(score, ends) if ends[0] < ends[1] else number(score, 4)


VIEW = View(
    "advice",
    "Advice",
    "This names the best action for one step, by three measures, if the policy is followed "
    "afterwards. Following it at every step does not give the best CVaR. A tie counts as half a "
    "win, and two actions share a place if they tie, or the rollouts cannot yet tell them apart. "
    "Brackets hold 95% intervals.",
    advice,
    needs=[TWO_ACTIONS, A_CHOICE, GOES_ON, TRUTH_FOUND],
    cell=(340.0, 210.0),
    wordy=True,
)
