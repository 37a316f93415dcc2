"""Copies of an environment between its consecutive episodes, for rollouts to start from."""

import random
import threading
from collections.abc import Callable

import numpy as np

from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.frozen import Frozen
from jdrl_gui.envs.gym.in_order import InOrder
from jdrl_gui.envs.playing import Rules
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.stateful_env import SEEDS

MOST_EPISODES, MOST_STEPS = 1000, 100_000


class Origins:
    """They are played when first needed, by the run's own policy."""

    def __init__(self, env: Simulator, maker: Callable[[], Callable[[], GymnasiumEnv]]) -> None:
        self._env, self._maker, self._lock = env, maker, threading.Lock()
        self._found: list[Frozen | None] = []

    def pick(self, seed: int) -> Frozen | None:
        """None stands for a new instance, which plays the first episode."""
        with self._lock:
            self._found = self._found or self._play()
        return self._found[random.Random(seed).randrange(len(self._found))]

    def _play(self) -> list[Frozen | None]:
        env, rng = self._env, np.random.default_rng(0)
        player = InOrder(self._maker(), Rules([env.behaviour or env.uniform_policy]))
        longest = env.time_limit if env.declares_limit else MOST_STEPS // 20
        found, steps = list[Frozen | None]([None]), 0
        while len(found) < MOST_EPISODES and steps < MOST_STEPS:
            check_cancelled(
                f"Playing consecutive episodes: {len(found):,} of up to {MOST_EPISODES:,}"
            )
            steps += len(player.play(int(rng.integers(SEEDS)), longest)[0].rewards)
            found.append(player.envs[0].frozen())
        return found
