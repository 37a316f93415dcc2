"""Lists the states of an environment that has few observations, and no table of them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import SEEDS, EnvState

MOST_STATES = 1000
_MOST_STEPS, _WALK = 40_000, 20
_PATIENCE, _PATIENCE_PER_STATE = 200, 20


def explore(env: StatefulSimulator) -> Iterator[EnvState]:
    """Each live observation, and again for each shorter route to it. The order never varies.

    Random walks begin by turns at a new start, and at the state that fewest have begun from.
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
            action = state.result.legal_action(rng.random(), len(env.actions))
            state = env.after(state, action, rng.random(env.draw_count))
