"""Finds out what an environment's `reset()` does with its seed, and what it leaves over."""

import itertools
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jdrl_gui.base.copying import large_members, unchanged
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.gym.box2d_worlds import start_alike, worlds_of
from jdrl_gui.envs.gym.env import GymnasiumEnv, Resets
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.branching import part_ways, play_randomly

# Short episodes come first, as something left over may show only now and then, in the first step.
_SHORT_EPISODES, _SHORT_STEPS, _SHORT_SECONDS = 150, 2, 1.0
_EPISODES, _STEPS, _SECONDS = 100, 1500, 2.0
_LONGEST, _REPEATS = 200, 30
_RENEWALS, _RENEWAL_STEPS = 6, 10


def find_resets(
    make: Callable[[Resets], GymnasiumEnv], usual: Resets, env: Simulator, must_seed: bool = False
) -> Resets:
    """By comparing an instance with one that has played twice as many episodes.

    `must_seed` says that a `reset()` with no seed is already known not to be repeatable.
    """
    rng, longest = np.random.default_rng(0), min(env.time_limit, _LONGEST)

    def differ(pair: list[GymnasiumEnv], seed: int, steps: int = longest) -> bool:
        first, other = (each.next_episode(seed) for each in pair)
        return not first.looks_like(other) or part_ways(pair, first, steps, env, rng)

    def twins(resets: Resets, seeds: tuple[int, int]) -> list[GymnasiumEnv] | None:
        pair = [make(resets) for _ in seeds]
        for each, seed in zip(pair, seeds, strict=True):
            each.reset(seed)
        return None if differ(pair, 2) else pair

    def repeats(resets: Resets) -> bool:
        """Over many episodes, as a few random ones may agree by luck."""
        pair = twins(resets, (0, 0))
        return bool(pair and not any(differ(pair, x, _SHORT_STEPS) for x in range(3, _REPEATS)))

    # A user's loop seeds only the first reset, and a seed may rewind recorded data.
    resets = replace(usual, reseeds=False)
    if must_seed or not (pair := twins(resets, (0, 1))):
        if not (pair := twins(usual, (0, 0))):
            return resets  # it is not repeatable at all, as the branching check will say
        resets = usual
    veteran, before = pair[0], large_members(pair[0].layers)
    seeds = itertools.count(3)

    def drift_apart(episodes: int, length: int, seconds: float) -> bool:
        length = min(env.time_limit, length)
        steps, deadline = 0, time.thread_time() + seconds
        for episode in range(episodes):
            check_cancelled(f"Trying the environment's reset: {episode} of up to {episodes}")
            steps += play_randomly(veteran, veteran.next_episode(next(seeds)), length, env, rng)
            if differ(pair, next(seeds), min(length, longest)):
                return True
            if steps > _STEPS or time.thread_time() > deadline:
                break
        return False

    carries = drift_apart(_SHORT_EPISODES, _SHORT_STEPS, _SHORT_SECONDS) or drift_apart(
        _EPISODES, _STEPS, _SECONDS
    )
    if _keeps_only_its_world(veteran, lambda: make(usual), env, rng):
        return replace(usual, renews=True)
    if carries and not repeats(resets):  # its randomness was only slow to show
        if resets is not usual and repeats(usual):
            return find_resets(make, usual, env, must_seed=True)
        return replace(usual, reseeds=False)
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


def _keeps_only_its_world(
    veteran: GymnasiumEnv, new: Callable[[], GymnasiumEnv], env: Simulator, rng: np.random.Generator
) -> bool:
    """Whether its Box2D world outlives a reset, and it starts just as a new instance does."""
    if not (worlds := worlds_of(veteran)):
        return False
    for seed in range(_RENEWALS):
        first, fresh = veteran.next_episode(seed), new()
        if not any(x is y for x in worlds for y in worlds_of(veteran)):
            return False
        fresh.reset(seed)
        if not start_alike(veteran, fresh):
            return False
        play_randomly(veteran, first, _RENEWAL_STEPS, env, rng)
    return True
