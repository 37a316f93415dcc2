"""Moves a run to the system's trash. It needs Qt, but no display."""

from pathlib import Path

from PySide6.QtCore import QFile

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained
from jdrl_gui.runs.groups import RUNS
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, expanded, runs_within, saved_steps
from jdrl_gui.runs.storage.lock import STATUS, Busy, lock
from jdrl_gui.runs.storage.notes import NOTES
from jdrl_gui.sweeps.grid import GRID
from jdrl_gui.sweeps.summary import SUMMARY

_BESIDE_A_SWEEPS_RUNS = {GRID, RUNS, SUMMARY, NOTES, ".lock", "env", "policy"}


def trashable(location: str | Path) -> Path:
    """The folder of a run or a sweep that is not being trained. Anything else is refused."""
    if str(location).startswith(EXAMPLE_PREFIX):
        raise JdrlError(f"{location} is part of jdrl, so it cannot be moved to the trash.")
    folder = expanded(location).resolve()
    with explained("read", folder):
        if not _is_run(folder):
            _require_only_a_sweep(folder)
    try:
        for each in (folder, *runs_within(folder)):
            with lock(each):
                pass
    except Busy:
        raise JdrlError(f"{folder} is still being trained. Stop the run first.") from None
    return folder


def move_to_trash(location: str | Path) -> None:
    """If there is no trash to move it to, the run is left as it is."""
    folder = trashable(location)
    if not QFile.supportsMoveToTrash():
        raise JdrlError(f"This system has no trash, so {folder} was left as it is.")
    if not (file := QFile(str(folder))).moveToTrash():
        raise JdrlError(
            f"The trash is not available for {folder} ({file.errorString()}), so it was left as "
            "it is."
        )


def _is_run(folder: Path) -> bool:
    return (folder / "settings.toml").is_file() and bool(saved_steps(folder))


def _require_only_a_sweep(folder: Path) -> None:
    """A sweep may be written into the folder of its grid, which can hold the user's other work."""
    has_run = (folder / RUNS).is_file() or runs_within(folder)
    if not (has_run and (folder / GRID).is_file()):
        raise JdrlError(f"{folder} is not the folder of a jdrl run or sweep, so it was left alone.")
    for each in sorted(folder.iterdir()):
        if not (each.name in _BESIDE_A_SWEEPS_RUNS or _is_run(each) or (each / STATUS).is_file()):
            raise JdrlError(
                f"{folder} holds {each.name}, which is not part of the sweep, so it was left alone."
            )
