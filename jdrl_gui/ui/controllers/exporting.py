"""Saves what is on screen: as a checkpoint, a figure, or the rows of the table of states."""

from dataclasses import replace
from functools import partial

from jdrl_gui.plots.focus import SHOWINGS, Focus
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.export import ExportDialog
from jdrl_gui.ui.docks.views import Views
from jdrl_gui.ui.docks.workspaces import Workspaces

_TELLING = ("pair", "frontier", "calibration", "curves")


class Exporting(Controller):
    def __init__(self, parts: Parts, views: Views, workspaces: Workspaces) -> None:
        super().__init__(parts)
        self._workspaces, commands = workspaces, parts.commands
        commands.save.triggered.connect(lambda: self._save())
        commands.export.triggered.connect(lambda: self.export(self._usual_view()))
        commands.export_view.triggered.connect(lambda action: self.export(action.data()))
        views.states.save.triggered.connect(lambda: self._save_states())
        for name, pane in workspaces.panes.items():
            pane.export_requested.connect(partial(self.export, seen_by=name))

    def export(self, view: str, seen_by: str = "") -> None:
        focus = self._pointer.explainer.for_export(self._focus)
        focus = replace(focus, passing=False, is_outdated=False)
        if seen_by in SHOWINGS and not focus.is_rebranched:
            focus = replace(focus, showing=seen_by)
        view = "compare" if seen_by == "rival" else view
        ExportDialog(focus, view, self._session, self._window).open()

    def _usual_view(self) -> str:
        """The one that answers the workspace's question."""
        focus, shown = self._pointer.focus, self._workspaces.on_screen
        if len(shown) == 1:
            return self._workspaces.panes[shown[0]].content.view
        usual = "compare" if focus and focus.comparison else "panel"
        return next((name for name in _TELLING if name in shown), usual)

    def _save(self) -> None:
        stem, filters = prompts.stem(self._focus.snapshot), [prompts.CHECKPOINT_FILTER]
        save = self._session.files.save
        prompts.ask_to_save(self._window, "Save a checkpoint", stem, filters, save)

    def _save_states(self) -> None:
        stem, filters = f"{prompts.stem(self._focus.snapshot)}-states", prompts.EXPORT_FILTERS[-1:]
        write = partial(self._session.files.export, self._focus, "states")
        prompts.ask_to_save(self._window, "Save the states", stem, filters, write)

    @property
    def _focus(self) -> Focus:
        assert self._pointer.focus is not None  # until there is one, these commands are disabled
        return self._pointer.focus
