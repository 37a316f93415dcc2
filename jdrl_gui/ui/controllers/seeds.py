"""Trains several seeds at once, as `jdrl sweep` in a process of its own."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, QTimer, Signal

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.folders import fresh_run_folder
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.storage.locations import runs_within
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.sweeps.grid import write_seed_grid
from jdrl_gui.ui.session.session import Session

_LOOK_EVERY_MS = 500


class Seeds(QObject):
    """The window follows the first of them, and at the end lays them all over one another."""

    changed = Signal()
    progressed = Signal(str)

    def __init__(
        self, session: Session, open_run: Callable[[Path], object], parent: QObject
    ) -> None:
        super().__init__(parent)
        self._session, self._open = session, open_run
        self._process = QProcess(self)
        self._process.finished.connect(self._finish)
        self._process.errorOccurred.connect(self.changed)
        self.folder, self._count, self._followed, self._stopped = Path(), 0, False, False
        self._watch = QTimer(self, interval=_LOOK_EVERY_MS)
        self._watch.timeout.connect(self._look)

    @property
    def running(self) -> bool:
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(self, setup: Setup, count: int) -> None:
        if setup.kind.iterates or not setup.kind.trains:
            raise JdrlError(
                f"{setup.settings.agent} gives one answer for any seed. Set seeds to 1."
            )
        if setup.lacks:
            raise JdrlError(setup.lacks)
        self.folder, self._count = fresh_run_folder(setup.settings), count
        self._followed = self._stopped = False
        grid = write_seed_grid(self.folder, setup, count)
        environment = QProcessEnvironment.systemEnvironment()
        # So that it finds the user's modules where this process did.
        environment.insert("PYTHONPATH", os.pathsep.join(map(os.path.abspath, sys.path)))
        self._process.setProcessEnvironment(environment)
        program = [] if getattr(sys, "frozen", False) else ["-m", "jdrl_gui"]
        self._process.start(sys.executable, [*program, "sweep", str(grid), f"--out={self.folder}"])
        self._watch.start()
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
        self.progressed.emit(f"{done} of {self._count} seeds have finished")
        if runs and not self._followed:
            self._followed = True
            self._open(runs[0])
            self.changed.emit()

    def _finish(self, code: int) -> None:
        self._watch.stop()
        self.changed.emit()
        shown = self._session.run.folder
        watching = not self._followed or (shown and shown.parent == self.folder)
        if watching and not self._stopped and runs_within(self.folder):
            self._open(self.folder)
        if code and self._stopped:
            self._session.run.noted.emit(f"The seeds were stopped, and saved in {self.folder}")
        elif code:
            said = bytes(self._process.readAllStandardError().data()).decode(errors="replace")
            self._session.run.failed.emit(
                said.strip().rpartition("\n")[2] or "The seeds' process died."
            )
