"""One stream of transitions under the policy, which every learner of a run is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.markov import Chain
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.machine.memory import require_memory
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import intervals
from jdrl_gui.envs.features import Features, Rows
from jdrl_gui.envs.stepping import follow

MOST_STORED_STEPS = 20_000_000
_BYTES_A_STEP = 110  # beside its state, at the peak
_TIME_LIMITS_PLAYED = 10
_NEGLIGIBLE_DISCOUNT = 1e-3


@dataclass(frozen=True, eq=False)
class Transitions:
    """[runs, steps]. `rows` and `next_rows` index the states whose features `table` gives."""

    table: Callable[[Features], Rows]
    rows: Array
    next_rows: Array
    rewards: Array
    discounts: Array
    """γₜ₊₁, which is 0 into a terminal state but not at a time limit."""
    previous_discounts: Array
    """γₜ, which is 0 where an episode begins."""

    def features(self, features: Features) -> tuple[Array, Array, Array, Array]:
        """The indices and values [states, active features], then `rows` and `next_rows`."""
        indices, values = self.table(features)
        return indices.view(np.uint32), values, self.rows, self.next_rows  # unsigned is quicker


def _table_of(states: Array) -> Callable[[Features], Rows]:
    """Their features are worked out once, however many learners ask."""
    return cache(lambda features: features.of(states))


class ChainStream:
    """An endless stream of transitions on a finite environment."""

    def __init__(
        self, chain: Chain, starts: Array, time_limit: int, runs: int, rng: np.random.Generator
    ) -> None:
        self._chain = intervals(chain.probability)[1], *chain.arrays[1:]
        self._start_ends, self._time_limit, self._rng = intervals(starts)[1], time_limit, rng
        self._table = _table_of(np.arange(len(starts)))
        self.position = np.full((runs, 3), -1.0)
        self.parts: Arrays = {"position": self.position}
        """What a resumed run needs."""

    def take(self, start: int, count: int) -> Transitions:
        from jdrl_gui.agents.linear.kernels import walk  # numba is slow to import

        walked = walk(
            self._chain, self._start_ends, self._time_limit, self.position, count, self._rng
        )
        return Transitions(self._table, *walked)


class Dataset:
    """Whole episodes on continuous states, one after another, with each step's return.

    `states` holds every episode's last state too, so step i goes from `rows[i]` to the next row.
    """

    def __init__(
        self, problem: Problem, episodes: int, most_steps: int, rng: np.random.Generator
    ) -> None:
        env, most_steps = problem.simulator, min(most_steps, MOST_STORED_STEPS)
        horizon = _TIME_LIMITS_PLAYED * env.time_limit
        batches: list[tuple[Array, ...]] = []
        steps, waiting = 0, env.starts.widespread(rng)[:0]
        while episodes and steps < most_steps:
            waiting = waiting if len(waiting) else env.starts.widespread(rng)
            count = min(episodes, len(waiting), max(most_steps // horizon, 16))
            batches.append(_play(problem, waiting[:count], horizon, rng))
            waiting, episodes = waiting[count:], episodes - count
            steps += len(batches[-1][0]) - count
            expected = min(steps + episodes * len(batches[-1][0]) // count, most_steps)
            if len(batches) == 1:
                needed = expected * (_BYTES_A_STEP + 2 * batches[0][0][0].nbytes)
                require_memory(needed, f"Storing {expected:,} steps", "Lower steps or episodes.")
            check_cancelled("Playing the episodes to learn from", min(steps / expected, 1.0))
        self.states, rewards, discounts, returns, ages = map(
            np.concatenate, zip(*batches, strict=True)
        )
        self.rows = np.flatnonzero(ages[1:] > 0)[:most_steps].astype(np.uint32)
        self.rewards, self.discounts = rewards[self.rows], discounts[self.rows]
        self.previous_discounts = np.where(ages[self.rows] > 0, problem.gamma, 0.0)
        self.returns: Array = returns[self.rows]
        """NaN where the episode was cut off too soon to tell."""
        self.first_rows = np.flatnonzero(ages == 0)
        self.parts: Arrays = {}
        """A resumed run needs nothing stored, because the seed reproduces the data."""

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def return_range(self) -> tuple[float, float]:
        known = self.returns[np.isfinite(self.returns)]
        return (float(known.min()), float(known.max())) if known.size else (0.0, 1.0)

    def take(self, start: int, count: int) -> Transitions:
        steps = slice(start, start + count)
        rows = self.rows[steps]
        table, rows = _table_of(self.states[rows[0] : rows[-1] + 2]), (rows - rows[0])[None]
        parts = (
            each[None, steps] for each in (self.rewards, self.discounts, self.previous_discounts)
        )
        return Transitions(table, rows, rows + 1, *parts)


def _play(
    problem: Problem, states: Array, horizon: int, rng: np.random.Generator
) -> tuple[Array, ...]:
    """For each state in order of episode: itself, its reward, discount and return, and its age."""
    env, policy, count = problem.simulator, problem.policy, len(states)
    assert policy is not None
    steps = list(follow(env, policy, states, rng, horizon))
    lengths, last_states = np.zeros(count, dtype=np.int64), states.copy()
    for step in steps:
        lengths[step.rows], last_states[step.rows] = step.number + 1, step.reached

    first = np.cumsum(lengths + 1) - (lengths + 1)
    total = int(lengths.sum()) + count
    all_states = np.empty((total, *last_states.shape[1:]))
    all_rewards, discounts, returns, unseen = np.zeros((4, total))
    all_states[first + lengths], unseen[first + lengths] = last_states, 1.0
    for step in reversed(steps):
        at, discount = first[step.rows] + step.number, problem.gamma * ~step.terminated
        all_states[at], all_rewards[at], discounts[at] = step.states, step.rewards, discount
        returns[at], unseen[at] = (
            step.rewards + discount * returns[at + 1],
            discount * unseen[at + 1],
        )
    returns[unseen > _NEGLIGIBLE_DISCOUNT] = np.nan
    return all_states, all_rewards, discounts, returns, np.arange(total) - first.repeat(lengths + 1)
