"""A Gymnasium environment's actions as one list, with their names and masks."""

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

MOST_ACTIONS = 64


class Actions:
    """Those of a `MultiDiscrete` space are flattened, with the last choice varying fastest."""

    def __init__(
        self, name: str, env: gymnasium.Env[Any, Any], names: str | None, from_zero: bool | None
    ) -> None:
        self._space = space = env.action_space
        if isinstance(space, spaces.Discrete):
            firsts, self.counts = [int(space.start)], [int(space.n)]
        elif isinstance(space, spaces.MultiDiscrete):
            firsts, self.counts = space.start.ravel().tolist(), space.nvec.ravel().tolist()
        else:
            kind = "continuous" if isinstance(space, spaces.Box) else "composite"
            raise JdrlError(
                f"{name} has {kind} actions, and a joint return needs a finite list of them. "
                "Wrap it so that its action_space is Discrete or MultiDiscrete."
            )
        if (count := math.prod(self.counts)) > MOST_ACTIONS:
            raise JdrlError(f"{name} has {count:,} actions, and the limit is {MOST_ACTIONS}.")
        self._choices = np.array(list(np.ndindex(*self.counts)))
        self.values: list[list[int]] = (self._choices + (0 if from_zero else firsts)).tolist()
        own = [each.strip() for each in names.split(",")] if names else _own_names(env, count)
        self.names = tuple(own or ("-".join(map(str, each)) for each in self.values))
        if not len(self.names) == len(set(self.names) - {""}) == count:
            source = (
                "The environment setting action_names"
                if names
                else f"{name}'s get_action_meanings()"
            )
            raise JdrlError(f"{source} must give {count} different names.")

    def __getitem__(self, action: int) -> Any:
        """As the environment takes it."""
        if isinstance(self._space, spaces.Discrete):
            return self.values[action][0]
        return np.array(self.values[action], self._space.dtype).reshape(self._space.shape or ())

    @property
    def lookup(self) -> Callable[[int], Any]:
        """The same, as quickly as can be."""
        single = isinstance(self._space, spaces.Discrete)
        return [each[0] for each in self.values].__getitem__ if single else self.__getitem__

    def mask(self, given: Any, by_method: bool) -> Array:
        """From a flag for each action, or for each value of each choice in turn.

        Where those are as many, a method's are the latter, as MaskablePPO reads them.
        """
        flags = np.concatenate(list(map(np.ravel, given if isinstance(given, tuple) else [given])))
        if len(self.counts) > 1 and len(flags) == sum(self.counts):
            if len(flags) == len(self.names) and not (by_method or isinstance(given, tuple)):
                raise JdrlError(
                    "Its action mask could be for each action, or for each value of each choice. "
                    "Give a tuple, with a mask for each choice."
                )
            offsets = np.cumsum([0, *self.counts[:-1]])
            return np.asarray(flags[self._choices + offsets].all(1))
        if len(flags) != len(self.names) or not np.isin(flags, (0, 1)).all():
            raise JdrlError(
                f"Its action mask is {given}, and must hold a 0 or a 1 for each of the "
                f"{len(self.names)} actions."
            )
        return flags.astype(bool)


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
