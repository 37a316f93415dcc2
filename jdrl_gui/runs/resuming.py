"""What a run saves in order to resume exactly, and how it resumes without that."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Arrays, group, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.user_modules import Untrusted
from jdrl_gui.runs.checkpoint import encode_checkpoint, read_checkpoint
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.migrations import current_state
from jdrl_gui.runs.preparing import decode_checkpoint, prepare
from jdrl_gui.runs.settings import RunSettings, merged
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.container import opening, read_container, write_container
from jdrl_gui.runs.storage.locations import checkpoint_path, expanded, saved_steps
from jdrl_gui.runs.trust import trusting

RESUME_FILE = "resume.safetensors"


class Evaluation(NamedTuple):
    plays: bool = True
    thorough: bool = True


@dataclass(frozen=True, eq=False)
class Resumption:
    snapshot: Snapshot
    """Where to go on from, with the settings to go on with."""
    source: Path
    state_dict: Arrays
    """Emptied once it has been used, for it may be large."""
    shortfall: str = ""
    """Why there is no `state_dict`."""
    saved_steps: list[int] | None = None
    """Those that its own folder held, or None if it needs a new folder."""
    owed: Evaluation | None = None
    """One that was cut short when the run stopped."""

    @classmethod
    def lone(cls, snapshot: Snapshot, source: Path) -> "Resumption":
        return cls(snapshot, source, {}, "This is a checkpoint file without its run folder.")


def write_resume_file(
    folder: Path, snapshot: Snapshot, state_dict: Arrays, owed: Evaluation | None = None
) -> None:
    """The file includes its own checkpoint, so that a crash cannot leave the two inconsistent."""
    checkpoint = np.frombuffer(encode_checkpoint(snapshot), np.uint8)
    own = {"checkpoint": checkpoint} | ({"owed": np.array(owed)} if owed else {})
    write_container(folder / RESUME_FILE, {}, under("agent", state_dict) | own)


def reopen(location: str | Path, changes: Mapping[str, Any], trust: bool = False) -> Resumption:
    """A run folder or a lone checkpoint, with any new total, device or agent's settings."""
    folder = expanded(location)
    if steps := saved_steps(folder):
        return changed(replace(_of_run(folder, steps, trust), saved_steps=steps), changes)
    return changed(Resumption.lone(open_snapshot(location, trust), folder), changes)


def changed(found: Resumption, changes: Mapping[str, Any]) -> Resumption:
    snapshot, old = found.snapshot, found.snapshot.setup
    setup = prepare(merged(old.settings.model_dump(), changes), Inputs(old.inputs, from_disk=False))
    before, after = (each.settings.model_dump() for each in (old, setup))
    fixed = [name for name in RunSettings.structural() if before[name] != after[name]]
    if not fixed:
        learner = old.kind.settings.structural()
        fixed = [name for name in learner if before["settings"][name] != after["settings"][name]]
    if fixed:
        raise JdrlError(
            f"The setting {fixed[0]} determines what was learned, so it cannot change when a run "
            "is resumed."
        )
    if before["steps"] != after["steps"] < snapshot.step:
        raise JdrlError(
            f"The run has reached step {snapshot.step:,}. Give a larger total number of steps."
        )
    return replace(found, snapshot=replace(snapshot, setup=setup))


def _of_run(folder: Path, steps: list[int], trust: bool) -> Resumption:
    path = folder / RESUME_FILE
    try:
        with opening(path):
            header, arrays = read_container(path)
            content = arrays["checkpoint"].tobytes()
            owed = Evaluation(*map(bool, arrays["owed"])) if "owed" in arrays else None
        snapshot = trusting(trust, lambda: decode_checkpoint(content, path))
        with opening(path):
            state = current_state(header["format_version"], group(arrays, "agent"), snapshot.setup)
        return Resumption(snapshot, path, state, owed=owed)
    except Untrusted:
        raise
    except JdrlError as error:
        shortfall = str(error) if path.exists() else f"The run has no {RESUME_FILE}."
    newest = checkpoint_path(folder, steps[-1])
    return Resumption(trusting(trust, lambda: read_checkpoint(newest)), newest, {}, shortfall)
