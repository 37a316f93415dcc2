"""Changes the size of all text and lines in the running application."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QToolTip, QWidget

from jdrl_gui.ui.painting import style


def rescale(scale: float) -> None:
    """It is at least 1. The windows must then apply their theme again."""
    before, widgets = style.scale(), QApplication.allWidgets()
    # These come from `style.font`. All are read first, as a widget may inherit another's.
    own = [(x, x.font()) for x in widgets if x.testAttribute(Qt.WidgetAttribute.WA_SetFont)]
    style.set_scale(scale)
    for kind in (QApplication, QToolTip):
        kind.setFont(_times(kind.font(), scale / before))
    for widget, font in own:
        if font.pixelSize() > 0:
            font.setPixelSize(style.px(round(font.pixelSize() / before)))
            widget.setFont(font)
    for widget in widgets:
        style.resize(widget)


def keep_usual_size(dialog: QWidget) -> None:
    """For a dialog that has too many controls to fit the screen with large text."""
    if style.scale() > 1:
        fonts = [(x, QWidget.font(x)) for x in dialog.findChildren(QWidget)]
        for widget, font in fonts:
            widget.setFont(_times(font, 1 / style.scale()))


def _times(font: QFont, factor: float) -> QFont:
    if font.pixelSize() > 0:
        font.setPixelSize(round(font.pixelSize() * factor))
    else:
        font.setPointSizeF(round(font.pointSizeF() * factor, 3))
    return font
