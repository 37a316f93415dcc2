"""A policy object that remembers earlier observations. Each branch gets a copy of its own."""

import hashlib
import pickle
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
"""The logits that a policy object gives for an observation, which may be an episode's first."""


class _Memory(NamedTuple):
    code: Any
    logits: Array


class Remembering:
    def __init__(self, name: str, code: Any, ask: Ask, env: Simulator, shared: Members) -> None:
        """`code` is never called itself, so the user's object stays as it was given."""
        if not isinstance(env, StatefulSimulator):
            raise JdrlError(
                f"The policy {name} has a memory, which jdrl can follow only on an environment "
                "that it plays through step(). Give the environment as module:name, with "
                "use_table=false if it has a table."
            )
        self._code, self._ask, self._env, self._shared = code, ask, env, shared
        self._recall = Recall(env, self._update)

    def scores(self, states: Array) -> Array:
        """Each state's, from a copy that has seen its episode so far."""
        return np.array([self._recall(each).logits for each in states[:, 0]])

    def running(self) -> Callable[[Array], Array]:
        """The same from one copy, which lives on through the episodes as in the user's own loop."""
        code = copy_of(self._code, self._shared)
        return lambda states: np.array([self._answer(code, each) for each in states[:, 0]])

    def _update(self, before: _Memory | None, state: EnvState) -> _Memory:
        code = copy_of(before.code if before else self._code, self._shared)
        return _Memory(code, self._answer(code, state))

    def _answer(self, code: Any, state: EnvState) -> Array:
        [seen] = self._env.raw.observations(as_states([state]))
        return self._ask(code, seen, self._env.trajectory_of(state).depth == 0)


def copy_of(code: Any, shared: Members) -> Any:
    return copied(code, [_holder(code)], shared)


def memory_of(name: str, code: Any, ask: Ask, seen: list[tuple[Any, bool]]) -> Members | None:
    """What its copies may share, or None if asking it changes nothing that a copy would hold."""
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
        f"The policy {name} gives different answers to one observation. If it draws its action, "
        "have it give each action's probability, and jdrl will do the drawing. If it has a memory, "
        "keep that in the attributes of an object that copy.deepcopy can copy."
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
