"""Stable-Baselines3's zip files, read without that library and with none of their code run."""

import io
import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
from pydantic import Field

from jdrl_gui.base.archives import are_finite, readable, zip_bytes, zip_members
from jdrl_gui.base.arrays import Arrays, group, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.policies.sb3_folders import find_statistics
from jdrl_gui.policies.sb3_records import PICKLED, LastStep, Record, read_data
from jdrl_gui.policies.sb3_spaces import Spaces
from jdrl_gui.policies.sb3_statistics import Statistics

_WEIGHTS = "policy.safetensors"
_KIND = "a Stable-Baselines3 zip"


class SavedSettings(Options):
    """What a checkpoint keeps of a model, beside its arrays."""

    policy_class: dict[str, Any]
    policy_kwargs: dict[str, Any]
    gamma: float | None = Field(None, ge=0, le=1)
    scaled: bool
    """Whether its rewards may have been scaled by `VecNormalize`."""
    spaces: Spaces


class SavedModel(NamedTuple):
    settings: SavedSettings
    weights: Arrays
    statistics: Statistics
    last_step: LastStep
    """Empty unless only the environment can show whether statistics are missing."""


def without_pickles(name: str, content: bytes, path: Path) -> bytes:
    """What a checkpoint carries: a zip of the text and the arrays. `path` is where it lay."""
    with readable(name, _KIND):
        members = zip_members(content)
        if _WEIGHTS in members:
            return content
        if "data" not in members or "policy.pth" not in members:
            raise ValueError("it lacks 'data' or 'policy.pth', which `model.save` writes")
        data, arrays = read_data(members["data"]().read()), _weights(members["policy.pth"]().read())
        record = Record.of(data)
        text: dict[str, Any] = {
            k: _as_text(data[k]) for k in ("policy_class", "policy_kwargs", "gamma") if k in data
        }
        text["spaces"] = record.spaces.model_dump()
        if statistics := find_statistics(path, members, record):
            text["scaled"] = statistics.scales_rewards
            arrays |= under("normalize", statistics.arrays)
        else:
            text["scaled"], pair = record.last_step.is_wrapped, record.last_step.vectors
            arrays |= under("seen", pair.seen) | under("original", pair.original)
    return zip_bytes({"data": json.dumps(text).encode(), _WEIGHTS: safetensors.numpy.save(arrays)})


def read_settings(name: str, content: bytes) -> SavedSettings:
    """From what `without_pickles` gave."""
    with readable(name, _KIND):
        try:
            return SavedSettings.checked(read_data(zip_members(content)["data"]().read()))
        except JdrlError as error:
            raise ValueError(str(error).rstrip(".")) from None


def read_model(name: str, content: bytes) -> SavedModel:
    """From what `without_pickles` gave."""
    with readable(name, _KIND):
        arrays = safetensors.numpy.load(zip_members(content)[_WEIGHTS]().read())
        for key in (key for key in arrays if not are_finite(arrays[key])):
            raise ValueError(f"its '{key}' holds numbers that are not finite")
        others = ("normalize/", "seen/", "original/")
        return SavedModel(
            read_settings(name, content),
            {key: each for key, each in arrays.items() if not key.startswith(others)},
            Statistics.from_arrays(group(arrays, "normalize")),
            LastStep(group(arrays, "seen"), group(arrays, "original"), off_policy=True),
        )


def _as_text(value: Any) -> Any:
    """The description that is written beside each pickle."""
    if not isinstance(value, dict):
        return value
    return {key: _as_text(each) for key, each in value.items() if key != PICKLED}


def _weights(content: bytes) -> Arrays:
    import torch  # slow to import

    try:
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        if any(each.is_complex() for each in state.values()):
            raise ValueError
        return {k: v.float().numpy().copy() for k, v in state.items() if "_target." not in k}
    except Exception:
        raise ValueError("its 'policy.pth' is damaged, or holds more than weights") from None
