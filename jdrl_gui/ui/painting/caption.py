"""A plot's title, legend and note."""

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QTextLayout
from PySide6.QtWidgets import QWidget

from jdrl_gui.base.numbers import number
from jdrl_gui.plots.plot import FONT, ColourScale, Key, Plot
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import tip
from jdrl_gui.ui.painting.strokes import draw_pixels
from jdrl_gui.ui.painting.style import px

_ROW = 17
_SAMPLE = 14
_BAR = 44
_SMALL = int(FONT) - 1


class Caption(QWidget):
    """It may grow to fit a longer note, but shrinks only when resized, so that plots hold still."""

    def __init__(self) -> None:
        super().__init__()
        self.title = self.note = self._heading = ""
        self.headed = False
        """Whether it writes the title, which is otherwise on its dock."""
        self.cut = False
        """Whether the note is too long for its room, so that the tooltip has the rest."""
        self._keys: list[tuple[Key | ColourScale, QPointF]] = []
        self._note_top = 0.0
        self._note = QTextLayout()
        self._fitted_to: object = None
        self._content: tuple[object, ...] | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._theme = LIGHT

    def display(self, plot: Plot, theme: Theme, width: int, most_height: int) -> None:
        content = (
            plot.note,
            plot.title,
            plot.keys,
            plot.scale,
            theme,
            width,
            most_height,
            style.scale(),
        )
        if content == self._content:
            return
        only_note = self._content is not None and content[1:] == self._content[1:]
        self._content = content
        self.title, self.note, self._theme = plot.title, plot.note, theme
        self._heading = style.elided(plot.title if self.headed else "", width, int(FONT), bold=True)
        x = style.advance(self._heading, int(FONT), bold=True) + 14 if self.headed else 0
        row, self._keys = 0, []
        for key in plot.legend:
            if isinstance(key, Key):  # whose figure is at its end
                widest = min(width - px(_SAMPLE) - 4, px(260))
                key = key._replace(label=style.elided(key.label, widest, _SMALL, middle=True))
                room = px(_SAMPLE) + 4 + style.advance(key.label, _SMALL)
            else:
                words = " ".join([key.label, *map(number, key.limits)])
                room = px(_BAR) + 4 + style.advance(words, _SMALL)
            if x and x + room > width:
                x, row = 0, row + 1
            self._keys.append((key, QPointF(x, (row + 0.5) * px(_ROW))))
            x += room + 10
        self._note_top = (row + 1) * px(_ROW) if x else 0
        height = int(self._note_top) + self._wrap_note(width - 2, most_height - self._note_top)
        layout = width, most_height, style.scale()
        self.setFixedHeight(max(height, self.height()) if layout == self._fitted_to else height)
        self._fitted_to = layout
        self.setAccessibleName(f"{plot.title}. {plot.note}")
        self.update(self.rect().adjusted(0, int(self._note_top) if only_note else 0, 0, 0))
        self.setToolTip(tip(plot.note) if self.cut else "")

    def _wrap_note(self, width: int, room: float) -> int:
        """Once, for measuring and for painting. Gives its height."""
        step, text = style.metrics(_SMALL).height(), self.note
        starts, most = self._lay_out(text, width), max(int(room // step), 2)
        self.cut = len(starts) > most
        if self.cut:
            last = starts[most - 1]
            rest = style.elided(text[last:], width - 4, _SMALL)
            starts = self._lay_out(text[:last] + rest, width)
        return step * len(starts)

    def _lay_out(self, text: str, width: int) -> list[int]:
        """Gives where each line starts."""
        self._note, starts = QTextLayout(text, style.font(_SMALL)), list[int]()
        self._note.setCacheEnabled(True)
        self._note.beginLayout()
        while text and (line := self._note.createLine()).isValid():
            line.setLineWidth(width)
            line.setPosition(QPointF(0, len(starts) * style.metrics(_SMALL).height()))
            starts.append(line.textStart())
        self._note.endLayout()
        return starts

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), style.colour(self._theme, "paper"))
            painter.setPen(style.colour(self._theme, "muted"))
            self._note.draw(painter, QPointF(0, self._note_top))
            if event.rect().top() >= self._note_top:
                return
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setFont(style.font(int(FONT), bold=True))
            self._write(painter, QPointF(0, px(_ROW) / 2), self._heading, "ink")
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
            painter.drawEllipse(at + QPointF(px(_SAMPLE) / 2, 0), px(3), px(3))
        elif key.style == "ring":
            painter.setPen(style.pen(self._theme, key.colour, 1.2))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawEllipse(at + QPointF(px(_SAMPLE) / 2, 0), px(4), px(4))
        else:
            dashes = key.style == "dashed", key.style == "dotted"
            painter.setPen(style.pen(self._theme, key.colour, 1.3 if any(dashes) else 2.2, *dashes))
            painter.drawLine(at + QPointF(1, 0), at + QPointF(px(_SAMPLE) - 1, 0))
        self._write(painter, at + QPointF(px(_SAMPLE) + 4, 0), key.label, "ink")

    def _paint_scale(self, painter: QPainter, scale: ColourScale, at: QPointF) -> None:
        low, high = (number(limit) for limit in scale.limits)
        at = self._write(painter, at, f"{scale.label} {low} ".lstrip(), "muted")
        draw_pixels(
            painter, QRectF(at.x(), at.y() - px(4), px(_BAR), px(8)), scale.ramp.table[None]
        )
        self._write(painter, at + QPointF(px(_BAR), 0), f" {high}", "muted")

    def _write(self, painter: QPainter, at: QPointF, text: str, colour: str) -> QPointF:
        """Returns where the text ends."""
        metrics = painter.fontMetrics()
        painter.setPen(style.colour(self._theme, colour))
        painter.drawText(at + QPointF(0, metrics.capHeight() / 2), text)
        return at + QPointF(metrics.horizontalAdvance(text), 0)
