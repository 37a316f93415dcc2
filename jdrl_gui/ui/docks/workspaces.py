"""One set of docks, arranged differently for each of the user's questions."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QByteArray, QChildEvent, QEvent, QPointF, QSettings, Qt, QTimer, Signal
from PySide6.QtGui import QHoverEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QMainWindow, QTabBar

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.card import Content
from jdrl_gui.ui.docks.layouts import Split, Tabs, places, shares, usual_layout
from jdrl_gui.ui.docks.pane import Pane

_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
_SECONDS_TO_A_TURN = 0.02
_TALL = 780  # pixels
_ON_A_SEPARATOR = Qt.CursorShape.SplitHCursor, Qt.CursorShape.SplitVCursor


@dataclass
class _Arrangement:
    usual: Split
    wanted: set[str]
    own: QByteArray | None = None
    """Qt's record of the docks, once the user has changed anything."""
    raised: list[str] = field(default_factory=list)


class Workspaces(QMainWindow):
    rearranged = Signal()
    """Other views are on screen, and need the focus."""

    def __init__(self, contents: Mapping[str, Content], saved: QSettings) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.setDockOptions(self.DockOption.AllowNestedDocks | self.DockOption.AllowTabbedDocks)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self.setDocumentMode(True)
        self.panes = {name: Pane(name, each) for name, each in contents.items()}
        self.suited: set[str] = set()
        self.maximised: str | None = None
        self.presenting = False
        self._saved, self._key, self._arranging = saved, "", False
        self._arrangements: dict[str, _Arrangement] = {}
        self._suited_to: tuple[object, ...] = ()
        self._soon = QTimer(self, singleShot=True)
        self._soon.timeout.connect(self.rearranged)
        self._latest: tuple[Focus, Theme] | None = None
        self._filling = QTimer(self, singleShot=True)
        self._filling.timeout.connect(lambda: self.fill(_SECONDS_TO_A_TURN))
        for name, pane in self.panes.items():
            pane.setParent(self)
            pane.hide()
            pane.visibilityChanged.connect(partial(self._notice, pane))
            pane.dockLocationChanged.connect(self._take_as_own)
            pane.topLevelChanged.connect(self._take_as_own)
            pane.maximise_toggled.connect(partial(self.toggle_maximised, name))
            pane.dismissed.connect(partial(self.set_wanted, name, False))

    @property
    def wanted(self) -> set[str]:
        return self._arrangements[self._key].wanted if self._key else set()

    @property
    def on_screen(self) -> list[str]:
        return [name for name, pane in self._placed if pane.on_screen]

    @property
    def _placed(self) -> list[tuple[str, Pane]]:
        """No other can be on screen. Asking Qt about them all would slow every move."""
        wanted = {self.maximised, *self.wanted}
        return [(name, pane) for name, pane in self.panes.items() if name in wanted]

    def suit(self, workspace: str, focus: Focus) -> None:
        """Arrange the views that this workspace wants, and this run can fill."""
        key, usual = usual_layout(workspace, focus, self.presenting, self.height() > _TALL)
        suited, known = self.suited, self._arrangements.get(key)
        is_stale = known is not None and known.own is None and known.usual != usual
        run = focus.snapshot, focus.comparison, focus.is_rebranched, focus.reviewing is None
        if run != self._suited_to:
            self._suited_to = run
            suited = {name for name, pane in self.panes.items() if pane.content.suits(focus)}
        if key == self._key and suited == self.suited and not is_stale:
            return
        self._record()
        if key != self._key or self.maximised not in suited:
            self.maximised = None
        self._key, self.suited = key, suited
        if known is None or is_stale:
            self._arrangements[key] = self._recalled(usual)
        self._arrange()

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        self._latest = focus, theme
        for pane in (each for each in self.panes.values() if not each.content.isHidden()):
            if pane.on_screen:
                pane.sides.show_focus(focus, theme)
            else:
                pane.sides.rest()
        if self._blank:
            self._filling.start()

    def fill(self, seconds: float = math.inf) -> None:
        """Views that have just come on screen appear a few at a time, so input goes on."""
        deadline = time.monotonic() + seconds
        self._filling.stop()
        if self._latest is None or self._soon.isActive():  # which will bring a focus to suit them
            return
        for pane in self._blank:
            if time.monotonic() > deadline:
                self._filling.start()
                return
            pane.content.show()
            pane.sides.show_focus(*self._latest)

    @property
    def pending(self) -> bool:
        return self._soon.isActive() or self._filling.isActive()

    @property
    def _blank(self) -> list[Pane]:
        return [each for _, each in self._placed if each.content.isHidden() and each.on_screen]

    def set_wanted(self, name: str, wanted: bool) -> None:
        pane = self.panes[name]
        self._let_go()
        if self.maximised:
            self.toggle_maximised(self.maximised)
        (self.wanted.add if wanted else self.wanted.discard)(name)
        if wanted and self.dockWidgetArea(pane) == Qt.DockWidgetArea.NoDockWidgetArea:
            self.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, pane)
            self.resizeDocks([pane], [self.width() // 3], _ACROSS)
        pane.setVisible(wanted and name in self.suited)
        pane.raise_()
        self._take_as_own()

    def reveal(self, *names: str) -> None:
        """The first is added if the user has hidden it."""
        if self.maximised and self.maximised != names[0]:
            self.toggle_maximised(self.maximised)
        if names[0] not in self.wanted:
            self.set_wanted(names[0], True)
        for name in names:
            self.panes[name].raise_()
        self._settle()

    def toggle_maximised(self, name: str) -> None:
        self._record()
        self.maximised = None if self.maximised else name
        self._arrange()

    def reset(self) -> None:
        """This workspace alone."""
        if self._key:
            self._saved.remove(f"workspaces/{self._key}")
            self._arrangements[self._key] = self._recalled(self._arrangements[self._key].usual)
            self.maximised = None
            self._arrange()

    def remember(self) -> None:
        self._record()
        for key, each in self._arrangements.items():
            if each.own is not None:
                self._saved.setValue(f"workspaces/{key}/docks", each.own)
                self._saved.setValue(f"workspaces/{key}/views", " ".join(sorted(each.wanted)))

    def event(self, event: QEvent) -> bool:
        pressed = event.type() == QEvent.Type.MouseButtonPress
        if pressed and self.cursor().shape() in _ON_A_SEPARATOR:
            self._take_as_own()
        if isinstance(event, QChildEvent) and event.polished():
            own = Qt.FindChildOption.FindDirectChildrenOnly
            for bar in self.findChildren(QTabBar, options=own):
                bar.setMovable(False)  # Qt crashes if a tab is being dragged when its dock leaves
        return super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        usual = self._key and self._arrangements[self._key].own is None
        if usual and not (self.maximised or self._arranging):
            self._share_room()
        if (event.size().height() > _TALL) != (event.oldSize().height() > _TALL):
            self._soon.start()

    def _recalled(self, usual: Split) -> _Arrangement:
        own = self._saved.value(f"workspaces/{self._key}/docks")
        if not isinstance(own, QByteArray):
            return _Arrangement(usual, {name for tabs in places(usual) for name in tabs})
        views = str(self._saved.value(f"workspaces/{self._key}/views"))
        return _Arrangement(usual, set(views.split()), own)

    def _record(self) -> None:
        if self._key and not self.maximised:
            now = self._arrangements[self._key]
            now.raised = [name for name in self.on_screen if name not in self._first_tabs()]
            now.own = None if now.own is None else self.saveState()

    def _first_tabs(self) -> list[str]:
        """Of each place, the first view that suits the run."""
        usual = places(self._arrangements[self._key].usual)
        return [name for tabs in usual for name in [x for x in tabs if x in self.suited][:1]]

    def _take_as_own(self) -> None:
        if self._key and not self._arranging and not self.maximised:
            self._arrangements[self._key].own = self.saveState()

    def _notice(self, pane: Pane, _visible: bool) -> None:
        if pane.on_screen == pane.content.isHidden():
            self._soon.start()

    def _arrange(self) -> None:
        now = self._arrangements[self._key]
        shown = {self.maximised} if self.maximised else now.wanted & self.suited
        with self._cleared():
            if self.maximised:
                self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, self.panes[self.maximised])
            elif now.own is None or not self.restoreState(now.own):
                now.own, first = None, self.panes[next(places(now.usual))[0]]
                self.addDockWidget(Qt.DockWidgetArea.LeftDockWidgetArea, first)
                self._split(now.usual)
            for name, pane in self.panes.items():
                pane.setVisible(name in shown)
                pane.restore.setVisible(name == self.maximised)
            if now.own is None and not self.maximised:
                self._share_room()
                self._settle()
                for name in filter(shown.__contains__, (*self._first_tabs(), *now.raised)):
                    self.panes[name].raise_()

    @contextmanager
    def _cleared(self) -> Iterator[None]:
        """Nothing is drawn at the sizes in between."""
        self._let_go()
        self._arranging = True
        for pane in self.panes.values():
            pane.sides.rest()
        for pane in self.panes.values():  # each that leaves resizes the others
            pane.setFloating(False)
            self.removeDockWidget(pane)
        yield
        self._settle()
        self._arranging = False
        self._soon.start()

    def _let_go(self) -> None:
        """Qt crashes if the views beside a gap change while it is dragged, or only pointed at."""
        buttons = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
        for each in (self, *self.panes.values()):
            release = QMouseEvent(QEvent.Type.MouseButtonRelease, QPointF(), QPointF(), *buttons)
            each.event(release)
        self.event(QHoverEvent(QEvent.Type.HoverLeave, QPointF(), QPointF(), QPointF()))

    def _split(self, node: Split | Tabs) -> None:
        """Its first view already has the node's place."""
        if not isinstance(node, Split):
            for name in node[1:]:
                self.tabifyDockWidget(self.panes[node[0]], self.panes[name])
            return
        firsts = [self.panes[next(places(part))[0]] for _, part in node.parts]
        for before, after in pairwise(firsts):
            self.splitDockWidget(before, after, _ACROSS if node.across else _DOWN)
        for _, part in node.parts:
            self._split(part)

    def _share_room(self) -> None:
        now = self._arrangements[self._key]
        found = shares(now.usual, now.wanted & self.suited)
        panes = [self.panes[name] for name in found]
        for axis, (way, room) in enumerate(((_ACROSS, self.width()), (_DOWN, self.height()))):
            self.resizeDocks(panes, [max(int(room * x[axis]), 1) for x in found.values()], way)

    def _settle(self) -> None:
        if layout := self.layout():
            layout.activate()
