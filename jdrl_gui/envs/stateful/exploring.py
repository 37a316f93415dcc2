"""Lists the states of an environment that has few observations, and no table of them."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.parts import Listing
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, as_states

MOST_STATES, _FEW_OBSERVATIONS = 1000, 5000
_MOST_STEPS, _WALK = 40_000, 20
_PATIENCE, _PATIENCE_PER_STATE = 200, 20


class Explored(Listing):
    def __init__(self, env: StatefulSimulator) -> None:
        self._env = env

    @classmethod
    def of(cls, env: StatefulSimulator) -> "Explored | None":
        count = math.prod(each.count for each in env.space.categories)
        return cls(env) if env.space.is_discrete and count <= _FEW_OBSERVATIONS else None

    def states(self) -> Array:
        if self.found is None:
            found = {each.result.sight: each for each in explore(self._env)}.values()
            self.found = as_states(sorted(found, key=lambda x: tuple(x.result.observation)))
        return self.found

    def playable(self, typed: Array) -> Array:
        found = None
        with suppress(JdrlError):  # a learned distribution needs no route
            for each in explore(self._env) if self.found is None else self.found[:, 0]:
                found = each if each == typed[0] else found
                if found and self._env.trajectory_of(found).depth == 0:  # no route is shorter
                    break
        return np.asarray(as_states([found])[0]) if found else typed


def explore(env: StatefulSimulator) -> Iterator[EnvState]:
    """Yield each non-terminal observation, and again for each shorter route, in a fixed order.

    Random walks start alternately from a reset, and from the least used starting state.
    """
    rng, steps, last_news = np.random.default_rng(0), 0, 0
    found: dict[bytes, EnvState] = {}
    depths: dict[bytes, int] = {}
    begun, anew = Counter[bytes](), True
    while len(found) < MOST_STATES and steps < _MOST_STEPS:
        if steps - last_news > _PATIENCE + _PATIENCE_PER_STATE * len(found):
            break
        check_cancelled()
        if anew or not found:
            state = env.first(int(rng.integers(SEEDS)))
        else:
            begun[sight := min(found, key=begun.__getitem__)] += 1
            state, steps = found[sight], steps + depths[sight]
        anew = not anew
        for _ in range(_WALK):
            steps, depth, sight = steps + 1, env.trajectory_of(state).depth, state.result.sight
            if state.result.ended or depth >= env.time_limit:
                break
            if depth < depths.get(sight, env.time_limit):
                last_news = last_news if sight in found else steps
                found[sight], depths[sight] = replace(state, lease=[], listed=True), depth
                yield found[sight]
            action = state.result.legal_action(rng.random(), env.action_set)
            state = env.after(state, action, rng.random(env.draw_count))
