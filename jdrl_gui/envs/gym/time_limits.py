"""A `TimeLimit` that lies under other wrappers."""

import math
from collections.abc import Callable

import numpy as np
from gymnasium.wrappers import TimeLimit

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.gym.env import Env, GymnasiumEnv, layers_of
from jdrl_gui.envs.vector_actions import VectorActions

_TRIAL_LIMITS = 1, 2, 3, 5


def inner_limit(env: Env) -> int | None:
    limits = (each._max_episode_steps for each in layers_of(env) if isinstance(each, TimeLimit))
    return min(limits, default=None)


def with_limit(env: Env, limit: float) -> Env:
    for each in layers_of(env):
        if isinstance(each, TimeLimit):
            vars(each)["_max_episode_steps"] = limit
    return env


def only_counts_steps(make: Callable[[], GymnasiumEnv], actions: int | VectorActions) -> bool:
    """Whether the inner limit does just what it would do as the outermost wrapper.

    It does not if a wrapper around it repeats actions, or responds to the truncation.
    """
    rng, limited, lifted = np.random.default_rng(0), make(), make()
    with_limit(lifted.env, math.inf)
    try:
        for limit in _TRIAL_LIMITS:
            with_limit(limited.env, limit)
            last, _ = limited.reset(limit), lifted.reset(limit)
            for step in range(1, limit + 1):
                if last.ended:
                    break
                move = last.legal_action(rng.random(), actions), rng.random(1)
                last, other = limited.step(*move), lifted.step(*move)
                other = other._replace(truncated=other.truncated or step == limit)
                if not (last.looks_like(other) and last.reward == other.reward):
                    return False
                if last.terminated != other.terminated:
                    return False
    except JdrlError:
        return False
    return True
