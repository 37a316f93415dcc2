"""The name and the note that a user has given a run. They lie beside it, and change no result."""

from pathlib import Path

import tomli_w

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import write_atomically
from jdrl_gui.base.options import Options
from jdrl_gui.base.typed import require_text
from jdrl_gui.runs.settings import read_toml

_FILE = "notes.toml"
_LONGEST = 10_000


class Notes(Options):
    name: str = ""
    note: str = ""


def read_notes(folder: Path) -> Notes:
    if not (path := folder / _FILE).exists():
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
        folder / _FILE, tomli_w.dumps(read_notes(folder).model_dump() | given).encode()
    )
