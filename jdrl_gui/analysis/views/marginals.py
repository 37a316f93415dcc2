"""Each action's return by itself: all that an ordinary distributional agent would know."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.analysis.plot import Axis, Canvas, Chart, Limits, Line, Plot, Table
from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution

HEIGHT_AXIS = Axis("density ÷ peak", (0.0, 1.08))
_POINTS = 241


@dataclass(frozen=True)
class Densities:
    """Several laws on one axis and one scale of height. A certain value is drawn as a stem."""

    laws: Sequence[Distribution]
    points: Array
    heights: Sequence[Array]
    peak: float

    @classmethod
    def of(cls, laws: Sequence[Distribution], limits: Limits) -> "Densities":
        points = np.linspace(*limits, _POINTS)
        least_width = 1.5 * (points[1] - points[0])
        heights = [law.density(points, least_width) for law in laws]
        peaks = [
            max(each.max(), law.density(law.centres[law.weights.argmax()], least_width))
            for law, each in zip(laws, heights, strict=True)
            if law.std > 0
        ]
        return cls(laws, points, heights, float(max(peaks, default=1.0)))

    def line(self, index: int, colour: str, filled: bool = False, dashed: bool = False) -> Line:
        law = self.laws[index]
        if law.std == 0:
            return Line(np.full(2, law.mean), np.array([0.0, 1.0]), colour, 3.0, dashed)
        fill = f"{colour}@0.16" if filled else None
        return Line(self.points, self.heights[index] / self.peak, colour, 1.5, dashed, fill)

    def table(self, label: str, names: Sequence[str]) -> Table:
        columns = [(f"density of {n}", each) for n, each in zip(names, self.heights, strict=True)]
        return Table.of([(label, self.points), *columns])


def marginals(focus: Focus, canvas: Canvas) -> Plot:
    actions = range(len(focus.actions))
    curves = Densities.of([focus.law.marginal(each) for each in actions], focus.framing.returns)
    # The pair goes on top. The others are dashed, so that one that hides behind it still shows.
    lines = [curves.line(each, f"action:{each}", filled=True) for each in focus.pair]
    lines += [
        curves.line(each, f"action:{each}", dashed=True)
        for each in actions
        if each not in focus.pair
    ]
    keys = [
        key if each in focus.pair else key._replace(style="dashed")
        for each, key in enumerate(focus.action_keys)
    ]
    return Plot(
        "Marginals",
        Chart(Axis("return", focus.framing.returns), HEIGHT_AXIS, lines),
        lambda: curves.table("return", focus.actions),
        f"{focus.shape_label}.",
        keys,
    )
