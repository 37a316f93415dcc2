"""The run on screen beside another, as one figure."""

from collections.abc import Sequence
from dataclasses import replace

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Plot, Table
from jdrl_gui.plots.view import Need, View, listed_by_cell
from jdrl_gui.plots.views.returns import correlation, marginals, surface


def side_by_side(focus: Focus, canvas: Canvas) -> list[Plot]:
    assert focus.rival is not None
    assert focus.comparison is not None
    alone = marginals.marginals(focus, canvas)
    if len(focus.actions) == 1:
        return [alone]
    own, other = (surface.VIEW.plots(each, canvas)[0] for each in (focus, focus.rival))
    own = replace(own, title=focus.run_labels[0])
    other = replace(other, title=focus.comparison.label)
    return [own, other, alone, correlation.correlation(focus, canvas)]


class _CompareView(View):
    def draws_the_law(self, focus: Focus) -> bool:
        return True

    def table(self, focus: Focus, plots: Sequence[Plot]) -> Table:
        return listed_by_cell([plot.title for plot in plots], (plot.table() for plot in plots))


VIEW: View = _CompareView(
    "compare",
    "Comparison",
    "Two distributions at the same state on the same axes. Dashed curves belong to the second.",
    side_by_side,
    needs=[
        Need(
            lambda focus: focus.comparison,
            "It needs --against, with another run or the word exact.",
            lasting=True,
        )
    ],
    cell=(290.0, 250.0),
)
