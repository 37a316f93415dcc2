"""The difference between two actions' returns, beside what independence would predict."""

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import Axis, Canvas, Chart, Key, Plot, vertical
from jdrl_gui.analysis.views.marginals import HEIGHT_AXIS, Densities


def gap(focus: Focus, canvas: Canvas) -> Plot:
    first, second = focus.pair_names
    joint = focus.law.gap(*focus.pair)
    apart = focus.law.marginal(focus.pair[0]).minus_independent(focus.law.marginal(focus.pair[1]))
    curves = Densities.of([joint, apart], focus.framing.gap)
    lines = [
        vertical(0.0, HEIGHT_AXIS.limits, "rule"),
        curves.line(1, "muted", dashed=True),
        curves.line(0, "accent", filled=True),
    ]
    note = (
        f"P({first} beats {second}) = {joint.probability_positive:.2f}, "
        f"or {apart.probability_positive:.2f} if independent. {focus.shape_label}."
    )
    label = f"return of {first} − {second}"
    return Plot(
        "Gap",
        Chart(Axis(label, focus.framing.gap), HEIGHT_AXIS, lines),
        lambda: curves.table(label, ["the gap", "the gap if independent"]),
        note,
        [Key("joint", "accent"), Key("if independent", "muted", "dashed")],
    )
