"""What a checkpoint holds, as docs/reference/files.md specifies. Anyone may have written it."""

from pathlib import Path

import numpy as np
from pydantic import Field

from jdrl_gui.base.arrays import Array, Arrays, group
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.base.options import Options
from jdrl_gui.runs.settings import RunSettings
from jdrl_gui.runs.storage.container import decode_container, opening
from jdrl_gui.runs.storage.privacy import with_folders

LARGEST_FILE = 256 << 20


class CheckpointHeader(Options):
    format_version: int = Field(ge=1)
    step: int = Field(ge=0, le=2 * 10**12)
    settings: RunSettings
    checkpoint_steps: tuple[int, ...] = Field(max_length=10_000)
    bookmarks: dict[str, str] = Field(default_factory=dict)
    module_folders: dict[str, str] = Field(default_factory=dict)


def read_curves(path: Path) -> tuple[RunSettings, Arrays]:
    """The settings and learning curves alone. It refuses a damaged file, and loads no agent."""
    header, arrays = read_contents(read_bytes(path, LARGEST_FILE), path)
    return header.settings, group(arrays, "curves")


def read_contents(content: bytes, path: Path) -> tuple[CheckpointHeader, Arrays]:
    """All that can be checked without building the environment."""
    with opening(path):
        stored, arrays = with_folders(*decode_container(content))
        header = CheckpointHeader.checked(
            {key: stored[key] for key in CheckpointHeader.fields() & stored.keys()}, "key"
        )
        for name, array in arrays.items():
            require_sound(_holds_usable_numbers(name, array), name)
        steps = arrays["curves/step"]
        rising = steps.ndim == 1 and steps.dtype.kind == "i" and (np.diff(steps) > 0).all()
        require_sound(rising, "steps")
        for name, column in group(arrays, "curves").items():
            require_sound(column.shape == steps.shape, name)
            require_sound(name == "step" or column.dtype == float, name)
    return header, arrays


def _holds_usable_numbers(name: str, array: Array) -> bool:
    if array.dtype == bool:
        return array.size == 1 or not name.startswith("agent/")
    if array.dtype in (np.float32, np.float64):
        may_have_gaps = name.startswith(("curves/", "agent/reference/"))
        return may_have_gaps or bool(np.isfinite(array).all())
    return array.dtype.kind in "iu"


def require_sound(sound: object, part: str) -> None:
    if not sound:
        raise JdrlError(f"it is damaged (the numbers in its '{part}' cannot be right)")
