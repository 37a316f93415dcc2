"""Run folders."""

import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import platformdirs

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import csv_bytes, explained, make_folder, write_atomically
from jdrl_gui.envs import user_modules
from jdrl_gui.runs.checkpoint import read_checkpoint, write_checkpoint
from jdrl_gui.runs.history import checkpoint_path, read_bookmarks, run_folder
from jdrl_gui.runs.locations import locate
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot


def open_snapshot(location: str | Path, trust: bool = False) -> Snapshot:
    """With `trust`, any module that the file names may be imported."""
    while True:
        try:
            snapshot = read_checkpoint(locate(location))
            folder = run_folder(location)
            return replace(snapshot, bookmarks=read_bookmarks(folder)) if folder else snapshot
        except user_modules.Untrusted as error:
            if not trust:
                raise
            user_modules.trust(error.module)


def create_run_folder(folder: Path, setup: Setup) -> None:
    """Claim a new or empty folder."""
    make_folder(folder)
    with explained("write in", folder):
        if any(folder.iterdir()):
            raise JdrlError(f"{folder} is not empty, and a run overwrites nothing. Choose another.")
        (folder / "checkpoints").mkdir()  # fails if another run got here first
    copies = {}
    for setting in ("env", "policy"):
        if (name := getattr(setup.settings, setting)) in setup.inputs:
            copies[setting] = f"{setting}/{_safe(Path(name).name)}"
            write_atomically(folder / copies[setting], setup.inputs[name])
    settings = setup.settings.model_copy(update=copies)
    write_atomically(folder / "settings.toml", settings.toml().encode())


def save_into_run(folder: Path, snapshot: Snapshot) -> Path:
    path = checkpoint_path(folder, snapshot.step)
    write_checkpoint(snapshot, path)
    columns = {name: column.tolist() for name, column in snapshot.curve_columns}
    rows = zip(*columns.values(), strict=True)
    write_atomically(folder / "metrics.csv", csv_bytes(list(columns), rows))
    return path


def user_runs() -> Path:
    """Where runs go when no folder is given."""
    return platformdirs.user_data_path("jdrl", appauthor=False) / "runs"


def fresh_run_folder(settings: RunSettings) -> Path:
    task = _safe(Path(settings.env).stem).replace("_", "-")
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


def _safe(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip(".") or "file"
