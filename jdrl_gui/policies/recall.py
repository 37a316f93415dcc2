"""A policy's memory at any state, found by following the steps that led there."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import EnvState, Trajectory

Memory = TypeVar("Memory")
_MOST_KEPT = 2000


class Recall(Generic[Memory]):
    def __init__(
        self, env: StatefulSimulator, update: Callable[[Memory | None, EnvState], Memory]
    ) -> None:
        """`update` gives the memory at a state, from that at the one before, which it must keep."""
        self._env, self._update = env, update
        self._known: OrderedDict[Trajectory | None, Memory] = OrderedDict()
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Recall, (self._env, self._update)

    def __call__(self, state: EnvState) -> Memory:
        route = self._env.trajectory_of(state)
        with self._lock:
            if route in self._known:
                self._known.move_to_end(route)
                return self._known[route]
            memory, states = self._known.get(route.previous), [state]
            if route.previous and memory is None:
                states = self._env.history(route)
            for each in states:
                memory = self._known[each.trajectory] = self._update(memory, each)
                if len(self._known) > _MOST_KEPT:
                    self._known.popitem(last=False)
            assert memory is not None
            return memory
