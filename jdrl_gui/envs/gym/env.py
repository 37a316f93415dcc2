"""A Gymnasium environment whose chance is taken from each step's draw."""

import copy
import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gymnasium
import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import FAULTS, Exited, JdrlError, blame
from jdrl_gui.base.machine import hangs
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.gym import generators
from jdrl_gui.envs.gym.actions import Actions
from jdrl_gui.envs.gym.observations import Reader
from jdrl_gui.envs.stateful_env import StatefulEnv, StepResult

PROTOCOL = ("save_state", "restore_state")
_WRAPPERS_OWN = ("_cached_spec", "_saved_kwargs", "_metadata")
_FIVE_PARTS = "A step must return five parts: (observation, reward, terminated, truncated, info)."


class GymnasiumEnv(StatefulEnv):
    """If it `renews`, each episode is played by a new instance."""

    _layers: list[gymnasium.Env[Any, Any]]
    _nested: dict[str, generators.Generator]
    _has_reset: bool

    def __init__(
        self,
        name: str,
        make: Callable[[], gymnasium.Env[Any, Any]],
        read: Reader,
        actions: Actions,
        renews: bool = False,
    ) -> None:
        self._name, self._make, self._read, self._actions = name, make, read, actions
        self._renews = renews
        self.observation: Any = None
        """The latest, as the environment gave it."""
        self._renew()

    def reset(self, seed: int) -> StepResult:
        if self._renews and self._has_reset:
            self._renew()
        with self._blamed("reset"):
            # Those that a reset will replace are not worth searching for again.
            generators.reseed(generators.attributes(self._layers), self._nested, seed)
            given = self.env.reset(seed=seed)
            self._has_reset = self._stale = True
            if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)):
                raise JdrlError("It must return two parts: (observation, info).")
            return self._result(*given)

    def step(self, action: int, draws: Array) -> StepResult:
        with self._blamed("step"):
            every = self._reseeded(draws)
            before = list(map(generators.position, every))
            observation, reward, ended, cut, info = _five_parts(
                self.env.step(self._actions[action])
            )
            drew = before != list(map(generators.position, every))
            return self._result(observation, info, reward, bool(ended), bool(cut), drew)

    def skip(self, action: int, draws: Array) -> None:
        with self._blamed("step"):
            self._reseeded(draws)
            self.env.step(self._actions[action])

    def save(self) -> Any:
        with self._blamed("save_state"):
            own = copy.deepcopy((self.env.get_wrapper_attr("save_state")(), self.observation))
            return *own, [self._copied(vars(each)) for each in self._outer]

    def restore(self, saved: Any) -> None:
        if not self._has_reset:
            self.reset(0)
        with self._blamed("restore_state"):
            for wrapper, state in zip(self._outer, saved[2], strict=True):
                vars(wrapper).update(self._copied(state))
            self.env.get_wrapper_attr("restore_state")(copy.deepcopy(saved[0]))
        self.observation, self._stale = saved[1], True

    @property
    def wrappers(self) -> list[str]:
        return [type(each).__name__ for each in self._layers[:-1]]

    def suspects(self, other: StatefulEnv) -> list[str]:
        assert isinstance(other, GymnasiumEnv)
        found = []
        for own, theirs in zip(self._layers[:-1], other._layers, strict=False):
            for name, value in self._copied(vars(own)).items():
                with suppress(Exception):  # the bytes are only compared
                    if pickle.dumps(value) != pickle.dumps(copy.deepcopy(vars(theirs)[name])):
                        found.append(type(own).__name__)
        return list(dict.fromkeys(found))

    def _reseeded(self, draws: Array) -> list[generators.Generator]:
        """A draw below 0 is a step that format 1 first stored, when no nested generator was set."""
        if self._stale:
            self._nested, self._stale = generators.nested(self._layers), False
        direct, nested = generators.attributes(self._layers), self._nested
        generators.reseed(direct, nested if draws[0] >= 0 else {}, int(draws[0] % 1 * 2**32))
        return [*direct, *nested.values()]

    def _renew(self) -> None:
        self.env, self._has_reset, self._stale = self._make(), False, False
        self.restores = all(map(self.env.has_wrapper_attr, PROTOCOL))
        self._layers = layers = [self.env]
        while isinstance(layers[-1], gymnasium.Wrapper):
            layers.append(layers[-1].env)
        savers = (n for n, each in enumerate(layers) if hasattr(each, PROTOCOL[0]))
        self._outer = layers[: next(savers, 0)]
        """The wrappers that `save_state` does not answer for."""
        self._nested = generators.nested(layers)
        masked = self.env.has_wrapper_attr("action_masks")
        self._masks = self.env.get_wrapper_attr("action_masks") if masked else None

    def _copied(self, members: dict[str, Any]) -> dict[str, Any]:
        """What a wrapper's steps may change, as far as that can be copied."""
        fixed, found = (gymnasium.Env, gymnasium.Space, generators.Generator), {}
        for name, each in members.items():
            if not (isinstance(each, fixed) or callable(each) or name in _WRAPPERS_OWN):
                with suppress(Exception):
                    found[name] = copy.deepcopy(each, {id(layer): layer for layer in self._layers})
        return found

    def _result(self, observation: Any, info: Any, *outcome: Any) -> StepResult:
        self.observation = observation
        result = StepResult(seen := self._read(observation), *outcome)
        given = info.get("action_mask") if isinstance(info, dict) else None
        if not result.terminated and (given is not None or self._masks):
            flags = self._masks() if given is None and self._masks else given
            mask = self._actions.mask(flags, by_method=given is None)
            if not (mask.any() or result.truncated):
                raise JdrlError("Its action mask leaves no action, and the episode has not ended.")
            result = result._replace(mask=mask if mask.any() else None)
        return result._replace(raw=copy.deepcopy(observation)) if seen.ndim == 1 else result

    @contextmanager
    def _blamed(self, method: str) -> Iterator[None]:
        carry_on()
        try:
            with hangs.Call(self._name):
                yield
        except FAULTS as error:
            cause = blame(error)
            if "not enough values to unpack (expected 5" in cause:  # met by a wrapper first
                cause += f". {_FIVE_PARTS}"
            kind = Exited if isinstance(error, SystemExit) else JdrlError
            raise kind(f"{self._name} failed in {method}(). {cause}") from error


def _five_parts(given: Any) -> tuple[Any, float, Any, Any, Any]:
    if not isinstance(given, tuple | list) or len(given) != 5:
        what = f"{len(given)} parts" if isinstance(given, tuple | list) else type(given).__name__
        raise JdrlError(f"It returned {what}. {_FIVE_PARTS}")
    observation, reward, ended, cut, info = given
    try:
        paid = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        raise JdrlError(
            f"The reward must be one number, and it is {reward!r}. Weigh a vector's parts into one."
        ) from None
    if not math.isfinite(paid):
        raise JdrlError(f"The reward must be finite, and it is {paid}.")
    return observation, paid, ended, cut, info
