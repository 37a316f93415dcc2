"""Turns between the workspaces, and adds, hides and maximises their views."""

from functools import partial

from PySide6.QtCore import QObject
from PySide6.QtGui import QCursor

from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.commands import WORKSPACES, Commands, tick
from jdrl_gui.ui.docks.workspaces import Workspaces
from jdrl_gui.ui.state.pointer import Pointer

_NEEDING_TRUTH = {"true", "pair", "region"}


class Arranging(QObject):
    def __init__(self, pointer: Pointer, workspaces: Workspaces, commands: Commands) -> None:
        super().__init__(workspaces)
        self._pointer, self._workspaces, self._commands = pointer, workspaces, commands
        # Two distributions are compared better from above, and a region can be selected only there.
        self._flat = {name: name in ("check", "decide") for name in WORKSPACES}
        commands.workspaces.triggered.connect(lambda action: self.turn_to(action.data()))
        commands.calibrate.triggered.connect(lambda: self.reveal("check", "calibration"))
        commands.find_state.triggered.connect(lambda: self.reveal(self.workspace, "states"))
        commands.maximise.triggered.connect(self._maximise)
        commands.reset_layout.triggered.connect(workspaces.reset)
        commands.views_menu.aboutToShow.connect(self._list_views)

    @property
    def workspace(self) -> str:
        return self._pointer.viewpoint.workspace

    def turn_to(self, name: str) -> None:
        if name == self.workspace:
            return
        self._flat[self.workspace] = self._commands.flat.isChecked()
        self._pointer.viewpoint.set_workspace(name)
        tick(self._commands.workspaces, name)
        if focus := self._pointer.focus:
            self.suit(focus)
        self._commands.flat.setChecked(self._flat[name])

    def reveal(self, workspace: str, *views: str) -> None:
        """Where they are, if the first is on screen already, and otherwise in that workspace."""
        if views[0] not in self._workspaces.on_screen:
            self.turn_to(workspace)
        if views[0] in self._workspaces.suited:
            self._workspaces.reveal(*views)

    def suit(self, focus: Focus) -> None:
        self._workspaces.suit(self.workspace, focus)
        shown, panes = self._workspaces.on_screen, self._workspaces.panes
        views = frozenset(view for name in shown for view in panes[name].content.views)
        self._pointer.viewpoint.set_views(views, wants_truth=bool(_NEEDING_TRUTH & {*shown}))

    def _maximise(self) -> None:
        workspaces = self._workspaces
        panes = [workspaces.panes[name] for name in workspaces.on_screen]
        under = (x for x in panes if x.rect().contains(x.mapFromGlobal(QCursor.pos())))
        if pane := next(under, max(panes, key=lambda x: x.width() * x.height(), default=None)):
            workspaces.toggle_maximised(pane.objectName())

    def _list_views(self) -> None:
        menu, workspaces = self._commands.views_menu, self._workspaces
        menu.clear()
        for name in sorted(workspaces.suited, key=lambda x: workspaces.panes[x].windowTitle()):
            action = menu.addAction(workspaces.panes[name].windowTitle().replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(name in workspaces.wanted)
            action.toggled.connect(partial(workspaces.set_wanted, name))
