"""Where the episodes of a Gymnasium environment start, if each depends on earlier ones."""

import random
import threading
from collections.abc import Callable

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.frozen import Frozen
from jdrl_gui.envs.gym.in_order import InOrder
from jdrl_gui.envs.parts import Starts
from jdrl_gui.envs.playing import Rules
from jdrl_gui.envs.stateful.instances import Job
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, StepResult, Trajectory, as_states

MOST_EPISODES, MOST_STEPS = 1000, 100_000


class CarriedStarts(Starts):
    """It keeps copies from between the episodes of the run's own policy, played when needed."""

    carries = True

    def __init__(self, env: StatefulSimulator, make: Callable[[], GymnasiumEnv]) -> None:
        super().__init__(env.start)
        self._env, self._make, self._lock = env, make, threading.Lock()
        self._found: list[Frozen | None] = []

    def following(self, ended: Array, rng: np.random.Generator) -> Array:
        seeds = rng.integers(SEEDS, size=len(ended)).tolist()
        jobs = [Job(x, _go_on, (y,)) for x, y in zip(ended[:, 0], seeds, strict=True)]
        done = self._env.instances.run(jobs, keep=True)
        return as_states([EnvState(first, route, lease=lease) for (first, route), lease in done])

    def varied(self, count: int, rng: np.random.Generator) -> Array:
        roots = list(map(self._env.root, rng.integers(SEEDS, size=count).tolist()))
        return as_states(self._env.begun(roots))

    def pick(self, seed: int) -> Frozen | None:
        """None stands for a new instance, which plays the first episode."""
        with self._lock:
            self._found = self._found or self._play()
        return self._found[random.Random(seed).randrange(len(self._found))]

    def _play(self) -> list[Frozen | None]:
        env, rng = self._env, np.random.default_rng(0)
        player = InOrder(self._make, Rules([env.behaviour or env.uniform_policy]))
        longest = env.time_limit if env.declares_limit else MOST_STEPS // 20
        found, steps = list[Frozen | None]([None]), 0
        while len(found) < MOST_EPISODES and steps < MOST_STEPS:
            check_cancelled(
                f"Playing consecutive episodes: {len(found):,} of up to {MOST_EPISODES:,}"
            )
            steps += len(player.play(int(rng.integers(SEEDS)), longest)[0].rewards)
            found.append(player.envs[0].frozen())
        return found


def _go_on(env: GymnasiumEnv, seed: int) -> tuple[StepResult, Trajectory]:
    route = Trajectory(seed, opening=env.next_opening())
    return env.next_episode(seed), route
