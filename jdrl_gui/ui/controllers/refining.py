"""Refine: a new run that freezes the policy on screen, and fits only its distribution."""

from collections.abc import Callable

from jdrl_gui.runs.folders import fresh_run_folder
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.variants import for_refining
from jdrl_gui.ui.controllers.controller import Controller, Parts


class Refining(Controller):
    def __init__(self, parts: Parts, on_start: Callable[[], object]) -> None:
        super().__init__(parts)
        self._on_start = on_start
        parts.commands.refine.triggered.connect(lambda: self._prepare())

    def _prepare(self) -> None:
        snapshot, folder = self._pointer.snapshot, self._run.folder
        self._session.files.jobs.start(
            "Freezing the policy…", lambda: for_refining(snapshot, {}, folder), self._train
        )

    def _train(self, setup: Setup) -> None:
        if not self._session.trainer:
            self._session.training.train(setup, fresh_run_folder(setup.settings), False)
            self._run.adopted.emit(setup)
            self._on_start()
