"""A lit height field as pixels, by the floating-horizon method. It needs no OpenGL.

The floor is the square from −0.5 to 0.5. Each column of pixels walks away from the viewer, and a
sample shows wherever it rises above all that came before it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Picture
from jdrl_gui.laws.sketch import THINNEST
from jdrl_gui.plots.choices import Camera
from jdrl_gui.plots.theme import Ramp

BOX_HEIGHT = 0.6
_WALLS = 0.42, 0.9  # the lowest and the tallest, where the box is fitted to a panel
_REACH = math.sqrt(0.5)  # from the floor's centre to a corner
_LEAST_DEPTH_SAMPLES = 340
_FADES_BELOW = 0.035  # so that the floor's grid shows where there is no mass
_UNSEEN = 0.002
_SAMPLES_IN_A_WIDTH = 2.0
# Samples that are so many widths apart find a quarter of a ridge's height.
_SURVEY_WIDTHS, _FOUND = 3.4, _UNSEEN / 4
_WIDEST_SURVEYED = 2 * THINNEST  # since bounds may leave only a sliver of a wide peak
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
        pixels = np.empty((*np.shape(up), 2))
        pixels[..., 0], pixels[..., 1] = self.x + self.scale * right, self.y - self.scale * up
        return pixels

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
    thinnest: float = THINNEST,
) -> Picture:
    """`height_at(x, y)` gives heights from 0 to 1. Any that exceed 1 rescale the whole field.

    No peak's standard deviation may be less than `thinnest`. A smoother field takes fewer samples.
    """
    (cos, sin), (rise, recede) = view.turn, view.tilt
    unit = view.scale * detail
    depth_step = 2 * _REACH / max(_LEAST_DEPTH_SAMPLES * min(detail, 1), unit)
    if detail < 1:  # at least one for each row of the floor's pixels
        depth_step = max(depth_step, min(thinnest / _SAMPLES_IN_A_WIDTH, 1 / (unit * recede)))

    def on_floor(right: Array, away: Array) -> tuple[Array, Array]:
        """The heights there, and which of them are over the floor."""
        x, y = right * cos + away * sin, away * cos - right * sin
        return height_at(x, y), np.maximum(np.abs(x), np.abs(y)) <= 0.5

    right, away, wanted = _survey(lambda *at: on_floor(*at)[0], thinnest, 1 / unit, depth_step)
    columns, depths = wanted.shape
    heights, inside = np.zeros((2, columns, depths), np.float32)
    heights[wanted], inside[wanted] = on_floor(
        right.repeat(wanted.sum(1)), np.tile(away, (columns, 1))[wanted]
    )
    gradients = np.zeros((2, columns, depths), np.float32)
    np.subtract(heights[2:], heights[:-2], out=gradients[0, 1:-1])
    np.subtract(heights[:, 2:], heights[:, :-2], out=gradients[1, :, 1:-1])
    # A thin ridge falls between samples, so the nearest is moved onto its crest.
    crests, shift = _crests(heights)
    across, along = right[crests // depths], away[crests % depths] + shift * depth_step
    beside = np.array([[-1 / unit], [0], [1 / unit]], np.float32)
    short, crest, beyond = on_floor(across + beside, along)[0]
    heights.put(crests, crest)
    gradients[0].put(crests, beyond - short)
    gradients[1].put(crests, 0)

    tallest = max(float(heights.max()), 1.0)
    raised, rows_per_depth = heights * inside, recede * unit
    reached = raised * (view.wall * rise * unit / tallest) + (away + _REACH) * rows_per_depth
    reached.ravel()[crests] += shift * (depth_step * rows_per_depth)
    horizon = np.maximum.accumulate(np.ceil(reached).astype(np.int32), 1).ravel()
    seen = np.flatnonzero((horizon[1:] > horizon[:-1]) & (raised.ravel()[1:] > _UNSEEN * tallest))
    tops = horizon[seen + 1]
    counts = tops - horizon[seen]

    # One entry for each pixel that shows the surface, between two samples of its column.
    before = seen.repeat(counts)
    sample = before + 1
    row = (tops - counts.cumsum()).repeat(counts) + np.arange(len(sample))
    nearer, further, foot = reached.take(before), reached.take(sample), row.astype(np.float32)
    share = ((foot + 0.5 - nearer) / (further - nearer).clip(1e-3, np.inf)).clip(0, 1)
    # Near a crest it is the square of the slope that is linear in the height.
    near, far = (gradients.reshape(2, -1).take(each, axis=1) for each in (before, sample))
    squares = near * np.abs(near) * (1 - share) + far * np.abs(far) * share
    steepness = np.array([[unit], [1 / depth_step]], np.float32) * (view.wall / tallest / 2)
    slopes = np.copysign(np.sqrt(np.abs(squares)), squares) * steepness
    halfway = _LIGHT + np.array([0, -rise, recede], dtype=np.float32)
    lights = np.array([_LIGHT, halfway / math.hypot(*halfway)])
    facing = (lights[:, 2:] - lights[:, :2] @ slopes) / np.sqrt((slopes * slopes).sum(0) + 1)
    diffuse = 0.52 + 0.56 * np.maximum(facing[0], 0)
    gleam = 46 * np.exp(24 * np.log(np.maximum(facing[1], 0.2)))
    level = (heights.take(before) * (1 - share) + heights.take(sample) * share) / tallest
    colours = ramp(level)
    colours.T[:3] = np.minimum(colours.T[:3].astype(np.float32, "C") * diffuse + gleam, 255)
    # The outline's pixels are only partly covered.
    is_outline = reached.take(sample + 1, mode="clip") < further
    covered = np.where(is_outline, further - foot, 1).clip(0, 1)
    colours[:, 3] = (level / _FADES_BELOW).clip(0, 1) * covered * 255
    lowest, highest = (int(row.min()), int(row.max())) if len(row) else (0, 0)
    pixels = np.zeros((highest - lowest + 1, columns, 4), dtype=np.uint8)
    pixels.view(np.uint32).put(
        (highest - row) * columns + sample // depths, colours.view(np.uint32)
    )

    top = view.y + _REACH * recede * view.scale - (highest + 1) / detail
    left = view.x + float(right[0]) * view.scale - 0.5 / detail
    return Picture(pixels, left, top, columns / detail, len(pixels) / detail)


def _survey(
    height: Callable[[Array, Array], Array], thinnest: float, *steps: float
) -> tuple[Array, Array, Array]:
    """The samples to the right and away, and which of them may be high enough to see.

    Most of the floor is bare, and a coarse grid finds the rest. Samples are multiples of the
    `steps`, so that the surface does not shimmer, and those around the edge are never wanted.
    """
    apart = _SURVEY_WIDTHS * min(thinnest, _WIDEST_SURVEYED)
    strides = [max(int(apart / step), 1) for step in steps]
    halves = [math.ceil(_REACH / (n * step)) + 1 for n, step in zip(strides, steps, strict=True)]
    right, away = (
        np.arange(-half * stride, (half + 1) * stride, dtype=np.float32) * step
        for half, stride, step in zip(halves, strides, steps, strict=True)
    )
    found = height(right[:: strides[0], None], away[:: strides[1]]) > _FOUND
    found[:-1] |= found[1:]  # for the cell that has this as its first corner
    found[:, :-1] |= found[:, 1:]
    found[0] = found[-1] = found[:, 0] = found[:, -1] = False
    (left, beyond), (near, far) = (_span(found.max(axis)) for axis in (1, 0))
    return (
        right[left * strides[0] : beyond * strides[0]],
        away[near * strides[1] : far * strides[1]],
        found[left:beyond, near:far].repeat(strides[1], 1).repeat(strides[0], 0),
    )


def _span(flags: Array) -> tuple[int, int]:
    """From just before the first that is set, to just after the last."""
    places = flags.nonzero()[0].tolist() or [1]
    return places[0] - 1, places[-1] + 2


def _crests(heights: Array) -> tuple[Array, Array]:
    """Each column's local maxima, and how many samples further a Gaussian through them peaks."""
    flat = heights.ravel()
    middle = flat[1:-1]
    places = np.flatnonzero((middle > np.maximum(flat[:-2], 0.01)) & (middle >= flat[2:]))
    near, own, far = np.log(flat[places + np.arange(3)[:, None]] + 1e-4)
    return places + 1, (far - near) / np.maximum(2 * (2 * own - near - far), 1e-6)
