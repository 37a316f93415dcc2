"""The agent that learns nothing. Its distribution at a state is sampled when asked for."""

import json
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator

from jdrl_gui.agents.agent import Agent, Model, Problem
from jdrl_gui.agents.kind import AgentKind
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.options import Options, Structural
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.mixture import MomentLaw

MOST_POLICIES = 16


class MonteCarloSettings(Options):
    rollouts: int | None = Field(
        None,
        ge=2,
        le=1_000_000,
        description="At each state, where they are not compiled. If not set: 100 to 4,000, by how "
        "long they are.",
    )


class VersusSettings(MonteCarloSettings):
    rivals: Structural[list[str]] = Field(
        ["uniform"],
        min_length=1,
        max_length=MOST_POLICIES - 1,
        description="The policies that play against the run's own, with commas between them.",
    )

    @field_validator("rivals", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        """Text may also be a JSON list, for names that hold commas."""
        if not isinstance(value, str):
            return value
        return json.loads(value) if value.startswith("[") else [x.strip() for x in value.split(",")]


@dataclass(frozen=True, eq=False)
class Estimates(Model):
    """Moments for maps and strips: NaN until a survey has been to the state.

    A finite environment's means and variances are exact from the start.
    """

    solved: Callable[[Array], tuple[Array, Array]] | None = None
    known: Mapping[Hashable, tuple[Array, Array]] = field(default_factory=dict)
    """Means and covariances, by `state_key`."""
    cut: bool = False
    """Whether any of the rollouts behind them were cut short."""
    unfinished: frozenset[Hashable] = frozenset()
    """The keys of states whose returns end too soon to stand for unlimited ones."""

    def warning(self, states: Array) -> str:
        return "Some rollouts behind the map or the episode were cut short." if self.cut else ""

    def knowing(self, states: Array, laws: list[Law]) -> Self:
        moments = ((np.nan_to_num(each.mean), np.nan_to_num(each.covariance)) for each in laws)
        return replace(
            self, known={**self.known, **dict(zip(map(state_key, states), moments, strict=True))}
        )

    def laws(self, states: Array) -> MomentLaw:
        actions = len(self.problem.entries)
        mean = np.full((len(states), actions), np.nan)
        covariance = np.full((len(states), actions, actions), np.nan)
        for row, state in enumerate(states if self.known else ()):
            if found := self.known.get(state_key(state)):
                mean[row], covariance[row] = found
        if self.solved:
            mean, variance = self.solved(states)
            sampled = np.diagonal(covariance, axis1=1, axis2=2)
            ratios = np.sqrt(variance / np.where(sampled == 0, np.nan, sampled))
            covariance *= ratios[:, :, None] * ratios[:, None]
            covariance[:, range(actions), range(actions)] = variance
        return MomentLaw.of(mean, covariance)


class MonteCarlo(Agent):
    @property
    def progress(self) -> float:
        return 1.0

    def advance(self) -> None:
        """There is nothing to learn."""

    def metrics(self) -> dict[str, float]:
        return {}

    def arrays(self) -> Arrays:
        return {}

    def state_dict(self) -> Arrays:
        return {}

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        """There is nothing to go on from."""

    @classmethod
    def model(cls, problem: Problem, settings: Any, arrays: Arrays) -> Estimates:
        if problem.simulator.table is None:
            return Estimates(problem)
        if problem.horizon is not None:  # whose sweeps are kept
            return Estimates(problem, partial(action_moments, problem))
        every = cache(partial(action_moments, problem))
        return Estimates(problem, lambda states: (every()[0][states], every()[1][states]))


class _MonteCarloKind(AgentKind):
    def pose(self, problem: Problem, settings: MonteCarloSettings) -> Problem:
        return replace(problem, rollouts=settings.rollouts)


MONTE_CARLO = _MonteCarloKind(
    "monte-carlo",
    "The true law of a fixed policy, sampled when asked for; needs no training",
    lambda: MonteCarlo,
    MonteCarloSettings,
    samples=True,
)


class _VersusKind(_MonteCarloKind):
    def rivals(self, settings: VersusSettings) -> list[str]:
        return settings.rivals


VERSUS = _VersusKind(
    "versus",
    "The true joint law of whole policies on shared luck; needs no training",
    lambda: MonteCarlo,
    VersusSettings,
    samples=True,
)
