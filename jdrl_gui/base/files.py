"""Reading and writing files so that a failure is explained and loses nothing."""

import csv
import errno
import filecmp
import io
import math
import os
import re
import time
import uuid
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from jdrl_gui.base.errors import JdrlError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the resources inside the package, and a checkout keeps them beside it.
RESOURCES = (_PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent) / "resources"

PARTIAL = ".partial"
_PATIENCE_SECONDS = 1.0  # for another jdrl to read a file, or a virus scanner
_IN_USE = "another program has it open, or it is read-only"
_put_off: ContextVar[tuple[Path, dict[Path, Path]] | None] = ContextVar("put_off", default=None)
"""The folder that is `catching_up`, and the new content of each file there that is in use."""

Cell = str | float | None
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?")


@contextmanager
def explained(action: str, path: Path) -> Iterator[None]:
    """Turn an operating-system error into "Cannot <action> <path>: <cause>"."""
    try:
        yield
    except OSError as error:
        raise JdrlError(f"Cannot {action} {path}: {error.strerror or error}.") from error


def read_bytes(path: Path, limit: int) -> bytes:
    """The whole file, which may hold at most `limit` bytes."""
    with explained("read", path), path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise JdrlError(f"Cannot read {path}: it is larger than the limit, {limit >> 20} MB.")
        return file.read(limit) if not path.is_file() else file.read()


def make_folder(path: Path) -> None:
    """Create a folder and its parents, if they are not there."""
    with explained("create the folder", path):
        if path.is_file():
            raise NotADirectoryError("a file has that name")
        path.mkdir(parents=True, exist_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    """After any failure or crash, `path` holds either its old content or all of the new."""
    with replacing(path) as partial:
        partial.write_bytes(content)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write, which becomes `path` once it is whole and on the disk."""
    make_folder(path.parent)
    partial = path.parent / f".{uuid.uuid4().hex}{PARTIAL}"
    with explained("write", path):
        try:
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            _put_in_place(partial, path)
        except BaseException:
            _discard(partial)
            raise


@contextmanager
def catching_up(folder: Path) -> Iterator[None]:
    """In this folder and thread, a file that is in use is no error. It is written once it is free.

    Each later write tries it again. If it is still in use at the end, a warning says so.
    """
    waiting: dict[Path, Path] = {}
    token = _put_off.set((folder, waiting))
    try:
        yield
    finally:
        _put_off.reset(token)
        _catch_up(waiting, _PATIENCE_SECONDS)
        for path, partial in waiting.items():
            where = ""
            with suppress(OSError):
                partial.replace(_newer(path))
                where = f" What it should hold is in {_newer(path).name}."
            _discard(partial)
            warnings.warn(f"{path} is out of date, as {_IN_USE}.{where}", stacklevel=1)


def _put_in_place(partial: Path, path: Path) -> None:
    put_off = _put_off.get()
    if not put_off or not path.is_relative_to(put_off[0]):
        if not _replaced(partial, path, _PATIENCE_SECONDS):
            raise OSError(f"{_IN_USE}. Close it there, and try again")
        return
    waiting = put_off[1]
    if older := waiting.pop(path, None):
        _discard(older)
    _catch_up(waiting, 0)
    if _replaced(partial, path, 0 if older else _PATIENCE_SECONDS):
        _discard(_newer(path))
    else:
        waiting[path] = partial


def _catch_up(waiting: dict[Path, Path], patience: float) -> None:
    for path, partial in list(waiting.items()):
        with suppress(OSError):
            if _replaced(partial, path, patience):
                del waiting[path]
                _discard(_newer(path))


def _replaced(partial: Path, path: Path, patience: float) -> bool:
    """Windows, and a disk that it shares, will not replace a file that any program has open."""
    deadline = time.monotonic() + patience
    while True:
        try:
            partial.replace(path)
            return True
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EBUSY) or path.is_dir():
                raise
        with suppress(OSError):
            if filecmp.cmp(partial, path, shallow=False):
                _discard(partial)
                return True
        if time.monotonic() >= deadline:
            return False
        time.sleep(0.02)


def _newer(path: Path) -> Path:
    return path.with_suffix(f".newer{path.suffix}")


def _discard(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> bytes:
    """UTF-8 CSV in which an undefined number is empty and no text reads as a formula."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_csv_cell, header))
    writer.writerows(map(_csv_cell, row) for row in rows)
    return text.getvalue().encode()


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, str):
        is_formula = cell.startswith(tuple("=+-@\t\r")) and not _PLAIN_NUMBER.fullmatch(cell)
        return "'" + cell if is_formula else cell
    return cell if cell is not None and math.isfinite(cell) else None
