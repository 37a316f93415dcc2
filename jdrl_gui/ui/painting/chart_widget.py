"""Paints a `Chart`. pyqtgraph draws the axes and image, which seldom change, into a backdrop.

Lines that stay the same objects from one chart to the next join it there, and the other marks go
straight on top. An item apiece took four times as long to update.
"""

import html
import operator
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap, QTextOption

from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.plot import FONT, Axis, Chart, Label, Limits, Line, Markers, axis_marks
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.painting import strokes, style
from jdrl_gui.ui.painting.style import px

_SMALL = int(FONT) - 1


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
        self._image = pg.ImageItem(axisOrder="row-major")
        self._box.addItem(self._image, ignoreBounds=True)
        self._chart: Chart | None = None
        self._theme = LIGHT
        self._backdrop: QPixmap | None = None
        self._still = 0
        self._data_area = QRectF()
        self._box.geometryChanged.connect(self._forget_backdrop)
        self._axes_shown: dict[str, object] = {}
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
        # Each label is centred on the data, which have the other axis beside them.
        label = _folded(y.label, self.height() - px(30))
        self._set_axis("left", y, theme, int(min(max(self.height() / px(40), 3), 7)), label)
        room = self.width() - int(self._axes["left"].maximumWidth())
        across = int(min(max(room / px(55), 3), 9))
        self._set_axis("bottom", x, theme, across, _folded(x.label, room - 10))
        same = map(operator.is_, chart.lines, before.lines if before else ())
        still = sum(takewhile(bool, same))
        if before is None or chart.image is not before.image or still != self._still:
            self._backdrop = None
        self._chart, self._theme, self._still = chart, theme, still
        self.viewport().update()

    def paintEvent(self, event: QPaintEvent) -> None:
        if (chart := self._chart) is None:
            return
        ratio = self.devicePixelRatioF()
        if self._backdrop is None or self._backdrop.size() != self.size() * ratio:
            self._backdrop = self._render_backdrop(chart, ratio)
        with QPainter(self.viewport()) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            self._paint_marks(
                painter, chart, chart.lines[self._still :], chart.markers, chart.labels
            )

    def _forget_backdrop(self) -> None:
        self._backdrop = None

    def _render_backdrop(self, chart: Chart, ratio: float) -> QPixmap:
        self.ci.layout.activate()
        (left, right), (bottom, top) = chart.x.limits, chart.y.limits
        self._image.setVisible(chart.image is not None)
        if chart.image is not None:
            self._image.setImage(chart.image, autoLevels=False)
            self._image.setRect(QRectF(left, bottom, right - left, top - bottom))
        self.scene().prepareForPaint()
        self._data_area = self._box.mapRectToScene(self._box.rect())
        backdrop, whole = QPixmap(self.size() * ratio), QRectF(self.rect())
        backdrop.setDevicePixelRatio(ratio)
        backdrop.fill(style.colour(self._theme, "paper"))
        with QPainter(backdrop) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, chart.smooth)
            self.scene().render(painter, whole, whole)
            self._paint_marks(painter, chart, chart.lines[: self._still])
            self._paint_rug(painter, chart.x.rug)
        return backdrop

    def _paint_rug(self, painter: QPainter, places: Sequence[float]) -> None:
        painter.setPen(style.pen(self._theme, "muted"))
        area = self._data_area
        for place in places:
            x = self._box.mapViewToScene(QPointF(place, 0)).x()
            if area.left() - 1 <= x <= area.right():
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
        (left, right), (bottom, top) = self._box.viewRange()
        area, theme = self._data_area, self._theme
        scale = area.width() / (right - left), area.height() / (bottom - top)
        shift = area.left() - left * scale[0], area.top() - top * scale[1]

        def placed(x: Array, y: Array) -> Array:
            x = np.log10(x) if chart.x.log else x
            return np.asarray(np.array([x, np.log10(y) if chart.y.log else y]).T * scale + shift)

        for line in lines:
            points = placed(line.x, line.y)
            if line.fill:
                floor = [] if line.closed else [placed(line.x[[-1, 0]], np.zeros(2))]
                strokes.fill(painter, theme, np.vstack([points, *floor]), line.fill)
            strokes.stroke(
                painter, theme, points, line.colour, line.width, line.dashed, line.dotted
            )
        for each in markers:
            strokes.dots(
                painter, theme, placed(each.x, each.y), each.size, each.colour, each.outline
            )

        painter.setClipping(False)
        painter.setFont(style.font(_SMALL))
        for x, y, text, colour in labels:
            painter.setPen(style.pen(theme, colour))
            across, down = x * scale[0] + shift[0], y * scale[1] + shift[1]
            if area.adjusted(-1, -px(12), 1, 1).contains(across, down):
                width = style.advance(text, _SMALL)
                start = min(max(across - width / 2, area.left()), self.width() - width)
                base = max(down - px(6), px(_SMALL - 2))
                painter.fillRect(
                    QRectF(start, base - px(9), width, px(10)), style.colour(theme, "paper@0.75")
                )
                painter.drawText(QPointF(start, base), text)

    def to_data(self, position: QPointF) -> tuple[float, float]:
        point = self._box.mapSceneToView(self.mapToScene(position.toPoint()))
        return point.x(), point.y()

    def holds(self, position: QPointF) -> bool:
        """Whether it is over the data, and not an axis."""
        return self._data_area.contains(position)

    def zoom(self, position: QPointF, factor: float, level: bool) -> None:
        """Over an axis, only that one. If `level`, only x."""
        area = self._data_area
        wanted = position.x() >= area.left(), position.y() <= area.bottom() and not level
        x, y = (1 / factor if each else 1.0 for each in wanted)
        self._box.scaleBy((x, y), QPointF(*self.to_data(position)))
        self._keep_range(wanted)

    def pan(self, pixels: QPointF, level: bool) -> None:
        (x0, y0), (x1, y1) = self.to_data(QPointF()), self.to_data(pixels)
        self._box.translateBy((x0 - x1, 0 if level else y0 - y1))
        self._keep_range((True, not level))

    def reset(self) -> None:
        self.zoomed = [None, None]

    def _keep_range(self, moved: tuple[bool, bool]) -> None:
        assert self._chart is not None
        for index, axis in enumerate((self._chart.x, self._chart.y)):
            low, high = self._box.viewRange()[index]
            own = np.log10(axis.limits) if axis.log else np.array(axis.limits)
            narrowest = max(1e-6 * (own[1] - own[0]), 1e-11 * abs(low), 2 * axis.whole)
            sane = narrowest < high - low < 100 * (own[1] - own[0])
            if moved[index] and sane and not (axis.log and max(-low, high) > 300):
                self.zoomed[index] = (10**low, 10**high) if axis.log else (low, high)
        self._axes_shown.clear()
        self.display(self._chart, self._theme)

    def _set_axis(
        self, side: str, axis: Axis, theme: Theme, most_ticks: int, label: list[str]
    ) -> None:
        wanted = axis, theme, most_ticks, label, style.scale()
        if self._axes_shown.get(side) == wanted:
            return
        self._axes_shown[side], self._backdrop = wanted, None
        self.ci.setContentsMargins(4, px(6), px(12), 0)
        limits = tuple(np.log10(axis.limits)) if axis.log else axis.limits
        marks = axis_marks(axis, most_ticks)
        widest = max((style.advance(text, _SMALL) for _, text in marks), default=0)
        per_unit = (self.width() - px(70)) / (limits[1] - limits[0])
        while (
            side == "bottom" and marks[2:] and (marks[1][0] - marks[0][0]) * per_unit < widest + 6
        ):
            marks = marks[::2]
        if side == "left" and len(marks) > max(most_ticks, 3) and self.height() < px(110):
            marks = marks[::-2]
        item, small = self._axes[side], style.font(_SMALL)
        item.setTicks([marks])
        item.setStyle(tickFont=small, tickLength=px(3), hideOverlappingLabels=False)
        item.setPen(style.pen(theme, "rule"))
        item.setTextPen(style.pen(theme, "muted"))
        item.enableAutoSIPrefix(False)
        item.label.setFont(small)
        item.label.document().setDefaultTextOption(QTextOption(Qt.AlignmentFlag.AlignCenter))
        item.setLabel("<br>".join(map(html.escape, label)), color=theme.ink)
        item.label.setTextWidth(max(style.advance(each, _SMALL) for each in label) + 14)
        item.resizeEvent()
        if side == "left":
            item.setWidth(max(widest, px(26)) + px(8) + (px(14) * len(label) if axis.label else 0))
            self._box.setYRange(*limits, padding=0)
        else:
            item.setHeight(px(20 + 14 * len(label)))
            self._box.setXRange(*limits, padding=0)


def _folded(label: str, room: int) -> list[str]:
    """On two lines if one would not fit, and shortened if those would not."""
    words, lines = label.split(" "), [label]
    if style.advance(label, _SMALL) > room and words[1:]:
        folds = ([" ".join(words[:at]), " ".join(words[at:])] for at in range(1, len(words)))
        lines = min(folds, key=lambda lines: max(map(len, lines)))
    return [style.elided(each, room + 24, _SMALL, middle=True) for each in lines]
