"""Run folders."""

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np
import platformdirs

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.files import csv_bytes, explained, write_atomically
from jdrl_gui.envs.gym.user_modules import is_object
from jdrl_gui.runs.checkpoint import read_checkpoint, write_checkpoint
from jdrl_gui.runs.curves import curve_columns, merits
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import checkpoint_path, locate, run_folder, saved_steps
from jdrl_gui.runs.storage.notes import read_bookmarks
from jdrl_gui.runs.storage.privacy import fit_to_share
from jdrl_gui.runs.trust import trusting

MOST_UNPLANNED = 15
"""How many of a run's autosaves and stops are kept."""


def open_snapshot(location: str | Path, trust: bool = False) -> Snapshot:
    snapshot = trusting(trust, lambda: read_checkpoint(locate(location)))
    folder = run_folder(location)
    return replace(snapshot, bookmarks=read_bookmarks(folder)) if folder else snapshot


def write_settings(folder: Path, setup: Setup) -> None:
    write_atomically(folder / "settings.toml", with_copies(folder, setup).toml().encode())


def with_copies(folder: Path, setup: Setup) -> RunSettings:
    """Writes copies of the user's files, and gives settings that name those."""
    copies = {}
    for setting in ("env", "policy"):
        if (name := getattr(setup.settings, setting)) in setup.inputs:
            suffix = ".csv" if is_object(name) else ""
            copies[setting] = f"{setting}/{safe_name(Path(name).name)}{suffix}"
            write_atomically(folder / copies[setting], fit_to_share(setup.inputs[name]))
    return setup.settings.model_copy(update=copies)


def save_into_run(folder: Path, snapshot: Snapshot, planned: Sequence[int] = ()) -> Snapshot:
    """Add a checkpoint, and drop any that are later or `thinned` out. Returns it as written."""
    before = saved_steps(folder)
    earlier = [step for step in before if step < snapshot.step]
    kept = thinned([*earlier, snapshot.step], snapshot.curves, merits(snapshot), planned)
    snapshot = replace(snapshot, checkpoint_steps=tuple(kept), folder=folder.absolute())
    write_checkpoint(snapshot, checkpoint_path(folder, snapshot.step))
    columns = {name: column.tolist() for name, column in curve_columns(snapshot)}
    rows = zip(*columns.values(), strict=True)
    write_atomically(folder / "metrics.csv", csv_bytes(list(columns), rows))
    for step in set(before) - set(kept):
        with suppress(OSError):
            checkpoint_path(folder, step).unlink()
    return snapshot


def best_step(steps: Sequence[int], curves: Arrays, merits: Mapping[str, int]) -> int:
    """The latest with the best score on the first of `merits` measured, or else the last."""
    for name, sign in merits.items():
        if name in curves:
            measured = np.nan_to_num(sign * curves[name], nan=-np.inf)
            scores = dict(zip(curves["step"].tolist(), measured, strict=True))
            return max(steps, key=lambda step: (scores.get(step, -np.inf), step))
    return steps[-1]


def thinned(
    steps: Sequence[int], curves: Arrays, merits: Mapping[str, int], planned: Sequence[int] = ()
) -> list[int]:
    """Choose the checkpoints to keep: the first, last and best, and one for each `planned` step.

    Of the others, `MOST_UNPLANNED` are kept, as evenly spaced as possible.
    """
    kept = list(steps)
    fixed = {kept[0], kept[-1], best_step(kept, curves, merits)}
    fixed |= {kept[bisect_left(kept, step)] for step in planned if step <= kept[-1]}
    while len(kept) > len(fixed) + MOST_UNPLANNED:
        spare = (index for index, step in enumerate(kept) if step not in fixed)
        del kept[min(spare, key=lambda index: kept[index + 1] - kept[index - 1])]
    return kept


def user_runs() -> Path:
    """Where runs go when no folder is given."""
    return platformdirs.user_data_path("jdrl", appauthor=False) / "runs"


def fresh_run_folder(settings: RunSettings) -> Path:
    return fresh_folder(Path(settings.env).stem, settings.agent)


def fresh_folder(subject: str, kind: str) -> Path:
    stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{safe_name(subject).replace('_', '-')}_{kind}"
    folder, copy = user_runs() / stem, 1
    with explained("write in", folder.parent):
        while folder.exists():
            copy += 1
            folder = folder.with_name(f"{stem}_{copy}")
    return folder


def recent_runs(count: int) -> list[Path]:
    """The newest of `user_runs` first, with a folder of seeds as one."""
    files = (*user_runs().glob("*/metrics.csv"), *user_runs().glob("*/grid.toml"))
    return sorted((path.parent for path in files), reverse=True)[:count]


def safe_name(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip(".") or "file"
