"""The user's files that a run depends on. A checkpoint carries them, so it opens anywhere."""

from collections.abc import Callable, Mapping
from pathlib import Path, PurePath
from typing import TypeVar

from jdrl_gui.base.archives import LARGEST_UNPACKED
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained, read_bytes
from jdrl_gui.base.other_files import refuse_as_table
from jdrl_gui.base.sheets.pages import pages
from jdrl_gui.envs.tabular import csv_columns
from jdrl_gui.envs.tabular.csv_files import Note
from jdrl_gui.envs.tabular.npz_files import compacted
from jdrl_gui.policies.sb3_zips import without_pickles
from jdrl_gui.runs.origins import ORIGIN
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX, locate

LARGEST_INPUT = 64 << 20
POLICY_SUFFIXES = (".zip", ".onnx", ".npy")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
CAVEAT = ".caveat"
"""Ends the name of a stored text that must go with every result from the file of that name."""
_ENOUGH_FOR_A_HEADER = 1 << 16

T = TypeVar("T")


def is_sheet(name: str) -> bool:
    return name.lower().endswith(SHEET_SUFFIXES)


def is_mdp(name: str) -> bool:
    return is_sheet(name) or name.lower().endswith(".npz")


def is_policy(name: str) -> bool:
    """By its suffix, or for a sheet by its headings."""
    if not is_sheet(name):
        return name.lower().endswith(POLICY_SUFFIXES)
    try:
        if not (content := _as_carried(name)).startswith(b"PK"):  # a workbook cannot be cut
            content = content[:_ENOUGH_FOR_A_HEADER].rstrip(bytes(range(128, 256)))
        return csv_columns.holds_a_policy(list(pages(name, content)))
    except JdrlError:
        return False


class Inputs:
    """Files by the names that the settings give them. `stored` ones win over those on disk."""

    def __init__(
        self, stored: Mapping[str, bytes] | None = None, from_disk: bool = True, depth: int = 0
    ) -> None:
        self.stored, self.from_disk, self.depth = dict(stored or {}), from_disk, depth
        """`depth` is the number of checkpoints that enclose the one that these came from."""
        self.used: dict[str, bytes] = {}
        self.notes: list[str] = []
        """What the readers ignored, corrected, or suspected of being a typo."""
        self.outdated: list[str] = []
        """The caveats of the files and policies that were used."""

    def names_a_file(self, name: str) -> bool:
        if (
            name in self.stored
            or is_mdp(name)
            or name.lower().endswith((SUFFIX, *POLICY_SUFFIXES))
            or name.startswith(EXAMPLE_PREFIX)
        ):
            return True
        try:
            return self.from_disk and bool(name) and Path(name).expanduser().exists()
        except (OSError, RuntimeError):
            return False

    def read(self, name: str) -> bytes:
        if name in self.stored:
            self.used[name] = self.stored[name]
            self.keep_caveat(name)
        elif self.from_disk:
            self.used[name] = _as_carried(name)
        else:
            raise JdrlError(f"it does not hold the file '{name}' that its settings name")
        if name + ORIGIN in self.stored:
            self.used[name + ORIGIN] = self.stored[name + ORIGIN]
        return self.used[name]

    def keep_caveat(self, name: str) -> None:
        if (key := name + CAVEAT) in self.stored and key not in self.used:
            self.used[key] = self.stored[key]
            self.outdated.append(self.stored[key].decode(errors="replace"))

    def sheet(self, name: str, parse: Callable[[bytes, Note], T]) -> T:
        """`parse` is given the file, and a function that takes its notes."""
        if name not in self.stored:
            refuse_as_table(name)
        label = PurePath(name).name
        return parse(self.read(name), lambda note: self.notes.append(f"{label}: {note}"))


def _as_carried(name: str) -> bytes:
    """An archive is cut down to what jdrl reads, which leaves out any pickle."""
    path, suffix = locate(name), Path(name).suffix.lower()
    if suffix not in (".zip", ".npz"):
        return read_bytes(path, LARGEST_INPUT)
    if suffix == ".zip":
        content = without_pickles(name, read_bytes(path, LARGEST_UNPACKED), path)
    else:
        with explained("read", path):
            found = path.stat()
        content = compacted(path, (found.st_ino, found.st_size, found.st_mtime_ns))
    if len(content) > LARGEST_INPUT:
        raise JdrlError(
            f"{name} is too large to store in a checkpoint. The limit is {LARGEST_INPUT >> 20} MB."
        )
    return content
