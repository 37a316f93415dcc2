"""What a run keeps beside its checkpoints in order to go on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import safetensors.numpy

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.runs.checkpoint import LARGEST_FILE, checksum
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.settings import RunSettings, merged, read_toml
from jdrl_gui.runs.snapshot import Snapshot

_WORKING = "resume.safetensors"


def write_working_state(folder: Path, snapshot: Snapshot, working: Arrays) -> None:
    if working:
        sealed = working | {"seal": _seal(snapshot, working)}
        write_atomically(folder / _WORKING, safetensors.numpy.save(sealed))


def read_working_state(folder: Path, snapshot: Snapshot) -> Arrays:
    """Empty if it is missing, damaged, or belongs to another checkpoint."""
    try:
        working = safetensors.numpy.load(read_bytes(folder / _WORKING, 8 * LARGEST_FILE))
    except (JdrlError, safetensors.SafetensorError):
        return {}
    seal = working.pop("seal", np.empty(0))
    return working if np.array_equal(seal, _seal(snapshot, working)) else {}


def _seal(snapshot: Snapshot, working: Arrays) -> Array:
    digest = checksum({"step": snapshot.step}, snapshot.arrays | working)
    return np.frombuffer(bytes.fromhex(digest), np.uint8)


def reopen(folder: Path, steps: int | None, device: str | None, trust: bool) -> Snapshot:
    """A run's newest checkpoint, with any new total or device in its settings."""
    if not folder.is_dir():
        raise JdrlError(f"{folder} is not a run folder, which is what `jdrl train --out` makes.")
    snapshot = open_snapshot(folder, trust)
    given = merged(snapshot.setup.settings.model_dump(), {"steps": steps, "device": device})
    settings = RunSettings.checked(given)
    if settings.steps <= snapshot.step:
        raise JdrlError(
            f"The run has reached step {snapshot.step:,} of {settings.steps:,}. "
            "Give a larger total with --steps."
        )
    return replace(snapshot, setup=replace(snapshot.setup, settings=settings))


def rewrite_settings(folder: Path, settings: RunSettings) -> None:
    """The folder's own names for the user's files are kept."""
    path = folder / "settings.toml"
    old = read_toml(path) if path.exists() else {}
    names = {name: each for name, each in old.items() if name in ("env", "policy")}
    write_atomically(path, settings.model_copy(update=names).toml().encode())
