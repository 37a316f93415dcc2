"""Continues a run, when the user asks and after a crash."""

from contextlib import suppress
from pathlib import Path

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.folders import fresh_run_folder, recent_runs
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.resuming import Resumption, changed, reopen
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.storage.lock import has_crashed, set_status
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.panels.notices import Banner

_RUNS_LOOKED_AT = 30


class Resuming(Controller):
    def __init__(self, parts: Parts, banner: Banner) -> None:
        super().__init__(parts)
        self._banner, self._first = banner, True
        parts.commands.go_on.triggered.connect(lambda: self.go_on())
        parts.session.files.opened.connect(lambda: self.offer())

    def go_on(self) -> None:
        """With the run on screen. One that has finished asks for a new total."""
        if self._session.trainer or (snapshot := self._pointer.newest) is None:
            return
        self._banner.hide()
        settings, folder = snapshot.setup.settings, self._run.folder
        if not snapshot.setup.kind.trains:
            self._run.noted.emit("This run only evaluates a policy, so there is nothing to train.")
        elif snapshot.model.exact:
            self._run.noted.emit("This run has converged, so there is nothing left to do.")
        elif snapshot.step < settings.steps:
            self._start(snapshot, folder, {})
        else:
            prompts.ask_for_text(
                self._window,
                "Train for longer",
                f"This run finished at {snapshot.setup.kind.unit} {snapshot.step:,}. "
                f"How many {snapshot.setup.kind.unit}s should it have in all?",
                lambda total: self._start(snapshot, folder, {"steps": total.replace(",", "")}),
                f"{2 * settings.steps:,}",
            )

    def _start(self, snapshot: Snapshot, folder: Path | None, changes: dict[str, str]) -> None:
        def read() -> tuple[Resumption, Path]:
            if folder is not None:
                return reopen(folder, changes), folder
            fresh = fresh_run_folder(snapshot.setup.settings)
            return changed(Resumption.lone(snapshot, fresh), changes), fresh

        def train(found: tuple[Resumption, Path]) -> None:
            if not self._session.trainer:
                resumed, home = found
                self._session.training.train(resumed.snapshot.setup, home, False, resumed)
                self._run.adopted.emit(resumed.snapshot.setup)

        self._session.files.jobs.start("Reading the run…", read, train)

    def offer(self) -> None:
        """For the run that was opened, and at first for any of the window's own."""
        own = [self._run.folder] if self._run.folder else []
        candidates = own + (recent_runs(_RUNS_LOOKED_AT) if self._first else [])
        self._first = False
        folder = next(
            (each for each in candidates if saved_steps(each) and has_crashed(each)), None
        )
        if folder is None:
            return

        def decline() -> None:
            with suppress(JdrlError):
                if has_crashed(folder):
                    set_status(folder, "stopped")

        self._banner.offer(
            f"The run {folder.name} was interrupted after step {saved_steps(folder)[-1]:,}.",
            "Continue that run",
            lambda: self._session.files.open(Source(str(folder)), then=self.go_on),
            decline,
        )
