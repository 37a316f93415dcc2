"""Finds out how an environment's `reset()` uses its seed, and whether it clears all state."""

import itertools
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jdrl_gui.base.copying import large_members, unchanged
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.gym.env import GymnasiumEnv, Resets
from jdrl_gui.envs.gym.leftovers import start_alike, worlds_of
from jdrl_gui.envs.gym.mujoco_starts import is_stock_mujoco
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful.branching import diverge, play_randomly

# Short episodes come first, because leftover state may show only rarely, in the first step.
_SHORT_EPISODES, _SHORT_STEPS, _SHORT_SECONDS = 150, 2, 1.0
_EPISODES, _STEPS, _SECONDS = 100, 1500, 2.0
_LONGEST, _REPEATS = 200, 30
_FEW_EPISODES, _FEW_STEPS = 7, 30


def find_resets(
    make: Callable[[Resets], GymnasiumEnv], usual: Resets, env: Simulator, must_seed: bool = False
) -> Resets:
    """Classify `reset()`, by comparing an instance with one that has played twice as many episodes.

    `must_seed` says that a `reset()` with no seed is already known not to be repeatable.
    """
    if _keeps_only_its_world(lambda: make(usual), env):
        return replace(usual, renews=True)
    rng, longest = np.random.default_rng(0), min(env.time_limit, _LONGEST)

    def differ(pair: list[GymnasiumEnv], seed: int, steps: int = longest) -> bool:
        first, other = (each.next_episode(seed) for each in pair)
        return not first.looks_like(other) or diverge(pair, first, steps, env, rng)

    def twins(resets: Resets, seeds: tuple[int, int]) -> list[GymnasiumEnv] | None:
        pair = [make(resets) for _ in seeds]
        for each, seed in zip(pair, seeds, strict=True):
            each.reset(seed)
        return None if differ(pair, 2) else pair

    def repeats(resets: Resets) -> bool:
        """Whether equal seeds give equal episodes.

        Many are tried, as a few may agree by accident.
        """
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
            check_cancelled(
                f"Testing the environment's reset(): episode {episode} of up to {episodes}"
            )
            steps += play_randomly(veteran, veteran.next_episode(next(seeds)), length, env, rng)
            if differ(pair, next(seeds), min(length, longest)):
                return True
            if steps > _STEPS or time.thread_time() > deadline:
                break
        return False

    def proves_clean() -> bool:
        """Gymnasium's own code has no state but MuJoCo's, which is reset, and its attributes."""
        seed = next(seeds)
        for each in pair:
            each.next_episode(seed)
        return start_alike(*pair)

    if is_stock := is_stock_mujoco(veteran.layers):
        carries = drift_apart(_FEW_EPISODES, _FEW_STEPS, _SECONDS)
    if not is_stock or not (carries or proves_clean()):
        carries = drift_apart(_SHORT_EPISODES, _SHORT_STEPS, _SHORT_SECONDS) or drift_apart(
            _EPISODES, _STEPS, _SECONDS
        )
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


def _keeps_only_its_world(new: Callable[[], GymnasiumEnv], env: Simulator) -> bool:
    """Whether it has a Box2D world that outlives a reset, and starts as a new instance does.

    Such a world reuses the numbers of destroyed shapes, which decide the order in which contacts
    are solved. No episode affects another, but a seed repeats one only on a new instance.
    """
    if "Box2D" not in sys.modules or not worlds_of(veteran := new()):
        return False
    rng, deadline = np.random.default_rng(0), time.thread_time() + _SECONDS
    veteran.reset(0)
    worlds = worlds_of(veteran)
    for seed in range(1, _FEW_EPISODES):
        first, fresh = veteran.next_episode(seed), new()
        fresh.reset(seed)
        if not any(x is y for x in worlds for y in worlds_of(veteran)) or not start_alike(
            veteran, fresh
        ):
            return False
        steps = _LONGEST if time.thread_time() < deadline else _SHORT_STEPS
        play_randomly(veteran, first, min(steps, env.time_limit), env, rng)
    return True
