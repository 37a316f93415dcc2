"""Paired rollouts: the truth that any learned law is checked against."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.returns import LONGEST_ROLLOUT, Returns, play_returns
from jdrl_gui.envs.simulator import Branching, Kernel, Simulator
from jdrl_gui.laws.samples import SampleLaw

MOST_ROLLOUTS = 1_000_000
_FIRST_BATCH = 100
_LARGEST_BATCH = 20_000
_MOST_SLOW_BRANCHES, _STEPPED_TOGETHER = 60, 1000
_STEPS_AT_ONCE = 2_000_000  # about 10 ms, after which the work can be cancelled


def check_count(count: int) -> None:
    if not 2 <= count <= MOST_ROLLOUTS:
        raise JdrlError(f"The number of rollouts must be from 2 to {MOST_ROLLOUTS:,}, not {count}.")


def roll_out(
    problem: Problem,
    state: Array,
    count: int,
    rng: np.random.Generator,
    each_step: Callable[[], object] = lambda: None,
) -> SampleLaw:
    """Force each first action in turn, then follow the problem's policy under its coupling."""
    return next(roll_out_each(problem, state[None], count, rng, each_step))


def roll_out_each(
    problem: Problem,
    states: Array,
    count: int,
    rng: np.random.Generator,
    each_step: Callable[[], object] = lambda: None,
) -> Iterator[SampleLaw]:
    """The law at each state in turn. Several are played at once where that is quicker."""
    check_count(count)
    simulator = problem.simulator
    simulator.require_branching()
    if kernel := compiled(problem):
        repeats = count if problem.is_certain else 1
        for state in states:
            sampled = play_compiled(problem, kernel, state, count // repeats, rng, each_step)
            yield SampleLaw(sampled.returns.repeat(repeats, 0), sampled.cut.repeat(repeats))
        return
    # Where nothing is drawn, every rollout is the same one.
    distinct = 1 if problem.is_certain else count
    if simulator.slow:
        redrawn = simulator.redrawing(rng, each_step)
        shares = np.array_split(np.arange(distinct), -(-distinct // _slow_batch(simulator)))
        for state in states:
            parts = [_stepped(problem, redrawn(state, len(x)), rng, each_step) for x in shares]
            returns, cut = (
                np.concatenate(x).repeat(count // distinct, 0) for x in zip(*parts, strict=True)
            )
            yield SampleLaw(returns, cut, simulator.conditioning(state))
        return
    together = max(_STEPPED_TOGETHER // distinct, 1)
    for first in range(0, len(states), together):
        starts = states[first : first + together].repeat(distinct, axis=0)
        played = _stepped(problem, starts, rng, each_step)
        for row in range(0, len(starts), distinct):
            returns, cut = (x[row : row + distinct].repeat(count // distinct, 0) for x in played)
            yield SampleLaw(returns, cut)


def _stepped(
    problem: Problem, starts: Array, rng: np.random.Generator, each_step: Callable[[], object]
) -> Returns:
    assert problem.policy is not None
    branches = len(problem.entries)
    return play_returns(
        problem.simulator,
        problem.policy,
        problem.gamma if problem.discounts is None else problem.discounts,
        starts[:, None].repeat(branches, 1),
        np.tile(np.arange(branches), (len(starts), 1)) if problem.per_action else None,
        rng,
        problem.coupling,
        each_step,
    )


def compiled(problem: Problem, **changes: Any) -> Kernel | None:
    """`changes` are to the fields of the usual `Branching`."""
    assert problem.policy is not None
    gamma = problem.gamma if problem.discounts is None else problem.discounts
    limits = LONGEST_ROLLOUT, problem.simulator.negligible_discount
    branching = Branching(problem.policy, gamma, problem.coupling, problem.per_action, *limits)
    return problem.simulator.compiled_rollouts(branching._replace(**changes))


def play_compiled(
    problem: Problem,
    kernel: Kernel,
    state: Array,
    count: int,
    rng: np.random.Generator,
    each_step: Callable[[], object] = lambda: None,
    most_steps: float = math.inf,
) -> SampleLaw:
    """Fewer than `count`, if `most_steps` are spent first."""
    returns, cut = np.zeros((count, len(problem.entries))), np.zeros(count, dtype=bool)
    done = count if problem.simulator.is_terminal(state[None])[0] else 0
    while done < count and most_steps > 0:
        each_step()
        allowed = int(min(most_steps, _STEPS_AT_ONCE))
        played, spent = kernel(state, returns[done:], cut[done:], allowed, rng)
        done, most_steps = done + played, most_steps - spent
    returns[:, ~problem.available(state[None])[0]] = np.nan
    return SampleLaw(returns[:done], cut[:done])


def arriving_rollouts(
    problem: Problem, state: Array, count: int, each_step: Callable[[], object], seed: int = 0
) -> Iterator[SampleLaw]:
    """All that have been played so far, after each of some growing batches."""
    check_count(count)
    rng = np.random.default_rng(seed)
    slow = problem.simulator.slow
    first, largest = (4, _slow_batch(problem.simulator)) if slow else (_FIRST_BATCH, _LARGEST_BATCH)
    if problem.is_certain:
        first = count  # they are all the same one

    def batch(size: int, left: int) -> SampleLaw:
        return roll_out(problem, state, left if left <= size + 1 else size, rng, each_step)

    so_far = batch(first, count)
    yield so_far
    while left := count - so_far.count:
        so_far = joined(so_far, batch(min(3 * so_far.count, largest), left))
        yield so_far


def sample(problem: Problem, state: Array, count: int, seed: int = 0) -> SampleLaw:
    """The very rollouts that the window ends up with."""
    return deque(arriving_rollouts(problem, state, count, lambda: None, seed), maxlen=1)[0]


def _slow_batch(simulator: Simulator) -> int:
    """Each branch may need an environment of its own."""
    return max(_MOST_SLOW_BRANCHES // len(simulator.actions), 4)


def joined(*parts: SampleLaw) -> SampleLaw:
    return SampleLaw(
        np.concatenate([part.returns for part in parts]),
        np.concatenate([part.cut for part in parts]),
        parts[0].conditioning,
    )
