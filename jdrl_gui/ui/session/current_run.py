"""Where the run on screen came from, and what the user has added to it."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoStack

from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.folders import user_runs
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.container import checksum
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX, locate
from jdrl_gui.ui.session.edits import Edit, Shown
from jdrl_gui.ui.state.pointer import Pointer

_MOST_EDITS = 30


class CurrentRun(QObject):
    changed = Signal()
    replaced = Signal()
    """It is no longer the same run, nor a variant of it."""
    adopted = Signal(Setup)
    """A file was opened, and the form should take its settings."""
    awaited = Signal(str)
    """Another run has been started, and will replace this one. The text names it."""
    trashed = Signal(object)
    noted = Signal(str)
    """For the status bar, as `failed` and `warned` are for the banner."""
    failed = Signal(str)
    warned = Signal(str)

    def __init__(self, pointer: Pointer, parent: QObject) -> None:
        super().__init__(parent)
        self._pointer = pointer
        self.folder: Path | None = None
        self.followed: Path | None = None
        """That folder, if it was opened whole, and so may gain steps from another process."""
        self.opened: tuple[Snapshot, str] | None = None
        """The lone checkpoint that it is, with its location."""
        self.bookmarks: dict[str, str] = {}
        self.edits = QUndoStack(self, undoLimit=_MOST_EDITS)
        self._warned: set[int] = set()

    def change(self, folder: Path | None, bookmarks: Mapping[str, str]) -> None:
        self.edits.clear()
        self.folder, self.bookmarks = folder, dict(bookmarks)
        self.followed = self.opened = None
        self.replaced.emit()
        self.changed.emit()

    def show(self, snapshot: Snapshot) -> None:
        """One that is in no file."""
        self.change(None, snapshot.bookmarks)
        self._pointer.show_snapshot(snapshot)
        self.adopted.emit(snapshot.setup)

    def show_variant(self, before: Snapshot, snapshot: Snapshot) -> None:
        """In a way that can be undone."""
        here = Shown(before, self.folder, self.followed, self.opened)
        self.edits.push(Edit(here, Shown(snapshot), self._show_edit))

    def forget(self, folder: Path) -> None:
        """It is in the trash. What is on screen stays, and can be saved."""
        if self.folder and self.folder.is_relative_to(folder):
            self.change(None, self.bookmarks)
        self.trashed.emit(folder)

    def location_of(self, snapshot: Snapshot) -> str:
        """Where a command can find this step. A run's own may be thinned out, so it is copied."""
        if self.opened and _is_held_by(self.opened[0], snapshot):
            location = self.opened[1]
            return (
                location
                if location.startswith(EXAMPLE_PREFIX)
                else str(locate(location).absolute())
            )
        played = {"played": snapshot.episode.actions}
        played |= {name: np.frombuffer(x, np.uint8) for name, x in snapshot.setup.inputs.items()}
        played["review"] = np.frombuffer(snapshot.review, np.uint8)
        digest = checksum(snapshot.setup.settings.model_dump(), snapshot.arrays | played)[:12]
        path = user_runs().with_name("figures") / f"step-{snapshot.step}-{digest}{SUFFIX}"
        write_checkpoint(snapshot, path)
        return str(path)

    def warn_once(self, setup: Setup) -> None:
        files = hash((*setup.inputs.values(), *setup.warnings))
        if (setup.warnings or setup.outdated) and files not in self._warned:
            self._warned.add(files)
            said = setup.understood, *setup.warnings, *setup.outdated
            self.warned.emit("\n".join(said).strip())

    def _show_edit(self, shown: Shown) -> None:
        snapshot, self.folder, self.followed, self.opened = shown
        self.changed.emit()
        self._pointer.show_variant(snapshot)
        self.adopted.emit(snapshot.setup)


def _is_held_by(opened: Snapshot, snapshot: Snapshot) -> bool:
    """An episode that has a seed needs no file, as a command names it."""
    same = (opened.setup, opened.step, opened.review) == (
        snapshot.setup,
        snapshot.step,
        snapshot.review,
    )
    return same and (snapshot.episode is opened.episode or snapshot.episode_seed is not None)
