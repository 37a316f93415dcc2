"""A Gymnasium environment's actions, as one list or as vectors, with their names and masks."""

import enum
import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.vector_actions import Action, VectorActions

MOST_ACTIONS = 64


def actions_of(
    name: str, env: gymnasium.Env[Any, Any], names: str | None, from_zero: bool | None
) -> "Actions":
    """Describe the action space: as a list if the actions are few, and otherwise as vectors."""
    space = env.action_space
    if isinstance(space, spaces.Discrete):
        if space.n > MOST_ACTIONS:
            raise JdrlError(f"{name} has {space.n:,} actions, and the limit is {MOST_ACTIONS}.")
        low, high = np.ravel(space.start), np.ravel(space.start + space.n - 1)
    elif isinstance(space, spaces.MultiDiscrete):
        low, high = space.start.ravel(), (space.start + space.nvec - 1).ravel()
    elif isinstance(space, spaces.MultiBinary):
        low, high = np.zeros(size := math.prod(space.shape), int), np.ones(size, int)
    elif isinstance(space, spaces.Box):
        return Vectors(name, env, space.low.ravel(), space.high.ravel(), names)
    else:
        raise JdrlError(
            f"{name} has composite actions. Wrap it so that its action_space is Discrete, "
            "MultiDiscrete, MultiBinary or Box."
        )
    counts, low = (high - low + 1).tolist(), 0 * low if from_zero else low
    if math.prod(counts) > MOST_ACTIONS:
        return Vectors(name, env, low, low + counts - 1, names)
    return Listed(name, env, low.tolist(), counts, names)


class Vectors:
    """Each action is a flat float64 array."""

    names: tuple[str, ...] = ()

    def __init__(
        self, name: str, env: gymnasium.Env[Any, Any], low: Array, high: Array, names: str | None
    ) -> None:
        space = env.action_space
        self._shape, self._dtype, self.values = space.shape, space.dtype, list[list[int]]()
        own = [f"a{axis}" for axis in range(len(low))] if len(low) > 1 else ["a"]
        if len(joints := _joint_names(env)) == len(set(joints) - {""}) == len(low):
            own = joints
        own = [each.strip() for each in names.split(",")] if names else own
        if not len(own) == len(set(own) - {""}) == len(low):
            raise JdrlError(
                f"The environment setting action_names must give {len(low)} different names, one "
                "for each dimension of the action."
            )
        if not (low < high).any():
            raise JdrlError(f"The action space of {name} allows only one action.")
        self.vectors = VectorActions(
            low.astype(float), high.astype(float), tuple(own), np.dtype(space.dtype)
        )

    def __getitem__(self, action: Action) -> Any:
        """As the environment takes it. It is a copy, as an environment may change it."""
        return np.array(action, self._dtype).reshape(self._shape or ())

    @property
    def lookup(self) -> Callable[[Any], Any]:
        return self.__getitem__

    def mask(self, given: Any, by_method: bool) -> Array:
        """A flag for each value of each choice in turn, which only a policy reads."""
        flags = np.concatenate(list(map(np.ravel, given if isinstance(given, tuple) else [given])))
        if not 0 < len(flags) == self.vectors.mask_size or not np.isin(flags, (0, 1)).all():
            raise JdrlError(
                f"Its action mask is {given}, and must hold a 0 or a 1 for each value of each "
                "discrete choice."
            )
        return flags.astype(bool)


class Listed:
    """Several choices are flattened, with the last varying fastest."""

    vectors = None

    def __init__(
        self,
        name: str,
        env: gymnasium.Env[Any, Any],
        firsts: list[int],
        counts: list[int],
        names: str | None,
    ) -> None:
        self._space, self.counts, count = env.action_space, counts, math.prod(counts)
        self._choices = np.array(list(np.ndindex(*self.counts)))
        self.values: list[list[int]] = (self._choices + firsts).tolist()
        own = [each.strip() for each in names.split(",")] if names else _own_names(env, count)
        self.names = tuple(own or ("-".join(map(str, each)) for each in self.values))
        if not len(self.names) == len(set(self.names) - {""}) == count:
            source = (
                "The environment setting action_names"
                if names
                else f"{name}'s get_action_meanings()"
            )
            raise JdrlError(f"{source} must give {count} different names.")

    def __getitem__(self, action: Any) -> Any:
        """As the environment takes it."""
        if isinstance(self._space, spaces.Discrete):
            return self.values[action][0]
        return np.array(self.values[action], self._space.dtype).reshape(self._space.shape or ())

    @property
    def lookup(self) -> Callable[[Any], Any]:
        """A faster version of indexing, for the inner loop."""
        single = isinstance(self._space, spaces.Discrete)
        return [each[0] for each in self.values].__getitem__ if single else self.__getitem__

    def mask(self, given: Any, by_method: bool) -> Array:
        """Read a mask with a flag for each action, or for each value of each choice in turn.

        If both have the same length, a method's mask is read as the latter, as MaskablePPO does.
        """
        flags = np.concatenate(list(map(np.ravel, given if isinstance(given, tuple) else [given])))
        if len(self.counts) > 1 and len(flags) == sum(self.counts):
            if len(flags) == len(self.names) and not (by_method or isinstance(given, tuple)):
                raise JdrlError(
                    "Its action mask is ambiguous: it could have one entry per joint action, or "
                    "one per value of each discrete choice. Give a tuple, with one mask for each "
                    "choice."
                )
            offsets = np.cumsum([0, *self.counts[:-1]])
            return np.asarray(flags[self._choices + offsets].all(1))
        if len(flags) != len(self.names) or not np.isin(flags, (0, 1)).all():
            raise JdrlError(
                f"Its action mask is {given}, and must hold a 0 or a 1 for each of the "
                f"{len(self.names)} actions."
            )
        return flags.astype(bool)


Actions = Listed | Vectors


def _joint_names(env: gymnasium.Env[Any, Any]) -> list[str]:
    """What each of a MuJoCo model's actuators drives, where the action goes straight to those."""
    model = getattr(env.unwrapped, "model", None)
    if not hasattr(model, "actuator_trnid") or env.action_space is not env.unwrapped.action_space:
        return []
    assert model is not None
    actuators = [model.actuator(index) for index in range(model.nu)]
    on_joint = 0  # mjTRN_JOINT
    names = [
        x.name or (model.joint(x.trnid[0]).name if x.trntype[0] == on_joint else "")
        for x in actuators
    ]
    return [each.removesuffix("_joint") for each in names]


def _own_names(env: gymnasium.Env[Any, Any], count: int) -> Sequence[str] | None:
    if env.has_wrapper_attr("get_action_meanings"):
        names = list(env.get_wrapper_attr("get_action_meanings")())
        if all(isinstance(each, list | tuple) for each in names):  # one list for each choice
            return ["+".join(map(str, each)) for each in itertools.product(*names)] or [""]
        return list(map(str, names))
    listed = getattr(env.unwrapped, "actions", None)
    if isinstance(listed, enum.EnumType) and env.action_space is env.unwrapped.action_space:
        members: Mapping[str, Any] = listed.__members__
        if [each.value for each in members.values()] == list(range(count)):
            return list(members)
    return None
