"""What `VecNormalize` does to observations, from the files that hold its statistics."""

import math
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field

from jdrl_gui.base.archives import are_finite, read_npz, readable
from jdrl_gui.base.arrays import Array, Arrays, group
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import read_bytes
from jdrl_gui.base.options import Options
from jdrl_gui.policies.inert_pickles import read_pickle
from jdrl_gui.policies.sb3_spaces import WHOLE, Parts, by_key

LARGEST_FILE = 64 << 20


class RewardScale(Options):
    """`VecNormalize` divides each reward by `divisor`, and then clips it to ±`clip`."""

    divisor: float = Field(gt=0)
    clip: float = Field(gt=0)

    @classmethod
    def of(cls, variance: float, epsilon: float, clip: float) -> Self | None:
        """From the variance of the discounted sums of rewards. None if the numbers are unsound."""
        with suppress(ValueError, TypeError):
            return cls(divisor=math.sqrt(variance + epsilon), clip=min(clip, sys.float_info.max))
        return None


class Statistics(NamedTuple):
    """A saved `VecNormalize`."""

    means: Arrays
    variances: Arrays
    """By key, for those parts of an observation that are normalised."""
    clip: float = 10.0
    epsilon: float = 1e-8
    scales_rewards: bool = True
    """This is assumed, unless the file says otherwise."""
    last_observations: Arrays | None = None
    """As the environments gave them, just before it was saved."""
    reward_scale: RewardScale | None = None
    """If it is known for the time at which the model was saved."""
    frames: int = 1
    """How many observations `VecFrameStack` joined, once they were normalised."""

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        means, variances = (
            {WHOLE: arrays[name]} if name in arrays else group(arrays, name)
            for name in ("mean", "var")
        )
        limits = {
            name: arrays[name].item() for name in ("clip", "epsilon", "frames") if name in arrays
        }
        return cls(means, variances, **limits)

    @property
    def arrays(self) -> Arrays:
        arrays = {"clip": np.array([self.clip]), "epsilon": np.array([self.epsilon])}
        if self.frames > 1:
            arrays["frames"] = np.array([self.frames])
        for name, table in (("mean", self.means), ("var", self.variances)):
            arrays |= {f"{name}/{k}" if k else name: np.array(x, float) for k, x in table.items()}
        return arrays

    @property
    def is_sound(self) -> bool:
        finite = all(map(are_finite, [*self.means.values(), *self.variances.values()]))
        positive = finite and all(np.all(each >= 0) for each in self.variances.values())
        return positive and self.clip > 0 and 0 <= self.epsilon < np.inf

    def stacked(self, frames: int) -> Self:
        """For so many observations, joined along their last axis."""
        means, variances = (
            {key: np.tile(each, frames) for key, each in table.items()}
            for table in (self.means, self.variances)
        )
        return self._replace(means=means, variances=variances, frames=frames)

    def have_shapes_of(self, parts: Parts) -> bool:
        return all(
            key in parts and mean.shape == self.variances[key].shape == parts[key].shape
            for key, mean in self.means.items()
        )

    def normalised(self, batch: Arrays) -> Arrays:
        changed = dict(batch)
        for key, mean in self.means.items():
            with np.errstate(all="ignore"):
                scaled = (batch[key] - mean) / np.sqrt(self.variances[key] + self.epsilon)
                changed[key] = scaled.clip(-self.clip, self.clip).astype(np.float32)
            if self.frames > 1:
                changed[key][_padding(batch[key], self.frames)] = 0
        return changed


def _padding(stacks: Array, count: int) -> Array:
    """Which entries stand for frames from before the reset. Those are +0, and lead the rest."""
    frames = stacks.reshape(len(stacks), -1, count, stacks.shape[-1] // count)
    empty = ((frames == 0) & ~np.signbit(frames)).all((1, 3), keepdims=True)
    empty[:, :, -1] = False
    return np.broadcast_to(np.logical_and.accumulate(empty, 2), frames.shape).reshape(stacks.shape)


def read_statistics(name: str, content: bytes) -> Statistics:
    """From what `VecNormalize.save` wrote."""
    with readable(name, "the statistics of VecNormalize"):
        kind, saved = read_pickle(content)
        if kind != "VecNormalize":  # a subclass may normalise in a way of its own
            raise ValueError(
                f"it holds a {kind}. Load the model with it in a module, and give module:model"
            )
        running: Mapping[str, Any] = saved["obs_rms"] if saved["norm_obs"] else {}
        if isinstance(running.get("mean"), np.ndarray):
            running = {WHOLE: running}
        elif running and saved.get("norm_obs_keys") is not None:
            running = {key: running[key] for key in saved["norm_obs_keys"]}
        means, variances = ({k: x[name] for k, x in running.items()} for name in ("mean", "var"))
        clip = min(float(saved["clip_obs"]), np.finfo(float).max)
        statistics = Statistics(by_key(means), by_key(variances), clip, float(saved["epsilon"]))
        if not statistics.is_sound:
            raise ValueError("it holds numbers that are not finite, or a variance below 0")
        last = saved.get("old_obs")
        last = by_key(last) if last is not None and len(last) else None
        scale = RewardScale.of(saved["ret_rms"]["var"], statistics.epsilon, saved["clip_reward"])
        return statistics._replace(
            scales_rewards=bool(saved["norm_reward"]), last_observations=last, reward_scale=scale
        )


def read_npz_statistics(path: Path) -> Statistics:
    """From the user's own NAME.normalize.npz, which does not say whether rewards were scaled."""
    found = read_npz(path.name, read_bytes(path, LARGEST_FILE), ("mean", "var", "clip"))
    if found and not {"mean", "var"} <= found.keys():
        raise JdrlError(f"{path} must hold both 'mean' and 'var', or no arrays at all.")
    if all(map(are_finite, found.values())) and np.size(found.get("clip", 1)) == 1:
        statistics = Statistics.from_arrays({k: np.asarray(x, float) for k, x in found.items()})
        if statistics.is_sound:
            return statistics
    raise JdrlError(f"{path} must hold finite numbers: no 'var' below 0, and one 'clip' above 0.")
