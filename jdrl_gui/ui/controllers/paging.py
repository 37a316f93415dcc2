"""Chooses what fills the main area, so that it never shows one run while the form has another."""

from PySide6.QtCore import Signal

from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.controllers.seeds import Seeds
from jdrl_gui.ui.panels.main_area import MainArea

_NO_RUN = (
    "Choose the settings in the side panel, and click Start training. The start screen has the "
    "examples and your recent files."
)


class Paging(Controller):
    changed = Signal()
    start_shown = Signal()

    def __init__(self, parts: Parts, area: MainArea, seeds: Seeds) -> None:
        super().__init__(parts)
        pointer, session, commands, _ = parts
        self._area, self._seeds = area, seeds
        self.at_start = False
        self.awaited = ""
        """The run that has been started and has nothing to show yet, or ""."""
        self.awaits_the_forms_run = False
        commands.start_screen.triggered.connect(lambda: self.show_start())
        for signal in (commands.new.triggered, commands.workspaces.triggered):
            signal.connect(lambda: self.leave_start())
        session.run.awaited.connect(self._await)
        session.run.adopted.connect(lambda: self.note_form_started())
        pointer.begun.connect(self._arrive)
        for changed in (session.busy_changed, session.training.changed, seeds.changed):
            changed.connect(self.refresh)

    @property
    def shows_run(self) -> bool:
        return self._area.currentWidget() is self._area.run

    def show_start(self) -> None:
        self.at_start = True
        self.start_shown.emit()
        self.refresh()
        self._area.start.setFocus()

    def leave_start(self) -> None:
        if self.at_start:
            self.at_start = False
            self.refresh()

    def note_form_started(self) -> None:
        """The form holds the settings of whatever run is awaited, as it does not for a sweep."""
        self.awaits_the_forms_run = True
        self.refresh()

    def refresh(self) -> None:
        session, area, was_at_start = self._session, self._area, self._area.start.isVisible()
        if not (session.trainer or session.training.preparer.busy or self._seeds.running):
            self.awaited = ""  # it failed, or was stopped
        self.awaits_the_forms_run &= bool(self.awaited)
        if self.at_start:
            area.setCurrentWidget(area.start)
        elif self.awaited:
            area.show_message(
                f"Starting {self.awaited}…", "The views will appear as soon as it has begun."
            )
        elif self._pointer.newest:
            area.setCurrentWidget(area.run)
        elif session.busy:
            area.show_message("Opening…", "")
        else:
            area.show_message("No run is open.", _NO_RUN)
        if was_at_start and not self.at_start:
            area.setFocus()  # or a box would take the keyboard, and with it the shortcuts
        self.changed.emit()

    def _await(self, name: str) -> None:
        self.awaited, self.at_start = name, False
        self.refresh()

    def _arrive(self) -> None:
        self._await("")
