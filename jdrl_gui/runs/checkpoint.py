"""A snapshot to and from its .jdrl file."""

import platform
from dataclasses import replace
from functools import cache
from importlib import metadata
from pathlib import Path

import numpy as np

from jdrl_gui.base.arrays import under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.base.version import __version__
from jdrl_gui.envs.gym.user_modules import folders_of
from jdrl_gui.envs.playing import Episode
from jdrl_gui.runs.preparing import decode_checkpoint
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.container import LARGEST_HEADER, encode_container
from jdrl_gui.runs.storage.contents import LARGEST_FILE
from jdrl_gui.runs.storage.locations import run_folder
from jdrl_gui.runs.storage.privacy import without_folders


def write_checkpoint(snapshot: Snapshot, path: Path) -> None:
    content = encode_checkpoint(snapshot)
    if len(content) > LARGEST_FILE or int.from_bytes(content[:8], "little") > LARGEST_HEADER:
        raise JdrlError(
            f"Cannot write {path}: it would be too large to open again. The limits are "
            f"{LARGEST_FILE >> 20} MB, and {LARGEST_HEADER >> 20} MB for settings and bookmarks."
        )
    write_atomically(path, content)


def encode_checkpoint(snapshot: Snapshot) -> bytes:
    episode, inputs = snapshot.episode, snapshot.setup.inputs
    played = {"actions": episode.actions, "rewards": episode.rewards}
    header = {
        "step": snapshot.step,
        "checkpoint_steps": snapshot.checkpoint_steps,
        "settings": snapshot.setup.settings.model_dump(),
        "bookmarks": dict(snapshot.bookmarks),
        "versions": _versions(),
    }
    if folders := folders_of(name for _, name in snapshot.setup.roles):
        header["module_folders"] = folders
    arrays = (
        under("agent", snapshot.arrays)
        | under("curves", snapshot.curves)
        | under("episode", snapshot.simulator.codec.pack(episode.states) | played)
        | under("inputs", {name: np.frombuffer(each, np.uint8) for name, each in inputs.items()})
    )
    if snapshot.review:
        arrays["review"] = np.frombuffer(snapshot.review, np.uint8)
    return encode_container(*without_folders(header, arrays))


def read_checkpoint(
    path: Path, setup: Setup | None = None, episode: Episode | None = None
) -> Snapshot:
    """Another step of a run that is open can share its `setup`, and its `episode`."""
    snapshot = decode_checkpoint(read_bytes(path, LARGEST_FILE), path, setup, episode=episode)
    return replace(snapshot, folder=run_folder(path))


@cache
def _versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("numpy", "torch", "gymnasium", "ale-py")}
    return {"jdrl-gui": __version__, "python": platform.python_version(), **packages}
