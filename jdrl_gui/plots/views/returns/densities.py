"""Distributions of one number as curves and stems, and samples as bars, on one pair of axes."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.numbers import number, percent
from jdrl_gui.base.scene import segments
from jdrl_gui.laws.bins import choose_bins, spread_over_bins
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.sketch import POINTS, profile
from jdrl_gui.laws.wording import probability_text
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Canvas, Chart, Label, Limits, Line, Markers, Table, on_axis

_MOST_LABELS = 4
_STEM_ROOM = 3.0  # pixels
_SMALL_REMAINDER = 0.1
_TOPS = 1, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6.4, 8, 10


@dataclass
class Densities:
    """A chart in the making. Until `chart`, heights are shares of the axis, with room above 1.

    With no atoms the axis is density. With them it is probability: a stem's own, and for a curve
    or a bar, that of one bin. An atom then also gets a bar, so equal areas are equal probabilities.
    """

    laws: Mapping[str, Distribution]
    samples: Mapping[str, Distribution]
    limits: Limits
    canvas: Canvas
    lines: list[Line] = field(default_factory=list)
    markers: list[Markers] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._profiles = {name: profile(law, self.limits) for name, law in self.laws.items()}
        stems = [each.stems for each in self._profiles.values()]
        every = *self.laws.values(), *self.samples.values()
        self._bins = choose_bins(every, self._profiles.values(), self.limits)
        width, self._edges = self._bins.width, self._bins.edges(self.limits)
        self._bars = {name: _binned(each, self._edges) for name, each in self.samples.items()}
        peaks = [each.peak for each in self._profiles.values()]
        peaks += [self._bars[name].max() for name, each in self.samples.items() if each.std]
        smooth = max(each.mass for each in self._profiles.values())
        self._has_stems = any(map(len, stems))
        self._is_mixed = self._has_stems and bool(self._bars or smooth > _SMALL_REMAINDER)
        tops = [
            spread_over_bins(each, width)[1] if self._is_mixed else each[:, 1]
            for each in stems
            if len(each)
        ]
        per_density = width if self._has_stems else 1.0
        top = max([per_density * max(peaks), *(each.max() for each in tops)]) or 1.0
        self._top = _rounded_up(top) if self.canvas.live else top
        self._per_mass, self._per_density = 1 / self._top, per_density / self._top
        self._labels: list[Label] = []
        self._taken = np.empty(0)

    def add(
        self, name: str, colour: str, style: str = "line", filled: bool = False, nudge: float = 0
    ) -> None:
        """`style` is a key's, or "pale" for a wide line on which others still show.

        A stem that would hide an earlier one moves inwards, by at most `nudge` pixels.
        """
        found, dashed, dotted = self._profiles[name], style == "dashed", style == "dotted"
        broken, fill = dashed or dotted, f"{colour}@0.16"
        x, heights = found.outline
        heights, drawn = heights * self._per_density, slice(None)
        # Dashes are slow to paint, and along the axis they say nothing.
        if broken and len(above := np.flatnonzero(heights > 1e-3)):
            drawn = slice(max(above[0] - 1, 0), above[-1] + 2)
        if len(x):
            ink, width = (f"{colour}@0.5", 3.0) if style == "pale" else (colour, 1.5)
            inside = fill if filled else None
            self.lines.append(
                Line(x[drawn], heights[drawn], ink, width, dashed, inside, dotted=dotted)
            )
        if self._is_mixed and len(found.stems) and (filled or broken or not self._bars):
            x, y = spread_over_bins(found.stems, self._bins.width)
            bars = fill if not broken else f"{colour}@0.08"
            self.lines.append(Line(x, y * self._per_mass, f"{colour}@0", 0.0, fill=bars))
        tops = found.stems * [1, self._per_mass]
        shown = (
            (tops[:, 1] > 0.004) & (tops[:, 0] >= self.limits[0]) & (tops[:, 0] <= self.limits[1])
        )
        tops, masses = tops[shown], found.stems[shown, 1]
        if not len(tops):
            return
        inwards = np.copysign(self._pixel, self.laws[name].mean - tops[:, 0])
        for _ in range(int(nudge // _STEM_ROOM)):
            hides = (np.abs(tops[:, :1] - self._taken) < 0.6 * _STEM_ROOM * self._pixel).any(1)
            tops[:, 0] += hides * _STEM_ROOM * inwards
        self._taken = np.append(self._taken, tops[tops[:, 1] > 0.03, 0])
        x, y = segments(tops * [1, 0], tops).T
        self.lines.append(Line(x, y, colour, 1.0 if broken else 2.0, dashed, dotted=dotted))
        x, y = tops[tops[:, 1] > 0.03].T
        self.markers.append(
            Markers(x, y, "paper", 4, colour) if broken else Markers(x, y, colour, 5)
        )
        if not broken:
            heaviest = zip(tops[:_MOST_LABELS].tolist(), masses.tolist(), strict=False)
            self._labels += [Label(x, y, percent(mass), colour) for (x, y), mass in heaviest]

    def add_histogram(self, name: str, colour: str) -> None:
        if (each := self.samples[name]).std == 0:
            top = np.array([0.0, min(self._per_mass, 1.0) if self._has_stems else 1.0])
            line = Line(np.full(2, each.mean), top, f"{colour}@0.5", 5.0)
        else:
            heights = np.pad((self._bars[name] * self._per_density).repeat(2), 1)
            line = Line(self._edges.repeat(2), heights, f"{colour}@0.45", 1.0, fill=f"{colour}@0.2")
        self.lines.append(line)

    def add_threshold(self, focus: Focus) -> None:
        """Only once the user has set it."""
        if focus.risk.threshold is not None:
            at, heights = np.full(2, focus.threshold), np.array([0, 0.92])
            self.lines.append(Line(at, heights, "ink@0.7", 1.0, dashed=True))
            self.markers.append(Markers(at[1:], heights[1:], "paper", 9, "ink"))

    def chart(self, label: str) -> Chart:
        quantity, top = "probability" if self._has_stems else "density", self._top
        if self._is_mixed:
            quantity += f" per bin of {number(self._bins.width)}"
        return Chart(
            Axis(label, self.limits),
            Axis(quantity, (0.0, 1.16 * top)),
            [replace(each, y=each.y * top) for each in self.lines],
            [replace(each, y=each.y * top) for each in self.markers],
            labels=[each._replace(y=each.y * top) for each in self._apart()],
        )

    def table(self, label: str) -> Table:
        """Atoms are not smoothed here: their density is the mass around each point, per unit."""
        points = np.linspace(*self.limits, POINTS)
        edges = np.append(points, 2 * points[-1] - points[-2]) - (points[1] - points[0]) / 2
        heights = {
            name: self._profiles[name].heights if law.width or law.blur else _binned(law, edges)
            for name, law in self.laws.items()
        }
        bins = (np.searchsorted(self._edges, points) - 1).clip(0, len(self._edges) - 2)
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
        """The tallest stems' labels, without any that would cover a label, a stem or a curve."""
        kept: list[Label] = []
        stems = np.vstack([each.stems for each in self._profiles.values()]) * [1, self._per_mass]
        curves = (
            np.column_stack(x.outline) * [1, self._per_density] for x in self._profiles.values()
        )
        tops = np.vstack([stems, *curves]) if self._labels else stems
        for label in sorted(self._labels, key=lambda each: -each.y):
            beside = np.abs(tops[:, 0] - label.x) < 19 * self._pixel
            line = 14 / max(self.canvas.height - 40, 14)
            crowded = any(
                abs(each.x - label.x) < 32 * self._pixel and each.y - label.y < line
                for each in kept
            )
            if label.y > 0.15 and not crowded and not (tops[beside, 1] > label.y + line / 2).any():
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


def _rounded_up(height: float) -> float:
    """In coarse steps, so that the axis seldom changes as the pointer moves."""
    if not math.isfinite(height):
        return 1.0
    power = 10.0 ** math.floor(math.log10(height))
    return next(each * power for each in _TOPS if each * power >= height * (1 - 1e-9))
