"""A Gymnasium environment whose random generators are seeded from each step's draw."""

import copy
import itertools
import math
import pickle
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.copying import Members
from jdrl_gui.base.errors import FAULTS, Exited, JdrlError, blame
from jdrl_gui.base.machine import hangs
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.gym import generators
from jdrl_gui.envs.gym.actions import Actions
from jdrl_gui.envs.gym.frozen import Frozen
from jdrl_gui.envs.gym.mujoco_snapshots import MujocoSnapshots
from jdrl_gui.envs.gym.observations import Reader
from jdrl_gui.envs.gym.reset_draws import Recording, Redraw
from jdrl_gui.envs.stateful_env import StatefulEnv, StepResult, Trajectory
from jdrl_gui.envs.vector_actions import Action

OWN_DRAW = -1.0
"""The draw of a step that leaves the generators as they are. All steps before it have it too."""
PROTOCOL = ("save_state", "restore_state")
_WRAPPERS_OWN = ("_cached_spec", "_saved_kwargs", "_metadata")
_FIVE_PARTS = "A step must return five parts: (observation, reward, terminated, truncated, info)."


Env = gymnasium.Env[Any, Any]


@dataclass(frozen=True)
class Resets:
    """What an environment's `reset()` does."""

    seeds: bool = True
    """It passes its seed to `super().reset`. If not, jdrl seeds `np_random` for it."""
    carries: bool = False
    """An episode depends on earlier ones, as it does in a backtest or a curriculum."""
    reseeds: bool = True
    """Resets after the first are given a seed. If not, only its generators are seeded."""
    copies: bool = True
    """A copy of its attributes behaves like the original."""
    shared: Members = field(default_factory=dict)
    snapshots: bool = False
    """It is a MuJoCo environment that `MujocoSnapshots` restores exactly."""
    renews: bool = False
    """Each episode gets a new instance, because a used one would not repeat it exactly."""


class Opening(NamedTuple):
    """Whatever determines how an episode starts, apart from its seed."""

    origin: Frozen | None = None
    """A copy of the environment just before the reset, unless that was a new instance."""
    redraw: Redraw | None = None
    recorded: bool = False
    follows: bool = False
    """Whether it is not an instance's first reset, and so may be given no seed."""


def layers_of(env: Env) -> list[Env]:
    """Its wrappers from the outermost in, and then the environment itself."""
    layers = [env]
    while isinstance(layers[-1], gymnasium.Wrapper):
        layers.append(layers[-1].env)
    return layers


class GymnasiumEnv(StatefulEnv):
    layers: list[Env]
    recording: Recording
    """Of the latest reset whose opening asked for one."""
    _nested: dict[str, generators.Generator]
    _outer: list[Env]
    _stale: bool
    _masks: Callable[[], Any] | None
    _has_reset: bool

    def __init__(
        self, name: str, make: Callable[[], Env], read: Reader, actions: Actions, resets: Resets
    ) -> None:
        self.name, self._make, self.read, self.actions = name, make, read, actions
        self._resets = resets
        self.observation: Any = None
        """The latest, as the environment gave it."""
        self.info: Any = None
        self.kept: tuple[Trajectory | None, Any] = None, None
        """The last state that rollouts began at, and a `Frozen` or what was saved there."""
        self._streams: tuple[object, list[generators.Stream]] = None, []
        self._new: Frozen | None = None
        self.draws_from_nested = False
        """Whether a rollout has drawn from a generator that is no attribute of its own."""
        self._siblings: list[GymnasiumEnv] = []
        self._adopt(make())

    def reset(self, seed: int) -> StepResult:
        return self.begin(seed, None)

    def begin(self, seed: int, opening: Opening | None) -> StepResult:
        origin, redraw, recorded, follows = opening or Opening()
        if origin is not None:
            self.become(origin)
        elif self._resets.carries and self._has_reset:
            self._adopt(self._as_new())
        if self._resets.renews:
            self._renew()
        elif follows and not self._has_reset:
            self.reset(0)
        follows = follows or origin is not None
        if not (redraw or recorded):
            return self._reset(seed, follows, nullcontext())
        self.recording = Recording(redraw)
        return self._reset(seed, follows, self.recording.listening(self.layers))

    def next_episode(self, seed: int) -> StepResult:
        """A reset that keeps whatever the environment carries over from earlier episodes."""
        if self._resets.renews:
            self._renew()
        return self._reset(seed, self._has_reset, nullcontext())

    def next_opening(self) -> Opening | None:
        """Return the `Opening` with which `begin` would replay `next_episode`."""
        if not self._has_reset:
            return None
        copied = self._resets.carries and self._resets.copies
        return Opening(self.frozen() if copied else None, follows=True)

    def frozen(self, observed: bool = True, shared: Members | None = None) -> Frozen:
        """Serialise the current state, with the latest observation if `observed` is set."""
        names = self._resets.shared if shared is None else shared
        members = (vars(self.layers[index]).get(name) for index, name in names)
        with self.blamed("being copied"):
            frozen = Frozen((self.env, self.observation if observed else None), members)
        frozen.generators = self.nested_generators()
        return frozen

    def become(self, frozen: Frozen) -> None:
        """Become a copy of an instance that has already been played."""
        mode, (env, self.observation) = self.env.unwrapped.render_mode, frozen.thaw()
        if env.unwrapped.render_mode != mode:
            env.unwrapped.render_mode = mode
        self._adopt(env, frozen.generators)

    def thawed(self, frozen: Frozen) -> "GymnasiumEnv":
        """Make another instance from one of this one's frozen states. The two share generators."""
        twin = copy.copy(self)
        twin.env, twin.observation = frozen.thaw()
        twin.layers, twin._nested, twin._stale = layers_of(twin.env), frozen.generators, False
        twin._masks = self._masks and twin.env.get_wrapper_attr("action_masks")
        return twin

    def siblings(self) -> Iterator["GymnasiumEnv"]:
        """Yield as many other instances as are needed, and keep them for reuse."""
        for index in itertools.count():
            if index == len(self._siblings):
                parts = self.name, self._make, self.read, self.actions, self._resets
                self._siblings.append(GymnasiumEnv(*parts))
            yield self._siblings[index]

    def quick_parts(self, with_nested: bool) -> tuple[Any, ...]:
        """Its own `step`, what gives each action as that takes it, and its generators' streams."""
        nested = self.nested_generators() if with_nested else {}
        streams = generators.streams(generators.attributes(self.layers), nested)
        # That wrapper only refuses a step before the first reset.
        outermost = self.layers[type(self.env) is gymnasium.wrappers.OrderEnforcing]
        return outermost.step, self.actions.lookup, streams

    def shows(self, observation: Any) -> bool:
        """Whether that is its latest observation."""
        return np.array_equal(self.read(observation), self.read(self.observation))

    def shown(self, latest: StepResult) -> Any:
        return self.observation

    def numbers(self) -> dict[str, Array]:
        """All that it holds, by path."""
        return generators.numbers(self.layers)

    def step(self, action: Action, draws: Array) -> StepResult:
        with self.blamed("step"):
            every = self._reseeded(draws)
            before = list(map(generators.position, every))
            observation, reward, ended, cut, info = five_parts(self.env.step(self.actions[action]))
            drew = before != list(map(generators.position, every))
            return self._result(observation, info, reward, bool(ended), bool(cut), drew)

    def skip(self, action: Action, draws: Array) -> StepResult:
        with self.blamed("step"):
            self._reseeded(draws)
            self.observation, reward, ended, cut, _ = five_parts(
                self.env.step(self.actions[action])
            )
        return StepResult((), reward, bool(ended), bool(cut))

    def save(self) -> Any:
        with self.blamed("save_state"):
            if self.snapshots:
                return self.snapshots.save(self.observation)
            own = copy.deepcopy((self.env.get_wrapper_attr("save_state")(), self.observation))
            return *own, [self._copied(vars(each)) for each in self._outer]

    def restore(self, saved: Any) -> None:
        if not self._has_reset:
            self.reset(0)
        with self.blamed("restore_state"):
            if self.snapshots:
                self.observation, self._stale = self.snapshots.restore(saved), True
                return
            for wrapper, state in zip(self._outer, saved[2], strict=True):
                vars(wrapper).update(self._copied(state))
            self.env.get_wrapper_attr("restore_state")(copy.deepcopy(saved[0]))
        self.observation, self._stale = saved[1], True

    @property
    def wrappers(self) -> list[str]:
        return [type(each).__name__ for each in self.layers[:-1]]

    def suspects(self, other: StatefulEnv) -> list[str]:
        assert isinstance(other, GymnasiumEnv)
        found = []
        for own, theirs in zip(self.layers[:-1], other.layers, strict=False):
            for name, value in self._copied(vars(own)).items():
                with suppress(Exception):  # the bytes are only compared
                    if pickle.dumps(value) != pickle.dumps(copy.deepcopy(vars(theirs)[name])):
                        found.append(type(own).__name__)
        return list(dict.fromkeys(found))

    def _reseeded(self, draws: Array) -> list[generators.Generator]:
        """A draw of 1 or more is a rollout's, which seeds them in a quicker way."""
        direct, nested = found = generators.attributes(self.layers), self.nested_generators()
        if (draw := draws.item(0)) == OWN_DRAW:
            pass
        elif draw < 1:
            generators.reseed(direct, nested, int(draw * 2**32))
        else:
            if found != self._streams[0]:
                self._streams = found, generators.streams(direct, nested)
            generators.position_at(self._streams[1], draw)
        return [*direct, *nested.values()]

    def _reset(
        self, seed: int, follows: bool, listening: AbstractContextManager[None]
    ) -> StepResult:
        with self.blamed("reset"):
            seeded = self._resets.reseeds or not follows
            # Those that a seeded reset will replace are not worth searching for again.
            nested = self._nested if seeded else self.nested_generators()
            generators.reseed(generators.attributes(self.layers), nested, seed)
            with listening:
                given = self.env.reset(seed=seed if seeded else None)
            if not self._resets.seeds:  # generators are seeded by their order, and this one is last
                members = vars(self.layers[-1])
                members["_np_random"] = members.pop("_np_random")
            self._has_reset = self._stale = True
            if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)):
                raise JdrlError("It must return two parts: (observation, info).")
            return self._result(*given)

    def _renew(self) -> None:
        if self._has_reset:
            self._adopt(self._make())

    def _as_new(self) -> Env:
        """Make a fresh instance, by copying if possible, as a constructor may read from disk."""
        if not self._resets.copies:
            return self._make()
        if self._new is None:
            layers = layers_of(env := self._make())
            self._new = Frozen(env, (vars(layers[x]).get(name) for x, name in self._resets.shared))
        return self._new.thaw()  # type: ignore[no-any-return]

    def nested_generators(self) -> dict[str, generators.Generator]:
        if self._stale:
            self._nested, self._stale = generators.nested(self.layers), False
        return self._nested

    def _adopt(self, env: Env, nested: dict[str, generators.Generator] | None = None) -> None:
        """A new instance, or else one that has been played and has these generators in it."""
        self.env, self._has_reset, self._stale = env, nested is not None, False
        self.layers = layers = layers_of(env)
        # A saved state may leave out what is carried over, which a replay from a copy cannot.
        resets = self._resets
        self.snapshots = MujocoSnapshots(layers, resets.shared) if resets.snapshots else None
        saves = all(map(env.has_wrapper_attr, PROTOCOL))
        self.restores = resets.snapshots or (saves and not resets.carries)
        savers = (n for n, each in enumerate(layers) if hasattr(each, PROTOCOL[0]))
        self._outer = layers[: next(savers, 0)]
        """The wrappers whose state `save_state` does not cover."""
        if not self._resets.seeds:
            layers[-1].np_random  # noqa: B018 - or its first draw would make one, with no seed
        self._nested = generators.nested(layers) if nested is None else nested
        masked = env.has_wrapper_attr("action_masks")
        self._masks = env.get_wrapper_attr("action_masks") if masked else None

    def _copied(self, members: dict[str, Any]) -> dict[str, Any]:
        """What a wrapper's steps may change, as far as that can be copied."""
        fixed, found = (gymnasium.Env, gymnasium.Space, generators.Generator), {}
        for name, each in members.items():
            if not (isinstance(each, fixed) or callable(each) or name in _WRAPPERS_OWN):
                with suppress(Exception):
                    found[name] = copy.deepcopy(each, {id(layer): layer for layer in self.layers})
        return found

    def _result(self, observation: Any, info: Any, *outcome: Any) -> StepResult:
        self.observation, self.info = observation, info
        result = StepResult(seen := self.read(observation), *outcome)
        given = info.get("action_mask") if isinstance(info, dict) else None
        if not result.terminated and (given is not None or self._masks):
            flags = self._masks() if given is None and self._masks else given
            mask = self.actions.mask(flags, by_method=given is None)
            if not (mask.any() or result.truncated):
                raise JdrlError("Its action mask allows no action, but the episode has not ended.")
            result = result._replace(mask=mask if mask.any() else None)
        return result._replace(raw=copy.deepcopy(observation)) if seen.ndim == 1 else result

    def blamed(self, method: str) -> hangs.Call:
        """A `with` block for the environment's own code, whose errors name it and the method."""
        check_cancelled()
        call = _Blamed(self.name)
        call.method = method
        return call


class _Blamed(hangs.Call):
    __slots__ = ("method",)
    method: str

    def __exit__(self, kind: object = None, error: object = None, *_: object) -> None:
        super().__exit__()
        if isinstance(error, FAULTS) and not str(error).startswith(f"{self.name} failed in"):
            cause = blame(error)
            if "not enough values to unpack (expected 5" in cause:  # met by a wrapper first
                cause += f". {_FIVE_PARTS}"
            raised = Exited if isinstance(error, SystemExit) else JdrlError
            raise raised(f"{self.name} failed in {self.method}(). {cause}") from error


def five_parts(given: Any) -> tuple[Any, float, Any, Any, Any]:
    if not isinstance(given, tuple | list) or len(given) != 5:
        what = f"{len(given)} parts" if isinstance(given, tuple | list) else type(given).__name__
        raise JdrlError(f"It returned {what}. {_FIVE_PARTS}")
    observation, reward, ended, cut, info = given
    try:
        paid = float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except (TypeError, ValueError):
        raise JdrlError(
            f"The reward must be one number, and it is {reward!r}. Combine a vector reward into "
            "one number, for example by a weighted sum."
        ) from None
    if not math.isfinite(paid):
        raise JdrlError(f"The reward must be finite, and it is {paid}.")
    return observation, paid, ended, cut, info
