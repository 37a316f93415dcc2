"""A batch of paired rollouts, any one of which can be played again and watched."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Uniforms
from jdrl_gui.envs.episodes import Episode
from jdrl_gui.envs.returns import LONGEST_ROLLOUT, Ending, Returns, Step, play_returns
from jdrl_gui.envs.simulator import Branching, Kernel
from jdrl_gui.laws.samples import SampleLaw, Sources

_STEPS_AT_ONCE = 2_000_000  # about 10 ms, after which the work can be cancelled
_NO_TRACE = np.zeros((0, 0, 0))


def play_stepped(
    problem: Problem, starts: Array, rng: np.random.Generator, negligible: float | None = None
) -> tuple[SampleLaw, float]:
    """One rollout from each of the `starts`, through the simulator's `step`.

    Beside them is the largest return from any step onwards.
    """
    before, ending = copy.deepcopy(rng), Ending(problem.horizon, problem.episodic, negligible)
    played = step_through(problem, starts, rng, ending)
    again = partial(_step_again, problem, starts, before, ending, played.returns)
    sources = Sources(((len(starts), again),))
    effort = played.steps * played.returns.size
    law = SampleLaw(played.returns, played.cut, "observation", sources, effort, played.tails)
    return law, played.largest


def step_through(
    problem: Problem,
    starts: Array,
    rng: Uniforms,
    ending: Ending,
    watch: Callable[[Step], object] | None = None,
) -> Returns:
    forced = np.tile(np.arange(len(problem.entries)), (len(starts), 1))
    return play_returns(
        problem.simulator,
        problem.policies,
        problem.gamma if problem.discounts is None else problem.discounts,
        problem.branch_starts(starts),
        forced if problem.per_action else None,
        rng,
        problem.coupling,
        watch,
        ending,
    )


class _OneRow:
    """The draws that a batch of `count` gave to one of its rollouts."""

    def __init__(self, rng: np.random.Generator, count: int, row: int) -> None:
        self._rng, self._count, self._row = rng, count, row

    def random(self, size: tuple[int, ...], /) -> Array:
        return self._rng.random((self._count, *size[1:]))[[self._row]]


def _step_again(
    problem: Problem,
    starts: Array,
    rng: np.random.Generator,
    ending: Ending,
    returns: Array,
    row: int,
) -> list[Episode]:
    """Alone if that earns the same. A network can round a lone state otherwise than a batch."""
    alone = starts[[row]], _OneRow(copy.deepcopy(rng), len(starts), row), 0
    for some, draws, group in (alone, (starts, copy.deepcopy(rng), row)):
        tape = _Tape(problem.branch_starts(starts[[row]])[0], group)
        earned = step_through(problem, some, draws, ending, tape.note).returns[group]
        if np.allclose(earned, returns[row], 1e-12, 0, equal_nan=True):
            return tape.episodes
    raise JdrlError(
        "This outcome did not come again on the same draws, so the environment or the policy has "
        "chance of its own that jdrl cannot fix."
    )


class _Tape:
    def __init__(self, starts: Array, group: int) -> None:
        self._first_row = group * len(starts)
        self._branches: list[tuple[list[Any], ...]] = [([start], [], []) for start in starts]

    def note(self, step: Step) -> None:
        ends = np.searchsorted(step.rows, [self._first_row, self._first_row + len(self._branches)])
        for index in range(*ends):
            states, actions, rewards = self._branches[step.rows[index] - self._first_row]
            states.append(step.states[index].copy())
            actions.append(step.actions[index])
            rewards.append(step.rewards[index])

    @property
    def episodes(self) -> list[Episode]:
        return [Episode(*map(np.array, each)) for each in self._branches]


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
