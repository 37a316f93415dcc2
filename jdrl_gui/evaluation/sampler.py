"""Chooses how a problem's paired rollouts are played, and in batches of what size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.evaluation.batches import Compiled, play_stepped
from jdrl_gui.evaluation.played import Consecutive, FromStates
from jdrl_gui.evaluation.stopping import StoppingRule
from jdrl_gui.laws.samples import SampleLaw, Sources

_FIRST_BATCH, _LARGEST_BATCH, _STEPPED_TOGETHER = 100, 20_000, 1000
_MOST_EMULATORS, _FEWEST_BRANCHES, _LARGEST_SLOW_BATCH = 60, 128, 1000
_STEPS_OF_A_BATCH, _COST_OF_A_REDRAW = 20_000, 4


class Sampler:
    """Plays batch after batch for one problem. One that is cancelled leaves it as it was."""

    def __init__(self, problem: Problem, rng: np.random.Generator, most: int) -> None:
        """`most` is the largest number of rollouts that one state may get."""
        env = problem.simulator
        env.require_branching()
        self._problem, self._rule = problem, StoppingRule(env, most)
        # Starts have a generator of their own, so that no rollout depends on the batches' sizes.
        self._rng, self._start_rng = rng, rng.spawn(1)[0]
        self._redrawn = env.redrawing(self._start_rng)
        self._consecutive, self._from_states = Consecutive.of(problem), FromStates.of(problem)
        self.effort = 0.0
        """The steps that each rollout of the latest batch took, on a slow environment."""

    def extend(
        self, problem: Problem, state: Array, so_far: SampleLaw | None, total: int
    ) -> SampleLaw:
        """The rollouts `so_far` from a state, and one more batch on the way to `total`."""
        before = [(each, each.bit_generator.state) for each in (self._rng, self._start_rng)]
        try:
            if problem.is_certain:
                return _repeated(self._batch(problem, state, None, 1), total)
            return self._batch(problem, state, so_far, total)
        except BaseException:
            for rng, position in before:
                rng.bit_generator.state = position
            raise

    def each(self, states: Array, count: int, steps: Array | None = None) -> Iterator[SampleLaw]:
        """`count` rollouts at each state in turn. `steps` says how far into an episode each is."""
        problem = self._problem
        distinct = 1 if problem.is_certain else count
        if problem.simulator.slow or (steps is not None and problem.episodic and problem.horizon):
            taken = np.zeros(len(states), int) if steps is None else steps
            posed = ((problem.at(x, y), x) for x, y in zip(states, taken.tolist(), strict=True))
            laws: Iterator[SampleLaw] = (self._whole(*each, distinct) for each in posed)
        else:
            laws = self._quickly(problem, states, distinct)
        return (law if distinct == count else _repeated(law, count) for law in laws)

    def _whole(self, problem: Problem, state: Array, count: int) -> SampleLaw:
        if not problem.simulator.slow:
            return next(self._quickly(problem, state[None], count))
        law = self._slowly(problem, state, None, count)
        while law.count < count:
            law = self._slowly(problem, state, law, count)
        return law

    def _batch(
        self, problem: Problem, state: Array, so_far: SampleLaw | None, total: int
    ) -> SampleLaw:
        if problem.simulator.slow:
            return self._slowly(problem, state, so_far, total)
        done = so_far.count if so_far else 0
        size, left = min(3 * done or _FIRST_BATCH, _LARGEST_BATCH), total - done
        batch = self._whole(problem, state, left if left <= size + 1 else size)
        return joined(so_far, batch) if so_far else batch

    def _quickly(self, problem: Problem, states: Array, count: int) -> Iterator[SampleLaw]:
        """Several states are played at once where that is quicker."""
        rng, env = self._rng, problem.simulator
        if kernel := Compiled.of(problem):
            yield from (kernel.play(state, count, rng) for state in states)
        elif problem.drawn_start:
            yield from (play_stepped(problem, env.start(count, rng), rng)[0] for _ in states)
        else:
            together = max(_STEPPED_TOGETHER // count, 1)
            for first in range(0, len(states), together):
                starts = states[first : first + together].repeat(count, 0)
                played = play_stepped(problem, starts, rng)[0]
                for row in range(0, played.count, count):
                    yield _rows(played, np.arange(row, row + count))

    def _slowly(
        self, problem: Problem, state: Array, so_far: SampleLaw | None, total: int
    ) -> SampleLaw:
        env, rule, rng = problem.simulator, self._rule, self._rng
        done = so_far.count if so_far else 0
        stage_end = min(rule.stage_end(done), total)
        size = math.ceil((stage_end - done) / math.ceil((stage_end - done) / self._largest_batch))
        if self._consecutive:
            batch, largest = self._consecutive.play(size, rng, rule.negligible)
        elif problem.drawn_start:
            batch, largest = play_stepped(problem, env.start(size, rng), rng, rule.negligible)
        else:
            conditioning, (starts, steps) = env.conditioning(state), self._redrawn(state, size)
            play = self._from_states.play if self._from_states else play_stepped
            batch, largest = play(problem, starts, rng, rule.negligible)
            effort = batch.effort + _COST_OF_A_REDRAW * steps
            batch = replace(batch, conditioning=conditioning, effort=effort)
        law, self.effort = joined(so_far, batch) if so_far else batch, batch.effort / size
        rule.largest = max(rule.largest, largest)
        if law.count == stage_end:
            rule.revise(law.returns)
        return law

    @property
    def _largest_batch(self) -> int:
        """For a slow environment: enough to keep a policy and the workers busy, and no more."""
        branches = len(self._problem.entries)
        if not (self._consecutive or self._from_states):  # each needs an emulator of its own
            return max(_MOST_EMULATORS // branches, 4)
        affordable = _STEPS_OF_A_BATCH / max(self.effort, 1)
        return int(np.clip(affordable, _FEWEST_BRANCHES // branches + 1, _LARGEST_SLOW_BATCH))


def joined(*parts: SampleLaw) -> SampleLaw:
    """All of these rollouts, in order."""
    return SampleLaw(
        np.concatenate([part.returns for part in parts]),
        np.concatenate([part.cut for part in parts]),
        parts[0].conditioning,
        sum((part.sources for part in parts), Sources()),
        sum(part.effort for part in parts),
        np.concatenate(list(map(_tails, parts))),
    )


def _repeated(law: SampleLaw, count: int) -> SampleLaw:
    """Where nothing is drawn, every rollout is the same one."""
    return _rows(law, np.zeros(count, dtype=int))


def _rows(law: SampleLaw, rows: Array) -> SampleLaw:
    sources = Sources(((len(rows), partial(_replay, law.sources, rows)),))
    returns, cut, tails = law.returns[rows], law.cut[rows], _tails(law)[rows]
    return SampleLaw(returns, cut, law.conditioning, sources, tails=tails)


def _tails(law: SampleLaw) -> Array:
    return np.zeros(law.count) if law.tails is None else law.tails


def _replay(sources: Sources, rows: Array, row: int) -> Any:
    return sources.replay(int(rows[row]))
