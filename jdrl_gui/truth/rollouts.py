"""Paired rollouts: the truth that any learned law is checked against."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import Wait, carry_on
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
) -> SampleLaw:
    """Force each first action in turn, then follow the problem's policy under its coupling."""
    return next(roll_out_each(problem, state[None], count, rng))


def roll_out_each(
    problem: Problem,
    states: Array,
    count: int,
    rng: np.random.Generator,
) -> Iterator[SampleLaw]:
    """The law at each state in turn. Several are played at once where that is quicker."""
    check_count(count)
    simulator = problem.simulator
    simulator.require_branching()
    # Where nothing is drawn, every rollout is the same one.
    distinct = 1 if problem.is_certain else count
    for law in _distinct_rollouts(problem, states, distinct, rng):
        repeated = (each.repeat(count // distinct, 0) for each in (law.returns, law.cut))
        again = Sources(((count, partial(_shifted, law.sources, 0, 0)),))
        yield (
            law
            if distinct == count
            else SampleLaw(next(repeated), next(repeated), law.conditioning, again)
        )


def _distinct_rollouts(
    problem: Problem, states: Array, count: int, rng: np.random.Generator
) -> Iterator[SampleLaw]:
    simulator = problem.simulator
    if kernel := Compiled.of(problem):
        yield from (kernel.play(state, count, rng) for state in states)
    elif simulator.slow or problem.drawn_start:
        redrawn, most = (
            simulator.redrawing(rng),
            _slow_batch(problem) if simulator.slow else count,
        )
        sizes = list(map(len, np.array_split(np.arange(count), -(-count // most))))
        for state in states:
            parts = []
            for size in sizes:
                drawn = problem.drawn_start
                starts, effort = (simulator.start(size, rng), 0) if drawn else redrawn(state, size)
                part = play_stepped(problem, starts, rng)
                parts.append(replace(part, effort=part.effort + effort))
            law = joined(*parts)
            yield law if drawn else replace(law, conditioning=simulator.conditioning(state))
    else:
        together = max(_STEPPED_TOGETHER // count, 1)
        for first in range(0, len(states), together):
            played = play_stepped(problem, states[first : first + together].repeat(count, 0), rng)
            for row in range(0, played.count, count):
                own, again = slice(row, row + count), partial(_shifted, played.sources, row, 1)
                yield SampleLaw(
                    played.returns[own], played.cut[own], sources=Sources(((count, again),))
                )


def _shifted(sources: Sources, first: int, stride: int, row: int) -> Any:
    return sources.replay(first + stride * row)


def arriving_rollouts(
    problem: Problem, state: Array, count: int, seed: int = 0
) -> Iterator[SampleLaw]:
    """All that have been played so far, after each of some growing batches."""
    check_count(count)
    rng = np.random.default_rng(seed)
    slow = problem.simulator.slow
    first, largest = (4, _slow_batch(problem)) if slow else (_FIRST_BATCH, _LARGEST_BATCH)
    if problem.is_certain:
        first = count  # they are all the same one

    def batch(size: int, left: int) -> SampleLaw:
        return roll_out(problem, state, left if left <= size + 1 else size, rng)

    so_far, wait = batch(first, count), Wait()
    yield so_far
    while left := count - so_far.count:
        carry_on(f"Rollouts: {wait.describe(so_far.count, count)}", so_far.count / count)
        so_far = joined(so_far, batch(min(3 * so_far.count, largest), left))
        yield so_far


def sample(problem: Problem, state: Array, count: int, seed: int = 0) -> SampleLaw:
    """The very rollouts that the window ends up with."""
    return deque(arriving_rollouts(problem, state, count, seed), maxlen=1)[0]


def _slow_batch(problem: Problem) -> int:
    """Each branch may need an environment of its own."""
    return max(_MOST_SLOW_BRANCHES // len(problem.contenders or problem.simulator.actions), 4)


def joined(*parts: SampleLaw) -> SampleLaw:
    return SampleLaw(
        np.concatenate([part.returns for part in parts]),
        np.concatenate([part.cut for part in parts]),
        parts[0].conditioning,
        sum((part.sources for part in parts), Sources()),
        sum(part.effort for part in parts),
    )
