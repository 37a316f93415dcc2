"""Chooses what the run on screen is compared with."""

from functools import partial
from pathlib import Path

from jdrl_gui.analysis.comparison import EXACT, compare, earlier_self
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts


class Comparing(Controller):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        pointer, _, commands, window = parts
        choose = partial(prompts.ask_to_open, window)
        commands.compare_file.triggered.connect(lambda: choose("a checkpoint", self.compare_with))
        commands.compare_folder.triggered.connect(
            lambda: choose("a run, or a folder of runs", self.compare_with)
        )
        commands.compare_exact.triggered.connect(lambda: self.compare_with(EXACT))
        commands.compare_step.triggered.connect(lambda: self._hold_this_step())
        commands.compare_off.triggered.connect(lambda: pointer.set_comparison(None))

    def compare_with(self, location: str | Path) -> None:
        if self._pointer.focus is None:
            return
        own = self._pointer.compared
        self._session.files.jobs.start(
            "Opening the comparison…",
            lambda: compare(own, str(location)),
            lambda found: self._pointer.set_comparison(found, own),
        )

    def _hold_this_step(self) -> None:
        if self._pointer.focus:
            own = self._pointer.compared
            self._pointer.set_comparison(earlier_self(own), own)
            self._run.noted.emit(
                "This training step stays on screen. Move the timeline, or train, to compare it."
            )
