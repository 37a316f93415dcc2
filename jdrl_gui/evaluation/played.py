"""Rollouts that a Python environment plays whole, as discounted returns."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.conditioning import NEGLIGIBLE_TAIL
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import Episode, episode_of
from jdrl_gui.envs.playing import Brancher, InOrder, Played
from jdrl_gui.envs.simulator import LONGEST_EPISODE
from jdrl_gui.envs.stateful_env import SEEDS, EnvState
from jdrl_gui.laws.samples import SampleLaw, Sources

_KEPT_STEPS = 2_000_000  # beyond which no more rollouts are kept for watching

Rollout = Sequence[Played | None]


class FromStates:
    def __init__(self, brancher: Brancher) -> None:
        self._brancher, self._steps = brancher, 0
        self._certain: tuple[EnvState, int, Rollout] | None = None

    @classmethod
    def of(cls, problem: Problem) -> "FromStates | None":
        asked = problem.branch_policies, problem.per_action, problem.coupling, problem.episodic
        brancher = problem.simulator.brancher(*asked)
        return cls(brancher) if brancher else None

    def play(
        self, problem: Problem, starts: Array, rng: np.random.Generator, negligible: float
    ) -> tuple[SampleLaw, float]:
        """One rollout from each start. Beside them is the largest return from any step onwards."""
        own, longest = list(starts[:, 0]), _longest(problem, negligible)
        if self._certain and all(each is self._certain[0] for each in own):
            longest, rollouts, steps = self._certain[1], [self._certain[2]] * len(own), 0
        else:
            played, steps, is_certain = self._brancher.play(own, rng, longest)
            self._certain = (own[0], longest, played[0]) if is_certain else None
            rollouts = list(played)
        self._steps += steps
        again = partial(self._again, own, rollouts) if self._steps < _KEPT_STEPS else None
        return _discounted(problem, rollouts, steps, again)

    def _again(self, starts: list[EnvState], rollouts: list[Rollout], row: int) -> list[Episode]:
        lacking = Played((), (), (), False, False)
        branches = (each or lacking for each in rollouts[row])
        return [episode_of(each, self._brancher.states(starts[row], each)) for each in branches]


class Consecutive:
    """Whole episodes of each policy, one after another."""

    def __init__(self, problem: Problem, player: InOrder) -> None:
        self._problem, self._ends = problem, True
        self._player: InOrder | None = player
        self._episodes: list[tuple[int, int]] = []
        """The seed of each so far, and the most steps that it was given."""

    @classmethod
    def of(cls, problem: Problem) -> "Consecutive | None":
        player = _in_order(problem) if problem.drawn_start else None
        return cls(problem, player) if player else None

    def play(
        self, count: int, rng: np.random.Generator, negligible: float
    ) -> tuple[SampleLaw, float]:
        """The next so many. Beside them is the largest return from any step onwards."""
        problem, first, ends = self._problem, len(self._episodes), self._ends
        # One that is interrupted has gone part of the way, and is not used again.
        player, self._player = self._player or self._player_at(first, not self._is_chained), None
        episodes, rollouts = [], []
        for seed in rng.integers(SEEDS, size=count).tolist():
            # Where later episodes depend on this one, it is played to its end, if it has one.
            whole = problem.simulator.carries and (problem.horizon or ends)
            episodes.append((seed, _longest(problem, 0.0 if whole else negligible)))
            rollouts.append(played := player.play(*episodes[-1]))
            ends &= all(each.ended for each in played)
        self._player, self._ends, self._episodes = player, ends, self._episodes + episodes
        totals = [[sum(each.rewards) for each in played] for played in rollouts]
        steps = sum(len(each.rewards) for played in rollouts for each in played)
        return _discounted(problem, rollouts, steps, partial(self._again, first, totals))

    @property
    def _is_chained(self) -> bool:
        """Whether the environment or a policy may carry something from one episode to the next."""
        remembers = any(each.remembers for each in self._problem.branch_policies)
        return remembers or self._problem.simulator.carries

    def _player_at(self, index: int, skipping: bool) -> InOrder:
        """A new one, which has played the episodes before that one, or if `skipping` only reset."""
        player = _in_order(self._problem)
        assert player is not None
        for earlier in [(0, 0)] if skipping and index else self._episodes[:index]:
            player.play(*earlier)
        return player

    def _again(self, first: int, totals: list[list[float]], row: int) -> list[Episode]:
        """Alone if that earns the same, and otherwise after all the episodes before it."""
        for skipping in (False,) if self._problem.simulator.carries else (True, False):
            watched = self._player_at(first + row, skipping).watch(*self._episodes[first + row])
            if [sum(played.rewards) for played, _ in watched] == totals[row]:
                return [episode_of(*each) for each in watched]
        raise JdrlError("This outcome did not come again on the same random numbers.")


def _in_order(problem: Problem) -> InOrder | None:
    return problem.simulator.in_order(problem.branch_policies, problem.coupling, problem.episodic)


def _longest(problem: Problem, negligible: float) -> int:
    full = LONGEST_EPISODE if problem.horizon is None else problem.horizon
    if problem.gamma == 1 or not negligible:
        return full
    return min(full, math.ceil(math.log(negligible, max(problem.gamma, 1e-300))))


def _discounted(
    problem: Problem,
    rollouts: Sequence[Rollout],
    steps: int,
    again: Callable[[int], list[Episode]] | None,
) -> tuple[SampleLaw, float]:
    gamma, count, largest = problem.gamma, len(rollouts), 0.0
    returns, tails = np.full((count, len(problem.entries)), np.nan), np.zeros(count)
    cut = np.zeros(count, dtype=bool)
    for row, rollout in enumerate(rollouts):
        if row and rollout is rollouts[row - 1]:
            returns[row], tails[row], cut[row] = returns[row - 1], tails[row - 1], cut[row - 1]
            continue
        for entry, played in enumerate(rollout):
            if played is None:
                continue
            backwards = reversed(played.rewards)
            onward = list(
                accumulate(backwards, lambda rest, paid: paid + gamma * rest, initial=0.0)
            )
            returns[row, entry], largest = onward[-1], max(largest, max(onward), -min(onward))
            if not played.terminated:
                tails[row] = max(tails[row], tail := gamma ** len(played.rewards))
                is_end = len(played.rewards) == problem.horizon or (
                    problem.episodic and played.ended
                )
                cut[row] |= not is_end and tail > NEGLIGIBLE_TAIL
    sources = Sources(((count, again or Sources().replay),))
    return SampleLaw(returns, cut, sources=sources, effort=steps, tails=tails), largest
