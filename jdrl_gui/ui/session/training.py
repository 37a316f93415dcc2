"""Starts, pauses and stops a run, and shows its steps as they come."""

import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from jdrl_gui.base.machine.hangs import supervised
from jdrl_gui.plots.framing import warmed
from jdrl_gui.runs.evaluating import evaluated
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.progress import Progress
from jdrl_gui.runs.resuming import Resumption
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.session.current_run import CurrentRun
from jdrl_gui.ui.state.listed_runs import run_name
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream
from jdrl_gui.ui.workers.trainer import Trainer

_HAND_AT_REST_SECONDS = 0.15
_LONGEST_HELD_SECONDS = 3.0


class TrainingControl(QObject):
    changed = Signal()
    starting = Signal()
    """Another run is about to take the screen, so any solving is given up."""
    failed = Signal()
    """The run may not have been saved."""
    busy_changed = Signal()
    progressed = Signal(Progress)

    def __init__(self, pointer: Pointer, run: CurrentRun) -> None:
        super().__init__(run)
        self._pointer, self._run = pointer, run
        self.trainer: Trainer | None = None
        self.preparer = Stream(self)
        self.preparer.arrived.connect(lambda call: call())
        self.once_saved: Callable[[], object] | None = None
        self._shown_at = self._slowness = 0.0

    def prepare(
        self, request: Mapping[str, Any], inputs: Inputs, then: Callable[[Setup], object]
    ) -> None:
        self.starting.emit()
        self._run.noted.emit("")
        self.preparer.start(lambda: [partial(then, prepare(request, inputs))])
        self._run.awaited.emit(run_name(request["agent"], request["env"]))

    def evaluate(self, setup: Setup, folder: Path) -> None:
        """Start a run that needs no training."""

        def work() -> list[Callable[[], None]]:
            start = partial(evaluated, setup, folder)
            snapshot = supervised(lambda: warmed(start()), lambda: not self.preparer.busy, True)
            return [partial(show, snapshot)]

        def show(snapshot: Snapshot) -> None:
            self._run.change(folder, {})
            self._run.warn_once(setup)
            self._pointer.show_snapshot(snapshot)
            self._run.noted.emit(f"The evaluation is ready, and is saved in {folder}")

        self.preparer.start(work)

    def train(
        self, setup: Setup, folder: Path, paused: bool, resumed: Resumption | None = None
    ) -> None:
        self.starting.emit()
        self._run.edits.clear()
        self.trainer = Trainer(setup, folder, paused, resumed)
        self.trainer.set_slowness(self._slowness)
        self.trainer.noted.connect(self._run.noted)
        self._run.followed = None
        self.trainer.published.connect(self._show_progress)
        self.trainer.finished.connect(self._trainer_finished)
        self.trainer.start()
        if resumed is None:
            self._run.awaited.emit(run_name(setup.settings.agent, setup.settings.env))
        else:
            self._run.noted.emit("Continuing the run…")
        self.changed.emit()

    def set_paused(self, paused: bool) -> None:
        if self.trainer:
            self.trainer.set_paused(paused)
            self._animate(not paused)
            self.changed.emit()

    def set_slowness(self, slowness: float) -> None:
        """For this run and later ones: one of the `SPEEDS`."""
        self._slowness = slowness
        if self.trainer:
            self.trainer.set_slowness(slowness)

    def step(self) -> None:
        if self.trainer:
            self.trainer.step()
            self._animate(False)
            self.changed.emit()

    def stop(self) -> None:
        if self.preparer.busy:
            self.preparer.cancel()
            self._run.noted.emit("Stopped before training began.")
        if self.trainer:
            self.trainer.stop()

    def once_stopped(self, then: Callable[[], object]) -> None:
        """Any run is stopped first. If it cannot be saved, it stays on screen."""
        if self.trainer is None:
            then()
            return
        self.once_saved = then
        self.trainer.stop()
        self._run.noted.emit("Stopping and saving the run…")
        self.busy_changed.emit()

    def _trainer_finished(self) -> None:
        trainer, then = self.trainer, self.once_saved
        assert trainer is not None
        trainer.wait()  # for its last instructions, as a thread must outlive them
        self.trainer = self.once_saved = None
        self._animate(False)
        if trainer.result is not None:
            self._show_trained(trainer, trainer.result)
            reached = f"{trainer.setup.kind.unit} {trainer.result.step:,}"
            saved = f"{trainer.ending}{trainer.result.reached}. Saved in {trainer.folder}"
            self._run.noted.emit(
                f"The views show {reached}, the last one before the failure."
                if trainer.error
                else saved
            )
        self.changed.emit()
        self.busy_changed.emit()
        if trainer.error:
            self._run.failed.emit(trainer.error)
        if trainer.error and not trainer.hung:  # which leaves nothing more to save
            self.failed.emit()
        elif then:
            then()

    def _show_progress(self, snapshot: Snapshot, progress: Progress) -> None:
        if self.trainer is None or snapshot.setup is not self.trainer.setup:
            return
        # A new snapshot costs a few frames, so it waits for the hand to rest, though not for long.
        now, trainer = time.monotonic(), self.trainer
        moving = now - self._pointer.stirred_at < _HAND_AT_REST_SECONDS
        first = progress.step <= progress.first_step
        is_cheap = trainer.is_slowed and not trainer.setup.kind.is_deep
        is_awaited = trainer.paused or is_cheap or first
        if is_awaited or not moving or now - self._shown_at > _LONGEST_HELD_SECONDS:
            self._shown_at = now
            self._show_trained(trainer, snapshot)
        if first:
            self._animate(not trainer.paused)
        self.progressed.emit(progress)
        trainer.acknowledge()

    def _show_trained(self, trainer: Trainer, snapshot: Snapshot) -> None:
        if self._run.folder != trainer.folder:
            self._run.change(trainer.folder, trainer.bookmarks)
            self._run.warn_once(trainer.setup)
        self._pointer.show_snapshot(snapshot)

    def _animate(self, running: bool) -> None:
        """A finite environment stays on one state, whose distribution is watched as it forms."""
        moving = self.trainer and self.trainer.setup.simulator.table is None
        is_slow = self.trainer and self.trainer.setup.simulator.slow
        self._pointer.redraws.is_sparing = running and bool(is_slow)
        self._pointer.playback.set_playing(running and bool(moving), sparingly=True)
