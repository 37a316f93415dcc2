"""Text that fits the room that it is given, so that nothing around it moves or is clipped."""

import html
from collections.abc import Sequence

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent, QPalette
from PySide6.QtWidgets import (
    QComboBox,
    QSizePolicy,
    QStyle,
    QStyleOptionComboBox,
    QStylePainter,
    QWidget,
)

from jdrl_gui.ui.painting import style

_WRAPPED = int(Qt.AlignmentFlag.AlignVCenter) | Qt.TextFlag.TextWordWrap


def tip(*paragraphs: str) -> str:
    """A tooltip that wraps, and never reads a user's text as HTML."""
    return "".join(f"<p>{html.escape(each)}</p>" for each in paragraphs if each)


class TextLine(QWidget):
    """Its type shrinks to fit, down to `least` pixels. Then the tooltip has what is left out."""

    def __init__(
        self, pixels: int, least: int = 0, bold: bool = False, quiet: bool = False
    ) -> None:
        super().__init__()
        self._text, self._sizes, self._bold = "", range(pixels, (least or pixels) - 1, -1), bold
        self._role = QPalette.ColorRole.PlaceholderText if quiet else QPalette.ColorRole.WindowText
        self.set_wrapping(False)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def text(self) -> str:
        return self._text

    def setText(self, text: str) -> None:
        if text != self._text:
            self._text = text
            self.setAccessibleName(text)
            self.update()

    def set_wrapping(self, wraps: bool) -> None:
        """If so, it has room for two lines of its smaller sizes."""
        largest, least = self._sizes[0], self._sizes[-1]
        size, lines = ((largest + 2 * least) // 3, 2) if wraps else (largest, 1)
        height = lines * style.metrics(size, self._bold).height() / style.scale()
        style.sized(self.setFixedHeight, round(height) + 3)
        self._wraps = wraps

    def fitted(self) -> tuple[int, str]:
        """The size of its type, and what is written."""
        for size in self._sizes:
            is_short = style.advance(self._text, size, self._bold) <= self.width()
            if is_short or (self._wraps and self._fits_wrapped(size)):
                return size, self._text
        if self._fits_wrapped(size - 1):  # as two small lines may, in the room of a large one
            return size - 1, self._text
        return size, style.elided(self._text, self.width(), size, self._bold)

    def _fits_wrapped(self, size: int) -> bool:
        needed = style.metrics(size, self._bold).boundingRect(self.rect(), _WRAPPED, self._text)
        return self.rect().contains(needed)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        size, text = self.fitted()
        self.setToolTip("" if text == self._text else tip(self._text))
        with QPainter(self) as painter:
            painter.setFont(style.font(size, self._bold))
            painter.setPen(self.palette().color(self._role))
            painter.drawText(QRectF(self.rect()), _WRAPPED, text)


class NameBox(QComboBox):
    """It is as wide as its names if there is room, and otherwise shortens them."""

    def __init__(self) -> None:
        super().__init__(sizeAdjustPolicy=QComboBox.SizeAdjustPolicy.AdjustToContents)
        self._least = 0

    def show_names(self, names: Sequence[str], steady: bool = False) -> None:
        """An open list keeps its place. A `steady` box never narrows, so that nothing jitters."""
        self._least = self.sizeHint().width() if steady else 0
        while self.count() > len(names):
            self.removeItem(self.count() - 1)
        for index, name in enumerate(names):
            self.setItemText(index, name) if index < self.count() else self.addItem(name)
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 24, style.px(500)))

    def sizeHint(self) -> QSize:
        return super().sizeHint().expandedTo(QSize(self._least, 0))

    def minimumSizeHint(self) -> QSize:
        return QSize(style.px(80), super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        self.initStyleOption(option := QStyleOptionComboBox())
        option.currentText = self.fontMetrics().elidedText(
            self.currentText(), Qt.TextElideMode.ElideMiddle, self.width() - 26
        )
        painter = QStylePainter(self)
        with painter:
            painter.drawComplexControl(QStyle.ComplexControl.CC_ComboBox, option)
            painter.drawControl(QStyle.ControlElement.CE_ComboBoxLabel, option)
