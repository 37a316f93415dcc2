"""The user's files that a run rests on. A checkpoint carries them, so it opens anywhere."""

from collections.abc import Callable, Hashable, Mapping
from pathlib import Path, PurePath
from typing import TypeVar

from jdrl_gui.base.archives import LARGEST_UNPACKED
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained, read_bytes
from jdrl_gui.base.other_files import refuse_as_table
from jdrl_gui.base.sheets import old_formats
from jdrl_gui.base.sheets.header import pages
from jdrl_gui.envs.tabular import csv_columns
from jdrl_gui.envs.tabular.csv_files import Note
from jdrl_gui.envs.tabular.npz_files import compacted
from jdrl_gui.policies.sb3_zips import without_pickles
from jdrl_gui.runs.storage.container import FORMAT_VERSION
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX, locate

LARGEST_INPUT = 64 << 20
POLICY_SUFFIXES = (".zip", ".onnx", ".npy")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm")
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
        self,
        stored: Mapping[str, bytes] | None = None,
        from_disk: bool = True,
        depth: int = 0,
        format_version: int = FORMAT_VERSION,
    ) -> None:
        self.depth = depth
        """How many checkpoints lie around the one that these came from."""
        self._stored = stored or {}
        self.from_disk = from_disk
        self.format_version = format_version
        """Of the checkpoint that stored them."""
        self.used: dict[str, bytes] = {}
        self.notes: list[str] = []
        """What the readers passed over, mended, or took for a slip."""
        self.outdated: list[str] = []
        """Of each file that keeps an older reading than today's."""

    def names_a_file(self, name: str) -> bool:
        if (
            name in self._stored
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
        if name in self._stored:
            self.used[name] = self._stored[name]
        elif self.from_disk:
            self.used[name] = _as_carried(name)
        else:
            raise JdrlError(f"it does not hold the file '{name}' that its settings name")
        return self.used[name]

    def sheet(
        self, name: str, parse: Callable[[bytes, Note], T], meaning: Callable[[T], Hashable]
    ) -> T:
        """A checkpoint's CSV means what it did when its run was trained."""
        if name not in self._stored:
            refuse_as_table(name)
        content, label, notes = self.read(name), PurePath(name).name, list[str]()
        bare, version = old_formats.unmarked(content)
        if (version := version or self.format_version) not in old_formats.OLD_FORMATS:
            found = parse(content, notes.append)
            self.notes += [f"{label}: {each}" for each in notes]
            return found
        old = parse(kept := old_formats.marked(name, bare, version), (then := list[str]()).append)
        try:
            today = parse(bare, notes.append)
            if meaning(today) == meaning(old):
                return old
            outcome = "would mean something else"
        except JdrlError as error:
            outcome, notes = "would be refused", [str(error)]
        self.used[name] = kept
        reasons = [f"{label} keeps the reading of the older jdrl that made this run.", *then]
        reasons += [f"Today it {outcome}.", *(each for each in notes if each not in then)]
        self.outdated.append(" ".join([*reasons, "Open the file itself to solve it anew."]))
        return old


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
        raise JdrlError(f"{name} holds more than a checkpoint can carry, {LARGEST_INPUT >> 20} MB.")
    return content
