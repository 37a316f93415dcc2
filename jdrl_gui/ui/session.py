"""The current run: opening, training, saving and exporting, none of it on the window's thread."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, Signal

from jdrl_gui.analysis.focus import Focus
from jdrl_gui.base.errors import describe
from jdrl_gui.envs.finite import FiniteSimulator
from jdrl_gui.envs.user_modules import Untrusted
from jdrl_gui.figures.export import export
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.edits import with_settings
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.setup import Setup, prepare
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Progress, Training
from jdrl_gui.ui.pointer import Pointer
from jdrl_gui.ui.stream import Stream
from jdrl_gui.ui.trainer import Trainer

T = TypeVar("T")


class Session(QObject):
    training_changed = Signal()
    progressed = Signal(Progress)
    adopted = Signal(Setup)
    """A file was opened, and the form should take its settings."""
    noted = Signal(str)
    failed = Signal(str)
    distrusted = Signal(object, object)
    """A file names a module. The second argument opens it all the same."""
    _job_done = Signal(Future, object)

    def __init__(self, pointer: Pointer, parent: QObject) -> None:
        super().__init__(parent)
        self.trainer: Trainer | None = None
        self._pointer, self._window = pointer, parent
        self._retuned: Setup | None = None
        self.solver = Stream(self)
        self.solver.arrived.connect(self._show_solution)
        self.solver.failed.connect(self.failed)
        self._jobs = ThreadPoolExecutor(1, "jdrl-files")
        self._job_done.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def open(self, location: str | Path, adopt: bool = True, trust: bool = False) -> None:
        """A run in progress is stopped and saved, but only once the file has proved good."""
        trainer = self.trainer

        def read() -> Snapshot | Untrusted:
            try:
                return open_snapshot(location, trust)
            except Untrusted as refusal:
                return refusal

        def show(snapshot: Snapshot | Untrusted) -> None:
            if isinstance(snapshot, Untrusted):
                self.noted.emit("")
                self.distrusted.emit(snapshot, lambda: self.open(location, adopt, trust=True))
                return
            started_since = self.trainer not in (None, trainer)
            if started_since or not self.finish_training():
                return
            self._pointer.show_snapshot(snapshot)
            self.noted.emit(f"Opened {location}")
            if adopt:
                self.adopted.emit(snapshot.setup)

        self.solver.cancel()
        self.noted.emit(f"Opening {location}…")
        self._in_background(read, show)

    def solve(self, request: Mapping[str, Any], inputs: Inputs, variant: bool = False) -> None:
        """Show a finite task's exact answer. A `variant` of the one on screen keeps the cursor."""

        def work(wanted: Callable[[], bool]) -> list[tuple[Snapshot, bool]]:
            return [(Training(prepare(request, inputs), None).run(wanted), variant)]

        self._retuned = None
        self.noted.emit("Solving…")
        self.solver.start(work)

    def retune(self, values: Mapping[str, Any]) -> None:
        """Run the study on screen again with other settings."""
        assert self._pointer.focus is not None
        shown = self._pointer.focus.snapshot.setup
        # The run on screen may be only the preview of an earlier change.
        base = self._retuned if self.solver.busy and self._retuned else shown
        *previews, request = with_settings(base, values)
        self._retuned = prepare(request, Inputs(base.inputs))
        setups = [*(prepare(each, Inputs(base.inputs)) for each in previews), self._retuned]
        self.noted.emit("Running the study…")
        self.solver.start(
            lambda wanted: ((Training(each, None).run(wanted), True) for each in setups)
        )

    def save(self, path: Path) -> None:
        if focus := self._pointer.focus:
            self._in_background(
                lambda: write_checkpoint(focus.snapshot, path),
                lambda _: self.noted.emit(f"Saved {path}"),
            )

    def export(self, focus: Focus, view: str, path: Path) -> None:
        self.noted.emit(f"Exporting {path}…")
        self._in_background(
            lambda: export(focus, view, path), lambda _: self.noted.emit(f"Exported {path}")
        )

    def train(self, setup: Setup, folder: Path, paused: bool) -> None:
        self.solver.cancel()
        self.trainer = Trainer(setup, folder, paused)
        self.trainer.published.connect(self._show_progress)
        self.trainer.finished.connect(self._trainer_finished)
        self.trainer.start()
        self.noted.emit(f"Starting {setup.settings.agent} on {setup.settings.env}…")
        self.training_changed.emit()

    def set_paused(self, paused: bool) -> None:
        if self.trainer:
            self.trainer.set_paused(paused)
            self._animate(not paused)
            self.training_changed.emit()

    def step(self) -> None:
        if self.trainer:
            self.trainer.step()
            self._animate(False)
            self.training_changed.emit()

    def stop(self) -> None:
        if self.trainer:
            self.trainer.stop()

    def finish_training(self) -> bool:
        """Stop any run and wait for it to be saved. False if it failed."""
        if (trainer := self.trainer) is None:
            return True
        trainer.stop()
        trainer.wait()
        self.trainer = None
        self._animate(False)
        if trainer.result is not None:
            self._pointer.show_snapshot(trainer.result)
            reached = f"{trainer.setup.kind.unit} {trainer.result.step:,}"
            saved = f"{trainer.ending} at {reached}. Saved in {trainer.folder}"
            self.noted.emit(f"Showing {reached}, the last good one." if trainer.error else saved)
        self.training_changed.emit()
        if trainer.error:
            self.failed.emit(trainer.error)
        return not trainer.error

    def shut_down(self) -> None:
        self.finish_training()
        self._jobs.shutdown()
        for stream in self._window.findChildren(Stream):
            stream.shut_down()

    def _show_solution(self, solved: tuple[Snapshot, bool]) -> None:
        snapshot, variant = solved
        if self.finish_training():
            (self._pointer.show_variant if variant else self._pointer.show_snapshot)(snapshot)
            took = f"{snapshot.step:,} {snapshot.setup.kind.unit}s"
            self.noted.emit(f"Done, in {took}. Save keeps the result.")
            self.adopted.emit(snapshot.setup)

    def _trainer_finished(self) -> None:
        if self.sender() is self.trainer:
            self.finish_training()

    def _show_progress(self, snapshot: Snapshot, progress: Progress) -> None:
        if self.trainer is None or snapshot.setup is not self.trainer.setup:
            return
        self._pointer.show_snapshot(snapshot)
        if progress.step == 0:
            self._animate(not self.trainer.paused)
        self.progressed.emit(progress)

    def _animate(self, running: bool) -> None:
        """A finite task stays on one state, so that its law can be watched as it forms."""
        moving = self.trainer and not isinstance(self.trainer.setup.simulator, FiniteSimulator)
        self._pointer.set_playing(running and bool(moving))

    def _in_background(self, work: Callable[[], T], then: Callable[[T], None]) -> None:
        self._jobs.submit(work).add_done_callback(lambda job: self._job_done.emit(job, then))

    def _deliver(self, job: Future[Any], then: Callable[[Any], None]) -> None:
        if error := job.exception():
            self.failed.emit(describe(error))
        else:
            then(job.result())
