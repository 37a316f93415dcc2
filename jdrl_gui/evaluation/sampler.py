"""Chooses how a problem's paired rollouts are played, and in batches of what size."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.envs.playing import Played, Rules, Stop
from jdrl_gui.envs.stepping import SteppedPlayer, player_of
from jdrl_gui.evaluation.compiled import Compiled
from jdrl_gui.evaluation.stopping import StoppingRule
from jdrl_gui.laws.samples import SampleLaw, Sources

_FIRST_BATCH, _LARGEST_BATCH, _STEPPED_TOGETHER = 100, 20_000, 1000
_MOST_EMULATORS, _FEWEST_BRANCHES, _LARGEST_SLOW_BATCH = 60, 128, 1000
_STEPS_OF_A_BATCH = 20_000


class Sampler:
    """Plays batch after batch for one problem. One that is cancelled leaves it as it was."""

    def __init__(
        self, problem: Problem, rng: np.random.Generator, most: int, gaps_only: bool = False
    ) -> None:
        """`most` is the largest count that one state may get. `Stop` explains `gaps_only`."""
        env = problem.simulator
        env.branching.require()
        self._problem, self._rule = problem, StoppingRule(env, most)
        # Starts have a generator of their own, so that no rollout depends on the batches' sizes.
        self._rng, self._start_rng = rng, rng.spawn(1)[0]
        asked = problem.per_action, problem.drawn_start, problem.coupling, problem.gamma
        rules = Rules(problem.branch_policies, *asked, clipped=True, limited=problem.episodic)
        rules = rules._replace(candidates=problem.candidates, hold=problem.holds)
        self._player, self._gaps_only = player_of(env, rules), gaps_only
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
            law = self._batch(problem, state, so_far, total)
            return _repeated(law, total) if law.certain else law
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
        if kernel := Compiled.of(problem):
            yield from (kernel.play(state, count, self._rng) for state in states)
            return
        together = max(_STEPPED_TOGETHER // count, 1)
        stop = Stop(problem.horizon, problem.simulator.negligible_discount)
        for first in range(0, len(states), together):
            law = _law_of(problem, self._play(states[first : first + together], count, stop))
            for row in range(0, law.count, count):
                yield _rows(law, np.arange(row, row + count))

    def _play(self, states: Array, count: int, stop: Stop) -> Played:
        starts = [self._player.starts(each, count, self._start_rng) for each in states]
        return self._player.play(np.concatenate(starts), self._rng, stop)

    def _slowly(
        self, problem: Problem, state: Array, so_far: SampleLaw | None, total: int
    ) -> SampleLaw:
        env, rule = problem.simulator, self._rule
        done = so_far.count if so_far else 0
        stage_end = min(rule.stage_end(done), total)
        size = math.ceil((stage_end - done) / math.ceil((stage_end - done) / self._largest_batch))
        conditioning = "observation" if problem.drawn_start else env.branching.conditioning(state)
        # The first rollouts are played in full, to show the stopping rule how large a return is.
        stop = Stop(problem.horizon, rule.negligible, self._gaps_only and done > 0)
        played = self._play(state[None], size, stop)
        batch = replace(_law_of(problem, played), conditioning=conditioning)
        law, self.effort = joined(so_far, batch) if so_far else batch, batch.effort / size
        rule.largest = max(rule.largest, played.largest)
        if law.count == stage_end:
            rule.revise(law.returns)
        return law

    @property
    def _largest_batch(self) -> int:
        """For a slow environment: enough to keep a policy and the workers busy, and no more."""
        branches = len(self._problem.entries)
        if isinstance(self._player, SteppedPlayer):  # each needs an emulator of its own
            return max(_MOST_EMULATORS // branches, 4)
        affordable = _STEPS_OF_A_BATCH / max(self.effort, 1)
        return int(np.clip(affordable, _FEWEST_BRANCHES // branches + 1, _LARGEST_SLOW_BATCH))


def _law_of(problem: Problem, played: Played) -> SampleLaw:
    tails = np.where(played.terminated, 0.0, problem.gamma**played.lengths)
    is_whole = (played.lengths == problem.horizon) | (played.truncated & problem.episodic)
    cut = (~is_whole & (tails > NEGLIGIBLE_TAIL)).any(1)
    sources = Sources(((len(cut), played.replay),))
    law = SampleLaw(played.returns, cut, sources=sources, effort=played.steps, tails=tails.max(1))
    return replace(law, certain=played.certain)


def joined(*parts: SampleLaw) -> SampleLaw:
    """All of these rollouts, in order."""
    return SampleLaw(
        np.concatenate([part.returns for part in parts]),
        np.concatenate([part.cut for part in parts]),
        parts[0].conditioning,
        sum((part.sources for part in parts), Sources()),
        sum(part.effort for part in parts),
        np.concatenate(list(map(_tails, parts))),
        all(part.certain for part in parts),
    )


def _repeated(law: SampleLaw, count: int) -> SampleLaw:
    """Repeat one rollout, because without randomness they would all be the same."""
    return _rows(law, np.zeros(count, dtype=int))


def _rows(law: SampleLaw, rows: Array) -> SampleLaw:
    sources = Sources(((len(rows), partial(_replay, law.sources, rows)),))
    returns, cut, tails = law.returns[rows], law.cut[rows], _tails(law)[rows]
    return SampleLaw(returns, cut, law.conditioning, sources, tails=tails, certain=law.certain)


def _tails(law: SampleLaw) -> Array:
    return np.zeros(law.count) if law.tails is None else law.tails


def _replay(sources: Sources, rows: Array, row: int) -> Any:
    return sources.replay(int(rows[row]))
