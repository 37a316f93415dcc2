"""Opens, saves and exports, one file after another."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from jdrl_gui.envs.gym.user_modules import Untrusted
from jdrl_gui.figures.export import export
from jdrl_gui.figures.look import Look
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.framing import warmed
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import expanded, run_folder
from jdrl_gui.ui.session.current_run import CurrentRun
from jdrl_gui.ui.session.training import TrainingControl
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.jobs import Jobs
from jdrl_gui.ui.workers.stream import Stream


class Files(QObject):
    opened = Signal()
    distrusted = Signal(object, object)
    """A file names a module. The second argument opens it all the same."""

    def __init__(self, pointer: Pointer, run: CurrentRun, training: TrainingControl) -> None:
        super().__init__(run)
        self._pointer, self._run, self._training = pointer, run, training
        self.previewer, self.jobs = Stream(self), Jobs(self)
        self.jobs.noted.connect(run.noted)

    def open(
        self,
        location: str | Path,
        adopt: bool = True,
        trust: bool = False,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """A run in progress is stopped and saved, but only once the file has proved good."""
        trainer = self._training.trainer

        def read() -> Snapshot | Untrusted:
            try:
                return warmed(open_snapshot(location, trust))
            except Untrusted as refusal:
                return refusal

        def show(snapshot: Snapshot | Untrusted) -> None:
            if isinstance(snapshot, Untrusted):
                self._run.noted.emit("")
                self.distrusted.emit(snapshot, lambda: self.open(location, adopt, True, then))
                return
            if self._training.trainer in (None, trainer):  # and not one that has been started since
                self._training.once_stopped(lambda: replace_run(snapshot))

        def replace_run(snapshot: Snapshot) -> None:
            self._run.change(run_folder(location), snapshot.bookmarks)
            self._run.followed = self._run.folder if expanded(location).is_dir() else None
            self._run.opened = None if self._run.folder else (snapshot, str(location))
            self._pointer.show_snapshot(snapshot)
            self._run.noted.emit(f"Opened {location}")
            if snapshot.setup.outdated:
                self._run.warned.emit(" ".join(snapshot.setup.outdated))
            if adopt:
                self._run.adopted.emit(snapshot.setup)
            self.opened.emit()
            then()

        self._training.starting.emit()
        self._training.preparer.cancel()
        self.jobs.start(f"Opening {location}…", read, show)

    def save(self, path: Path) -> None:
        if focus := self._pointer.focus:
            snapshot = replace(focus.snapshot, bookmarks=dict(self._run.bookmarks))
            self.jobs.start(
                f"Saving {path}…",
                lambda: write_checkpoint(snapshot, path),
                lambda _: self._run.noted.emit(f"Saved {path}"),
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
        folder = self._run.folder
        self.jobs.start(
            f"Exporting {path}…",
            lambda: export(focus.with_truth(), view, path, size, animate, folder, look or Look()),
            lambda warning: self._run.noted.emit(
                f"Exported {path}" + (f". {warning}" if warning else "")
            ),
        )
