"""Finds out what an environment's `reset()` does with its seed, and what it leaves over."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jdrl_gui.base.copying import large_members, unchanged
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import carry_on
from jdrl_gui.envs.gym.env import GymnasiumEnv, Resets
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.branching import part_ways, play_randomly

_EPISODES, _STEPS, _SECONDS = 120, 1500, 2.0
_LONGEST = 200


def find_resets(make: Callable[[Resets], GymnasiumEnv], usual: Resets, env: Simulator) -> Resets:
    """By comparing an instance with one that has played twice as many episodes."""
    rng, longest = np.random.default_rng(0), min(env.time_limit, _LONGEST)

    def differ(pair: list[GymnasiumEnv], seed: int) -> bool:
        first, other = (each.next_episode(seed) for each in pair)
        return not first.looks_like(other) or part_ways(pair, first, longest, env, rng)

    def twins(resets: Resets, seeds: tuple[int, int]) -> list[GymnasiumEnv] | None:
        pair = [make(resets) for _ in seeds]
        for each, seed in zip(pair, seeds, strict=True):
            each.reset(seed)
        return None if differ(pair, 2) else pair

    # A user's loop seeds only the first reset, and a seed may rewind recorded data.
    resets = replace(usual, reseeds=False)
    if not (pair := twins(resets, (0, 1))):
        if not (pair := twins(usual, (0, 0))):
            return resets  # it is not repeatable at all, as the branching check will say
        resets = usual
    veteran, before = pair[0], large_members(pair[0].layers)
    steps, deadline = 0, time.thread_time() + _SECONDS
    carries = False
    for episode in range(_EPISODES):
        carry_on(f"Trying the environment's reset: {episode} of up to {_EPISODES}")
        first = veteran.next_episode(2 * episode + 3)
        steps += play_randomly(veteran, first, min(env.time_limit, _STEPS), env, rng)
        if differ(pair, 2 * episode + 4):
            if not (carries := twins(resets, (0, 0)) is not None):  # which was only slow to show
                return replace(usual, reseeds=False)
            break
        if steps > _STEPS or time.thread_time() > deadline:
            break
    shared = unchanged(before, veteran.layers)
    if not carries:
        return replace(resets, shared=shared)
    resets = replace(resets, carries=True, shared=shared)
    try:
        twin = make(resets)
        twin.become(veteran.frozen(shared=shared))
        faithful = not any(differ([veteran, twin], seed) for seed in range(3))
    except JdrlError:
        faithful = False
    return replace(resets, copies=faithful)
