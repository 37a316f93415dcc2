"""Paired rollouts: the truth that any learned law is checked against."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Poll
from jdrl_gui.laws.samples import SampleLaw, Sources
from jdrl_gui.truth.batches import Compiled, play_stepped

MOST_ROLLOUTS = 1_000_000
_FIRST_BATCH = 100
_LARGEST_BATCH = 20_000
_MOST_SLOW_BRANCHES, _STEPPED_TOGETHER = 60, 1000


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
    # Where nothing is drawn, every rollout is the same one.
    distinct = 1 if problem.is_certain else count
    for law in _distinct_rollouts(problem, states, distinct, rng, each_step):
        repeated = (each.repeat(count // distinct, 0) for each in (law.returns, law.cut))
        again = Sources(((count, partial(_shifted, law.sources, 0, 0)),))
        yield (
            law
            if distinct == count
            else SampleLaw(next(repeated), next(repeated), law.conditioning, again)
        )


def _distinct_rollouts(
    problem: Problem, states: Array, count: int, rng: np.random.Generator, poll: Poll
) -> Iterator[SampleLaw]:
    simulator = problem.simulator
    if kernel := Compiled.of(problem):
        yield from (kernel.play(state, count, rng, poll) for state in states)
    elif simulator.slow or problem.drawn_start:
        redrawn, most = (
            simulator.redrawing(rng, poll),
            _slow_batch(problem) if simulator.slow else count,
        )
        sizes = list(map(len, np.array_split(np.arange(count), -(-count // most))))
        for state in states:
            starts = (
                simulator.start(n, rng) if problem.drawn_start else redrawn(state, n) for n in sizes
            )
            law = joined(*(play_stepped(problem, each, rng, poll) for each in starts))
            yield (
                law
                if problem.drawn_start
                else replace(law, conditioning=simulator.conditioning(state))
            )
    else:
        together = max(_STEPPED_TOGETHER // count, 1)
        for first in range(0, len(states), together):
            played = play_stepped(
                problem, states[first : first + together].repeat(count, 0), rng, poll
            )
            for row in range(0, played.count, count):
                own, again = slice(row, row + count), partial(_shifted, played.sources, row, 1)
                yield SampleLaw(
                    played.returns[own], played.cut[own], sources=Sources(((count, again),))
                )


def _shifted(sources: Sources, first: int, stride: int, row: int, poll: Poll) -> Any:
    return sources.replay(first + stride * row, poll)


def arriving_rollouts(
    problem: Problem, state: Array, count: int, each_step: Callable[[], object], seed: int = 0
) -> Iterator[SampleLaw]:
    """All that have been played so far, after each of some growing batches."""
    check_count(count)
    rng = np.random.default_rng(seed)
    slow = problem.simulator.slow
    first, largest = (4, _slow_batch(problem)) if slow else (_FIRST_BATCH, _LARGEST_BATCH)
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


def _slow_batch(problem: Problem) -> int:
    """Each branch may need an environment of its own."""
    return max(_MOST_SLOW_BRANCHES // len(problem.contenders or problem.simulator.actions), 4)


def joined(*parts: SampleLaw) -> SampleLaw:
    return SampleLaw(
        np.concatenate([part.returns for part in parts]),
        np.concatenate([part.cut for part in parts]),
        parts[0].conditioning,
        sum((part.sources for part in parts), Sources()),
    )
