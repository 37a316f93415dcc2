"""Saves what is on screen: as a checkpoint, a figure, a policy, or the table of states."""

from dataclasses import replace
from functools import partial

from jdrl_gui.plots.focus import SHOWINGS, Focus
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.export import ExportDialog
from jdrl_gui.ui.docks.views import Views
from jdrl_gui.ui.docks.workspaces import Workspaces
from jdrl_gui.ui.painting.scaling import keep_usual_size
from jdrl_gui.ui.state.review_choice import REVIEW_VIEWS

_TELLING = ("pair", "frontier", "calibration", "curves", "evaluation")


class Exporting(Controller):
    def __init__(self, parts: Parts, views: Views, workspaces: Workspaces) -> None:
        super().__init__(parts)
        self._workspaces, commands = workspaces, parts.commands
        commands.save.triggered.connect(lambda: self._save())
        commands.export.triggered.connect(lambda: self.export(self._usual_view(), is_usual=True))
        commands.export_view.triggered.connect(lambda action: self.export(action.data()))
        commands.export_policy.triggered.connect(lambda: self._export_policy())
        views.states.save.triggered.connect(lambda: self._save_states())
        for name, pane in workspaces.panes.items():
            pane.export_requested.connect(partial(self.export, seen_by=name))

    def export(self, view: str, seen_by: str = "", is_usual: bool = False) -> None:
        pointer, focus = self._pointer, self._focus
        if episode := pointer.episode:  # one command remakes a figure, so it has one discount
            if view in REVIEW_VIEWS:
                focus = replace(focus, comparison=None, showing="true", colour="value")
                if focus.snapshot.setup is not episode.reviewed.setup:
                    focus = focus.moved(episode.reviewed, focus.state, focus.episode_index)
            elif focus.snapshot.setup is not episode.reviewed.setup:
                focus = replace(focus, reviewing=None)
        focus = (pointer.replayer if view == "replay" else pointer.explainer).for_export(focus)
        focus = replace(focus, passing=False, is_outdated=False)
        if seen_by in SHOWINGS and not focus.is_rebranched:
            focus = replace(focus, showing=seen_by)
        dialog = ExportDialog(focus, view, is_usual, self._session, self._window)
        keep_usual_size(dialog)
        dialog.open()

    def _usual_view(self) -> str:
        """The one that answers the workspace's question."""
        focus, shown = self._pointer.focus, self._workspaces.on_screen
        if len(shown) == 1:
            return self._workspaces.panes[shown[0]].content.view
        usual = "compare" if focus and focus.comparison else "panel"
        telling = next((name for name in _TELLING if name in shown), usual)
        if telling == "curves" and "joint" in shown and focus:
            joint = self._workspaces.panes["joint"].content.view
            return f"{joint},curves" if VIEWS[joint].suits(focus) else telling
        return telling

    def _save(self) -> None:
        stem, filters = prompts.stem(self._focus.snapshot), [prompts.CHECKPOINT_FILTER]
        files, work, pointer = self._session.files, self._session.reviewing, self._pointer
        review = work.review
        if review and (
            pointer.viewpoint.workspace == "review" or review.snapshot.setup is pointer.run.setup
        ):
            stem = prompts.stem(review.snapshot, "review")
            prompts.ask_to_save(
                self._window, "Save the review", stem, filters, lambda x: files.save(x, work.review)
            )
        else:
            prompts.ask_to_save(self._window, "Save a checkpoint", stem, filters, files.save)

    def _export_policy(self) -> None:
        pointer = self._pointer
        shown = pointer.run if pointer.episode else pointer.snapshot
        filters = prompts.POLICY_FILTERS[: None if shown.simulator.table else 1]
        write = partial(self._session.files.export_policy, shown)
        stem = f"{prompts.stem(shown)}-policy"
        prompts.ask_to_save(self._window, "Export the policy", stem, filters, write)

    def _save_states(self) -> None:
        stem, filters = f"{prompts.stem(self._focus.snapshot)}-states", prompts.EXPORT_FILTERS[-1:]
        write = partial(self._session.files.export, self._focus, "states")
        prompts.ask_to_save(self._window, "Save the states", stem, filters, write)

    @property
    def _focus(self) -> Focus:
        assert self._pointer.focus is not None  # until there is one, these commands are disabled
        return self._pointer.focus
