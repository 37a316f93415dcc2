"""The best choice at a state by the mean, by CVaR, and by the chance of winning."""

from collections.abc import Callable

import numpy as np

from jdrl_gui.analysis.deciding.advice import advise
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.base.scene import Item, Scene, Shape, Text, box
from jdrl_gui.plots.findings import advice_scope
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import FONT, Canvas, Plot, Table, shortened, text_width
from jdrl_gui.plots.view import A_CHOICE, GOES_ON, TRUTH_FOUND, TWO_ACTIONS, View
from jdrl_gui.plots.views.returns.accuracy import shape_warning

_SMALL = FONT - 1


def advice(focus: Focus, canvas: Canvas) -> Plot:
    found, names = advise(focus.law, focus.risk.level), focus.actions
    headings = (
        "By the mean",
        f"By CVaR, the mean of the worst {100 * focus.risk.level:g}%",
        "By the chance of winning"
        + (" against its hardest rival" if len(focus.available) > 2 else ""),
    )
    height, items = min(canvas.height / 3, 54), list[Item]()
    for row, (each, heading) in enumerate(zip(found, headings, strict=True)):
        written: Callable[[float], str] = (
            percent if each.measure == "winning" else lambda x: number(x, 4)
        )
        y, first = row * height, each.best[0]
        others = sorted(
            set(focus.available) - set(each.best), key=lambda entry: -each.scores[entry]
        )
        choice = " or ".join(names[entry] for entry in each.best) if others else "No clear best"
        figures = written(each.scores[first])
        figures += (
            f", then {shortened(names[others[0]], 70)} {written(each.scores[others[0]])}"
            if others
            else ""
        )
        room = max(canvas.width - 0.9 * text_width(figures, _SMALL) - 20, 40)
        colour = f"action:{first}" if len(each.best) == 1 else "muted"
        items += [
            Shape(box(0, y + 1, canvas.width, height - 3), fill="faint"),
            Shape(box(0, y + 1, 4, height - 3), fill=colour),
            Text(
                10,
                y + 0.27 * height,
                shortened(heading, 1.15 * canvas.width, _SMALL),
                _SMALL,
                "muted",
                "left",
            ),
            Text(10, y + 0.68 * height, shortened(choice, room, FONT + 2), FONT + 2, "ink", "left"),
            Text(canvas.width - 6, y + 0.68 * height, figures, _SMALL, "muted", "right"),
        ]

    def table() -> Table:
        columns = [(each.measure, each.scores) for each in found]
        entries = np.arange(len(names))
        columns += [(f"best_by_{x.measure}", np.isin(entries, x.best).astype(int)) for x in found]
        return Table.of([("action", names), *columns, ("level", [focus.risk.level] * len(names))])

    note = f"{advice_scope(focus)} {focus.joint_label}.{shape_warning(focus)}"
    return Plot(VIEW.title, Scene(canvas.width, canvas.height, items), table, note)


VIEW = View(
    "advice",
    "Advice",
    "Which action is the best for this one step, by three measures, if the policy then plays on. "
    "Following it at every step does not give the best CVaR. A tie counts as half a win, and two "
    "actions share a place if they tie, or the rollouts cannot tell them apart.",
    advice,
    needs=[TWO_ACTIONS, A_CHOICE, GOES_ON, TRUTH_FOUND],
    cell=(320.0, 190.0),
)
