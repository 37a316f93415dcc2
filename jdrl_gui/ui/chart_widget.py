"""Paints a `Chart` with pyqtgraph. Its items are made once and updated in place."""

import html

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from jdrl_gui.analysis.plot import FONT, Axis, Chart, ticks
from jdrl_gui.analysis.theme import LIGHT, Theme
from jdrl_gui.base.arrays import Array
from jdrl_gui.ui import strokes, style

_SUPERSCRIPTS = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class _Marks(pg.GraphicsObject):  # type: ignore[misc]
    """All of a chart's lines and markers. One item apiece took four times as long to update."""

    def __init__(self) -> None:
        super().__init__()
        self._chart: Chart | None = None
        self._theme = LIGHT
        self._area = QRectF()

    def display(self, chart: Chart, theme: Theme, area: QRectF) -> None:
        if area != self._area:
            self.prepareGeometryChange()
        self._chart, self._theme, self._area = chart, theme, area
        self.update()

    def boundingRect(self) -> QRectF:
        return self._area

    def paint(self, painter: QPainter, *_: object) -> None:
        if (chart := self._chart) is None:
            return
        to_pixels, theme = painter.worldTransform(), self._theme
        scale, shift = (to_pixels.m11(), to_pixels.m22()), (to_pixels.dx(), to_pixels.dy())

        def placed(x: Array, y: Array) -> Array:
            return np.asarray(np.array([x, np.log10(y) if chart.y.log else y]).T * scale + shift)

        painter.resetTransform()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for line in chart.lines:
            points = placed(line.x, line.y)
            if line.fill:
                floor = [] if line.closed else [placed(line.x[[-1, 0]], np.zeros(2))]
                strokes.fill(painter, theme, np.vstack([points, *floor]), line.fill)
            strokes.stroke(
                painter, theme, points, line.colour, line.width, line.dashed, line.dotted
            )
        for each in chart.markers:
            strokes.dots(
                painter, theme, placed(each.x, each.y), each.size, each.colour, each.outline
            )


class ChartWidget(pg.GraphicsLayoutWidget):  # type: ignore[misc]
    """A view box and two axes. A `PlotItem` would bring fifty widgets of menus."""

    def __init__(self) -> None:
        super().__init__()
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.ci.setContentsMargins(4, 6, 12, 0)
        self.ci.setSpacing(0)
        self._box = self.ci.addViewBox(0, 1, enableMenu=False)
        self._axes = {side: pg.AxisItem(side, linkView=self._box) for side in ("left", "bottom")}
        self.ci.addItem(self._axes["left"], 0, 0)
        self.ci.addItem(self._axes["bottom"], 1, 1)
        self._box.disableAutoRange()
        self._image, self._marks = pg.ImageItem(axisOrder="row-major"), _Marks()
        self._pixels: Array | None = None
        for item in (self._image, self._marks):
            self._box.addItem(item, ignoreBounds=True)
        for item in (self._image, *self._axes.values()):
            item.setCacheMode(item.CacheMode.DeviceCoordinateCache)
        self._theme: Theme | None = None
        self._axes_shown: dict[str, object] = {}

    def display(self, chart: Chart, theme: Theme) -> None:
        across = int(min(max(self.width() / (95 if chart.x.whole else 64), 3), 9))
        self._set_axis("bottom", chart.x, theme, across)
        self._set_axis("left", chart.y, theme, int(min(max(self.height() / 34, 3), 7)))
        if theme is not self._theme:
            self._theme = theme
            self.setBackground(theme.paper)
        (left, right), (bottom, top) = self._box.viewRange()
        area = QRectF(left, bottom, right - left, top - bottom)
        self._image.setVisible(chart.image is not None)
        if chart.image is not None and chart.image is not self._pixels:
            self._image.setImage(chart.image, autoLevels=False)
            self._image.setRect(area)
            self.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, chart.smooth)
        self._pixels = chart.image
        self._marks.display(chart, theme, area)

    def to_data(self, position: QPointF) -> tuple[float, float]:
        point = self._box.mapSceneToView(self.mapToScene(position.toPoint()))
        return point.x(), point.y()

    def _set_axis(self, side: str, axis: Axis, theme: Theme, most_ticks: int) -> None:
        wanted = axis, theme, most_ticks
        if self._axes_shown.get(side) == wanted:
            return
        self._axes_shown[side] = wanted
        limits = tuple(np.log10(axis.limits)) if axis.log else axis.limits
        marks = ticks(limits, most_ticks)
        if axis.whole:
            marks = [(at, f"{at:,.0f}") for at, _ in marks if at % 1 == 0]
        if axis.log:
            whole = [
                (at, "10" + text.translate(_SUPERSCRIPTS)) for at, text in marks if at % 1 == 0
            ]
            marks = whole if len(whole) > 1 else [(at, f"{10**at:.2g}") for at, _ in marks]
        item, small = self._axes[side], style.font(int(FONT) - 1)
        item.setTicks([marks])
        item.setStyle(tickFont=small, tickLength=3, hideOverlappingLabels=False)
        item.setPen(style.pen(theme, "rule"))
        item.setTextPen(style.pen(theme, "muted"))
        item.enableAutoSIPrefix(False)
        item.label.setFont(small)
        item.setLabel(html.escape(axis.label), color=theme.ink)
        if side == "left":
            widest = max((len(text) for _, text in marks), default=0)
            item.setWidth(7 * max(widest, 4) + (20 if axis.label else 6))
            self._box.setYRange(*limits, padding=0)
        else:
            item.setHeight(32)
            self._box.setXRange(*limits, padding=0)
