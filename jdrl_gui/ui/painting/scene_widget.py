"""Paints a `Scene` with QPainter."""

from collections.abc import Sequence

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QWidget

from jdrl_gui.base.scene import Dots, Item, Picture, Scene, Shape, Text
from jdrl_gui.plots.plot import FONT
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.painting import strokes, style

_SHARE_LEFT_OF_ANCHOR = {"left": 0.0, "centre": 0.5, "right": 1.0}


def type_size(text: Text, scale: float) -> int:
    return int(min(max(text.size * scale / style.scale() + 0.01, 9), FONT + 2))


class SceneWidget(QWidget):
    """The scene keeps its proportions, and is centred."""

    def __init__(self) -> None:
        super().__init__()
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.scene = Scene(1, 1, ())
        self.magnification = 1.0
        """Its card draws the scene this much larger, so that more of its text has room."""
        self._shift = QPointF()
        self._theme = LIGHT
        self._backdrop = QPixmap()
        self._backdrop_of: tuple[Sequence[Item], object] = (), None

    def display(self, scene: Scene, theme: Theme) -> None:
        self.scene, self._theme = scene, theme
        self.update()

    def to_data(self, position: QPointF) -> tuple[float, float]:
        scale, corner = self._placement()
        return (position.x() - corner[0]) / scale, (position.y() - corner[1]) / scale

    @property
    def zoomed(self) -> list[bool]:
        return [self.magnification > 1]

    def holds(self, position: QPointF) -> bool:
        return True

    def zoom(self, position: QPointF, factor: float, level: bool) -> None:
        before = self.magnification
        self.magnification = min(max(before * factor, 1), 12)
        self.pan((position - self._shift) * (1 - self.magnification / before), level)

    def pan(self, pixels: QPointF, level: bool) -> None:
        wanted, spare = self._shift + pixels, self.size().toSizeF() * (1 - self.magnification)
        x, y = max(wanted.x(), spare.width()), max(wanted.y(), spare.height())
        self._shift = QPointF(min(x, 0), min(y, 0))
        self.update()

    def reset(self) -> None:
        self.magnification, self._shift = 1.0, QPointF()

    def paintEvent(self, event: QPaintEvent) -> None:
        ratio, backdrop = self.devicePixelRatioF(), self.scene.backdrop
        looks = self._theme, self.size(), ratio, self._placement(), style.scale()
        if backdrop is not self._backdrop_of[0] or looks != self._backdrop_of[1]:
            self._backdrop, self._backdrop_of = QPixmap(self.size() * ratio), (backdrop, looks)
            self._backdrop.setDevicePixelRatio(ratio)
            self._backdrop.fill(style.colour(self._theme, "paper"))
            with QPainter(self._backdrop) as painter:
                self._paint(painter, backdrop)
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop)
            self._paint(painter, self.scene.items)

    def _placement(self) -> tuple[float, tuple[float, float]]:
        scene, room = self.scene, self.size().toSizeF() * self.magnification
        scale = max(min(room.width() / scene.width, room.height() / scene.height), 1e-6)
        spare = room.width() - scale * scene.width, room.height() - scale * scene.height
        return scale, (spare[0] / 2 + self._shift.x(), spare[1] / 2 + self._shift.y())

    def _paint(self, painter: QPainter, items: Sequence[Item]) -> None:
        (scale, corner), theme = self._placement(), self._theme
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(*corner)
        for item in items:
            match item:
                case Text():
                    self._paint_text(painter, item, scale)
                case Shape():
                    points = scale * item.points
                    if item.fill:
                        strokes.fill(painter, theme, points, item.fill)
                    if item.stroke:
                        outline = points[[*range(len(points)), 0]] if item.fill else points
                        strokes.stroke(
                            painter, theme, outline, item.stroke, item.width, item.dashed
                        )
                case Dots():
                    strokes.dots(painter, theme, scale * item.points, item.sizes, item.colour)
                case Picture():
                    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, item.smooth)
                    sides = (scale * each for each in (item.x, item.y, item.width, item.height))
                    strokes.draw_pixels(painter, QRectF(*sides), item.pixels)

    def _paint_text(self, painter: QPainter, text: Text, scale: float) -> None:
        size = type_size(text, scale)
        metrics, at = style.metrics(size), QPointF(scale * text.x, scale * text.y)
        painter.setFont(style.font(size))
        painter.setPen(style.pen(self._theme, text.colour))
        left = _SHARE_LEFT_OF_ANCHOR[text.align] * style.advance(text.text, size)
        start = QPointF(-left, metrics.capHeight() / 2)
        if not text.angle:
            painter.drawText(at + start, text.text)
            return
        painter.save()
        painter.translate(at)
        painter.rotate(-text.angle)
        painter.drawText(start, text.text)
        painter.restore()
