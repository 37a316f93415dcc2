"""The run on screen beside another, as one figure."""

from dataclasses import replace

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.view import Need, View
from jdrl_gui.plots.views import panel
from jdrl_gui.plots.views.returns import cdf, correlation, gap, marginals, surface


def _parts(focus: Focus) -> list[View]:
    if focus.pair[0] == focus.pair[1]:
        return [marginals.VIEW, cdf.VIEW]
    return [surface.VIEW, marginals.VIEW, correlation.VIEW, gap.VIEW]


VIEW = replace(
    panel.panels("compare", _parts),
    title="Comparison",
    help="This shows two runs at one state, on the same axes. Broken lines belong to the second.",
    needs=[
        Need(
            lambda focus: focus.comparison,
            "It needs --against, with another run or the word exact.",
            lasting=True,
        )
    ],
)
