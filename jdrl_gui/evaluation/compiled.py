"""Paired rollouts in compiled code, any one of which can be played again and watched."""

import math
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.simulator import Branching, Kernel
from jdrl_gui.envs.stepping import LONGEST_ROLLOUT
from jdrl_gui.laws.samples import SampleLaw, Sources

_STEPS_AT_ONCE = 2_000_000  # about 10 ms, after which the work can be cancelled
_NO_TRACE = np.zeros((0, 0, 0))


class Compiled:
    """An environment's own quick way to play a problem's rollouts."""

    def __init__(self, problem: Problem, kernel: Kernel, longest: int) -> None:
        self._problem, self._kernel, self._longest = problem, kernel, longest

    @classmethod
    def of(cls, problem: Problem, **changes: Any) -> "Compiled | None":
        """`changes` are to the fields of the usual `Branching`."""
        env, policy = problem.simulator, problem.policy
        assert policy is not None
        if problem.branches and env.table is None:
            return None
        gamma = problem.gamma if problem.discounts is None else problem.discounts
        limits = LONGEST_ROLLOUT, env.negligible_discount
        usual = Branching(policy, gamma, problem.coupling, problem.per_action, *limits)
        branching = usual._replace(**changes)
        if problem.horizon is not None:
            branching = branching._replace(longest=problem.horizon)
        kernel = env.compiled_rollouts(branching)
        return cls(problem, kernel, branching.longest) if kernel else None

    def play(
        self,
        state: Array,
        count: int,
        rng: np.random.Generator,
        most_steps: float = math.inf,
    ) -> SampleLaw:
        """Fewer than `count`, if `most_steps` are spent first."""
        problem, batches = self._problem, []
        returns, cut = np.zeros((count, len(problem.entries))), np.zeros(count, dtype=bool)
        over = problem.simulator.is_terminal(state[None])[0] and not problem.drawn_start
        done, openings = count * over, problem.openings(state)
        while done < count and most_steps > 0:
            check_cancelled()
            allowed, before = int(min(most_steps, _STEPS_AT_ONCE)), rng.bit_generator.state
            played, spent = self._kernel(
                openings, returns[done:], cut[done:], allowed, rng, _NO_TRACE
            )
            batches.append((played, partial(self._again, state, before)))
            done, most_steps = done + played, most_steps - spent
        returns[:, ~problem.available(state[None])[0]] = np.nan
        tails, sources = cut[:done] * problem.gamma**self._longest, Sources(tuple(batches))
        cut = cut[:done] & (problem.horizon is None)
        return SampleLaw(returns[:done], cut, sources=sources, tails=tails)

    def _again(self, state: Array, rng_state: Any, row: int) -> list[Episode]:
        rng, branches = np.random.default_rng(), len(self._problem.entries)
        rng.bit_generator.state = rng_state
        trace = np.zeros((self._longest + 1, branches, 2 + state.size))
        results = np.zeros((row + 1, branches)), np.zeros(row + 1, dtype=bool)
        self._kernel(self._problem.openings(state), *results, 2**62, rng, trace)
        episodes = []
        for own in trace.swapaxes(0, 1):
            length = 64
            while length < self._longest and own[length, 0]:  # most of it was never touched
                length *= 2
            own = own[: np.count_nonzero(own[: length + 1, 0]) + 1].copy()
            states = own[:, 2:].astype(state.dtype).reshape(-1, *state.shape)
            episodes.append(Episode(states, own[1:, 0].astype(int) - 1, own[1:, 1]))
        return episodes
