"""Distributions of one number as curves and stems, and samples as bars, on one pair of axes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import percent
from jdrl_gui.base.scene import segments
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.sketch import POINTS, profile
from jdrl_gui.laws.wording import probability_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Canvas, Chart, Label, Limits, Line, Markers, Table, on_axis

_BINS = 39  # odd, so that a tie falls in the middle of one
_MOST_LABELS = 4


@dataclass
class Densities:
    """A chart in the making. Stems share one scale of height, and curves and bars another.

    The highest curve peaks at its share of its distribution, so that a remainder looks like one.
    """

    laws: Mapping[str, Distribution]
    samples: Mapping[str, Distribution]
    limits: Limits
    canvas: Canvas
    lines: list[Line] = field(default_factory=list)
    markers: list[Markers] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._profiles = {name: profile(law, self.limits) for name, law in self.laws.items()}
        edges = np.linspace(*self.limits, _BINS + 1)
        self._bars = {name: _binned(each, edges) for name, each in self.samples.items()}
        peaks = [(each.peak, each.mass) for each in self._profiles.values()]
        peaks += [(self._bars[name].max(), 1.0) for name, each in self.samples.items() if each.std]
        peak, mass = max(peaks)
        stems = max(each.stems[:, 1].max(initial=0) for each in self._profiles.values())
        self._per_mass = 1 / (max(stems, mass) or 1.0)
        self._per_density = self._per_mass * mass / (peak or 1.0)
        if self._bars and not any(each.peak for each in self._profiles.values()):
            # Beside stems alone, a bar is as tall as the probability that it holds.
            highest = max(each.max() for each in self._bars.values()) * (edges[1] - edges[0])
            self._per_mass = 1 / (max(stems, highest) or 1.0)
            self._per_density = self._per_mass * (edges[1] - edges[0])
        self._labels: list[Label] = []

    def add(
        self, name: str, colour: str, filled: bool = False, dashed: bool = False, nudge: float = 0
    ) -> None:
        """Stems move `nudge` pixels inwards, so that two atoms at one value both show."""
        found = self._profiles[name]
        x, heights = found.outline
        heights, drawn = heights * self._per_density, slice(None)
        # Dashes are slow to paint, and along the axis they say nothing.
        if dashed and len(above := np.flatnonzero(heights > 1e-3)):
            drawn = slice(max(above[0] - 1, 0), above[-1] + 2)
        if len(x):
            fill = f"{colour}@0.16" if filled else None
            self.lines.append(Line(x[drawn], heights[drawn], colour, 1.5, dashed, fill))
        tops = found.stems * [1, self._per_mass]
        tops[:, 0] += np.copysign(nudge * self._pixel, self.laws[name].mean - tops[:, 0])
        shown = (
            (tops[:, 1] > 0.004) & (tops[:, 0] >= self.limits[0]) & (tops[:, 0] <= self.limits[1])
        )
        tops, masses = tops[shown], found.stems[shown, 1]
        if len(tops):
            x, y = segments(tops * [1, 0], tops).T
            self.lines.append(Line(x, y, colour, 1.0 if dashed else 2.0, dashed))
        if len(tops) and not dashed:
            x, y = tops[tops[:, 1] > 0.03].T
            self.markers.append(Markers(x, y, colour, 5))
            heaviest = zip(tops[:_MOST_LABELS].tolist(), masses.tolist(), strict=False)
            self._labels += [Label(x, y, percent(mass), colour) for (x, y), mass in heaviest]

    def add_histogram(self, name: str, colour: str) -> None:
        if (each := self.samples[name]).std == 0:
            line = Line(np.full(2, each.mean), np.array([0.0, 1.0]), f"{colour}@0.5", 5.0)
        else:
            edges = np.linspace(*self.limits, _BINS + 1).repeat(2)
            heights = np.pad((self._bars[name] * self._per_density).repeat(2), 1)
            line = Line(edges, heights, f"{colour}@0.45", 1.0, fill=f"{colour}@0.2")
        self.lines.append(line)

    def add_threshold(self, focus: Focus) -> None:
        """Only once the user has set it."""
        if focus.risk.threshold is not None:
            at, heights = np.full(2, focus.threshold), np.array([0, 0.92])
            self.lines.append(Line(at, heights, "ink@0.7", 1.0, dashed=True))
            self.markers.append(Markers(at[1:], heights[1:], "paper", 9, "ink"))

    def chart(self, label: str) -> Chart:
        stems = any(len(each.stems) for each in self._profiles.values())
        quantity = "relative probability" if stems else "relative density"
        height = Axis(quantity if self.canvas.height > 165 else "", (0.0, 1.16))
        return Chart(
            Axis(label, self.limits), height, self.lines, self.markers, labels=self._apart()
        )

    def table(self, label: str) -> Table:
        """Atoms are not smoothed here: their density is the mass around each point, per unit."""
        points = np.linspace(*self.limits, POINTS)
        edges = np.append(points, 2 * points[-1] - points[-2]) - (points[1] - points[0]) / 2
        heights = {
            name: self._profiles[name].heights if law.width or law.blur else _binned(law, edges)
            for name, law in self.laws.items()
        }
        bins = np.minimum(np.arange(POINTS) * _BINS // (POINTS - 1), _BINS - 1)
        return Table.of(
            [
                (label, points),
                *((f"density of {name}", each) for name, each in heights.items()),
                *((f"sampled density of {name}", each[bins]) for name, each in self._bars.items()),
            ]
        )

    @property
    def _pixel(self) -> float:
        return (self.limits[1] - self.limits[0]) / max(self.canvas.width - 60, 40)

    def _apart(self) -> list[Label]:
        """The tallest stems' labels, without any that would cover another label or a stem."""
        kept: list[Label] = []
        tops = np.vstack([each.stems for each in self._profiles.values()]) * [1, self._per_mass]
        for label in sorted(self._labels, key=lambda each: -each.y):
            beside = np.abs(tops[:, 0] - label.x) < 17 * self._pixel
            line = 14 / max(self.canvas.height - 40, 14)
            crowded = any(
                abs(each.x - label.x) < 32 * self._pixel and each.y - label.y < line
                for each in kept
            )
            if label.y > 0.1 and not crowded and not (tops[beside, 1] > label.y + line / 2).any():
                kept.append(label)
        return kept


def probabilities_up_to(
    laws: Mapping[str, Distribution], limits: Limits, x: float, _: float
) -> str:
    """For the pointer, as a curve's height means little by itself."""
    at = on_axis(x, Axis("", limits))
    rounded = float(at.replace("−", "-").replace(",", ""))
    return "\n".join(
        f"P({name} ≤ {at})  {probability_text(law, law.cdf(rounded))}" for name, law in laws.items()
    )


def _binned(law: Distribution, edges: Array) -> Array:
    return np.asarray(np.diff(law.steps.below(edges)) / (edges[1] - edges[0]))
