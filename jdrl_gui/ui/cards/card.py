"""What a dock holds, and its simplest kind: one plot."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QAction, QContextMenuEvent
from PySide6.QtWidgets import QMenu, QSizePolicy, QToolButton, QWidget

from jdrl_gui.base.scene import Scene
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, Chart, Plot
from jdrl_gui.plots.theme import LIGHT, Theme
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.body import Body, is_blank
from jdrl_gui.ui.painting.caption import Caption
from jdrl_gui.ui.painting.controls import (
    column,
    popup_menu,
    row,
    tool_button,
)

_CAPTION_SHARE = 0.42
_LEAST_CANVAS = QSize(120, 62)


class Content(QWidget):
    """The window's form of the view called `view`."""

    least_half = 0
    """In a comparison, the runs go one above the other if each would be narrower than this."""
    retitled = Signal(str)
    menu_wanted = Signal(QMenu)
    """For its dock to add to."""

    def __init__(self, view: str, hint: str = "", title: str = "") -> None:
        super().__init__()
        self.view, self.hint, self.title = view, hint, title or VIEWS[view].title
        self.help = VIEWS[view].help
        self.views = {view}
        """With those of its parts. Their queries are answered while it is on screen."""
        self.make_twin: Callable[[], Content] | None = None
        """Makes what stands beside it in a comparison, if it draws one run at a time."""
        self.focus: Focus | None = None
        self.theme = LIGHT
        self.controls = row(spacing=0)
        """These go on the dock's title bar."""
        self.column = column(spacing=1)
        self.setLayout(self.column)

    def suits(self, focus: Focus) -> bool:
        """Whether this run has anything for it."""
        return VIEWS[self.view].suits(focus)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        self.focus, self.theme = focus, theme
        self.redraw(focus)

    def redraw(self, focus: Focus) -> None:
        """Called whenever the focus, the theme or the room has changed."""

    def refresh(self) -> None:
        if self.focus is not None:
            self.redraw(self.focus)

    def rest(self) -> None:
        """It has left the screen."""
        for each in (self, *self.findChildren(Content)):
            each.focus = None

    def add_control(self, action: QAction) -> QToolButton:
        button = tool_button(action)
        style.sized(button.setFixedHeight, 20)
        self.controls.addWidget(button)
        return button

    def fill_menu(self, menu: QMenu, event: QContextMenuEvent) -> None:
        """Add what a right click there offers."""

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = popup_menu(self)
        self.fill_menu(menu, event)
        self.menu_wanted.emit(menu)
        menu.popup(event.globalPos())


class Card(Content):
    """A subclass adds controls, and gives the pointer a meaning."""

    def __init__(self, view: str, hint: str = "", title: str = "") -> None:
        super().__init__(view, hint, title)
        self.plot: Plot | None = None
        self.caption, self.body = Caption(), Body()
        self.column.addWidget(self.caption)
        self.column.addWidget(self.body, 1)
        self._shown: tuple[object, ...] = ()
        self._run: object = None
        self.unzoom = tool_button("Reset zoom", framed=True)
        self.unzoom.setParent(self.body)
        self.unzoom.hide()
        self.unzoom.setCursor(Qt.CursorShape.ArrowCursor)
        self.outdated = style.plain_label("Out of date", "outdated", pixels=11)
        self.outdated.setParent(self.body)
        self.outdated.hide()
        self.unzoom.clicked.connect(self.reset_zoom)
        self.body.double_clicked.connect(self.reset_zoom)
        self.body.resized.connect(self.refresh)
        self.body.ranged.connect(self.follow_range)

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        if (run := focus.snapshot.setup.settings.env) != self._run:
            self._run = run
            self.body.reset_zoom()
        super().show_focus(focus, theme)

    def redraw(self, focus: Focus) -> None:
        self.display(VIEWS[self.view].plots(focus, self.canvas())[0])

    def canvas(self) -> Canvas:
        size = (self.body.size() / style.scale()).expandedTo(
            _LEAST_CANVAS
        ) * self.body.magnification
        return Canvas(size.width(), size.height(), self.theme, live=True)

    def display(self, plot: Plot) -> None:
        before, shown, self.plot = self.plot, self._shown, plot
        self._shown = self.theme, self.body.size(), self.body.zoomed, style.scale()
        if before is None or before.title != plot.title:
            self.retitled.emit(plot.title)
        captioned = replace(plot, note="") if is_blank(plot) else plot
        room = int(_CAPTION_SHARE * self.height())
        self.caption.display(captioned, self.theme, self.body.width(), room)
        changed = before is None or before.body is not plot.body or shown != self._shown
        self.body.display(plot, self.theme, changed)
        self.unzoom.setVisible(self.body.zoomed)
        focus, of_branches = self.focus, self.view == "sweep"
        of_branches |= bool(focus and VIEWS[self.view].draws_the_law(focus))
        self.outdated.setVisible(is_outdated := bool(focus and focus.is_outdated and of_branches))
        if is_outdated:
            self.outdated.adjustSize()
            self.outdated.move(self.body.width() - self.outdated.width(), 0)
        if self.body.zoomed:
            self.unzoom.adjustSize()
            self.unzoom.move(self.body.rect().bottomRight() - self.unzoom.rect().bottomRight())

    def follow_range(self) -> None:
        """After a pan or a zoom."""
        self.refresh()

    def reset_zoom(self) -> None:
        self.body.reset_zoom()
        self.refresh()

    def pick(self, x: float, y: float) -> Any:
        """What the scene has at this point, or None."""
        body = self.plot.body if self.plot else None
        return body.pick(x, y) if isinstance(body, Scene) and body.pick else None

    def on_click(self, find: Callable[[float, float], Any], use: Callable[[Any], object]) -> None:
        """A click uses what is found at its point, and the cursor shows where there is any."""

        def click(x: float, y: float) -> None:
            if found := find(x, y):
                use(found)

        hand, arrow = Qt.CursorShape.PointingHandCursor, Qt.CursorShape.ArrowCursor
        self.body.clicked.connect(click)
        self.body.hovered.connect(lambda x, y: self.body.setCursor(hand if find(x, y) else arrow))

    @property
    def chart(self) -> Chart | None:
        return self.plot.body if self.plot and isinstance(self.plot.body, Chart) else None


class Composite(Content):
    """Several cards in one dock, each under its own title."""

    def adopt(self, card: Card) -> None:
        self.views |= card.views
        card.caption.headed = True
        card.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        card.menu_wanted.connect(self.menu_wanted)
