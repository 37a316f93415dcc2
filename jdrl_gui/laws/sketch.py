"""Distributions as they are drawn: heavy atoms as stems, and the rest smoothed within bounds.

No reported number depends on this. Binning comes first, so the cost hardly grows with the atoms.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array, merged_rows, up_to_rounding
from jdrl_gui.base.caching import cached_property
from jdrl_gui.laws.distribution import Distribution

Limits = tuple[float, float]

THINNEST = 1 / 110
"""Nothing smooth is drawn thinner than this share of the axis."""
POINTS = 241

_HEAVY = 0.04
_FEW, _THEIR_SHARE, _MOST_STEMS = 50, 0.9, 150
_LEAST_REPEATS = 3
_UNSEEN = 2e-3
_LEAST_KEPT = 0.02


@dataclass(frozen=True, eq=False)
class Profile:
    """Of one number: a density `heights` at `points`, and `stems` [M, 2] of (value, mass)."""

    points: Array
    heights: Array
    peak: float
    """The greatest density, even if that lies off the axis."""
    stems: Array = field(default_factory=lambda: np.empty((0, 2)))
    mass: float = 1.0
    """The density's share of the distribution."""
    bounds: Limits = (-np.inf, np.inf)

    @cached_property
    def peak_width(self) -> float:
        """Of the density's highest peak, at half its height."""
        low = np.r_[True, self.heights < self.heights.max() / 2, True]
        at = self.heights.argmax() + 1
        cells = low[at:].argmax() + low[at::-1].argmax() - 1
        return float(cells * (self.points[1] - self.points[0]))

    @cached_property
    def outline(self) -> tuple[Array, Array]:
        """The density's curve, which drops to zero at a bound."""
        low, high = max(self.bounds[0], self.points[0]), min(self.bounds[1], self.points[-1])
        if not self.mass or low > high:
            return np.empty(0), np.empty(0)
        if self.bounds[0] < low and high < self.bounds[1]:
            return self.points, self.heights
        between = self.points[(self.points > low) & (self.points < high)]
        x = np.concatenate([(low, low), between, (high, high)])
        half = (self.points[1] - self.points[0]) / 2  # a bound may lie past its cell's centre
        heights = np.interp(
            x.clip(low + half, max(high - half, low + half)), self.points, self.heights
        )
        heights[0] = heights[-1] = 0
        return x, heights


@dataclass(frozen=True, eq=False)
class Sketch:
    """Of a pair: a smooth `density(x, y)`, stems [M, 3] of (x, y, mass), and other ties."""

    density: Callable[[Array, Array], Array]
    peak: float
    mass: float = 1.0
    stems: Array = field(default_factory=lambda: np.empty((0, 3)))
    ties: Profile | None = None
    """Along the diagonal, with a `mass` that is their share of the whole distribution."""
    widened: bool = False
    thinnest: float = THINNEST
    """No peak of the density is thinner than this share of the axis."""


def stems_among(weights: Array, count: int | None) -> Array:
    """Indices of the atoms to draw as stems, heaviest first: all, where a few hold the mass."""
    least = 1e-4 if count is None else max((min(_LEAST_REPEATS, count) - 0.5) / count, 1e-4)
    found = np.flatnonzero(weights >= least)
    found = found[np.argsort(-weights[found], kind="stable")[:_MOST_STEMS]]
    few = weights[found[:_FEW]].sum() >= _THEIR_SHARE
    return found if few else found[weights[found] >= _HEAVY]


@lru_cache(maxsize=8)
def _points(limits: Limits) -> Array:
    return np.linspace(*limits, POINTS)


@lru_cache(maxsize=48)
def profile(law: Distribution, limits: Limits) -> Profile:
    points, least = _points(limits), 1.5 * (limits[1] - limits[0]) / (POINTS - 1)
    if law.std == 0:
        return Profile(points, 0 * points, 0.0, np.array([[law.mean, 1.0]]), 0.0)
    if law.width or law.blur:
        tallest = law.centres[(law.weights / np.maximum(law.widths, least)).argmax()]
        at = min(max(tallest, law.bounds[0]), law.bounds[1])
        heights = law.density(np.concatenate([points, [at]]), least)
        return Profile(points, heights[:-1], float(heights.max()), bounds=law.bounds)
    if law.particles:
        tied = (
            np.abs(law.centres) <= law.tolerance
            if law.tolerance
            else np.zeros(law.count or 0, bool)
        )
        stems = np.array([[0.0, law.weights[tied].sum()]])[: int(tied.any())]
        return replace(
            _smooth_particles(law.centres[~tied], law.weights[~tied], points), stems=stems
        )
    stems, light = _stems_and_rest(law)
    return replace(light.smoothed(points), stems=stems)


@lru_cache(maxsize=48)
def _stems_and_rest(law: Distribution) -> tuple[Array, "_LightAtoms"]:
    values, weights, _ = law.steps
    heavy, light = stems_among(weights, law.count), weights > 0
    light[heavy] = False
    rest = _LightAtoms(values[light], weights[light], law.count)
    return np.column_stack([values[heavy], weights[heavy]]), rest


@dataclass(frozen=True, eq=False)
class PairAtoms:
    """`points` [K, 2] and their `weights`, with the other fields as a `Distribution` has them."""

    points: Array
    weights: Array
    tolerance: float = 0.0
    count: int | None = None
    particles: bool = False

    @cached_property
    def distinct(self) -> tuple[Array, Array]:
        rows, weights = merged_rows(up_to_rounding(self.points), self.weights)
        return self.points[rows], weights

    @cached_property
    def parts(self) -> tuple[Array, Array, Array]:
        """The stems [M, 3], the other ties as (value, weight) in order, and the rest [3, K]."""
        points, weights = (self.points, self.weights) if self.particles else self.distinct
        rows, light = np.column_stack([points, weights]), np.ones(len(points), dtype=bool)
        heavy = np.empty(0, int) if self.particles else stems_among(weights, self.count)
        light[heavy] = False
        near = max(self.tolerance, ROUNDING * np.abs(points).max())
        tied = np.abs(points[:, 0] - points[:, 1]) <= near
        ties = np.array([points[light & tied].mean(1), weights[light & tied]])
        return rows[heavy], ties[:, np.argsort(ties[0])], rows[light & ~tied].T.copy()

    @cached_property
    def _ties(self) -> "_LightAtoms":
        return _LightAtoms(self.parts[1][0], self.parts[1][1], self.count)

    @cached_property
    def _cloud(self) -> tuple[list[Limits], float]:
        """The rest's bounds in x, y and x − y, and a width that would hide its sampling noise."""
        x, y, weights = self.parts[2]
        bounds = [(float(each.min()), float(each.max())) for each in (x, y, x - y)]
        thinnest = np.linalg.eigvalsh(np.cov(x, y, aweights=weights, ddof=0))[0]
        noisy = (self.count * weights.sum()) ** (-1 / 6) if self.count else 0.0
        return bounds, 1.2 * noisy * max(thinnest, 0.0) ** 0.5

    def sketch(self, limits: Limits) -> Sketch:
        (stems, ties, rest), points = self.parts, np.linspace(*limits, POINTS)
        if self.particles:
            fin = _smooth_particles(ties[0], ties[1], points)
        else:
            fin = self._ties.smoothed(points)
        mass = float(rest[2].sum())
        if mass < _UNSEEN:
            return Sketch(lambda x, y: 0 * (x + y), 0.0, 0.0, stems, fin if fin.mass else None)
        from scipy import ndimage  # the window opens sooner without it

        cell, (bounds, width) = points[1] - points[0], self._cloud
        least = THINNEST * (POINTS - 1) * cell
        bounds, exact = [_at_least(each, 4 * least) for each in bounds], bounds
        allowed = _fade(points, bounds[0], cell) * _fade(points, bounds[1], cell)[:, None]
        allowed = (allowed * _fade(points - points[:, None], bounds[2], cell)).astype(np.float32)
        # Each atom is weighted up by the share of its bump that a bound cuts off.
        if self.particles:
            widths = _neighbour_widths(rest[:2].T, 3, least, 5 * least)
            across, up = (_bumps(each, widths, points) for each in rest[:2])
            kept = ((up @ allowed) * across).sum(1) * cell**2
            heights = allowed * ((up.T * rest[2] / np.maximum(kept, _LEAST_KEPT)) @ across)
        else:
            width = min(max(width, 1.2 * least), max(2.5, 60 / (self.count or 1e9) ** 0.5) * least)
            box = tuple(_within(points, each) for each in bounds[1::-1])
            up, across = (_blur(width / cell)[each, each] for each in box)
            kept, heights = np.maximum(up @ allowed[box] @ across, _LEAST_KEPT), allowed
            heights[box] *= up @ (binned(rest, points)[box].astype(np.float32) / kept) @ across

        def density(x: Array, y: Array) -> Array:
            places = [(each - limits[0]) / cell for each in np.broadcast_arrays(y, x)]
            return np.asarray(ndimage.map_coordinates(heights, places, order=1))

        return Sketch(
            density,
            float(heights.max()),
            mass,
            stems,
            fin if fin.mass else None,
            bounds[:2] != exact[:2],
        )


class _LightAtoms:
    """Values in order. All that visits every atom is done here, once, whatever the axis."""

    def __init__(self, values: Array, weights: Array, count: int | None) -> None:
        self.values, self.mass = values, float(weights.sum())
        if self.mass < _UNSEEN:
            return
        self.before, self.spaces = np.concatenate([[0.0], np.cumsum(weights)]), np.diff(values)
        # Each atom reaches half way to its neighbours, or a lattice would be drawn as ripples.
        self.reaches = np.concatenate([values[:1], values[:-1] + self.spaces / 2, values[-1:]])
        # Silverman's rule, on the narrowest stretch of a quarter of the mass, so spikes survive.
        eighths = values[np.searchsorted(self.before[1:], self.mass * np.linspace(0.001, 0.999, 9))]
        narrowest = (eighths[2:] - eighths[:-2]).min()
        self.width = 2 * narrowest * (count * self.mass) ** -0.2 if count else 0.0

    def smoothed(self, points: Array) -> Profile:
        """What would spill over a bound is reflected."""
        values, cell = self.values, points[1] - points[0]
        if self.mass < _UNSEEN:
            return Profile(points, 0 * points, 0.0, mass=0.0)
        from scipy import ndimage

        width, heights = max(self.width, 1.7 * cell), np.zeros(len(points))
        ends = np.flatnonzero(self.spaces > 10 * width).tolist()  # a wide space is a bound too
        for before_first, last in itertools.pairwise([-1, *ends, len(values) - 1]):
            reach = _at_least((values[before_first + 1], values[last]), 2 * cell)
            low, high = max(reach[0], points[0] - cell), min(reach[1], points[-1] + cell)
            if low < high:
                edges, step = np.linspace(low, high, int((high - low) / cell) + 2, retstep=True)
                island = slice(before_first + 1, last + 2)
                knots = self.reaches[island].copy()
                knots[[0, -1]] = reach
                below = np.interp(edges, knots, self.before[island])
                smooth = ndimage.gaussian_filter1d(np.diff(below) / step, width / step)
                own = _within(points, (low, high))
                heights[own] = np.interp(points[own], edges[1:] - step / 2, smooth)
        bounds = _at_least((float(values[0]), float(values[-1])), 2 * cell)
        return Profile(points, heights, float(heights.max()), mass=self.mass, bounds=bounds)


def _smooth_particles(values: Array, weights: Array, points: Array) -> Profile:
    if not len(values):
        return Profile(points, 0 * points, 0.0, mass=0.0)
    cell = points[1] - points[0]
    widths = _neighbour_widths(values[:, None], 6, 2 * cell, 14 * cell)
    low, high = bounds = _at_least((float(values.min()), float(values.max())), 2 * cell)
    bumps = sum(
        _bumps(each, widths, points) for each in (values, 2 * low - values, 2 * high - values)
    )
    heights, inside = np.zeros(len(points)), _within(points, bounds)
    heights[inside] = (weights @ bumps)[inside]
    return Profile(points, heights, float(heights.max()), mass=float(weights.sum()), bounds=bounds)


def _neighbour_widths(places: Array, neighbour: int, least: float, most: float) -> Array:
    """Narrow where particles crowd together, as they do on an atom."""
    distances = np.sort(np.linalg.norm(places[:, None] - places, axis=-1), axis=1)
    return np.asarray(np.clip(0.6 * distances[:, min(neighbour, len(places) - 1)], least, most))


def _bumps(centres: Array, widths: Array, points: Array) -> Array:
    z = (points - centres[:, None]) / widths[:, None]
    return np.asarray(np.exp(-np.minimum(z * z / 2, 30)) / (widths[:, None] * (2 * np.pi) ** 0.5))


def _blur(cells: float) -> Array:
    """[POINTS, POINTS]. Two products with it are quicker than a filter."""
    z = np.arange(1 - POINTS, POINTS) / cells
    bump = (np.exp(-np.minimum(z * z, 9) / 2) * (np.abs(z) <= 3)).astype(np.float32)
    return np.lib.stride_tricks.sliding_window_view(bump / bump.sum(), POINTS)[::-1].copy()


def binned(rest: Array, points: Array) -> Array:
    """The density [y, x] of atoms [3, K] in the cell around each point."""
    cell, side = points[1] - points[0], len(points) + 2
    x, y = np.clip((rest[:2] - points[0]) * (1 / cell) + 1.5, 0, side - 1).astype(np.intp)
    mass = np.bincount(y * side + x, rest[2], side**2).reshape(side, side)
    return np.asarray(mass[1:-1, 1:-1] / cell**2)


def _within(points: Array, bounds: Limits) -> slice:
    half = (points[1] - points[0]) / 2
    return slice(*np.searchsorted(points, [bounds[0] - half, bounds[1] + half]))


def _at_least(bounds: Limits, length: float) -> Limits:
    spare = max(length - (bounds[1] - bounds[0]), 0.0) / 2
    return bounds[0] - spare, bounds[1] + spare


def _fade(values: Array, bounds: Limits, cell: float) -> Array:
    """From 1 inside to 0 a cell short of either bound, so that interpolation cannot cross it."""
    return np.asarray(
        np.clip((np.minimum(values - bounds[0], bounds[1] - values) / cell - 1) / 2, 0, 1)
    )
