"""A what-if edit, as something that can be undone."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from PySide6.QtGui import QUndoCommand

from jdrl_gui.runs.snapshot import Snapshot

_ONE_GESTURE_SECONDS = 0.8


class Shown(NamedTuple):
    """A step, and where it came from."""

    snapshot: Snapshot
    folder: Path | None = None
    followed: Path | None = None
    opened: tuple[Snapshot, str] | None = None


class Edit(QUndoCommand):
    """It holds both answers, so that neither way waits for a solver."""

    def __init__(self, before: Shown, after: Shown, show: Callable[[Shown], None]) -> None:
        super().__init__()
        self._before, self._after, self._show = before, after, show
        self._made = time.monotonic()
        old, new = (each.snapshot.setup for each in (before, after))
        edited = old.inputs != new.inputs
        self._slid = (
            None if edited else _differing(old.settings.model_dump(), new.settings.model_dump())
        )

    def redo(self) -> None:
        self._show(self._after)

    def undo(self) -> None:
        self._show(self._before)

    def id(self) -> int:
        return 1

    def mergeWith(self, other: QUndoCommand) -> bool:
        """The steps of one drag of a slider are one edit."""
        assert isinstance(other, Edit)
        soon = other._made - self._made < _ONE_GESTURE_SECONDS
        if not (soon and self._slid and other._slid and self._slid & other._slid):
            return False
        self._after, self._made = other._after, other._made
        return True


def _differing(first: dict[str, object], second: dict[str, object]) -> set[str]:
    return {name for name in first if first[name] != second[name]}
