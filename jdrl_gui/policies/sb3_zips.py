"""Stable-Baselines3's zip files, read without that library and with none of their code run."""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
from pydantic import Field

from jdrl_gui.base.archives import Members, are_finite, readable, zip_bytes, zip_members
from jdrl_gui.base.arrays import Arrays, group, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.policies.sb3_folders import find_statistics
from jdrl_gui.policies.sb3_records import PICKLED, LastStep, Record, read_data
from jdrl_gui.policies.sb3_spaces import Spaces
from jdrl_gui.policies.sb3_statistics import RewardScale, Statistics
from jdrl_gui.policies.torch_files import read_tensors

_WEIGHTS = "policy.safetensors"
_VERSION = "_stable_baselines3_version"
_KIND = "a Stable-Baselines3 zip"


class SavedSettings(Options):
    """What a checkpoint keeps of a model, beside its arrays."""

    policy_class: dict[str, Any]
    policy_kwargs: dict[str, Any]
    gamma: float | None = Field(None, ge=0, le=1)
    scaled: bool
    """Whether its rewards may have been scaled by `VecNormalize`."""
    reward_scale: RewardScale | None = None
    spaces: Spaces
    entropy_coefficient: float = Field(0.0, ge=0)
    """That of a SAC or a TQC."""
    has_sde_net: bool = False
    """Whether its version still heeded `sde_net_arch`."""
    ends_at_time_limit: bool = False
    """Whether its version took a time limit for a terminal state."""


class SavedModel(NamedTuple):
    settings: SavedSettings
    weights: Arrays
    statistics: Statistics
    last_step: LastStep
    """Empty unless only the environment can show whether statistics are missing."""


def without_pickles(
    name: str, content: bytes, path: Path, statistics: Statistics | None = None
) -> bytes:
    """What a checkpoint carries: a zip of the text and the arrays. `path` is where it lay.

    Its `statistics` are looked for there, unless they are given.
    """
    with readable(name, _KIND):
        members = zip_members(content)
        if _WEIGHTS in members:
            return content
        if "data" not in members or "policy.pth" not in members:
            raise ValueError("it lacks 'data' or 'policy.pth', which `model.save` writes")
        data, tensors = read_data(members["data"]().read()), _tensors(members, "policy.pth")
        arrays = {key: each for key, each in tensors.items() if "_target." not in key}
        record = Record.of(data)
        text: dict[str, Any] = {
            k: _as_text(data[k]) for k in ("policy_class", "policy_kwargs", "gamma") if k in data
        }
        text["spaces"] = record.spaces.model_dump()
        if "target_entropy" in data:
            text["entropy_coefficient"] = _entropy_coefficient(data, members)
        version = members[_VERSION]().read() if _VERSION in members else b"0."
        text["has_sde_net"] = version.startswith((b"0.", b"1.0", b"1.1.", b"1.2."))
        older = (b"0.", b"1.0") if "tau" in data else (b"0.", b"1.0", b"1.1.", b"1.2.", b"1.3.")
        text["ends_at_time_limit"] = version.startswith(older)
        if statistics := statistics or find_statistics(path, members, record):
            text["scaled"], scale = statistics.scales_rewards, statistics.reward_scale
            text["reward_scale"] = scale.model_dump() if scale else None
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


def _tensors(members: Members, name: str) -> Arrays:
    content = members[name]().read()
    try:
        return read_tensors(content)
    except Exception:
        raise ValueError(f"its '{name}' is damaged, or holds more than weights") from None


def _entropy_coefficient(data: dict[str, Any], members: Members) -> float:
    """A learned one is among the variables, whose file older versions named otherwise."""
    if not str(data["ent_coef"]).startswith("auto"):
        return float(data["ent_coef"])
    name = "tensors.pth" if "tensors.pth" in members else "pytorch_variables.pth"
    return math.exp(_tensors(members, name)["log_ent_coef"].item())
