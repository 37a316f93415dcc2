"""Trains several seeds, or a sweep, as `jdrl sweep` in a process of its own."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, QTimer, Signal

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.folders import fresh_folder, fresh_run_folder
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.storage.locations import runs_within
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.sweeps.grid import write_seed_grid
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.listed_runs import run_name

_LOOK_EVERY_MS = 500


class Seeds(QObject):
    """The window follows the first of them, and at the end lays them all over one another."""

    changed = Signal()
    progressed = Signal(str)

    def __init__(
        self, session: Session, open_run: Callable[[Path, bool], object], parent: QObject
    ) -> None:
        """`open_run` is also told whether the form should take the run's settings."""
        super().__init__(parent)
        self._session, self._open = session, open_run
        self._process = QProcess(self)
        self._process.finished.connect(self._finish)
        self._process.errorOccurred.connect(self.changed)
        self.folder, self._count, self._followed, self._stopped = Path(), 0, False, False
        """The count is 0 for a sweep from a file."""
        self._watch = QTimer(self, interval=_LOOK_EVERY_MS)
        self._watch.timeout.connect(self._look)

    @property
    def running(self) -> bool:
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(self, setup: Setup, count: int) -> None:
        if setup.kind.iterates or not setup.kind.trains:
            raise JdrlError(
                "This algorithm gives the same result for every seed. Set the number of seeds to 1."
            )
        if setup.lacks:
            raise JdrlError(setup.lacks)
        folder, name = (
            fresh_run_folder(setup.settings),
            run_name(setup.settings.agent, setup.settings.env),
        )
        self._launch(
            write_seed_grid(folder, setup, count), folder, count, f"{count} seeds of {name}"
        )

    def start_sweep(self, grid: Path) -> None:
        self._launch(grid, fresh_folder(grid.stem, "sweep"), 0, f"the sweep {grid.name}")

    def _launch(self, grid: Path, folder: Path, count: int, name: str) -> None:
        self.folder, self._count = folder, count
        self._followed = self._stopped = False
        environment = QProcessEnvironment.systemEnvironment()
        # So that it finds the user's modules where this process did.
        environment.insert("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
        self._process.setProcessEnvironment(environment)
        program = [] if getattr(sys, "frozen", False) else ["-m", "jdrl_gui"]
        self._process.start(sys.executable, [*program, "sweep", str(grid), f"--out={self.folder}"])
        self._watch.start()
        self._session.run.awaited.emit(name)
        self.changed.emit()
        self._look()

    def stop(self) -> None:
        """Each saves where it is, and `jdrl sweep` can do the rest."""
        self._stopped = True
        if sys.platform == "win32":  # where a process with no window ignores the polite way
            self._process.kill()
        else:
            self._process.terminate()

    def abandon(self) -> None:
        """Its workers notice, and each saves its own run."""
        self._process.kill()

    def _look(self) -> None:
        runs = runs_within(self.folder)
        done = sum(read_status(each) == "finished" for each in runs)
        of_all = f" of {self._count}" if self._count else ""
        self.progressed.emit(f"Runs finished: {done}{of_all}")
        if runs and not self._followed:
            self._followed = True
            self._open(runs[0], not self._count)
            self.changed.emit()

    def _finish(self, code: int) -> None:
        self._watch.stop()
        self.changed.emit()
        shown = self._session.run.folder
        watching = not self._followed or (shown and shown.parent == self.folder)
        if watching and not self._stopped and runs_within(self.folder):
            self._open(self.folder, not self._count)
        if code and self._stopped:
            self._session.run.noted.emit(f"The runs were stopped, and saved in {self.folder}")
        elif code:
            said = bytes(self._process.readAllStandardError().data()).decode(errors="replace")
            self._session.run.failed.emit(
                said.strip().rpartition("\n")[2] or "The training process ended unexpectedly."
            )
