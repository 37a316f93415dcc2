"""Paired rollouts in compiled code, any one of which can be played again and watched."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import intervals
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.simulator import CompiledBatch, CompiledCall, Openings
from jdrl_gui.envs.stepping import LONGEST_ROLLOUT
from jdrl_gui.laws.samples import SampleLaw, Sources

_STEPS_AT_ONCE = 2_000_000  # about 10 ms, after which the work can be cancelled
_NO_TRACE = np.zeros((0, 0, 0))
_STRIDES = np.sqrt([2, 3, 5, 7, 11, 13]) % 1


@dataclass(frozen=True)
class Compiled:
    """An environment's own quick way to play a problem's rollouts."""

    _problem: Problem
    _call: CompiledCall
    _longest: int
    _negligible: float
    _evenly: bool

    @classmethod
    def of(
        cls,
        problem: Problem,
        longest: int = LONGEST_ROLLOUT,
        negligible: float | None = None,
        evenly: bool = False,
    ) -> "Compiled | None":
        """None if the environment has no compiled code for this problem.

        Args:
            longest: The most steps of a rollout, unless the problem has a horizon.
            negligible: The discount at which a return stops, if not the environment's usual one.
            evenly: Whether early draws are spread evenly over the rollouts, for a smaller error.
        """
        env, policy = problem.simulator, problem.policy
        assert policy is not None
        gamma = problem.gamma if problem.discounts is None else problem.discounts
        if (
            (problem.branches and not env.table)
            or problem.hold > 1
            or not (call := env.compiled_rollouts(policy, gamma))
        ):
            return None
        longest = longest if problem.horizon is None else problem.horizon
        return cls(problem, call, longest, negligible or env.negligible_discount, evenly)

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
            played, spent = self._run(openings, rng, allowed, returns[done:], cut[done:], _NO_TRACE)
            batches.append((played, partial(self._again, state, before)))
            done, most_steps = done + played, most_steps - spent
        returns[:, ~problem.available(state[None])[0]] = np.nan
        tails, sources = cut[:done] * problem.gamma**self._longest, Sources(tuple(batches))
        cut = cut[:done] & (problem.horizon is None)
        return SampleLaw(returns[:done], cut, sources=sources, tails=tails)

    def _run(self, openings: Openings, rng: np.random.Generator, *rest: Any) -> Any:
        """The `rest` are the last fields of a `CompiledBatch`."""
        problem, (states, probs) = self._problem, openings
        env, branches = problem.simulator, states.shape[1]
        starts = np.array(states, int if env.table else float).reshape(len(states), branches, -1)
        draws = np.zeros((branches, 2 + env.draw_count))
        batch = CompiledBatch(
            np.ascontiguousarray(starts),
            intervals(probs)[1],
            problem.per_action,
            problem.coupling == "shared",
            problem.coupling != "first-step",
            self._longest,
            float(self._negligible),
            _STRIDES,
            rng.random(len(_STRIDES) if self._evenly and env.table else 0),
            (starts[0].copy(), np.ones(branches), np.zeros(branches, int), draws),
            *rest,
        )
        return self._call.function(self._call.constants, batch, rng)

    def _again(self, state: Array, rng_state: Any, row: int) -> list[Episode]:
        rng, branches = np.random.default_rng(), len(self._problem.entries)
        rng.bit_generator.state = rng_state
        trace = np.zeros((self._longest + 1, branches, 2 + state.size))
        results = np.zeros((row + 1, branches)), np.zeros(row + 1, dtype=bool)
        self._run(self._problem.openings(state), rng, 2**62, *results, trace)
        episodes = []
        for own in trace.swapaxes(0, 1):
            length = 64
            while length < self._longest and own[length, 0]:  # most of it was never touched
                length *= 2
            own = own[: np.count_nonzero(own[: length + 1, 0]) + 1].copy()
            states = own[:, 2:].astype(state.dtype).reshape(-1, *state.shape)
            episodes.append(Episode(states, own[1:, 0].astype(int) - 1, own[1:, 1]))
        return episodes
