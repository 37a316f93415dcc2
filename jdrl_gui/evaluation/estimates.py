"""What an evaluation knows of many states at once, in the place of a learned model."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Self

import numpy as np

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.mixture import MomentLaw


@dataclass(frozen=True, eq=False)
class Estimates(Model):
    """Moments for maps and strips: NaN until a survey has been to the state.

    A finite environment's means and variances are exact from the start.
    """

    solved: Callable[[Array], tuple[Array, Array]] | None = None
    known: Mapping[Hashable, Law] = field(default_factory=dict)
    """By `state_key`."""
    cut: bool = False
    """Whether any of the rollouts behind them were cut short."""
    unfinished: frozenset[Hashable] = frozenset()
    """The keys of states whose returns end too soon to stand for unlimited ones."""
    expected: Array | None = None
    """What the policy's critic expects at each of the stored episode's `sampled_steps`."""

    @classmethod
    def of(cls, problem: Problem) -> Self:
        if problem.simulator.table is None:
            return cls(problem)
        if problem.horizon is not None:  # whose iterations are cached
            return cls(problem, partial(action_moments, problem))
        every = cache(partial(action_moments, problem))
        return cls(problem, lambda states: (every()[0][states], every()[1][states]))

    def warning(self, states: Array) -> str:
        return (
            "Some of the rollouts used for the map or the episode were cut short."
            if self.cut
            else ""
        )

    def knowing(self, states: Array, laws: list[Law]) -> Self:
        return replace(
            self, known={**self.known, **dict(zip(map(state_key, states), laws, strict=True))}
        )

    def laws(self, states: Array) -> MomentLaw:
        actions = len(self.problem.entries)
        mean = np.full((len(states), actions), np.nan)
        covariance = np.full((len(states), actions, actions), np.nan)
        for row, state in enumerate(states if self.known else ()):
            if found := self.known.get(state_key(state)):
                mean[row], covariance[row] = map(np.nan_to_num, (found.mean, found.covariance))
        if self.solved:
            mean, variance = self.solved(states)
            sampled = np.diagonal(covariance, axis1=1, axis2=2)
            ratios = np.sqrt(variance / np.where(sampled == 0, np.nan, sampled))
            covariance *= ratios[:, :, None] * ratios[:, None]
            covariance[:, range(actions), range(actions)] = variance
        return MomentLaw.of(mean, covariance)
