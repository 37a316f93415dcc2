"""A policy that remembers earlier observations. Each branch gets a copy of its memory."""

import hashlib
import pickle
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.copying import Members, copied, large_members, unchanged
from jdrl_gui.base.errors import FAULTS, JdrlError
from jdrl_gui.envs.gym import generators
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, as_states
from jdrl_gui.policies.recall import Recall

Ask = Callable[[Any, Any, bool], Array]
"""The scores that a policy object gives for an observation, which may be an episode's first."""

Recurrent = Callable[[list[Any], Array | None], tuple[Array, Array | None]]
"""From observations and an LSTM's state [2, layers, batch, width] to outputs and its next state."""


class NeedsSteps(JdrlError):
    """A policy has a memory, and the environment's states do not say how they were reached."""


class _Step(NamedTuple):
    memory: Any
    scores: Array


class Remembering(ABC):
    def __init__(self, name: str, env: Simulator) -> None:
        if not isinstance(env, StatefulSimulator):
            raise NeedsSteps(
                f"The policy {name} has a memory, so jdrl must play the environment through "
                "step(), without a transition table, and states cannot be given as text."
            )
        self._env, self._recall = env, Recall(env, self._update)

    def scores(self, states: Array) -> Array:
        """Each state's, from a memory of its episode so far."""
        return np.array([self._recall(each).scores for each in states[:, 0]])

    def running(self) -> Callable[[Array], Array]:
        """The same from one memory, which lives on through the episodes as in a user's own loop."""
        memory = self._copy(None)

        def scores(state: EnvState) -> Array:
            nonlocal memory
            memory, found = self._at(memory, state)
            return found

        return lambda states: np.array(list(map(scores, states[:, 0])))

    @abstractmethod
    def advance(self, seen: list[Any], state: Any, starts: Array) -> tuple[Array, Any]:
        """For `predict`: the scores of a batch, and the next `state`, which is None at first."""

    @abstractmethod
    def _copy(self, memory: Any) -> Any:
        """One that `_step` may change. None stands for the memory before any episode."""

    @abstractmethod
    def _step(self, memory: Any, seen: Any, first: bool) -> _Step: ...

    def _update(self, before: _Step | None, state: EnvState) -> _Step:
        return self._at(self._copy(before.memory if before else None), state)

    def _at(self, memory: Any, state: EnvState) -> _Step:
        [seen] = self._env.raw.observations(as_states([state]))
        return self._step(memory, seen, self._env.trajectory_of(state).depth == 0)


class ObjectMemory(Remembering):
    """The attributes of a user's object, which is only ever copied and so stays as it was given."""

    def __init__(self, name: str, env: Simulator, code: Any, ask: Ask, shared: Members) -> None:
        super().__init__(name, env)
        self._code, self._ask, self._shared = code, ask, shared

    def advance(self, seen: list[Any], state: Any, starts: Array) -> tuple[Array, Any]:
        """The state is a copy of the object for each observation."""
        if state is not None and len(state) != len(seen):
            raise _other_state()
        memories, firsts = (
            ([None] * len(seen) if state is None else state),
            starts | (state is None),
        )
        steps = list(map(self._step, map(self._copy, memories), seen, firsts))
        return np.array([each.scores for each in steps]), tuple(each.memory for each in steps)

    def _copy(self, memory: Any) -> Any:
        return copy_of(self._code if memory is None else memory, self._shared)

    def _step(self, memory: Any, seen: Any, first: bool) -> _Step:
        return _Step(memory, self._ask(memory, seen, first))


class LstmMemory(Remembering):
    def __init__(self, name: str, env: Simulator, network: Recurrent) -> None:
        super().__init__(name, env)
        self._network = network

    def advance(self, seen: list[Any], state: Any, starts: Array) -> tuple[Array, Any]:
        """The state is the library's: the pair (h, c), each [layers, batch, width]."""
        if state is not None:
            if np.ndim(state) != 4 or np.shape(state)[::2] != (2, len(seen)):
                raise _other_state()
            state = np.where(starts[:, None], 0, np.asarray(state, np.float32))
        scores, state = self._network(seen, state)
        return scores, tuple(state)

    def _copy(self, memory: Any) -> Any:
        return memory

    def _step(self, memory: Any, seen: Any, first: bool) -> _Step:
        scores, memory = self._network([seen], None if first else memory)
        return _Step(memory, scores[0])


def _other_state() -> JdrlError:
    return JdrlError(
        "state must be None, or what predict() gave for the same number of observations."
    )


def copy_of(code: Any, shared: Members) -> Any:
    return copied(code, [_holder(code)], shared)


def memory_of(name: str, code: Any, ask: Ask, seen: list[tuple[Any, bool]]) -> Members | None:
    """Return what its copies may share, or None if calling it changes none of its state."""
    try:
        trial = copy_of(code, {})
    except FAULTS:
        return None  # any memory then shows as answers that differ
    if _holder(trial) is _holder(code):
        return None
    positions = _positions(trial)
    ask(trial, *seen[0])  # which may set it up
    large = large_members([_holder(trial)])
    prints = {_fingerprint(trial, large)}
    for each in seen[1:]:
        ask(trial, *each)
        prints.add(_fingerprint(trial, large))
    if _positions(trial) != positions:
        raise draws_or_remembers(name)
    shared = unchanged(large, [_holder(trial)])
    return shared if len(prints) > 1 or shared != large else None


def draws_or_remembers(name: str) -> JdrlError:
    return JdrlError(
        f"The policy {name} gives different answers to the same observation. If it samples its "
        "action, make it return each action's probability, and jdrl will do the sampling. If it "
        "has a memory, keep that in the attributes of an object that copy.deepcopy can copy."
    )


def _holder(code: Any) -> Any:
    return getattr(code, "__self__", code)


def _positions(code: Any) -> list[object]:
    holder = _holder(code)
    own = generators.attributes([holder]) if hasattr(holder, "__dict__") else []
    nested = generators.nested([holder]).values() if hasattr(holder, "__dict__") else ()
    return list(map(generators.position, [*own, *nested]))


def _fingerprint(code: Any, large: Members) -> bytes:
    holder, digest = _holder(code), hashlib.sha256()
    members = vars(holder) if hasattr(holder, "__dict__") else {"": holder}
    for name, member in members.items():
        with suppress(Exception):  # such as a lambda, which holds no memory that could be copied
            digest.update(b"" if (0, name) in large else pickle.dumps(member))
    return digest.digest()
