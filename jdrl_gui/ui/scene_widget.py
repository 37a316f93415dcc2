"""Paints a `Scene` with QPainter."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from jdrl_gui.analysis.plot import FONT
from jdrl_gui.analysis.theme import LIGHT, Theme
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.scene import Dots, Picture, Scene, Shape, Text
from jdrl_gui.ui import style

_SHARE_LEFT_OF_ANCHOR = {"left": 0.0, "centre": 0.5, "right": 1.0}


def draw_pixels(painter: QPainter, area: QRectF, pixels: Array) -> None:
    pixels = np.ascontiguousarray(pixels)
    rows, columns = pixels.shape[:2]
    painter.drawImage(area, QImage(pixels.data, columns, rows, QImage.Format.Format_RGBA8888))


class SceneWidget(QWidget):
    """The scene keeps its proportions, and is centred."""

    def __init__(self) -> None:
        super().__init__()
        self.scene = Scene(1, 1, ())
        self._theme = LIGHT

    def display(self, scene: Scene, theme: Theme) -> None:
        self.scene, self._theme = scene, theme
        self.update()

    def to_data(self, position: QPointF) -> tuple[float, float]:
        scale, corner = self._placement()
        return (position.x() - corner[0]) / scale, (position.y() - corner[1]) / scale

    def paintEvent(self, event: QPaintEvent) -> None:
        scale, corner = self._placement()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(*corner)
            for item in self.scene.items:
                match item:
                    case Shape():
                        self._paint_shape(painter, item, scale)
                    case Text():
                        self._paint_text(painter, item, scale)
                    case Dots():
                        self._paint_dots(painter, item, scale)
                    case Picture():
                        painter.setRenderHint(
                            QPainter.RenderHint.SmoothPixmapTransform, item.smooth
                        )
                        sides = item.x, item.y, item.width, item.height
                        draw_pixels(painter, QRectF(*(scale * each for each in sides)), item.pixels)

    def _placement(self) -> tuple[float, tuple[float, float]]:
        scene = self.scene
        scale = max(min(self.width() / scene.width, self.height() / scene.height), 1e-6)
        spare = self.width() - scale * scene.width, self.height() - scale * scene.height
        return scale, (spare[0] / 2, spare[1] / 2)

    def _paint_shape(self, painter: QPainter, shape: Shape, scale: float) -> None:
        x, y = (scale * shape.points).T
        painter.setPen(style.pen(self._theme, shape.stroke, shape.width, shape.dashed))
        if shape.fill:
            painter.setBrush(style.colour(self._theme, shape.fill))
        else:
            painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawPath(pg.arrayToQPath(x, y, connect="all" if shape.fill else "finite"))

    def _paint_dots(self, painter: QPainter, dots: Dots, scale: float) -> None:
        for size in np.unique(dots.sizes).tolist():
            pen = style.pen(self._theme, dots.colour, size)
            pen.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(pen)
            painter.drawPoints(
                [QPointF(*at) for at in (scale * dots.points[dots.sizes == size]).tolist()]
            )

    def _paint_text(self, painter: QPainter, text: Text, scale: float) -> None:
        painter.save()
        painter.setFont(style.font(round(min(max(text.size * scale, 8), FONT + 2))))
        painter.setPen(style.colour(self._theme, text.colour))
        painter.translate(scale * text.x, scale * text.y)
        painter.rotate(-text.angle)
        metrics = painter.fontMetrics()
        left = _SHARE_LEFT_OF_ANCHOR[text.align] * metrics.horizontalAdvance(text.text)
        painter.drawText(QPointF(-left, metrics.capHeight() / 2), text.text)
        painter.restore()
