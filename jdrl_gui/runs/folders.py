"""Where runs and examples live, and how a path names a checkpoint."""

import re
from datetime import datetime
from pathlib import Path

import platformdirs

from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.files import RESOURCES, csv_bytes, explained, make_folder, write_atomically
from jdrl_gui.runs.checkpoint import SUFFIX, read_checkpoint, write_checkpoint
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.snapshot import Snapshot

EXAMPLES = RESOURCES / "examples"
EXAMPLE_PREFIX = "example:"


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob(f"*{SUFFIX}"))


def open_snapshot(location: str | Path) -> Snapshot:
    return read_checkpoint(locate(location))


def locate(location: str | Path) -> Path:
    """The file meant by a checkpoint's path, a run folder (its newest) or `example:NAME`."""
    if str(location).startswith(EXAMPLE_PREFIX):
        name = str(location).removeprefix(EXAMPLE_PREFIX)
        if name not in example_names():
            raise unknown_name("example", name, example_names())
        return EXAMPLES / f"{name}{SUFFIX}"
    path = Path(location).expanduser()
    with explained("read", path):
        if path.is_dir():
            checkpoints = sorted(path.glob(f"checkpoints/step-*{SUFFIX}"))
            if not checkpoints:
                raise JdrlError(f"{path} is not a run folder: it has no checkpoints/step-*.jdrl.")
            path = checkpoints[-1]
    return path


def create_run_folder(folder: Path, settings: RunSettings) -> None:
    """Claim a new or empty folder."""
    make_folder(folder)
    with explained("write in", folder):
        if any(folder.iterdir()):
            raise JdrlError(f"{folder} is not empty, and a run overwrites nothing. Choose another.")
        (folder / "checkpoints").mkdir()  # fails if another run got here first
    write_atomically(folder / "settings.toml", settings.toml().encode())


def save_into_run(folder: Path, snapshot: Snapshot) -> Path:
    path = folder / "checkpoints" / f"step-{snapshot.step:012d}{SUFFIX}"
    write_checkpoint(snapshot, path)
    columns = {name: column.tolist() for name, column in snapshot.curve_columns}
    rows = zip(*columns.values(), strict=True)
    write_atomically(folder / "metrics.csv", csv_bytes(list(columns), rows))
    return path


def user_runs() -> Path:
    """Where runs go when no folder is given."""
    return platformdirs.user_data_path("jdrl", appauthor=False) / "runs"


def fresh_run_folder(settings: RunSettings) -> Path:
    task = re.sub(r"[^\w-]+", "-", Path(settings.env).stem)
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{task}_{settings.agent}"
    folder, copy = user_runs() / stem, 1
    with explained("write in", folder.parent):
        while folder.exists():
            copy += 1
            folder = folder.with_name(f"{stem}_{copy}")
    return folder


def recent_runs(count: int) -> list[Path]:
    """The newest of `user_runs`, first."""
    return sorted((path.parent for path in user_runs().glob("*/metrics.csv")), reverse=True)[:count]
