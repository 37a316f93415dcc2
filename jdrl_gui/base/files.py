"""Reading and writing files so that a failure is explained and loses nothing."""

import csv
import io
import math
import os
import re
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from jdrl_gui.base.errors import JdrlError

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the resources inside the package, and a checkout keeps them beside it.
RESOURCES = (_PACKAGE if (_PACKAGE / "resources").is_dir() else _PACKAGE.parent) / "resources"

PARTIAL = ".partial"
_ATTEMPTS = 50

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


def require_writable(path: Path) -> None:
    """Refuse now what could not be written after long work. Nothing is left on the disk."""
    with explained("write", path):
        if path.is_dir():
            raise IsADirectoryError("a folder has that name")
        nearest = next(each for each in path.absolute().parents if each.exists())
        tempfile.TemporaryFile(dir=nearest).close()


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
            _replace(partial, path)
        except BaseException:
            with suppress(OSError):
                partial.unlink()
            raise


def _replace(partial: Path, path: Path) -> None:
    """Windows will not replace a file while any program reads it, such as a virus scanner."""
    for _ in range(_ATTEMPTS):
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(0.02)
    raise OSError("another program has it open, or it is read-only. Close it there, and try again")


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
