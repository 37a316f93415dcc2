"""A lit height field as pixels, by the floating-horizon method. It needs no OpenGL.

The floor is the square from −0.5 to 0.5. Each column of pixels walks away from the viewer, and a
sample shows wherever it rises above all that came before it.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Picture
from jdrl_gui.plots.choices import Camera
from jdrl_gui.plots.plot import Limits
from jdrl_gui.plots.theme import Ramp

BOX_HEIGHT = 0.6
_WALLS = 0.42, 0.9  # the lowest and the tallest, where the box is fitted to a panel
_REACH = math.sqrt(0.5)  # from the floor's centre to a corner
_LEAST_DEPTH_SAMPLES = 340
_FADES_BELOW = 0.035  # so that the floor's grid shows where there is no mass
# Directions as (right, away, up).
_LIGHT = np.array([-0.5, -0.55, 0.67], dtype=np.float32)


@dataclass(frozen=True)
class Projection:
    """An orthographic view of the box, with the floor's centre at the pixel (x, y)."""

    camera: Camera
    x: float
    y: float
    scale: float
    wall: float = BOX_HEIGHT
    """The box's height, where the floor's side is 1."""

    @classmethod
    def fitted(
        cls, camera: Camera, x: float, y: float, width: float, height: float
    ) -> "Projection":
        """The largest view that stays in this rectangle at every azimuth."""
        elevation = math.radians(camera.elevation)
        floor, wall = 2 * _REACH * math.sin(elevation), BOX_HEIGHT * math.cos(elevation)
        scale = max(min(width / (2 * _REACH), height / (floor + wall)), 10.0)
        return cls(camera, x + width / 2, y + (height + scale * wall) / 2, scale)

    @classmethod
    def filling(
        cls, camera: Camera, x: float, y: float, width: float, height: float
    ) -> "Projection":
        """The largest at this one azimuth, with walls as tall as suits the rectangle."""
        unit = cls(camera, 0, 0, 1)
        across, (rise, recede) = sum(map(abs, unit.turn)), unit.tilt
        lowest, tallest = _WALLS
        scale = max(min(width / across, height / (across * recede + lowest * rise)), 10.0)
        wall = min(max((height / scale - across * recede) / rise, lowest), tallest)
        return cls(camera, x + width / 2, y + (height + scale * wall * rise) / 2, scale, wall)

    @property
    def turn(self) -> tuple[float, float]:
        azimuth = math.radians(self.camera.azimuth)
        return math.cos(azimuth), math.sin(azimuth)

    @property
    def tilt(self) -> tuple[float, float]:
        elevation = math.radians(self.camera.elevation)
        return math.cos(elevation), math.sin(elevation)

    def __call__(self, x: Array | float, y: Array | float, z: Array | float = 0.0) -> Array:
        """Pixels [..., 2] for points of the box, with z from 0 to 1."""
        (cos, sin), (rise, recede) = self.turn, self.tilt
        right, up = x * cos - y * sin, (x * sin + y * cos) * recede + z * self.wall * rise
        pixels = np.broadcast_arrays(self.x + self.scale * right, self.y - self.scale * up)
        return np.stack(pixels, axis=-1)

    def under(self, x: float, y: float, z: Array) -> tuple[Array, Array]:
        """The points of the box at these heights that lie under a pixel."""
        (cos, sin), (rise, recede) = self.turn, self.tilt
        right, away = (
            (x - self.x) / self.scale,
            ((self.y - y) / self.scale - z * self.wall * rise) / recede,
        )
        return right * cos + away * sin, away * cos - right * sin


def render(
    height_at: Callable[[Array, Array], Array],
    view: Projection,
    ramp: Ramp,
    detail: float,
    support: Sequence[Limits] = ((-0.5, 0.5), (-0.5, 0.5)),
) -> Picture:
    """`height_at(x, y)` gives heights from 0 to 1. Any that exceed 1 rescale the whole field.

    Outside `support`, a range of x and one of y, the field must be too low to see.
    """
    (cos, sin), (rise, recede) = view.turn, view.tilt
    unit = view.scale * detail
    depth_step = 2 * _REACH / max(_LEAST_DEPTH_SAMPLES * min(detail, 1), unit)
    corners = list(itertools.product(*support))
    right = _samples([x * cos - y * sin for x, y in corners], 1 / unit)[:, None]
    away = _samples([x * sin + y * cos for x, y in corners], depth_step)
    columns, depths = len(right), len(away)

    def height(right: Array, away: Array) -> Array:
        return height_at(right * cos + away * sin, away * cos - right * sin)

    heights = height(right, away)
    floor_row = np.tile((away + _REACH) * (recede * unit), (columns, 1))
    gradients = np.array(np.gradient(heights, 1 / unit, depth_step), dtype=np.float32)
    # A thin ridge falls between samples, so the nearest is moved onto its crest.
    column, depth, shift = _crests(heights)
    across, along = right[column, 0], away[depth] + shift * depth_step
    short, crest, beyond = height(across + np.array([[-1], [0], [1]], np.float32) / unit, along)
    heights[column, depth], floor_row[column, depth] = crest, (along + _REACH) * (recede * unit)
    gradients[0, column, depth], gradients[1, column, depth] = (beyond - short) * (unit / 2), 0

    tallest = max(float(heights.max()), 1.0)
    heights /= tallest
    x, y = right * cos + away * sin, away * cos - right * sin
    on_floor = heights * (np.maximum(np.abs(x), np.abs(y)) <= 0.5)
    rows_per_height = view.wall * rise * unit
    reached = floor_row + on_floor * rows_per_height
    horizon = np.maximum.accumulate(np.ceil(reached).astype(np.int32), 1)
    revealed = np.diff(horizon, axis=1, prepend=horizon[:, :1])
    seen = np.flatnonzero((revealed > 0) & (on_floor > 0.002))
    counts = revealed.ravel()[seen]

    # One entry for each pixel that shows the surface, between two samples of its column.
    sample = np.repeat(seen, counts)
    row = np.repeat(horizon.ravel()[seen] - np.cumsum(counts), counts) + np.arange(len(sample))
    nearer, further = reached.take(sample - 1), reached.take(sample)
    share = np.clip(
        (row.astype(np.float32) + 0.5 - nearer) / np.maximum(further - nearer, 1e-3), 0, 1
    )

    def between(values: Array) -> Array:
        before = values.take(sample - 1)
        return np.asarray(before + share * (values.take(sample) - before))

    # Near a crest it is the square of the slope that is linear in the height.
    squares = (between(each * np.abs(each)) for each in gradients)
    dx, dy = (np.copysign(np.sqrt(np.abs(each)), each) * (view.wall / tallest) for each in squares)
    normal = np.array([-dx, -dy, np.ones_like(dx)]) / np.sqrt(dx * dx + dy * dy + 1)
    halfway = _LIGHT + np.array([0, -rise, recede], dtype=np.float32)
    diffuse = 0.52 + 0.56 * np.maximum(_LIGHT @ normal, 0)
    gleam = 46 * np.clip((halfway / np.linalg.norm(halfway)) @ normal, 0.2, 1) ** 24
    level = between(heights)
    colours = ramp(level)
    lit = colours[:, :3] * diffuse[:, None] + gleam[:, None]
    colours[:, :3] = np.minimum(lit, 255)
    # The outline's pixels are only partly covered.
    covered = np.where(reached.take(sample + 1, mode="clip") < further, further - row, 1).clip(0, 1)
    colours[:, 3] = np.clip(level / _FADES_BELOW, 0, 1) * covered * 255
    lowest, highest = (int(row.min()), int(row.max())) if len(row) else (0, 0)
    pixels = np.zeros((highest - lowest + 1, columns, 4), dtype=np.uint8)
    pixels.view(np.uint32)[highest - row, sample // depths] = colours.view(np.uint32)

    top = view.y + _REACH * recede * view.scale - (highest + 1) / detail
    left = view.x + float(right[0, 0]) * view.scale - 0.5 / detail
    return Picture(pixels, left, top, columns / detail, len(pixels) / detail)


def _crests(heights: Array) -> tuple[Array, Array, Array]:
    """Each column's local maxima, and how many samples further a Gaussian through them peaks."""
    middle = heights[:, 1:-1]
    column, depth = np.nonzero(
        (middle > heights[:, :-2]) & (middle >= heights[:, 2:]) & (middle > 0.01)
    )
    near, own, far = (np.log(heights[column, depth + step] + 1e-4) for step in range(3))
    return column, depth + 1, (far - near) / np.maximum(2 * (2 * own - near - far), 1e-6)


def _samples(places: list[float], step: float) -> Array:
    """Multiples of `step`, so that the surface does not shimmer, reaching past every place."""
    first, last = math.floor(min(places) / step), math.ceil(max(places) / step)
    return np.arange(first - 1, last + 2, dtype=np.float32) * step
