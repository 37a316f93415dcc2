"""The shipped examples as thumbnails, with what to look for in the one that is pointed at."""

from PySide6.QtCore import QEvent, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPixmap, QPixmapCache
from PySide6.QtWidgets import QAbstractButton, QButtonGroup, QGridLayout, QSizePolicy, QWidget

from jdrl_gui.plots.theme import DARK, LIGHT, Theme
from jdrl_gui.runs.settings import read_toml
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, EXAMPLES, thumbnail_path
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import column

_COLUMNS, _PADDING = 5, 6
_INVITATION = "Each example is a finished run, so it opens at once. Point at one to read about it."


class Thumbnail(QAbstractButton):
    pointed_at = Signal(str)

    def __init__(self, name: str, title: str, look_for: str) -> None:
        super().__init__()
        self.name, self.theme = name, LIGHT
        self.setText(title)
        self.setAccessibleDescription(look_for)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        style.sized(self.setMinimumSize, 96, 104)

    def sizeHint(self) -> QSize:
        return self.minimumSize()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Enter, QEvent.Type.FocusIn):
            self.pointed_at.emit(self.accessibleDescription())
        return super().event(event)

    def _title_box(self) -> tuple[QRect, int]:
        """Where its title goes, and the size of type at which that fits."""
        width = self.width() / style.scale()
        largest, lines = (14, 2) if width > 220 else (12, 2) if width > 150 else (10, 3)
        room = self.rect().adjusted(_PADDING, 0, -_PADDING, -_PADDING)
        room.setTop(room.bottom() - lines * style.metrics(largest).lineSpacing() - 2)
        for size in range(largest, 8, -1):
            needed = style.metrics(size).boundingRect(room, Qt.TextFlag.TextWordWrap, self.text())
            if room.contains(needed):
                break
        return room, size

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, (title, size) = self.theme, self._title_box()
        is_chosen = self.underMouse() or self.hasFocus()
        room = QRect(_PADDING, _PADDING, title.width(), title.top() - 2 * _PADDING)
        picture = self._picture(room.size())
        place = QRect(room.topLeft(), picture.deviceIndependentSize().toSize())
        place.moveCenter(room.center())
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(style.pen(theme, "accent", 2) if is_chosen else style.pen(theme, "rule"))
            painter.setBrush(style.colour(theme, "paper"))
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1.5, 1.5, -1.5, -1.5), 6, 6)
            painter.drawPixmap(place.topLeft(), picture)
            painter.setFont(style.font(size))
            painter.setPen(style.colour(theme, "ink"))
            centred = int(Qt.AlignmentFlag.AlignCenter) | Qt.TextFlag.TextWordWrap
            painter.drawText(title, centred, self.text())

    def _picture(self, room: QSize) -> QPixmap:
        path, ratio = thumbnail_path(self.name, self.theme is DARK), self.devicePixelRatioF()
        key, picture = f"{path} {room.width()} {room.height()} {ratio}", QPixmap()
        if not QPixmapCache.find(key, picture):
            fitted = Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
            picture = QPixmap(str(path)).scaled(room * ratio, *fitted)
            picture.setDevicePixelRatio(ratio)
            QPixmapCache.insert(key, picture)
        return picture


class ExampleGallery(QWidget):
    chosen = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.about = style.plain_label(_INVITATION, "quiet", wrap=True, pixels=13)
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        style.sized(self.about.setFixedHeight, 52)  # so that the thumbnails hold still
        grid, arrows = QGridLayout(), QButtonGroup(self, exclusive=False)
        grid.setSpacing(6)
        self.thumbnails: list[Thumbnail] = []
        for index, (name, entry) in enumerate(read_toml(EXAMPLES / "gallery.toml").items()):
            thumbnail = Thumbnail(name, entry["title"], entry["look_for"])
            thumbnail.pointed_at.connect(self.about.setText)
            grid.addWidget(thumbnail, *divmod(index, _COLUMNS))
            arrows.addButton(thumbnail, index)  # the arrow keys move within a group
            self.thumbnails.append(thumbnail)
        arrows.idClicked.connect(
            lambda index: self.chosen.emit(EXAMPLE_PREFIX + self.thumbnails[index].name)
        )
        self.setLayout(column((grid, 1), self.about, spacing=6))

    def set_theme(self, theme: Theme) -> None:
        for thumbnail in self.thumbnails:
            thumbnail.theme = theme
        self.update()
