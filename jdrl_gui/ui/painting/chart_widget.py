"""Paints a `Chart`. pyqtgraph lays it out, and draws its axes, titles and image into a frame.

Frames are kept, as each takes milliseconds. Limits change with the pointer, so the ticks go
straight on top, as do the marks. Lines that stay the same objects join a backdrop.
"""

import html
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap, QStaticText, QTextOption

from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.plot import FONT, Axis, Chart, Label, Limits, Line, Markers, axis_marks
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.painting import strokes, style
from jdrl_gui.ui.painting.style import px

_SMALL = int(FONT) - 1
_MOST_FRAMES = 12


class _Scale(NamedTuple):
    """One axis as it is shown. Where it is logarithmic, limits and ticks are exponents."""

    limits: Limits
    marks: list[tuple[float, str]]
    title: tuple[str, ...]
    depth: int
    """The pixels that its ticks and title take."""


class ChartWidget(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """A view box and two axes. A `PlotItem` would bring fifty widgets of menus."""

    def __init__(self) -> None:
        super().__init__()
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.ci.setSpacing(0)
        self._box = self.ci.addViewBox(0, 1, enableMenu=False)
        self._axes = {side: pg.AxisItem(side, linkView=self._box) for side in ("left", "bottom")}
        self.ci.addItem(self._axes["left"], 0, 0)
        self.ci.addItem(self._axes["bottom"], 1, 1)
        self._box.disableAutoRange()
        self._titles: dict[str, object] = {}
        self._image = pg.ImageItem(axisOrder="row-major")
        self._box.addItem(self._image, ignoreBounds=True)
        self._chart: Chart | None = None
        self._theme = LIGHT
        self._scales = (_Scale((0, 1), [], ("",), 0),) * 2
        self._frames: dict[object, tuple[QPixmap, QRectF]] = {}
        """Each with the area of the data, by the titles and depths of its axes."""
        self._framed: tuple[object, ...] = ()
        """What else they were drawn for."""
        self._backdrop: QPixmap | None = None
        self._still = 0
        self._data_area = QRectF()
        self.zoomed: list[Limits | None] = [None, None]
        """The user's limits for x and y, in place of the chart's own."""

    def display(self, chart: Chart, theme: Theme) -> None:
        before = self._chart
        if before and (before.x.label, before.y.label) != (chart.x.label, chart.y.label):
            self.zoomed = [None, None]
        x, y = (
            replace(axis, limits=own) if own else axis
            for axis, own in zip((chart.x, chart.y), self.zoomed, strict=True)
        )
        up = _scale(y, False, self.height(), style.scale())
        scales = _scale(x, True, self.width(), style.scale(), up.depth), up
        same = map(operator.is_, chart.lines, before.lines if before else ())
        still = sum(takewhile(bool, same)) if scales == self._scales else 0
        if before is None or chart.image is not before.image or chart.smooth != before.smooth:
            self._framed = ()
        if still != self._still or scales != self._scales:
            self._backdrop = None
        self._chart, self._theme, self._still, self._scales = chart, theme, still, scales
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (chart := self._chart) is None:
            return
        frame = self._frame(chart)
        if self._still and self._backdrop is None:
            self._backdrop = frame.copy()
            with QPainter(self._backdrop) as painter:
                self._paint_ticks(painter)
                self._paint_marks(painter, chart, chart.lines[: self._still])
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._backdrop or frame)
            if not self._still:
                self._paint_ticks(painter)
            self._paint_rug(painter, chart.x.rug)
            self._paint_marks(
                painter, chart, chart.lines[self._still :], chart.markers, chart.labels
            )

    def _frame(self, chart: Chart) -> QPixmap:
        x, y = self._scales
        limits = None if chart.image is None else (x.limits, y.limits, chart.x, chart.y)
        framed = self.size(), self.devicePixelRatioF(), self._theme, style.scale(), limits
        if framed != self._framed or len(self._frames) > _MOST_FRAMES:
            self._framed, self._frames, self._backdrop = framed, {}, None
        if (key := (x.title, x.depth, y.title, y.depth)) not in self._frames:
            self._frames[key] = self._render_frame(chart)
        frame, self._data_area = self._frames[key]
        return frame

    def _render_frame(self, chart: Chart) -> tuple[QPixmap, QRectF]:
        x, y = self._scales
        self.ci.setContentsMargins(4, px(6), px(12), 0)
        self._set_title("bottom", x.title)
        self._set_title("left", y.title)
        self._axes["bottom"].setHeight(x.depth)
        self._axes["left"].setWidth(y.depth)
        self.ci.layout.activate()
        self._image.setVisible(chart.image is not None)
        if chart.image is not None:
            (left, right), (bottom, top) = chart.x.limits, chart.y.limits
            self._ranged_box()
            self._image.setImage(chart.image, autoLevels=False)
            self._image.setRect(QRectF(left, bottom, right - left, top - bottom))
        self.scene().prepareForPaint()
        ratio = self.devicePixelRatioF()
        frame, whole = QPixmap(self.size() * ratio), QRectF(self.rect())
        frame.setDevicePixelRatio(ratio)
        frame.fill(style.colour(self._theme, "paper"))
        with QPainter(frame) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, chart.smooth)
            self.scene().render(painter, whole, whole)
        return frame, self._box.mapRectToScene(self._box.rect())

    def _set_title(self, side: str, title: tuple[str, ...]) -> None:
        item, theme = self._axes[side], self._theme
        if self._titles.get(side) == (wanted := (title, theme, style.scale())):
            return
        self._titles[side] = wanted
        item.setTicks([])
        item.setPen(style.pen(theme, "rule"))
        item.enableAutoSIPrefix(False)
        item.label.setFont(style.font(_SMALL))
        item.label.document().setDefaultTextOption(QTextOption(Qt.AlignmentFlag.AlignCenter))
        item.setLabel("<br>".join(map(html.escape, title)), color=theme.ink)
        item.label.setTextWidth(max(style.advance(each, _SMALL) for each in title) + 14)
        item.resizeEvent()

    def _placement(self) -> tuple[tuple[float, float], tuple[float, float]]:
        """A point's pixel is the first times the point, plus the second."""
        (left, right), (bottom, top) = (each.limits for each in self._scales)
        area = self._data_area
        scale = (area.width() or 1) / (right - left), (area.height() or 1) / (bottom - top)
        return scale, (area.left() - left * scale[0], area.top() - top * scale[1])

    def _paint_ticks(self, painter: QPainter) -> None:
        (scale, shift), (x, y), length = self._placement(), self._scales, px(3)
        left, bottom = self._data_area.left() - 1, self._data_area.bottom() + 1
        painter.setFont(style.font(_SMALL))
        painter.setPen(style.pen(self._theme, "muted"))
        for text, corner in self.tick_labels():
            painter.drawStaticText(corner, _static(text))
        across = (value * scale[0] + shift[0] for value, _ in x.marks)
        up = (value * scale[1] + shift[1] for value, _ in y.marks)
        ticks = [QLineF(at, bottom, at, bottom + length) for at in across]
        ticks += [QLineF(left, at, left - length, at) for at in up]
        painter.setPen(style.pen(self._theme, "rule"))
        painter.drawLines(ticks)

    def tick_labels(self) -> Iterator[tuple[str, QPointF]]:
        """Each with its top left corner. Those at the ends are moved in, so none is clipped."""
        (scale, shift), (x, y), area = self._placement(), self._scales, self._data_area
        below, end, middle = (
            area.bottom() + px(3) + 3,
            self.width(),
            style.metrics(_SMALL).height() / 2,
        )
        for value, text in x.marks:
            width = style.advance(text, _SMALL)
            yield text, QPointF(min(value * scale[0] + shift[0] - width / 2, end - width), below)
        for value, text in y.marks:
            start = area.left() - px(3) - 6 - style.advance(text, _SMALL)
            yield text, QPointF(start, value * scale[1] + shift[1] - middle)

    def placed_labels(self, labels: Sequence[Label]) -> list[tuple[Label, QRectF]]:
        """Each with its box, without any that is off the axes or would cover an earlier one."""
        (scale, shift), area, kept = (
            self._placement(),
            self._data_area,
            list[tuple[Label, QRectF]](),
        )
        for label in labels:
            across, down = label.x * scale[0] + shift[0], label.y * scale[1] + shift[1]
            if area.adjusted(-1, -px(12), 1, 1).contains(across, down):
                width = style.advance(label.text, _SMALL)
                start = min(max(across - width / 2, area.left()), self.width() - width)
                box = QRectF(start, max(down - px(15), 0), width, px(10))
                if not any(box.adjusted(-2, 0, 2, 0).intersects(other) for _, other in kept):
                    kept.append((label, box))
        return kept

    def _paint_rug(self, painter: QPainter, places: Sequence[float]) -> None:
        if not places:
            return
        painter.setPen(style.pen(self._theme, "muted"))
        (scale, shift), area = self._placement(), self._data_area
        for place in places:
            if area.left() - 1 <= (x := place * scale[0] + shift[0]) <= area.right():
                painter.drawLine(QPointF(x, area.bottom()), QPointF(x, area.bottom() - px(5)))

    def _paint_marks(
        self,
        painter: QPainter,
        chart: Chart,
        lines: Sequence[Line],
        markers: Sequence[Markers] = (),
        labels: Sequence[Label] = (),
    ) -> None:
        painter.setClipRect(self._data_area.toRect())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        (scale, shift), theme = self._placement(), self._theme

        def placed(x: Array, y: Array) -> Array:
            points = np.empty((len(x), 2))
            points[:, 0] = np.log10(x) if chart.x.log else x
            points[:, 1] = np.log10(y) if chart.y.log else y
            points *= scale
            points += shift
            return points

        for line in lines:
            points = placed(line.x, line.y)
            if line.fill:
                floor = [] if line.closed else [placed(line.x[[-1, 0]], np.zeros(2))]
                strokes.fill(painter, theme, np.concatenate([points, *floor]), line.fill)
            strokes.stroke(
                painter, theme, points, line.colour, line.width, line.dashed, line.dotted
            )
        for each in markers:
            strokes.dots(
                painter, theme, placed(each.x, each.y), each.size, each.colour, each.outline
            )

        painter.setClipping(False)
        painter.setFont(style.font(_SMALL))
        for label, box in self.placed_labels(labels) if labels else ():
            painter.setPen(style.pen(theme, label.colour))
            painter.fillRect(box, style.colour(theme, "paper@0.85"))
            painter.drawText(QPointF(box.left(), box.top() + px(9)), label.text)

    def to_data(self, position: QPointF) -> tuple[float, float]:
        if self._chart:  # which may have yet to be painted
            self._frame(self._chart)
        (scale, shift), at = self._placement(), position.toPoint()
        return (at.x() - shift[0]) / scale[0], (at.y() - shift[1]) / scale[1]

    def holds(self, position: QPointF) -> bool:
        """Whether it is over the data, and not an axis."""
        return self._data_area.contains(position)

    def zoom(self, position: QPointF, factor: float, level: bool) -> None:
        """Over an axis, only that one. If `level`, only x."""
        area = self._data_area
        wanted = position.x() >= area.left(), position.y() <= area.bottom() and not level
        x, y = (1 / factor if each else 1.0 for each in wanted)
        self._ranged_box().scaleBy((x, y), QPointF(*self.to_data(position)))
        self._keep_range(wanted)

    def pan(self, pixels: QPointF, level: bool) -> None:
        (x0, y0), (x1, y1) = self.to_data(QPointF()), self.to_data(pixels)
        self._ranged_box().translateBy((x0 - x1, 0 if level else y0 - y1))
        self._keep_range((True, not level))

    def reset(self) -> None:
        self.zoomed = [None, None]

    def _ranged_box(self) -> pg.ViewBox:
        x, y = self._scales
        self._box.setRange(xRange=x.limits, yRange=y.limits, padding=0)
        return self._box

    def _keep_range(self, moved: tuple[bool, bool]) -> None:
        assert self._chart is not None
        for index, axis in enumerate((self._chart.x, self._chart.y)):
            low, high = self._box.viewRange()[index]
            own = np.log10(axis.limits) if axis.log else np.array(axis.limits)
            narrowest = max(1e-6 * (own[1] - own[0]), 1e-11 * abs(low), 2 * axis.whole)
            sane = narrowest < high - low < 100 * (own[1] - own[0])
            if moved[index] and sane and not (axis.log and max(-low, high) > 300):
                self.zoomed[index] = (10**low, 10**high) if axis.log else (low, high)
        self.display(self._chart, self._theme)


@lru_cache(maxsize=256)
def _scale(axis: Axis, across: bool, length: int, _size: float, beside: int = 0) -> _Scale:
    """For a widget of that `length`, of which the other axis takes `beside`."""
    room = length - beside
    title = tuple(_folded(axis.label, room - (10 if across else px(30))))
    most = int(min(max(room / px(55), 3), 9) if across else min(max(room / px(40), 3), 7))
    low, high = map(float, np.log10(axis.limits) if axis.log else axis.limits)
    marks = axis_marks(axis, most)
    widest = max((style.advance(text, _SMALL) for _, text in marks), default=0)
    if across:
        per_unit = (length - px(70)) / (high - low)
        while marks[2:] and (marks[1][0] - marks[0][0]) * per_unit < widest + 6:
            marks = marks[::2]
        return _Scale((low, high), marks, title, px(20 + 14 * len(title)))
    if len(marks) > most and length < px(110):
        marks = marks[::-2]
    depth = max(widest, px(26)) + px(8) + (px(14) * len(title) if axis.label else 0)
    return _Scale((low, high), marks, title, depth)


@lru_cache(maxsize=1024)
def _static(text: str) -> QStaticText:
    made = QStaticText(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    return made


def _folded(label: str, room: int) -> list[str]:
    """On two lines if one would not fit, and shortened if those would not."""
    words, lines = label.split(" "), [label]
    if style.advance(label, _SMALL) > room and words[1:]:
        folds = ([" ".join(words[:at]), " ".join(words[at:])] for at in range(1, len(words)))
        lines = min(folds, key=lambda lines: max(map(len, lines)))
    return [style.elided(each, room + 24, _SMALL, middle=True) for each in lines]
