"""What a view shows, as data. The window and the exporter paint the same `Plot`."""

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import fixed, number, signed
from jdrl_gui.base.scene import Scene
from jdrl_gui.plots.theme import LIGHT, Ramp, Theme

Limits = tuple[float, float]
FONT = 12.0  # pixels
_SUPERSCRIPTS = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Canvas:
    """The room that a view has, in pixels, and how many samples a raster takes for each."""

    width: float
    height: float
    theme: Theme = LIGHT
    detail: float = 1.0
    live: bool = False
    """Whether it is on screen, where handles can be dragged."""
    label_text: float = FONT
    tick_text: float = FONT - 1
    """The sizes of the words along a scene's axes."""

    @property
    def is_cramped(self) -> bool:
        """Whether it is a view on screen that has little room for a caption."""
        return self.live and self.width < 420

    @property
    def least_text(self) -> float:
        """Smaller text is left out. On paper this is 7 points."""
        return 9.0 if self.live else 9.8


@dataclass(frozen=True)
class Axis:
    label: str
    limits: Limits
    log: bool = False
    whole: bool = False
    """Whether only whole numbers get a tick."""
    rug: tuple[float, ...] = ()
    """Places that are marked on the axis itself."""


@dataclass(frozen=True)
class Line:
    """NaN breaks the line. `fill` colours the area down to zero, or the inside if `closed`."""

    x: Array
    y: Array
    colour: str
    width: float = 1.5
    dashed: bool = False
    fill: str | None = None
    closed: bool = False
    dotted: bool = False


@dataclass(frozen=True)
class Markers:
    x: Array
    y: Array
    colour: str
    size: float | Array = 8.0
    outline: str | None = None


class Label(NamedTuple):
    """Small text just above a point."""

    x: float
    y: float
    text: str
    colour: str = "ink"


@dataclass(frozen=True)
class Chart:
    """`image` is RGBA [rows, columns, 4] that covers the axes, with its first row at the bottom."""

    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    markers: Sequence[Markers] = ()
    image: Array | None = None
    smooth: bool = True
    labels: Sequence[Label] = ()


class Key(NamedTuple):
    """An entry of a legend. Its style is "line", "dashed", "dotted", "dot" or "ring"."""

    label: str
    colour: str
    style: str = "line"

    @property
    def is_marker(self) -> bool:
        return self.style in ("dot", "ring")


class ColourScale(NamedTuple):
    label: str
    limits: Limits
    ramp: Ramp


class Table(NamedTuple):
    header: Sequence[str]
    rows: Iterable[Sequence[Cell]]

    @classmethod
    def of(cls, columns: Sequence[tuple[str, Array | Sequence[Cell]]]) -> "Table":
        values = (each.tolist() if isinstance(each, np.ndarray) else each for _, each in columns)
        return cls([name for name, _ in columns], zip(*values, strict=True))


def interval_columns(name: str, intervals: Array) -> list[tuple[str, Array]]:
    """The two columns of a table that hold the 95% `intervals` [rows, 2] of the column `name`."""
    return [(f"{name}_low", intervals[:, 0]), (f"{name}_high", intervals[:, 1])]


@dataclass(frozen=True)
class Plot:
    title: str
    body: Chart | Scene
    table: Callable[[], Table]
    """The plotted numbers, gathered only when they are exported."""
    note: str = ""
    keys: Sequence[Key] = ()
    scale: ColourScale | None = None
    readout: Callable[[float, float], str] | None = None
    """What to say of a point, where that is more than a chart's two coordinates."""
    run: str = ""
    """Its name, where it shows one of two compared runs."""

    @property
    def is_blank(self) -> bool:
        """If so, its note says why."""
        return isinstance(self.body, Scene) and not (self.body.items or self.body.backdrop)

    @property
    def legend(self) -> list[Key | ColourScale]:
        return [*self.keys, self.scale] if self.scale else [*self.keys]

    @property
    def doubt(self) -> str:
        """What its colours assume, which its table does not say."""
        assumed = self.scale.label.partition(" if ")[2] if self.scale else ""
        return f"The upset probability assumes that the returns are {assumed}." if assumed else ""


def notice(title: str, sentence: str, canvas: Canvas) -> Plot:
    """In place of a view that cannot be filled."""
    return Plot(title, Scene(canvas.width, canvas.height, ()), lambda: Table([title], ()), sentence)


def vertical(x: float, limits: Limits, colour: str, dashed: bool = False) -> Line:
    return Line(np.array([x, x]), np.array(limits), colour, 1.0, dashed)


def band(x: Array, low: Array, high: Array, colour: str) -> Line:
    """The shaded area between two curves."""
    outline = np.r_[x, x[::-1]], np.r_[low, high[::-1]]
    return Line(*outline, f"{colour}@0", 0.0, fill=f"{colour}@0.15", closed=True)


def padded(values: Array, margin: float = 0.06) -> Limits:
    """Limits that hold the finite values, and are never empty."""
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    size = max(abs(low), abs(high))
    room = margin * (high - low) if high - low > 1e-11 * size else 0.1 * size or 1.0
    return low - room, high + room


def levels(values: Array, limits: Limits) -> Array:
    """Where the values lie between the limits, from 0 to 1."""
    return np.asarray((values - limits[0]) / ((limits[1] - limits[0]) or 1.0))


def ticks(limits: Limits, most: int) -> list[tuple[float, str]]:
    """About `most` round values within the limits, with their labels."""
    if limits[1] - limits[0] < 1e-5 * abs(limits[0]):  # long labels
        most = max(most // 2, 2)
    rough = (limits[1] - limits[0]) / most
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= 0.8 * rough)
    return _multiples(limits, step)


def _multiples(limits: Limits, step: float) -> list[tuple[float, str]]:
    places = range(math.ceil(limits[0] / step), math.floor(limits[1] / step) + 1)
    return [(place * step, signed(f"{place * step:.14g}")) for place in places]


def tick_choices(limits: Limits, most: int) -> Iterator[list[tuple[float, str]]]:
    """The usual ticks, and then others of at most eight, for a caller that needs more of them."""
    yield ticks(limits, most)
    power = 10.0 ** math.floor(math.log10((limits[1] - limits[0]) / 4))
    others = [_multiples(limits, power * each) for each in (10, 5, 2, 1, 2.5, 4, 3, 1.5)]
    yield from sorted((x for x in others if len(x) <= 8), key=lambda x: len(x) > max(most, 5))


def axis_marks(axis: Axis, most: int, least: int = 2) -> list[tuple[float, str]]:
    """Its ticks and their labels. On a logarithmic axis they are placed by their exponents.

    There are at least `least`, unless the axis has fewer whole numbers than that.
    """
    low, high = np.log10(axis.limits) if axis.log else axis.limits
    if not (axis.log or axis.whole) and len(usual := ticks((low, high), most)) >= least:
        return usual
    choices = list(tick_choices((low, high), most))
    if axis.log or axis.whole:
        choices = [[(at, text) for at, text in each if at % 1 == 0] for each in choices]
    marks = next((each for each in choices if len(each) >= least), max(choices, key=len))
    if axis.log and len(marks) >= least:
        return [(at, "10" + text.translate(_SUPERSCRIPTS)) for at, text in marks]
    if axis.log:
        powers = range(math.floor(low), math.ceil(high) + 1)
        rounded = [x * 10.0**power for power in powers for x in (1, 2, 5)]
        values = [x for x in rounded if axis.limits[0] <= x <= axis.limits[1]]
        if len(values) < least:
            values = [at for at, _ in axis_marks(Axis("", axis.limits), 3, least)]
        stride = max(min(-(-len(values) // most), (len(values) - 1) // (least - 1)), 1)
        return [(math.log10(x), number(x, 4)) for x in values[::stride]]
    return [(at, _whole(at, marks[-1][0])) for at, _ in marks] if axis.whole else marks


def _whole(value: float, largest: float) -> str:
    if largest < 1e4 or not value or value % 1000:
        return signed(f"{value:,.0f}")
    return f"{value / 1e6:g}M" if largest >= 1e6 else f"{value / 1e3:g}k"


def readout(plot: Plot, x: float, y: float) -> str:
    """The values at a point of it, or ""."""
    if plot.readout:
        return plot.readout(x, y)
    if not isinstance(chart := plot.body, Chart):
        return ""
    places = (chart.x, x), (chart.y, 10**y if chart.y.log else y)
    return "\n".join(f"{axis.label or plot.title}  {on_axis(at, axis)}" for axis, at in places)


def on_axis(value: float, axis: Axis) -> str:
    """As finely as a pointer can tell."""
    if axis.log:
        return number(value)
    decimals = 0 if axis.whole else math.ceil(2.3 - math.log10(axis.limits[1] - axis.limits[0]))
    return fixed(value, decimals) if decimals > 0 else signed(f"{round(value):,}")


def text_width(text: str, size: float = FONT) -> float:
    """A generous estimate, for layouts that are made before a font is known."""
    return size * sum(map(_letter_width, text))


@cache
def _letter_width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "MWmw%@…":
        return 1.0
    return 0.72 if letter.isupper() else 0.36 if letter in " .,:;'il" else 0.62


def shortened(text: str, width: float, size: float = FONT) -> str:
    if text_width(text, size) <= width:
        return text
    # Names that are alike often differ at the end, so the middle goes.
    kept = max(int(len(text) * (width - size) / text_width(text, size)), 1)
    tail = kept // 3
    return f"{text[: kept - tail]}…{text[len(text) - tail :]}"
