"""A run's name, note and bookmarks. They lie beside it, and change no result."""

import json
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from jdrl_gui.base.errors import JdrlError, require_text
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.base.options import Options
from jdrl_gui.runs.settings import read_toml

NOTES = "notes.toml"
_BOOKMARKS = "bookmarks.json"
_LONGEST = 10_000


class Notes(Options):
    name: str = ""
    note: str = ""


def read_notes(folder: Path) -> Notes:
    if not (path := folder / NOTES).exists():
        return Notes()
    values = read_toml(path)
    try:
        return Notes.checked(values, "key")
    except JdrlError as error:
        raise JdrlError(f"{path}: {error}") from None


def write_notes(folder: Path, name: str | None = None, note: str | None = None) -> None:
    """None keeps what is there."""
    given = {key: x.strip() for key, x in (("name", name), ("note", note)) if x is not None}
    if any(len(each) > _LONGEST for each in given.values()):
        raise JdrlError(f"A name or a note can have at most {_LONGEST:,} characters.")
    require_text("A name or a note", *given.values())
    write_atomically(
        folder / NOTES, tomli_w.dumps(read_notes(folder).model_dump() | given).encode()
    )


def read_bookmarks(folder: Path) -> dict[str, str]:
    if not (path := folder / _BOOKMARKS).exists():
        return {}
    try:
        stored = json.loads(read_bytes(path, 1 << 20), object_pairs_hook=_without_repeats)
        if not isinstance(stored, dict) or not all(isinstance(x, str) for x in stored.values()):
            raise ValueError("bookmarks should map names to states, as text")
        json.dumps(stored, ensure_ascii=False).encode()  # JSON can hold a lone surrogate
    except UnicodeError:
        raise JdrlError(f"Cannot read {path}: it must be saved as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise JdrlError(f"Cannot read {path}: {error}. Fix it or delete it.") from None
    return stored


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    found: dict[str, object] = {}
    for name, state in pairs:
        if found.setdefault(name, state) != state:
            raise ValueError(f"two bookmarks are named '{name}'")
    return found


def write_bookmarks(folder: Path, bookmarks: Mapping[str, str]) -> None:
    write_atomically(
        folder / _BOOKMARKS, json.dumps(bookmarks, indent=1, ensure_ascii=False).encode()
    )
