"""The spaces that a Stable-Baselines3 agent was trained on, and whether an environment suits."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.options import Options
from jdrl_gui.envs.simulator import Simulator

WHOLE = ""
"""The key of an observation that is not a Dict."""
_LARGEST = float(np.finfo(np.float32).max)


class Part(Options):
    """A space, or one key of a Dict."""

    kind: Literal["Box", "Discrete", "MultiDiscrete", "MultiBinary"]
    shape: tuple[int, ...]
    dtype: str
    low: tuple[float, ...]
    high: tuple[float, ...]
    """The least and the greatest value of each entry. A Box has one of each if all are alike."""

    @classmethod
    def of(cls, space: Mapping[str, Any]) -> Self:
        """From the attributes of a space, by any version of Gym or Gymnasium."""
        shape = tuple(map(int, space.get("_shape", space.get("shape")) or ()))
        if "low" in space:
            kind = "Box"
            low, high = (np.unique(x) if np.min(x) == np.max(x) else x for x in _bounds(space))
        elif "nvec" in space or ("n" in space and not shape):
            kind = "MultiDiscrete" if "nvec" in space else "Discrete"
            counts = np.ravel(space.get("nvec", space.get("n"))).astype(int)
            low = np.zeros_like(counts) + np.ravel(space.get("start", 0))
            high = low + counts - 1
        elif "n" in space:
            kind, low, high = "MultiBinary", np.zeros(1), np.ones(1)
        else:
            raise ValueError("Stable-Baselines3 does not support Tuple, text or nested Dict spaces")
        limits = {"low": low.tolist(), "high": high.tolist()}
        return cls.model_validate(
            {"kind": kind, "shape": shape, "dtype": str(space["dtype"])} | limits
        )

    def __str__(self) -> str:
        if self.is_counted:
            counts, starts = self.counts, [int(each) for each in self.low]
            one = self.kind == "Discrete"
            start = f", start={starts[0] if one else starts}" if any(starts) else ""
            return f"{self.kind}({counts[0] if one else counts}{start})"
        if self.kind == "MultiBinary":
            return f"MultiBinary({self.shape})"
        low, high = min(self.low), max(self.high)
        low, high = (x if abs(x) < _LARGEST / 4 else x * np.inf for x in (low, high))
        return f"Box({low:g}, {high:g}, {self.shape}, {self.dtype})"

    @property
    def is_counted(self) -> bool:
        return self.kind in ("Discrete", "MultiDiscrete")

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def counts(self) -> list[int]:
        if self.kind == "MultiBinary":
            return [2] * self.size
        return [int(high - low) + 1 for low, high in zip(self.low, self.high, strict=True)]

    @property
    def is_image(self) -> bool:
        """By that library's rule."""
        whole_range = (self.dtype, self.low, self.high) == ("uint8", (0,), (255,))
        return len(self.shape) == 3 and whole_range

    @property
    def channels_first(self) -> Self:
        return self.model_copy(update={"shape": (*self.shape[2:], *self.shape[:2])})

    def holds(self, batch: Array) -> Array:
        """[batch, entries]: which lie within the bounds."""
        rows = batch.reshape(len(batch), -1)
        return np.asarray((rows >= np.array(self.low)) & (rows <= np.array(self.high)))


def _bounds(space: Mapping[str, Any]) -> list[Array]:
    return [np.ravel(space[end]).astype(float).clip(-_LARGEST, _LARGEST) for end in ("low", "high")]


Parts = dict[str, Part]
"""An observation space, in the order of its keys."""


def parts_of(space: Any) -> Parts:
    """From a space, or from the attributes that `read_pickle` gives of one."""
    attributes = _attributes(space)
    if isinstance(named := attributes.get("spaces"), Mapping):
        return {str(key): Part.of(_attributes(each)) for key, each in named.items()}
    return {WHOLE: Part.of(attributes)}


def _attributes(space: Any) -> Mapping[str, Any]:
    return space if isinstance(space, dict) else vars(space)


def by_key(observations: Any) -> Arrays:
    """A batch as that library holds it, with a key even if it is not a Dict."""
    named = observations if isinstance(observations, Mapping) else {WHOLE: observations}
    return {str(key): np.asarray(each) for key, each in named.items()}


def stacked(observations: Sequence[Any], parts: Parts) -> Arrays:
    """In the dtypes that the environment declares, as that library's VecEnv would hold them."""
    if WHOLE in parts:
        rows = {WHOLE: observations}
    else:
        named = [{str(key): each for key, each in x.items()} for x in observations]
        rows = {key: [each[key] for each in named] for key in parts}
    return {k: np.array(rows[k]).astype(x.dtype).reshape(-1, *x.shape) for k, x in parts.items()}


def laid_out(batch: Array, shape: Sequence[int]) -> Array:
    """With the channels of its images first, if that is what gives them this shape."""
    if batch.ndim == 4 and batch.shape[1:] != tuple(shape):
        return np.moveaxis(batch, 3, 1)
    return batch


class Spaces(Options):
    observations: Parts
    actions: Part
    assumed: bool = False
    """They were not recorded, and are the environment's own. So there is nothing to check."""

    @classmethod
    def of(cls, observation_space: Any, action_space: Any) -> Self:
        return cls(observations=parts_of(observation_space), actions=parts_of(action_space)[WHOLE])

    def action_fault(self, env: Simulator) -> str:
        """Why the network's outputs cannot stand for the environment's actions, or ""."""
        own, vectors = self.actions, env.vector_actions
        if vectors and not vectors.whole:
            bounds = {"low": vectors.low, "high": vectors.high, "dtype": vectors.dtype}
            given = Part.of(bounds | {"shape": (vectors.size,)})
            alike = (own.kind, own.size) == ("Box", given.size) and all(
                np.allclose(x, y) for x, y in ((own.low, given.low), (own.high, given.high))
            )
            return "" if alike else f"its actions are {own}, and the environment's {given}"
        if own.kind == "Box":
            return f"its actions are {own}, and the environment's are discrete"
        spans = vectors.high - vectors.low if vectors else np.ptp(env.raw.action_values, axis=0)
        if own.counts not in (counts := [int(each) + 1 for each in spans], [len(env.actions)]):
            return f"it has {own.counts} actions, and the environment has {counts}"
        return ""

    def fault(self, env: Simulator) -> str:
        """Why the environment is not one that the agent was trained on, or ""."""
        if self.assumed:
            return ""
        if fault := self.action_fault(env):
            return fault
        vectors = env.vector_actions
        firsts = vectors.low if vectors else env.raw.action_values[0]
        if self.actions.is_counted and any(firsts) and not any(self.actions.low):
            listed = ", ".join(f"{each:g}" for each in firsts)
            return f"its actions start at 0, and the environment's at {listed}"
        try:
            given = parts_of(env.raw.observation_space)
        except ValueError as error:
            return f"the environment's observations are {env.raw.observation_space}, and {error}"
        if given.keys() != self.observations.keys():
            own, other = (_outline(each) for each in (self.observations, given))
            return f"its observations are {own}, and the environment's are {other}"
        starts = stacked(env.raw.observations(env.start(1, np.random.default_rng(0))), given)
        for key, saved in self.observations.items():
            if not _suits(saved, given[key], starts[key]):
                which = f"'{key}' " if key else ""
                return f"its {which}observations are {saved}, and the environment's {given[key]}"
        return ""


def _outline(parts: Parts) -> str:
    return str(parts[WHOLE]) if WHOLE in parts else f"a Dict with the keys {list(parts)}"


def _suits(saved: Part, given: Part, starts: Array) -> bool:
    """Bounds may differ a little, as they do between versions of one environment."""
    if saved.is_counted or given.is_counted:
        return (saved.kind, saved.low, saved.high) == (given.kind, given.low, given.high)
    # The order is ignored, as VecFrameStack orders its bounds differently from its entries.
    same_bounds = sorted(saved.low) == sorted(given.low) and sorted(saved.high) == sorted(
        given.high
    )
    # VecNormalize declares an image as floats between the limits that it clips to.
    normalised = given.is_image and saved.dtype == "float32" and saved.low == (-saved.high[0],)
    turned = (saved.is_image or given.is_image) and given.channels_first.shape == saved.shape
    if saved.shape != given.shape and not turned:
        return False
    if np.dtype(saved.dtype).kind != "f" and (starts % 1).any():
        return False
    if same_bounds or normalised:
        return True
    rescaled = saved.low in ((0,), (-1,)) and saved.high == (1,)
    if rescaled or saved.is_image or given.is_image:
        return False
    return bool(saved.holds(starts).all() or not given.holds(starts).all())
