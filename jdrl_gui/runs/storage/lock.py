"""One writer to a run, and a record of how the last one ended."""

import errno
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import (
    PARTIAL,
    catching_up,
    explained,
    make_folder,
    read_bytes,
    write_atomically,
)

Status = Literal["running", "stopped", "failed", "finished"]

_LOCK = ".lock"
_MARKER = ".lock-holder"
_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)
STATUS = "status.txt"
_PATIENCE_SECONDS = 0.5  # a reader holds the lock for a moment, to see whether it is free
_TAKEOVER_SECONDS = 0.1  # one attempt removes a dead holder's file, and the next makes ours


class Busy(JdrlError):
    def __init__(self, folder: Path, more: str = "") -> None:
        super().__init__(
            f"{folder} is being written by another run of jdrl. Stop that one first.{more}"
        )


@contextmanager
def lock(folder: Path, patience: float = _PATIENCE_SECONDS) -> Iterator[None]:
    """The system frees the lock however its holder ends. No open file stops its holder."""
    make_folder(folder)
    with ExitStack() as held:
        with explained("write in", folder):
            _acquire(folder, patience, held)
            for path in filter(_is_unfinished, [*folder.glob(".*"), *folder.glob("*/.*")]):
                with suppress(OSError):
                    path.unlink()
        with catching_up(folder):
            yield


def _acquire(folder: Path, patience: float, held: ExitStack) -> None:
    """Where there are no locks, a file names its holder, and is taken over once that has died.

    filelock's own fallback would take the empty file of an earlier, real lock for a live holder.
    """
    import filelock  # slow to import, and no reader needs it

    try:
        held.enter_context(filelock.FileLock(folder / _LOCK, patience, fallback_to_soft=False))
        return
    except filelock.Timeout:
        raise Busy(folder) from None
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
    try:
        held.enter_context(
            filelock.SoftFileLock(folder / _MARKER, max(patience, _TAKEOVER_SECONDS))
        )
    except filelock.Timeout:
        raise Busy(
            folder,
            " This file system has no locks, so a run that was killed on another machine looks "
            f"the same. In that case delete {folder / _MARKER}.",
        ) from None


def require_empty(folder: Path) -> None:
    """But for what a run leaves if it is killed before its first checkpoint."""
    with explained("write in", folder):
        found = [*folder.glob("*"), *folder.glob("checkpoints/*")] if folder.is_dir() else []
    left = (_LOCK, _MARKER, "checkpoints")
    if any(not _is_unfinished(each) and each.name not in left for each in found):
        raise JdrlError(
            f"{folder} is not empty, and a run overwrites nothing. Choose another folder, or go "
            "on with a run by `jdrl resume`."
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
