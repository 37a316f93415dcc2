"""Stable-Baselines3's zip files, read with no unpickling and without that library."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy
from pydantic import Field

from jdrl_gui.base.archives import add_member, are_finite, read_npz, readable, zip_members
from jdrl_gui.base.arrays import Arrays, under
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.base.options import Options

_WEIGHTS = "policy.safetensors"
_STATISTICS = ("mean", "var", "clip")
_KIND, _PICKLED_STATISTICS = "a Stable-Baselines3 zip", "vecnormalize.pkl"


class SavedSettings(Options):
    """A model's, as far as they are text."""

    policy_class: dict[str, Any]
    policy_kwargs: dict[str, Any]
    observation_space: dict[str, Any]
    action_space: dict[str, Any]
    gamma: float = Field(ge=0, le=1)
    scaled: bool
    """Whether it was trained under `VecNormalize`."""


class SavedModel(NamedTuple):
    settings: SavedSettings
    arrays: Arrays
    """The policy's weights, and any of `VecNormalize`'s statistics under "normalize/"."""


def without_pickles(name: str, content: bytes, path: Path) -> bytes:
    """What a checkpoint carries: a zip of the text and the weights. `path` is where it lay."""
    with readable(name, _KIND):
        members = zip_members(content)
        if _WEIGHTS in members:
            return content
        if "data" not in members or "policy.pth" not in members:
            raise ValueError("it lacks 'data' or 'policy.pth', which `model.save` writes")
        data, weights = _table(members["data"]().read()), _weights(members["policy.pth"]().read())
        text = {key: _unpickled(data[key]) for key in SavedSettings.fields() if key in data}
    statistics = _statistics(name, data, path, _PICKLED_STATISTICS in members)
    text["scaled"] = statistics is not None
    arrays = weights | under("normalize", statistics or {})
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        add_member(archive, "data", json.dumps(text).encode())
        add_member(archive, _WEIGHTS, safetensors.numpy.save(arrays))
    return packed.getvalue()


def read_model(name: str, content: bytes) -> SavedModel:
    """From what `without_pickles` gave."""
    with readable(name, _KIND):
        members = zip_members(content)
        arrays = safetensors.numpy.load(members[_WEIGHTS]().read())
        for key in (key for key in arrays if not are_finite(arrays[key])):
            raise ValueError(f"its '{key}' holds numbers that are not finite")
        try:
            return SavedModel(SavedSettings.checked(_table(members["data"]().read())), arrays)
        except JdrlError as error:
            raise ValueError(str(error).rstrip(".")) from None


def _table(content: bytes) -> dict[str, Any]:
    if not isinstance(data := json.loads(content), dict):
        raise ValueError("its 'data' is not a table")
    return data


def _unpickled(value: Any) -> Any:
    """The text that is written beside each pickle."""
    if not isinstance(value, dict):
        return value
    return {key: _unpickled(each) for key, each in value.items() if key != ":serialized:"}


def _weights(content: bytes) -> Arrays:
    import torch  # slow to import

    try:
        state = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
        if any(each.is_complex() for each in state.values()):
            raise ValueError
        return {k: v.float().numpy().copy() for k, v in state.items() if "_target." not in k}
    except Exception:
        raise ValueError("its 'policy.pth' is damaged, or holds more than weights") from None


def _statistics(name: str, data: dict[str, Any], path: Path, pickled: bool) -> Arrays | None:
    """None unless it was trained under `VecNormalize`."""
    beside = path.with_suffix(".normalize.npz")
    if beside.exists():
        found = read_npz(beside.name, read_bytes(beside, 64 << 20), _STATISTICS)
        if found and not {"mean", "var"} <= found.keys():
            raise JdrlError(f"{beside} must hold both 'mean' and 'var', or no arrays at all.")
        sound = all(map(are_finite, found.values())) and np.all(found.get("var", 0) >= 0)
        if not (sound and np.size(limit := found.get("clip", 1)) == 1 and limit > 0):
            raise JdrlError(
                f"{beside} must hold finite numbers: no 'var' below 0, and one 'clip' above 0."
            )
        found |= {"clip": np.ravel(limit)} if "clip" in found else {}
        return {key: np.asarray(each, float, "C") for key, each in found.items()}
    # An off-policy algorithm keeps the original observation in any case, so there it says nothing.
    kept = data.get("_last_original_obs") is not None and "n_steps" in data and "tau" not in data
    near = path.parent / _PICKLED_STATISTICS, path.with_suffix("") / _PICKLED_STATISTICS
    if kept or pickled or any(each.exists() for each in near):
        raise JdrlError(
            f"{name} seems to have been trained under VecNormalize, whose statistics are saved "
            "apart as a pickle. Load that as `env`, and run "
            f'np.savez("{beside}", mean=env.obs_rms.mean, var=env.obs_rms.var, clip=env.clip_obs). '
            "If its observations were not normalised, save that file with no arrays."
        )
    return None
