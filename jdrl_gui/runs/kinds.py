"""What `--agent` can name: an agent that is trained, or an evaluation of fixed policies."""

import json
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from pydantic import Field, field_validator

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.kind import RunKind
from jdrl_gui.agents.registry import AGENTS
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import unknown_name
from jdrl_gui.base.options import Options, Structural
from jdrl_gui.base.registry import Registry
from jdrl_gui.evaluation.estimates import Estimates
from jdrl_gui.improving.kind import IMPROVE

MOST_POLICIES = 16


class MonteCarloSettings(Options):
    rollouts: int | None = Field(
        None,
        ge=2,
        le=1_000_000,
        description="Sets the number of rollouts at each state, for an environment or a policy "
        "that is not compiled. The default is between 200 and 4,000, depending on their length.",
    )


class VersusSettings(MonteCarloSettings):
    rivals: Structural[list[str]] = Field(
        ["uniform"],
        min_length=1,
        max_length=MOST_POLICIES - 1,
        description="Lists the other policies to compare with the run's policy, separated by "
        "commas.",
    )

    @field_validator("rivals", mode="before")
    @classmethod
    def _as_list(cls, value: object) -> object:
        """Text may also be a JSON list, for names that hold commas."""
        if not isinstance(value, str):
            return value
        return json.loads(value) if value.startswith("[") else [x.strip() for x in value.split(",")]


class EvaluationKind(RunKind):
    """Nothing is trained. The distribution at a state is found when a query asks for it."""

    is_evaluation = True

    def model(self, problem: Problem, settings: Any, arrays: Arrays) -> Estimates:
        return Estimates.of(problem)

    def pose(self, problem: Problem, settings: MonteCarloSettings) -> Problem:
        return replace(problem, rollouts=settings.rollouts)

    def rivals(self, settings: MonteCarloSettings) -> list[str]:
        return settings.rivals if isinstance(settings, VersusSettings) else []


MONTE_CARLO = EvaluationKind(
    "monte-carlo",
    "Estimates a fixed policy's joint return distribution by rollouts, with no training",
    MonteCarloSettings,
    title="Monte Carlo",
)
VERSUS = EvaluationKind(
    "versus",
    "Compares the returns of several policies using common random numbers, with no training",
    VersusSettings,
    title="policy comparison",
)
_EVALUATIONS = Registry("agent", MONTE_CARLO, VERSUS, IMPROVE)
RUN_KINDS: Mapping[str, RunKind] = ChainMap(cast(Any, _EVALUATIONS), cast(Any, AGENTS))
"""With any agents that are registered later."""


def find_kind(name: str) -> RunKind:
    if name not in RUN_KINDS:
        raise unknown_name("agent", name, RUN_KINDS)
    return RUN_KINDS[name]
