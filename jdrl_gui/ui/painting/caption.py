"""A plot's title, legend and note."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextLayout
from PySide6.QtWidgets import QWidget

from jdrl_gui.base.numbers import number
from jdrl_gui.plots.plot import FONT, ColourScale, Key, Plot
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.strokes import draw_pixels

_ROW = 19
_SAMPLE = 14
_BAR = 44
_SMALL = int(FONT) - 1


class Caption(QWidget):
    """It may grow to fit a longer note, but shrinks only when resized, so that plots hold still."""

    def __init__(self) -> None:
        super().__init__()
        self.title = self.note = ""
        self.reserved = 0
        """Pixels kept free for controls at the right of the title."""
        self._keys: list[tuple[Key | ColourScale, QPointF]] = []
        self._note_top = 0.0
        self._note = QTextLayout()
        self._fitted_to: object = None
        self._content: tuple[object, ...] | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._theme = LIGHT

    def display(self, plot: Plot, theme: Theme, width: int) -> None:
        content = plot.note, plot.title, plot.keys, plot.scale, theme, width, self.reserved
        if content == self._content:
            return
        only_note = self._content is not None and content[1:] == self._content[1:]
        self._content = content
        self.title, self.note, self._theme = plot.title, plot.note, theme
        x = style.advance(plot.title, int(FONT) + 1, bold=True) + 14
        row, self._keys = 0, []
        keys: list[Key | ColourScale] = [*plot.keys, *([plot.scale] if plot.scale else [])]
        for key in keys:
            if isinstance(key, Key):
                room = _SAMPLE + 4 + style.advance(key.label, _SMALL)
            else:
                room = _BAR + style.advance(f"{key.label} −0.00 −0.00", _SMALL)
            if x and x + room > width - (0 if row else self.reserved):
                x, row = 0, row + 1
            self._keys.append((key, QPointF(x, (row + 0.5) * _ROW)))
            x += room + 10
        self._note_top = (row + 1) * _ROW
        height = int(self._note_top) + self._wrap_note(width - 2)
        layout = width, plot.title, row
        self.setFixedHeight(max(height, self.height()) if layout == self._fitted_to else height)
        self._fitted_to = layout
        self.setAccessibleName(f"{plot.title}. {plot.note}")
        self.update(self.rect().adjusted(0, int(self._note_top) * only_note, 0, 0))

    def _wrap_note(self, width: int) -> int:
        """Once, for measuring and for painting. Gives its height."""
        self._note, height = QTextLayout(self.note, style.font(_SMALL)), 0
        self._note.setCacheEnabled(True)
        self._note.beginLayout()
        while self.note and (line := self._note.createLine()).isValid():
            line.setLineWidth(width)
            line.setPosition(QPointF(0, height))
            height += style.metrics(_SMALL).height()
        self._note.endLayout()
        return height

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), style.colour(self._theme, "paper"))
            painter.setPen(style.colour(self._theme, "muted"))
            self._note.draw(painter, QPointF(0, self._note_top))
            if event.rect().top() >= self._note_top:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(style.font(int(FONT) + 1, bold=True))
            self._write(painter, QPointF(0, _ROW / 2), self.title, "ink")
            painter.setFont(style.font(_SMALL))
            for key, at in self._keys:
                if isinstance(key, Key):
                    self._paint_key(painter, key, at)
                else:
                    self._paint_scale(painter, key, at)

    def _paint_key(self, painter: QPainter, key: Key, at: QPointF) -> None:
        if key.style == "dot":
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(style.colour(self._theme, key.colour))
            painter.drawEllipse(at + QPointF(_SAMPLE / 2, 0), 3, 3)
        else:
            dashes = key.style == "dashed", key.style == "dotted"
            painter.setPen(style.pen(self._theme, key.colour, 1.3 if any(dashes) else 2.2, *dashes))
            painter.drawLine(at + QPointF(1, 0), at + QPointF(_SAMPLE - 1, 0))
        self._write(painter, at + QPointF(_SAMPLE + 4, 0), key.label, "ink")

    def _paint_scale(self, painter: QPainter, scale: ColourScale, at: QPointF) -> None:
        low, high = (number(limit) for limit in scale.limits)
        at = self._write(painter, at, f"{scale.label} {low} ".lstrip(), "muted")
        draw_pixels(painter, QRectF(at.x(), at.y() - 4, _BAR, 8), scale.ramp.table[None])
        self._write(painter, at + QPointF(_BAR, 0), f" {high}", "muted")

    def _write(self, painter: QPainter, at: QPointF, text: str, colour: str) -> QPointF:
        """Returns where the text ends."""
        metrics = painter.fontMetrics()
        painter.setPen(style.colour(self._theme, colour))
        painter.drawText(at + QPointF(0, metrics.capHeight() / 2), text)
        return at + QPointF(metrics.horizontalAdvance(text), 0)
