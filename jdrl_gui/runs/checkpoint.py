"""The .jdrl format: one safetensors file with JSON metadata. docs/files.md specifies it."""

import hashlib
import json
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import JdrlError, describe
from jdrl_gui.base.files import read_bytes, write_atomically
from jdrl_gui.base.version import __version__
from jdrl_gui.envs.episodes import Episode
from jdrl_gui.envs.user_modules import Untrusted, require_trust
from jdrl_gui.runs.history import checked_bookmarks
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.setup import Setup, prepare
from jdrl_gui.runs.snapshot import Snapshot

FORMAT_VERSION = 1
LARGEST_FILE = 512 << 20


def write_checkpoint(snapshot: Snapshot, path: Path) -> None:
    groups = {
        "agent": snapshot.arrays,
        "curves": snapshot.curves,
        "episode": {
            **snapshot.simulator.pack(snapshot.episode.states),
            "actions": snapshot.episode.actions,
            "rewards": snapshot.episode.rewards,
        },
        "inputs": {
            name: np.frombuffer(content, np.uint8)
            for name, content in snapshot.setup.inputs.items()
        },
    }
    arrays = {
        f"{group}/{name}": np.ascontiguousarray(array)
        for group, members in groups.items()
        for name, array in members.items()
    }
    header = {
        "format_version": FORMAT_VERSION,
        "step": snapshot.step,
        "checkpoint_steps": snapshot.checkpoint_steps,
        "settings": snapshot.setup.settings.model_dump(),
        "bookmarks": dict(snapshot.bookmarks),
        "versions": _versions(),
    }
    header["checksum"] = checksum(header, arrays)
    write_atomically(path, safetensors.numpy.save(arrays, {"jdrl": json.dumps(header)}))


def verify_checkpoint(path: Path) -> None:
    """Refuse a damaged file. This is quick, for it loads no agent."""
    _verified(read_bytes(path, LARGEST_FILE), path)


def _verified(content: bytes, path: Path) -> tuple[dict[str, Any], Arrays]:
    with _opening(path):
        header, arrays = _unpack(content)
        if header["format_version"] > FORMAT_VERSION:
            raise JdrlError(
                f"it has format {header['format_version']}, and jdrl {__version__} reads formats "
                f"up to {FORMAT_VERSION}. Upgrade jdrl"
            )
        if header.pop("checksum", None) != checksum(header, arrays):
            raise JdrlError(
                "it is damaged (its checksum does not match). Try an earlier checkpoint"
            )
    return header, arrays


def read_curves(path: Path) -> tuple[dict[str, Any], Arrays]:
    """The settings and learning curves alone."""
    header, arrays = _verified(read_bytes(path, LARGEST_FILE), path)
    names = (name for name in arrays if name.startswith("curves/"))
    return header["settings"], {name.removeprefix("curves/"): arrays[name] for name in names}


def read_checkpoint(path: Path, setup: Setup | None = None) -> Snapshot:
    """Another step of a run that is open can share its `setup`."""
    return decode_checkpoint(read_bytes(path, LARGEST_FILE), path, setup)


def decode_checkpoint(content: bytes, path: Path, setup: Setup | None = None) -> Snapshot:
    """`path` is for the messages."""
    header, arrays = _verified(content, path)

    def group(name: str) -> Arrays:
        members = sorted(key for key in arrays if key.startswith(f"{name}/"))
        return {key.removeprefix(f"{name}/"): arrays[key] for key in members}

    with _opening(path):
        require_trust(str(header["settings"]["env"]), path)
        stored = {name: array.tobytes() for name, array in group("inputs").items()}
        setup = setup or prepare(header["settings"], Inputs(stored, from_disk=False))
        learned = group("agent")
        played = group("episode")
        return Snapshot(
            setup,
            int(header["step"]),
            learned,
            setup.kind.load().model(setup.problem, setup.agent_settings, learned),
            Episode(setup.simulator.unpack(played), played["actions"], played["rewards"]),
            group("curves"),
            tuple(map(int, header["checkpoint_steps"])),
            checked_bookmarks(header.get("bookmarks", {})),
        )


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except Untrusted:
        raise
    except JdrlError as error:
        raise JdrlError(f"Cannot open {path}: {str(error).rstrip('.')}.") from error
    except (LookupError, TypeError, ValueError, RecursionError) as error:
        raise JdrlError(f"Cannot open {path}: it is damaged ({describe(error)}).") from error


def _unpack(content: bytes) -> tuple[dict[str, Any], Arrays]:
    if not content:
        raise JdrlError("the file is empty")
    if content[8:9] != b"{":
        raise JdrlError("it is not a jdrl checkpoint")
    try:
        arrays = safetensors.numpy.load(content)
    except safetensors.SafetensorError as error:
        raise JdrlError(f"it is damaged or incomplete ({error})") from None
    # The library reads metadata only from a path, and these bytes are already verified.
    described = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    if "jdrl" not in described.get("__metadata__", {}):
        raise JdrlError("it is a safetensors file, but not a jdrl checkpoint")
    return json.loads(described["__metadata__"]["jdrl"]), arrays


def checksum(header: dict[str, Any], arrays: Arrays) -> str:
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        digest.update(json.dumps([name, array.dtype.name, array.shape]).encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


@cache
def _versions() -> dict[str, str]:
    packages = {name: metadata.version(name) for name in ("numpy", "torch", "gymnasium", "ale-py")}
    return {"jdrl-gui": __version__, "python": platform.python_version(), **packages}
