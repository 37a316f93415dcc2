"""The theme as Qt sees it: palette, style sheet, pens and icons."""

from functools import lru_cache
from typing import Any

from PySide6.QtCore import QByteArray, Qt
from PySide6.QtGui import (
    QColor,
    QFont,
    QFontMetrics,
    QGuiApplication,
    QIcon,
    QPainter,
    QPalette,
    QPen,
    QPixmap,
)
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QLabel, QWidget

from jdrl_gui.base.files import RESOURCES
from jdrl_gui.plots.theme import DARK, LIGHT, Theme

_SIZES = "unscaledSizes"
_scale = 1.0


def scale() -> float:
    """Above 1 in presentation mode. Fonts and pens, asked for at their usual size, follow it."""
    return _scale


def set_scale(scale: float) -> None:
    """For what is made from now on. `scaling.rescale` also changes what there is."""
    global _scale
    _scale = scale
    for cached in (pen, font, metrics, advance):
        cached.cache_clear()


def px(pixels: float) -> int:
    """A length that goes with the size of the text."""
    return round(pixels * _scale)


def sized(setter: Any, *pixels: int) -> None:
    """Call a widget's method, such as `setFixedHeight`, with lengths that follow the scale."""
    widget = setter.__self__
    widget.setProperty(_SIZES, (widget.property(_SIZES) or {}) | {setter.__name__: list(pixels)})
    setter(*map(px, pixels))


def resize(widget: QWidget) -> None:
    """Repeat its calls of `sized`."""
    for name, pixels in (widget.property(_SIZES) or {}).items():
        getattr(widget, name)(*map(px, pixels))


def system_theme() -> Theme:
    return DARK if QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark else LIGHT


@lru_cache(maxsize=512)
def colour(theme: Theme, name: str) -> QColor:
    return QColor(*theme.rgba(name))


@lru_cache(maxsize=512)
def pen(
    theme: Theme,
    name: str | None,
    width: float = 1.0,
    dashed: bool = False,
    dotted: bool = False,
    hairline: bool = False,
) -> QPen:
    """A `hairline` is one pixel wide, with the dashes of that `width`."""
    if name is None:
        return QPen(Qt.PenStyle.NoPen)
    made = QPen(colour(theme, name), 1 if hairline else width * _scale)
    if dashed and hairline:  # a wide pen's caps lengthen its dashes
        made.setDashPattern([4.6 * width, 2.4 * width])
    elif dashed or dotted:
        made.setDashPattern([4, 3] if dashed else [0.5, 2.5])
    return made


@lru_cache(maxsize=64)
def font(pixels: int, bold: bool = False) -> QFont:
    made = QGuiApplication.font()
    made.setPixelSize(max(px(pixels), 1))
    made.setBold(bold)
    return made


@lru_cache(maxsize=64)
def metrics(pixels: int, bold: bool = False) -> QFontMetrics:
    return QFontMetrics(font(pixels, bold))


@lru_cache(maxsize=4096)
def advance(text: str, pixels: int, bold: bool = False) -> int:
    """The text's width."""
    return metrics(pixels, bold).horizontalAdvance(text)


def elided(text: str, width: int, pixels: int, bold: bool = False, middle: bool = False) -> str:
    """Shortened to that width, at its end or in the `middle`."""
    if advance(text, pixels, bold) <= width:
        return text
    place = Qt.TextElideMode.ElideMiddle if middle else Qt.TextElideMode.ElideRight
    return metrics(pixels, bold).elidedText(text, place, width)


def icon(name: str, ink: str) -> QIcon:
    source = (RESOURCES / "icons" / f"{name}.svg").read_text().replace("currentColor", ink)
    pixmap = QPixmap(96, 96)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(source.encode())).render(painter)
    return QIcon(pixmap)


def plain_label(text: str = "", role: str = "", wrap: bool = False, pixels: int = 0) -> QLabel:
    """A label that never reads its text as HTML. `role` is for the style sheet."""
    label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap)
    label.setObjectName(role)
    if pixels:
        label.setFont(font(pixels))
    return label


def apply_theme(window: QWidget, theme: Theme) -> None:
    palette, role = QPalette(QColor(theme.paper), QColor(theme.window)), QPalette.ColorRole
    colours = {
        theme.paper: (role.Base, role.Button, role.ToolTipBase, role.HighlightedText),
        theme.ink: (role.Text, role.WindowText, role.ButtonText, role.ToolTipText),
        theme.accent: (role.Highlight, role.Accent),
        theme.muted: (role.PlaceholderText,),
        theme.faint: (role.AlternateBase,),
    }
    for name, roles in colours.items():
        for each in roles:
            palette.setColor(each, QColor(name))
    for each in colours[theme.ink]:
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour(theme, "muted@0.7"))
    QGuiApplication.setPalette(palette)
    window.setStyleSheet(
        f"""
        #card {{ background: {theme.paper}; border: 1px solid {theme.rule}; border-radius: 6px; }}
        #heading {{ font-weight: bold; }}
        #quiet {{ color: {theme.muted}; }}
        #problem {{ color: {theme.diverging.stops[-1]}; }}
        #banner {{ background: {theme.paper}; border: 2px solid {theme.diverging.stops[-1]};
                   border-radius: 6px; }}
        #primary {{ background: {theme.accent}; color: {theme.paper}; border-radius: 4px;
                    font-weight: bold; padding: 3px 8px; min-width: {px(100)}px;
                    margin-right: 4px; }}
        QPushButton#primary:focus {{ border: 2px solid {theme.ink}; }}
        #primary:disabled {{ background: {theme.rule}; color: {theme.muted}; }}
        #runs::item {{ border-bottom: 1px solid {theme.faint}; color: {theme.ink}; }}
        #runs::item:hover, #runs::item:focus {{ background: {theme.faint}; }}
        #runs::item:selected {{ background: {theme.accent}; color: {theme.paper}; }}
        #segment {{ background: {theme.paper}; border: 1px solid {theme.rule}; padding: 2px 7px; }}
        #workspace {{ border: none; border-bottom: 2px solid transparent; padding: 3px {px(5)}px;
                      color: {theme.muted}; font-weight: bold; }}
        #workspace:hover {{ color: {theme.ink}; }}
        #workspace:checked {{ color: {theme.accent}; border-bottom-color: {theme.accent}; }}
        #segment:checked {{ background: {theme.accent}; color: {theme.paper}; }}
        #speed {{ padding-right: {px(16)}px; }}
        #speed::menu-indicator {{ subcontrol-position: right center; right: 2px; }}
        QToolBar {{ border: none; spacing: 2px; padding: 3px 6px; }}
        QMainWindow::separator {{ background: transparent; width: 6px; height: 6px; }}
        #dock-title {{ background: {theme.paper}; border: 1px solid {theme.rule};
                       border-bottom: none; border-top-left-radius: 6px;
                       border-top-right-radius: 6px; }}
        #dock-body {{ background: {theme.paper}; border: 1px solid {theme.rule}; border-top: none;
                      border-bottom-left-radius: 6px; border-bottom-right-radius: 6px; }}
        #readout {{ background: {theme.ink}; color: {theme.paper}; padding: 2px 5px; }}
        #outdated {{ background: rgba(230, 159, 0, 30%); border-radius: 7px; padding: 1px 6px; }}
        QTabBar::tab {{ background: transparent; color: {theme.muted}; padding: 2px {px(8)}px;
                        font-size: {px(12)}px; border-top: 2px solid transparent; }}
        QTabBar::tab:selected {{ color: {theme.ink}; border-top-color: {theme.accent}; }}
        QTabBar::tab:hover {{ color: {theme.accent}; }}
        QHeaderView::section {{ background: {theme.paper}; color: {theme.muted}; border: none;
                                border-bottom: 1px solid {theme.rule}; padding: 1px 3px; }}
        QScrollArea, QScrollArea > QWidget > QWidget#page {{ background: transparent; }}
        QProgressBar {{ border: none; border-radius: 3px; background: {theme.rule}; }}
        QProgressBar::chunk {{ border-radius: 3px; background: {theme.accent}; }}
        QStatusBar::item {{ border: none; }}
        """
    )
