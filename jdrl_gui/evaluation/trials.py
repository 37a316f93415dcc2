"""Paired rollouts at many states, each with its own first actions, for a search among them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.playing import Played, Rules, Stop, Trial
from jdrl_gui.envs.stepping import SteppedPlayer, player_of

_MOST_EMULATORS = 60
_STEPS_FOR_A_BATCHED_ONE = 2  # what one step of a whole batch of arrays costs, in a slow one's


class Asked(NamedTuple):
    state: Array
    step: int
    """How far into its episode the state is."""
    actions: Array
    """[branches] or [branches, D]"""
    holds: Array
    rollouts: int
    negligible: float = 1e-4
    gaps_only: bool = False
    """Both are as in `Stop`."""
    hindsight: bool = False
    """Whether to keep hidden randomness fixed. That is faster, but suitable only for screening."""
    longest: int | None = None
    """The most steps to play, if that is fewer than the horizon leaves."""


class Trials:
    """Rewards are not clipped. `Played.steps` says what each answer cost."""

    def __init__(self, problem: Problem, details: bool = False) -> None:
        self.problem, env = problem, problem.simulator
        env.branching.require()
        rules = Rules(problem.branch_policies, True, False, "shared", problem.gamma)
        self._player = player_of(env, rules._replace(limited=problem.episodic, details=details))

    def play(self, asked: Sequence[Asked], rng: np.random.Generator) -> list[Played]:
        """It may raise `StartAgain`."""
        groups = [self._trials(each, rng) for each in asked]
        played = iter(
            self._player.trials([x for own in groups for x in own], rng) if groups else ()
        )
        return [self._joined([next(played) for _ in own]) for own in groups]

    def _trials(self, asked: Asked, rng: np.random.Generator) -> list[Trial]:
        state, count = asked.state, asked.rollouts
        starts = (
            state[None].repeat(count, 0)
            if asked.hindsight
            else self._player.starts(state, count, rng)
        )
        limits = self.problem.at(state, asked.step).horizon, asked.longest
        horizon = min((each for each in limits if each is not None), default=None)
        stop = Stop(horizon, asked.negligible, asked.gaps_only)
        emulated = self.problem.simulator.slow and isinstance(self._player, SteppedPlayer)
        size = max(_MOST_EMULATORS // len(asked.actions), 1) if emulated else count
        rows = (starts[first : first + size] for first in range(0, count, size))
        return [Trial(each, asked.actions, asked.holds, stop) for each in rows]

    def _joined(self, parts: list[Played]) -> Played:
        names = "returns", "lengths", "terminated", "truncated"
        joined: dict[str, Any] = {x: np.concatenate([getattr(y, x) for y in parts]) for x in names}
        steps = sum(each.steps for each in parts)
        if not self.problem.simulator.slow:
            steps = steps // 20 + _STEPS_FOR_A_BATCHED_ONE * int(joined["lengths"].max())
        return parts[0]._replace(**joined, steps=steps + 1)
