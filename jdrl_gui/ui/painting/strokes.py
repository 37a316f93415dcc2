"""Points in pixels to paint, by the calls that Qt's rasteriser does quickly."""

from functools import lru_cache

import numpy as np
from pyqtgraph.functions import create_qpolygonf, ndarray_from_qpolygonf
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPolygonF

from jdrl_gui.base.arrays import Array
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.painting import style

_LONG_LINE = 30
_FAR = 1e5  # pixels; Qt takes for ever to dash a line that runs further


def _polygon(points: Array) -> QPolygonF:
    """It is good until the next call."""
    made, memory = _blank_polygon(len(points))
    memory[:] = points
    return made


@lru_cache(maxsize=64)
def _blank_polygon(count: int) -> tuple[QPolygonF, Array]:
    made = create_qpolygonf(count)
    return made, ndarray_from_qpolygonf(made)


def draw_pixels(painter: QPainter, area: QRectF, pixels: Array) -> None:
    pixels = np.ascontiguousarray(pixels)
    rows, columns = pixels.shape[:2]
    image = QImage(pixels.data, columns, rows, QImage.Format.Format_RGBA8888)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, False)
    painter.drawImage(area, image.convertToFormat(QImage.Format.Format_ARGB32_Premultiplied))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def fill(painter: QPainter, theme: Theme, points: Array, colour: str) -> None:
    # A long outline is a curve, whose own line will cover the jagged edge.
    painter.setRenderHint(QPainter.RenderHint.Antialiasing, len(points) < 4 * _LONG_LINE)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(style.colour(theme, colour))
    painter.drawPolygon(_polygon(points))
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)


def stroke(
    painter: QPainter,
    theme: Theme,
    points: Array,
    colour: str,
    width: float = 1.0,
    dashed: bool = False,
    dotted: bool = False,
) -> None:
    """NaN breaks the line."""
    # Qt's hairlines are many times quicker than its wide pens, and three make a wide line.
    hairlines = 1 < width <= 2 and len(points) > _LONG_LINE and not dotted
    hairlines = hairlines and painter.device().devicePixelRatioF() == style.scale() == 1
    painter.setPen(style.pen(theme, colour, width, dashed, dotted, hairlines))
    breaks = []
    if not np.abs(points).max(initial=0) < _FAR:
        points = points.clip(-_FAR, _FAR)
        breaks = np.flatnonzero(np.isnan(points[:, 0] + points[:, 1])).tolist()
    for start, end in zip([-1, *breaks], [*breaks, len(points)], strict=True):
        if end - start > 2:
            line = _polygon(points[start + 1 : end])
            for dx, dy in ((-0.3, -0.2), (0.6, 0), (-0.3, 0.5)) if hairlines else ((0, 0),):
                line.translate(dx, dy)
                painter.drawPolyline(line)


def dots(
    painter: QPainter,
    theme: Theme,
    points: Array,
    sizes: float | Array,
    colour: str,
    outline: str | None = None,
) -> None:
    painter.setPen(style.pen(theme, outline, 1.5))
    painter.setBrush(style.colour(theme, colour))
    sizes = sizes * style.scale()
    each_size = sizes.tolist() if isinstance(sizes, np.ndarray) else [sizes] * len(points)
    for (x, y), size in zip(points.tolist(), each_size, strict=True):
        if abs(x) < _FAR and abs(y) < _FAR:
            painter.drawEllipse(QRectF(x - size / 2, y - size / 2, size, size))
