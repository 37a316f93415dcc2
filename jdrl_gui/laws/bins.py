"""The bins that put atoms, samples and densities on one scale of probability."""

import math
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.sketch import Profile

_USUAL, _NARROWEST, _WIDEST = 1 / 39, 1 / 50, 1 / 12  # of the axis
_OFF_LATTICE = 1e-4


class Bins(NamedTuple):
    width: float
    centre: float
    """Of one of them."""

    def edges(self, limits: tuple[float, float]) -> Array:
        """They cover the limits."""
        first, last = ((each - self.centre) / self.width + 0.5 for each in limits)
        return self.centre + self.width * (np.arange(math.floor(first), math.ceil(last) + 1) - 0.5)


def choose_bins(
    laws: Iterable[Distribution], profiles: Collection[Profile], limits: tuple[float, float]
) -> Bins:
    """For distributions on one axis, and the `profiles` of those that are drawn as such.

    On a lattice, such as the whole numbers, every bin holds equally many of its points. Otherwise
    a bin is about as wide as the stems are apart, so that a curve that fits them meets their tops.
    """
    span, stems = limits[1] - limits[0], [each.stems for each in profiles if len(each.stems)]
    # A wider bin would draw a narrow curve taller than a stem of the same probability.
    widest = min([_WIDEST * span, *(x.peak_width for x in profiles if x.peak and stems)])
    lattices = [_lattice(each) for each in laws if not (each.is_smooth or each.std == 0)]
    if lattices and (spacing := min(each.width for each in lattices)) > 1e-3 * span:
        through = lattices[0].centre
        if all(_on(np.array([x.width, x.centre - through]), spacing) for x in lattices):
            through -= spacing * round(through / spacing)
            if spacing > widest:
                return Bins(spacing / math.ceil(spacing / widest), through)
            if stems:
                return Bins(spacing, through)
            # An odd number, so that a tie falls in the middle of a bin.
            return Bins(spacing * (2 * math.floor(_USUAL * span / spacing / 2) + 1), through)
    width = max(min(map(_typical_spacing, stems)), _NARROWEST * span) if stems else _USUAL * span
    return Bins(round_width(min(width, widest)), 0.0)


def round_width(width: float) -> float:
    """Round down to a number that is easy to read."""
    power = 10.0 ** math.floor(math.log10(width))
    return power * max(
        each for each in (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8) if each * power < 1.001 * width
    )


@lru_cache(maxsize=48)
def _lattice(law: Distribution) -> Bins:
    """The spacing of its atoms and one of them, or a spacing of 0 if they are not regular."""
    values = law.steps.values
    spaces = np.diff(values)
    spacing = float(spaces.min())
    if spacing > 0.5 and spaces.max() < 1e15 and _on(spaces, 1.0):
        spacing = float(np.gcd.reduce(np.round(spaces).astype(np.int64)))
    return Bins(spacing if _on(spaces, spacing) else 0.0, float(values[0]))


def _on(values: Array, spacing: float) -> bool:
    steps = values / spacing
    return bool(np.abs(steps - np.round(steps)).max() < _OFF_LATTICE)


def _typical_spacing(stems: Array) -> float:
    """The median distance to the nearest other stem, by probability."""
    values, masses = stems[np.argsort(stems[:, 0])].T
    spaces = np.r_[np.inf, np.diff(values), np.inf]
    nearest = np.minimum(spaces[:-1], spaces[1:])
    order = np.argsort(nearest)
    return float(nearest[order[np.searchsorted(masses[order].cumsum(), masses.sum() / 2)]])


def spread_over_bins(stems: Array, width: float) -> tuple[Array, Array]:
    """An outline (x, y) with a bar on each stem, as tall as its probability. Overlaps add up."""
    ends = np.r_[stems[:, 0] - width / 2, stems[:, 0] + width / 2]
    order = np.argsort(ends, kind="stable")
    heights = np.r_[stems[:, 1], -stems[:, 1]][order].cumsum().clip(0)
    return ends[order].repeat(2), np.r_[0, heights.repeat(2)[:-1]]
