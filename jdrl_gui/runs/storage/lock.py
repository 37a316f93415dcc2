"""Allows one writer per run, and records how the last one ended."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import PARTIAL, explained, make_folder, read_bytes, write_atomically

Status = Literal["running", "stopped", "failed", "finished"]

_LOCK = ".lock"
STATUS = "status.txt"
_PATIENCE_SECONDS = 0.5  # a reader holds the lock for a moment, to see whether it is free


class Busy(JdrlError):
    def __init__(self, folder: Path) -> None:
        super().__init__(f"{folder} is being written by another run of jdrl. Stop that one first.")


@contextmanager
def lock(folder: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[None]:
    """The system frees the lock however its holder ends. Half-written files are then removed."""
    import filelock  # slow to import, and no reader needs it

    make_folder(folder)
    with explained("write in", folder):
        try:
            held = filelock.FileLock(folder / _LOCK).acquire(patience)
        except filelock.Timeout:
            raise Busy(folder) from None
    with held:
        for path in filter(_is_unfinished, [*folder.glob(".*"), *folder.glob("*/.*")]):
            with suppress(OSError):
                path.unlink()
        yield


def require_empty(folder: Path) -> None:
    """Require an empty folder, ignoring what a run killed before its first checkpoint left."""
    with explained("write in", folder):
        found = [*folder.glob("*"), *folder.glob("checkpoints/*")] if folder.is_dir() else []
    if any(not _is_unfinished(each) and each.name not in (_LOCK, "checkpoints") for each in found):
        raise JdrlError(
            f"{folder} is not empty, and jdrl never overwrites a run. Choose another folder, or "
            "continue an existing run with `jdrl resume`."
        )


def set_status(folder: Path, status: Status) -> None:
    write_atomically(folder / STATUS, f"{status}\n".encode())


def read_status(folder: Path) -> str:
    with suppress(JdrlError, UnicodeDecodeError):
        return read_bytes(folder / STATUS, 100).decode().strip()
    return ""


def has_crashed(folder: Path) -> bool:
    """It was left running, and nothing is running it."""
    if read_status(folder) == "running":
        with suppress(JdrlError), lock(folder, patience=0):
            return read_status(folder) == "running"
    return False


def _is_unfinished(path: Path) -> bool:
    """Ours, or the temporary file of safetensors."""
    return bool(re.fullmatch(rf"\.[0-9a-f]{{32}}\{PARTIAL}|\.tmp\w{{6}}", path.name))
