"""Randomness in a state that the agent cannot observe, such as a dealer's hole card.

An agent's distribution is conditional on its observation, so rollouts must resample such
randomness. Resampling is always correct. It is therefore done wherever it is cheap, and at a higher
cost where hidden randomness has been detected.
"""

import itertools
import time
from collections import defaultdict
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np

from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.stateful.branching import diverge
from jdrl_gui.envs.stateful.simulator import StatefulSimulator
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, Trajectory

_DEPTHS, _EPISODES_ALIKE = (0, 0, 1, 1, 2, 4, 8, 16), 48
_EPISODES, _UNLESS_COUNTED, _LONGEST = 3000, 60, 200
_MOST_PAIRS, _SECONDS = 400, 1.5
# This many matching episodes must be found: 1 in 20 of the cheap tries, or 1 in 2,000 of the pilot
# resets.
_FEWEST_MATCHES, _CHEAP_TRIES, _CHEAP_STEPS = 3, 60, 1000
_PILOTS, _PILOT_SECONDS = 6000, 5.0

Seeds = defaultdict[bytes, list[int]]
"""Seeds, keyed by the first observation that each gives."""


class HiddenRandomness:
    def __init__(self, env: StatefulSimulator) -> None:
        self._env = env
        self.matched = lru_cache(maxsize=2000)(self._judge)
        """What `redrawn` conditions on, or None if too few episodes have matching observations."""

    @property
    def is_found(self) -> bool:
        return self._evidence == "hidden"

    @cached_property
    def is_drawn_by_steps(self) -> bool:
        """Whether hidden randomness appears even between episodes with the same reset."""
        return self._look_for_it(same_reset=True) == "hidden"

    def redrawn(
        self, route: Trajectory, count: int, spare: Seeds, rng: np.random.Generator
    ) -> tuple[list[EnvState], int]:
        """Replay the actions with new seeds and draws, keeping episodes with the same observations.

        Seeds that give another first observation go to `spare`, for other states to use.
        """
        history = _History(route, self._env)

        found, tries = list[EnvState](), 0
        while len(found) < count:
            check_cancelled()
            own, tries = spare[history.opening], tries + 1
            if alike := history.replayed(
                own.pop() if own else int(rng.integers(SEEDS)), rng, spare
            ):
                found.append(alike)
        return found, tries + history.steps

    def _judge(self, route: Trajectory) -> Conditioning | None:
        history, rng = _History(route, self._env), np.random.default_rng(0)
        cheap = itertools.takewhile(lambda _: history.steps < _CHEAP_STEPS, range(_CHEAP_TRIES))
        seeds = self._pilots[history.opening] if self.is_found else cheap
        tries = (history.replayed(seed, rng, Seeds(list)) for seed in seeds)
        episodes = set()
        for alike in filter(None, tries):
            start = self._env.trajectory_of(alike)
            # Where episodes follow one another, many seeds pick each of them.
            episodes.add(id(start.opening.origin) if self._env.starts.carries else start.seed)
            if len(episodes) == _FEWEST_MATCHES:
                return "history" if self._evidence == "history" else "observation"
        return None

    @cached_property
    def _pilots(self) -> Seeds:
        lease, found = self._env.instances.lease(), Seeds(list)
        deadline = time.thread_time() + _PILOT_SECONDS
        for seed in itertools.takewhile(lambda _: time.thread_time() < deadline, range(_PILOTS)):
            check_cancelled()
            found[lease.env.begin(seed, self._env.root(seed).opening).sight].append(seed)
        return found

    @cached_property
    def _evidence(self) -> Literal["hidden", "history"] | None:
        return self._look_for_it(same_reset=False)

    def _look_for_it(self, same_reset: bool) -> Literal["hidden", "history"] | None:
        """Continue pairs of episodes from the same observation, with equal actions and draws.

        If two episodes with identical histories later differ, the environment has hidden
        randomness. If only their latest observations matched, the history matters.
        """
        simulator, rng, pairs, remembers = self._env, np.random.default_rng(0), 0, False
        simulator.root(0)  # this may first play many episodes, so it is not timed
        leases, deadline = (
            (simulator.instances.lease(), simulator.instances.lease()),
            time.thread_time() + _SECONDS,
        )
        env, twin = (each.env for each in leases)
        by_history: dict[object, Trajectory] = {}
        by_sight: dict[bytes, Trajectory] = {}
        for episode, depth in zip(range(_EPISODES), itertools.cycle(_DEPTHS)):
            check_cancelled()
            hopeless = episode > _UNLESS_COUNTED and not pairs and not simulator.space.categories
            if hopeless or pairs >= _MOST_PAIRS or time.thread_time() > deadline:
                break
            if episode % _EPISODES_ALIKE == 0:
                choices = rng.random(max(_DEPTHS))
            route = simulator.root(
                episode // _EPISODES_ALIKE if same_reset else int(rng.integers(SEEDS))
            )
            last = env.begin(route.seed, route.opening)
            history: tuple[object, ...] = (same_reset and route.seed, last.sight)
            while route.depth < depth and not last.ended:
                action = last.legal_action(choices[route.depth], simulator.action_set)
                route = route.then(action, rng.random(simulator.draw_count))
                last = env.step(action, route.draws)
                history += np.asarray(action).tobytes(), last.sight
            if last.ended:
                continue
            alike, similar = by_history.get(history), by_sight.get(last.sight)
            by_history[history] = by_sight[last.sight] = route
            if earlier := alike or (None if remembers else similar):
                pairs += 1
                earlier.replay(twin)
                if diverge((env, twin), last, min(simulator.time_limit, _LONGEST), simulator, rng):
                    if alike:
                        return "hidden"
                    remembers = True
        return "history" if remembers else None


class _History:
    """The observations and actions on the way to a state."""

    def __init__(self, route: Trajectory, simulator: StatefulSimulator) -> None:
        self._env, self._lease, self._moves = simulator, simulator.instances.lease(), route.steps()
        env = self._lease.env
        self._results = [env.begin(route.seed, route.opening)]
        self._results += [env.step(each.action, each.draws) for each in self._moves]
        self.opening, self.steps = self._results[0].sight, 0

    def replayed(self, seed: int, rng: np.random.Generator, spare: Seeds) -> EnvState | None:
        """Replay the actions from this seed. Return None if any observation differs."""
        env = self._lease.env
        route = self._env.root(seed)
        result = env.begin(seed, route.opening)
        if result.sight != self.opening:
            spare[result.sight].append(seed)
        for move, wanted in zip(self._moves, self._results, strict=False):
            if not result.looks_like(wanted):
                return None
            route = route.then(move.action, 1 + rng.random(1))
            result, self.steps = env.step(route.action, route.draws), self.steps + 1
        if not result.looks_like(self._results[-1]):
            return None
        return EnvState(result, route, env.save() if env.restores else None)
