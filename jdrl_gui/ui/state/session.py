"""The current run: opening, training, saving and exporting, none of it on the window's thread."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.machine.hangs import supervised
from jdrl_gui.envs.gym.user_modules import Untrusted
from jdrl_gui.figures.export import export
from jdrl_gui.figures.look import Look
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.framing import warmed
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.edits import with_settings
from jdrl_gui.runs.evaluating import evaluated
from jdrl_gui.runs.folders import open_snapshot, user_runs
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.progress import Progress
from jdrl_gui.runs.resuming import Resumption
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.container import checksum
from jdrl_gui.runs.storage.history import run_folder
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX, expanded, locate
from jdrl_gui.runs.training import completed
from jdrl_gui.runs.variants import recoupled
from jdrl_gui.ui.state.edits import Edit, Shown
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.jobs import Jobs
from jdrl_gui.ui.workers.stream import Stream, Work
from jdrl_gui.ui.workers.threads import Background
from jdrl_gui.ui.workers.trainer import Trainer

_HAND_AT_REST_SECONDS = 0.15
_LONGEST_HELD_SECONDS = 3.0
_MOST_EDITS = 30


class Session(QObject):
    training_changed = Signal()
    training_failed = Signal()
    busy_changed = Signal()
    progressed = Signal(Progress)
    adopted = Signal(Setup)
    """A file was opened, and the form should take its settings."""
    noted = Signal(str)
    failed = Signal(str)
    warned = Signal(str)
    distrusted = Signal(object, object)
    """A file names a module. The second argument opens it all the same."""
    run_changed = Signal()
    opened = Signal()

    def __init__(self, pointer: Pointer, parent: QObject) -> None:
        super().__init__(parent)
        self.trainer: Trainer | None = None
        self._pointer, self._window = pointer, parent
        self._retuned: tuple[Setup, dict[str, Any]] | None = None
        self._once_saved: Callable[[], object] | None = None
        self.solver = Stream(self)
        self.solver.arrived.connect(self._show_solution)
        self.preparer = Stream(self)
        self.preparer.arrived.connect(lambda call: call())
        self.previewer, self.jobs = Stream(self), Jobs(self)
        self.jobs.noted.connect(self.noted)
        for work in self.waited_for:
            work.failed.connect(self.failed)
            work.busy_changed.connect(self.busy_changed)
        self.folder: Path | None = None
        """Of the run on screen, if it has one."""
        self.followed: Path | None = None
        """That folder, if it was opened whole, and so may gain steps from another process."""
        self.bookmarks: dict[str, str] = {}
        self._opened: tuple[Snapshot, str] | None = None
        self._shown_at, self._varying = 0.0, False
        self._warned: set[int] = set()
        self.edits = QUndoStack(self, undoLimit=_MOST_EDITS)

    @property
    def waited_for(self) -> tuple[Background, ...]:
        """The work that the user has asked for, which the status bar shows and can cancel."""
        return self.solver, self.preparer, self.jobs

    @property
    def busy(self) -> bool:
        return bool(self._once_saved) or any(each.busy for each in self.waited_for)

    def open(
        self,
        location: str | Path,
        adopt: bool = True,
        trust: bool = False,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """A run in progress is stopped and saved, but only once the file has proved good."""
        trainer = self.trainer

        def read() -> Snapshot | Untrusted:
            try:
                return warmed(open_snapshot(location, trust))
            except Untrusted as refusal:
                return refusal

        def show(snapshot: Snapshot | Untrusted) -> None:
            if isinstance(snapshot, Untrusted):
                self.noted.emit("")
                self.distrusted.emit(snapshot, lambda: self.open(location, adopt, True, then))
                return
            if self.trainer in (None, trainer):  # and not one that has been started since
                self._after_training(lambda: replace_run(snapshot))

        def replace_run(snapshot: Snapshot) -> None:
            self._change_run(run_folder(location), snapshot.bookmarks)
            self.followed = self.folder if expanded(location).is_dir() else None
            self._opened = None if self.folder else (snapshot, str(location))
            self._pointer.show_snapshot(snapshot)
            self.noted.emit(f"Opened {location}")
            if snapshot.setup.outdated:
                self.warned.emit(" ".join(snapshot.setup.outdated))
            if adopt:
                self.adopted.emit(snapshot.setup)
            self.opened.emit()
            then()

        self.solver.cancel()
        self.preparer.cancel()
        self.jobs.start(f"Opening {location}…", read, show)

    def show(self, snapshot: Snapshot) -> None:
        """One that is in no file."""
        self._change_run(None, snapshot.bookmarks)
        self._pointer.show_snapshot(snapshot)
        self.adopted.emit(snapshot.setup)

    def forget(self, folder: Path) -> None:
        """It has been deleted. What is on screen stays, and can be saved."""
        if self.folder and self.folder.is_relative_to(folder):
            self._change_run(None, self.bookmarks)

    def solve(self, request: Mapping[str, Any], inputs: Inputs, variant: bool = False) -> None:
        self.solve_for(lambda: (request, inputs), variant)

    def solve_for(
        self, ask: Callable[[], tuple[Mapping[str, Any], Inputs]], variant: bool = False
    ) -> None:
        """Show an answer that needs no training, sampling what is too large to solve.

        A `variant` of the one on screen keeps the cursor.
        """

        def work() -> list[tuple[Snapshot, bool]]:
            request, inputs = ask()
            try:
                snapshot = completed(prepare(request, inputs))
            except TooLarge:
                if request.get("agent") != "jipe":
                    raise
                snapshot = completed(prepare({**request, "agent": "monte-carlo"}, inputs))
            return [(warmed(snapshot), variant)]

        self._retuned = None
        self._start_solver("Solving…", work, variant)

    def recouple(self, coupling: str | None, horizon: str | None = None) -> None:
        focus = self._pointer.focus
        assert focus is not None
        true = focus.showing == "true"
        self._start_solver(
            "Solving…", lambda: [(warmed(recoupled(focus.snapshot, coupling, true, horizon)), True)]
        )

    def retune(self, values: Mapping[str, Any]) -> None:
        """Run the study on screen again with other settings."""
        assert self._pointer.focus is not None
        shown = self._pointer.focus.snapshot.setup
        # The run on screen may be only the preview of an earlier change.
        base, earlier = self._retuned if self.solver.busy and self._retuned else (shown, {})
        self._retuned = base, (changes := {**earlier, **values})

        def work() -> Iterator[tuple[Snapshot, bool]]:
            setups = [prepare(each, Inputs(base.inputs)) for each in with_settings(base, changes)]
            return ((completed(each), True) for each in setups)

        self._start_solver("Running the study…", work)

    def _start_solver(self, news: str, work: Work, variant: bool = True) -> None:
        if variant and self.trainer:  # whose run is about to take the screen, if it has not yet
            self.noted.emit("Stop the run before asking what if.")
            return
        self._varying = variant
        self.noted.emit(news)
        self.solver.start(work)

    def save(self, path: Path) -> None:
        if focus := self._pointer.focus:
            snapshot = replace(focus.snapshot, bookmarks=dict(self.bookmarks))
            self.jobs.start(
                f"Saving {path}…",
                lambda: write_checkpoint(snapshot, path),
                lambda _: self.noted.emit(f"Saved {path}"),
                saves=True,
            )

    def export(
        self,
        focus: Focus,
        view: str,
        path: Path,
        size: str = "auto",
        animate: str | None = None,
        look: Look | None = None,
    ) -> None:
        folder = self.folder
        self.jobs.start(
            f"Exporting {path}…",
            lambda: export(focus.with_truth(), view, path, size, animate, folder, look or Look()),
            lambda warning: self.noted.emit(
                f"Exported {path}" + (f". {warning}" if warning else "")
            ),
        )

    def location_of(self, snapshot: Snapshot) -> str:
        """Where a command can find this step. A run's own may be thinned out, so it is copied."""
        if self._opened and self._opened[0] is snapshot:
            location = self._opened[1]
            return (
                location
                if location.startswith(EXAMPLE_PREFIX)
                else str(locate(location).absolute())
            )
        played = {"played": snapshot.episode.actions}
        digest = checksum(snapshot.setup.settings.model_dump(), snapshot.arrays | played)[:12]
        path = user_runs().with_name("figures") / f"step-{snapshot.step}-{digest}{SUFFIX}"
        write_checkpoint(snapshot, path)
        return str(path)

    def cancel(self) -> None:
        self._once_saved = None
        for work in (self.solver, self.preparer):
            work.cancel()
        self.jobs.cancel_all_but_saving()
        self.noted.emit("Cancelled.")
        self.busy_changed.emit()

    def prepare(
        self, request: Mapping[str, Any], inputs: Inputs, then: Callable[[Setup], object]
    ) -> None:
        self.solver.cancel()
        self.noted.emit(f"Starting {request['agent']} on {request['env']}…")
        self.preparer.start(lambda: [partial(then, prepare(request, inputs))])

    def evaluate(self, setup: Setup, folder: Path) -> None:
        """Start a run that needs no training."""

        def work() -> list[Callable[[], None]]:
            start = partial(evaluated, setup, folder)
            snapshot = supervised(lambda: warmed(start()), lambda: not self.preparer.busy, True)
            return [partial(show, snapshot)]

        def show(snapshot: Snapshot) -> None:
            self._change_run(folder, {})
            self._warn_once(setup)
            self._pointer.show_snapshot(snapshot)
            self.noted.emit(f"Ready. Saved in {folder}")

        self.preparer.start(work)

    def train(
        self, setup: Setup, folder: Path, paused: bool, resumed: Resumption | None = None
    ) -> None:
        self.solver.cancel()
        self.edits.clear()
        self.trainer = Trainer(setup, folder, paused, resumed)
        self.trainer.noted.connect(self.noted)
        self.followed = None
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
        if self.preparer.busy:
            self.preparer.cancel()
            self.noted.emit("Stopped before training began.")
        if self.trainer:
            self.trainer.stop()

    def leave(self) -> None:
        """Stop any run, and start nothing after it."""
        self._once_saved = None
        self.solver.cancel()
        self.stop()

    def shut_down(self, wait: bool = False) -> None:
        """Only a window that is gone may `wait` for its threads."""
        self.leave()
        if self.trainer and wait:
            self.trainer.wait()
        for each in self._window.findChildren(Background):
            each.shut_down(wait)
        self._pointer.answers.service.close(wait)

    def _after_training(self, then: Callable[[], object]) -> None:
        """Any run is stopped first. If it cannot be saved, it stays on screen."""
        if self.trainer is None:
            then()
            return
        self._once_saved = then
        self.trainer.stop()
        self.noted.emit("Stopping and saving the run…")
        self.busy_changed.emit()

    def _trainer_finished(self) -> None:
        trainer, then = self.trainer, self._once_saved
        assert trainer is not None
        trainer.wait()  # for its last instructions, as a thread must outlive them
        self.trainer = self._once_saved = None
        self._animate(False)
        if trainer.result is not None:
            self._show_trained(trainer, trainer.result)
            reached = f"{trainer.setup.kind.unit} {trainer.result.step:,}"
            saved = f"{trainer.ending}{trainer.result.reached}. Saved in {trainer.folder}"
            self.noted.emit(f"Showing {reached}, the last good one." if trainer.error else saved)
        self.training_changed.emit()
        self.busy_changed.emit()
        if trainer.error:
            self.failed.emit(trainer.error)
        if trainer.error and not trainer.hung:  # which leaves nothing more to save
            self.training_failed.emit()
        elif then:
            then()

    def _show_solution(self, solved: tuple[Snapshot, bool]) -> None:
        self._after_training(lambda: self._replace_by_solution(*solved))

    def _replace_by_solution(self, snapshot: Snapshot, variant: bool) -> None:
        if variant and (before := self._pointer.newest):
            here = Shown(before, self.folder, self.followed, self._opened)
            self.edits.push(Edit(here, Shown(snapshot), self._show_edit))
        else:
            self.show(snapshot)
            self._warn_once(snapshot.setup)
        took = f", in {snapshot.step:,} {snapshot.setup.kind.unit}s" if snapshot.step else ""
        read = snapshot.setup.understood * (not variant)
        self.noted.emit(f"Done{took}. {read or 'Save keeps the result.'}")

    def _show_edit(self, shown: Shown) -> None:
        snapshot, self.folder, self.followed, self._opened = shown
        self.run_changed.emit()
        self._pointer.show_variant(snapshot)
        self.adopted.emit(snapshot.setup)

    def travel_in_edits(self, back: bool) -> None:
        self.solver.cancel()
        self.noted.emit("")
        (self.edits.undo if back else self.edits.redo)()

    def _warn_once(self, setup: Setup) -> None:
        files = hash((*setup.inputs.values(), *setup.warnings))
        if (setup.warnings or setup.outdated) and files not in self._warned:
            self._warned.add(files)
            said = setup.understood, *setup.warnings, *setup.outdated
            self.warned.emit("\n".join(said).strip())

    def _show_progress(self, snapshot: Snapshot, progress: Progress) -> None:
        if self.trainer is None or snapshot.setup is not self.trainer.setup:
            return
        # A new snapshot costs a few frames, so it waits for the hand to rest, though not for long.
        now, trainer = time.monotonic(), self.trainer
        moving = now - self._pointer.stirred_at < _HAND_AT_REST_SECONDS
        first = progress.step <= progress.first_step
        if trainer.paused or first or not moving or now - self._shown_at > _LONGEST_HELD_SECONDS:
            self._shown_at = now
            self._show_trained(trainer, snapshot)
        if first:
            self._animate(not trainer.paused)
        self.progressed.emit(progress)
        trainer.delivered = True

    def _show_trained(self, trainer: Trainer, snapshot: Snapshot) -> None:
        if self.folder != trainer.folder:
            self._change_run(trainer.folder, trainer.bookmarks)
            self._warn_once(trainer.setup)
        self._pointer.show_snapshot(snapshot)

    def _change_run(self, folder: Path | None, bookmarks: Mapping[str, str]) -> None:
        if self._varying:  # the run that is leaving
            self.solver.cancel()
        self.edits.clear()
        self.folder, self.bookmarks = folder, dict(bookmarks)
        self.followed = self._opened = None
        self.run_changed.emit()

    def _animate(self, running: bool) -> None:
        """A finite environment stays on one state, whose distribution is watched as it forms."""
        moving = self.trainer and self.trainer.setup.simulator.table is None
        self._pointer.playback.set_playing(running and bool(moving), sparingly=True)
