"""Paints a `Chart` with pyqtgraph. Items are made once and updated in place."""

import html
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF

from jdrl_gui.analysis.plot import FONT, Axis, Chart, ticks
from jdrl_gui.analysis.theme import Theme
from jdrl_gui.base.arrays import Array
from jdrl_gui.ui import style

_SUPERSCRIPTS = str.maketrans("−0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class ChartWidget(pg.PlotWidget):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(background=None, enableMenu=False)
        self.plotItem.hideButtons()
        self.plotItem.setContentsMargins(0, 6, 12, 0)
        self._box = self.plotItem.getViewBox()
        self._box.disableAutoRange()
        self._image = pg.ImageItem(axisOrder="row-major")
        self._box.addItem(self._image)
        self._lines: list[Any] = []
        self._markers: list[Any] = []
        self._theme: Theme | None = None
        self._axes_shown: dict[str, object] = {}

    def display(self, chart: Chart, theme: Theme) -> None:
        def heights(values: Array) -> Array:
            return np.log10(values) if chart.y.log else values

        self._set_axis(
            "bottom",
            chart.x,
            theme,
            int(np.clip(self.width() / (95 if chart.x.whole else 64), 3, 9)),
        )
        self._set_axis("left", chart.y, theme, int(np.clip(self.height() / 34, 3, 7)))
        if theme is not self._theme:
            self._theme = theme
            self.setBackground(theme.paper)
        self._image.setVisible(chart.image is not None)
        if chart.image is not None:
            (left, right), (bottom, top) = chart.x.limits, chart.y.limits
            self._image.setImage(chart.image, autoLevels=False)
            self._image.setRect(QRectF(left, bottom, right - left, top - bottom))
        self.setRenderHint(self.renderHints().SmoothPixmapTransform, chart.smooth)

        for item, line in self._paired(self._lines, chart.lines, pg.PlotCurveItem):
            item.setData(
                line.x,
                heights(line.y),
                pen=style.pen(theme, line.colour, line.width, line.dashed, line.dotted),
                brush=style.colour(theme, line.fill) if line.fill else None,
                fillLevel="enclosed" if line.closed else 0.0 if line.fill else None,
                connect="all" if line.fill else "finite",
                antialias=True,
            )
        for item, markers in self._paired(self._markers, chart.markers, pg.ScatterPlotItem):
            shown = np.isfinite(markers.y)
            item.setZValue(1)
            item.setData(
                markers.x[shown],
                heights(markers.y[shown]),
                size=np.broadcast_to(markers.size, shown.shape)[shown],
                pen=style.pen(theme, markers.outline, 1.5),
                brush=style.colour(theme, markers.colour),
                antialias=True,
            )

    def to_data(self, position: QPointF) -> tuple[float, float]:
        point = self._box.mapSceneToView(self.mapToScene(position.toPoint()))
        return point.x(), point.y()

    def _paired(
        self, items: list[Any], marks: Sequence[Any], make: Callable[[], Any]
    ) -> list[tuple[Any, Any]]:
        while len(items) < len(marks):
            items.append(make())
            self._box.addItem(items[-1], ignoreBounds=True)
        for index, item in enumerate(items):
            item.setVisible(index < len(marks))
        return list(zip(items, marks, strict=False))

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
        item, small = self.plotItem.getAxis(side), style.font(int(FONT) - 1)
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
