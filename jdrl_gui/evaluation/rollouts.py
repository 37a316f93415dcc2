"""Paired rollouts: the truth that any learned distribution is checked against."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.waiting import Wait, check_cancelled
from jdrl_gui.evaluation.batches import Compiled, play_stepped
from jdrl_gui.evaluation.played import Consecutive, FromStates
from jdrl_gui.evaluation.stopping import StoppingRule
from jdrl_gui.evaluation.table_source import Stepped
from jdrl_gui.laws.samples import SampleLaw, Sources

MOST_ROLLOUTS = 1_000_000
_FIRST_BATCH = 100
_LARGEST_BATCH = 20_000
_FIRST_SLOW_BATCH, _MOST_SLOW_BRANCHES, _STEPPED_TOGETHER = 4, 60, 1000
_STEPS_OF_A_BATCH, _COST_OF_A_REDRAW = 20_000, 4
_RECENT = 20  # batches, which are enough to judge the standard error by


def check_count(count: int) -> None:
    if not 2 <= count <= MOST_ROLLOUTS:
        raise JdrlError(f"The number of rollouts must be from 2 to {MOST_ROLLOUTS:,}, not {count}.")


class Rollouts:
    """Plays batch after batch for one problem, each following on from the last."""

    def __init__(self, problem: Problem, rng: np.random.Generator, most: int) -> None:
        """`most` is the largest number that one state may get."""
        problem.simulator.require_branching()
        self._problem, self._rng, self._effort = problem, rng, 0.0
        self._rule, self._consecutive = (
            StoppingRule(problem.simulator, most),
            Consecutive.of(problem),
        )
        # With a generator of its own, so that a rollout does not depend on the batches' sizes.
        self._redrawn = problem.simulator.redrawing(rng.spawn(1)[0])
        self._from_states = _from_states(problem)

    @property
    def largest_batch(self) -> int:
        """For a slow environment: enough to keep a policy and the workers busy, and no more."""
        branches = len(self._problem.entries)
        if not (self._consecutive or self._from_states):  # each needs an emulator of its own
            return max(_MOST_SLOW_BRANCHES // branches, _FIRST_SLOW_BATCH)
        return int(np.clip(_STEPS_OF_A_BATCH / max(self._effort, 1), 128 // branches + 1, 1000))

    def each(self, states: Array, count: int, steps: Array | None = None) -> Iterator[SampleLaw]:
        """The distribution at each state in turn. `steps` says how far into an episode each is."""
        problem = self._problem
        # Where nothing is drawn, every rollout is the same one.
        distinct = 1 if problem.is_certain else count
        if problem.simulator.slow or (steps is not None and problem.episodic and problem.horizon):
            taken = np.zeros(len(states), int) if steps is None else steps
            posed = ((problem.at(x, y), x) for x, y in zip(states, taken.tolist(), strict=True))
            laws = (next(self._distinct(own, state[None], distinct)) for own, state in posed)
        else:
            laws = self._distinct(problem, states, distinct)  # type: ignore[assignment]
        return (law if distinct == count else _repeated(law, count) for law in laws)

    def _distinct(self, problem: Problem, states: Array, count: int) -> Iterator[SampleLaw]:
        """Several states are played at once where that is quicker."""
        rng = self._rng
        if kernel := Compiled.of(problem):
            yield from (kernel.play(state, count, rng) for state in states)
        elif problem.simulator.slow:
            yield from (self._slowly(problem, state, count) for state in states)
        elif problem.drawn_start:
            yield from (
                play_stepped(problem, problem.simulator.start(count, rng), rng)[0] for _ in states
            )
        else:
            together = max(_STEPPED_TOGETHER // count, 1)
            for first in range(0, len(states), together):
                starts = states[first : first + together].repeat(count, 0)
                played = play_stepped(problem, starts, rng)[0]
                assert played.tails is not None
                for row in range(0, played.count, count):
                    own, again = slice(row, row + count), partial(_shifted, played.sources, row, 1)
                    sources, tails = Sources(((count, again),)), played.tails[own]
                    yield SampleLaw(
                        played.returns[own], played.cut[own], sources=sources, tails=tails
                    )

    def _slowly(self, problem: Problem, state: Array, count: int) -> SampleLaw:
        env, rule, rng, parts = problem.simulator, self._rule, self._rng, list[SampleLaw]()
        while left := count - sum(part.count for part in parts):
            size = min(left, self.largest_batch if rule.informed else _FIRST_SLOW_BATCH)
            if self._consecutive:
                part, largest = self._consecutive.play(size, rng, rule.negligible)
            else:
                drawn = problem.drawn_start
                starts, effort = (env.start(size, rng), 0) if drawn else self._redrawn(state, size)
                play = self._from_states.play if self._from_states else play_stepped
                part, largest = play(problem, starts, rng, rule.negligible)
                part = replace(part, effort=part.effort + _COST_OF_A_REDRAW * effort)
            self._effort = part.effort / part.count
            parts.append(part)
            rule.note(np.concatenate([each.returns for each in parts[-_RECENT:]]), largest)
        law = joined(*parts)
        return law if problem.drawn_start else replace(law, conditioning=env.conditioning(state))


def roll_out(problem: Problem, state: Array, count: int, rng: np.random.Generator) -> SampleLaw:
    """Force each first action in turn, then follow the problem's policy under its coupling."""
    return next(roll_out_each(problem, state[None], count, rng))


def roll_out_each(
    problem: Problem,
    states: Array,
    count: int,
    rng: np.random.Generator,
    steps: Array | None = None,
) -> Iterator[SampleLaw]:
    """The distribution at each state in turn. `steps` says how far into an episode each is."""
    check_count(count)
    done = 0
    while done < len(states):
        with suppress(StartAgain):
            left = None if steps is None else steps[done:]
            for law in Rollouts(problem, rng, count).each(states[done:], count, left):
                done += 1
                yield law


def _from_states(problem: Problem) -> FromStates | None:
    asked = problem.branch_policies, problem.per_action, problem.coupling, problem.episodic
    brancher = problem.simulator.brancher(*asked)
    return FromStates(brancher) if brancher else None


def _repeated(law: SampleLaw, count: int) -> SampleLaw:
    again = Sources(((count, partial(_shifted, law.sources, 0, 0)),))
    returns, cut, tails = (x.repeat(count, 0) for x in (law.returns, law.cut, _tails(law)))
    return SampleLaw(returns, cut, law.conditioning, again, tails=tails)


def _tails(law: SampleLaw) -> Array:
    return np.zeros(law.count) if law.tails is None else law.tails


def _shifted(sources: Sources, first: int, stride: int, row: int) -> Any:
    return sources.replay(first + stride * row)


def arriving_rollouts(
    problem: Problem, state: Array, count: int, seed: int = 0
) -> Iterator[SampleLaw]:
    """All that have been played so far, after each of some growing batches.

    A user's environment is played through its `step()`, even if it has a table.
    """
    check_count(count)
    if problem.simulator.source:
        stepped = Stepped(problem, state)
        stepped.require_reached()
        arriving = arriving_rollouts(stepped.problem, stepped.state, count, seed)
        yield from map(stepped.on_the_table, arriving)
        return
    while True:
        with suppress(StartAgain):
            yield from _growing(problem, state, count, np.random.default_rng(seed))
            return


def _growing(
    problem: Problem, state: Array, count: int, rng: np.random.Generator
) -> Iterator[SampleLaw]:
    rollouts, slow = Rollouts(problem, rng, count), problem.simulator.slow

    def batch(size: int, left: int) -> SampleLaw:
        return next(rollouts.each(state[None], left if left <= size + 1 else size))

    # If nothing is drawn, they are all the same one.
    first = count if problem.is_certain else _FIRST_SLOW_BATCH if slow else _FIRST_BATCH
    so_far, wait = batch(first, count), Wait()
    yield so_far
    while left := count - so_far.count:
        check_cancelled(f"Rollouts: {wait.describe(so_far.count, count)}", so_far.count / count)
        largest = rollouts.largest_batch if slow else _LARGEST_BATCH
        so_far = joined(so_far, batch(min(3 * so_far.count, largest), left))
        yield so_far


def sample(problem: Problem, state: Array, count: int, seed: int = 0) -> SampleLaw:
    """The very rollouts that the window ends up with."""
    return deque(arriving_rollouts(problem, state, count, seed), maxlen=1)[0]


def joined(*parts: SampleLaw) -> SampleLaw:
    return SampleLaw(
        np.concatenate([part.returns for part in parts]),
        np.concatenate([part.cut for part in parts]),
        parts[0].conditioning,
        sum((part.sources for part in parts), Sources()),
        sum(part.effort for part in parts),
        np.concatenate(list(map(_tails, parts))),
    )
