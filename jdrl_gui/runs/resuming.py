"""What a run keeps beside its checkpoints in order to go on."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.runs.checkpoint import LARGEST_FILE, checksum
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.settings import RunSettings, merged, read_toml
from jdrl_gui.runs.setup import prepare
from jdrl_gui.runs.snapshot import Snapshot

_WORKING = "resume.safetensors"
_STRUCTURAL = ("width", "layers", "components", "embedding", "atoms", "v_min", "v_max")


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


def reopen(folder: Path, changes: Mapping[str, Any], trust: bool = False) -> Snapshot:
    """A run's newest checkpoint, with a new total, device or agent's settings."""
    if not folder.is_dir():
        raise JdrlError(f"{folder} is not a run folder, which is what `jdrl train --out` makes.")
    snapshot = open_snapshot(folder, trust)
    old = snapshot.setup
    setup = prepare(merged(old.settings.model_dump(), changes), Inputs(old.inputs, from_disk=False))
    if setup.settings.steps <= snapshot.step:
        raise JdrlError(
            f"The run has reached step {snapshot.step:,} of {setup.settings.steps:,}. "
            "Give a larger total with --steps."
        )
    for name in _STRUCTURAL:
        if setup.settings.settings.get(name) != old.settings.settings.get(name):
            raise JdrlError(f"The setting {name} shapes what was learned, so it cannot change now.")
    return replace(snapshot, setup=setup)


def rewrite_settings(folder: Path, settings: RunSettings) -> None:
    """The folder's own names for the user's files are kept."""
    path = folder / "settings.toml"
    old = read_toml(path) if path.exists() else {}
    names = {name: each for name, each in old.items() if name in ("env", "policy")}
    write_atomically(path, settings.model_copy(update=names).toml().encode())
