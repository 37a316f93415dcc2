"""A step of an improvement, as a checkpoint holds it."""

from dataclasses import dataclass, field, replace
from typing import cast

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Arrays, group
from jdrl_gui.evaluation.estimates import Estimates
from jdrl_gui.improving.outcome import Outcome
from jdrl_gui.improving.policy import Improved
from jdrl_gui.improving.settings import ImproveSettings


def unimproved(problem: Problem, settings: ImproveSettings) -> Improved:
    assert problem.original is not None
    target = 0.0 if settings.goal.is_cvar else None
    return Improved(problem.simulator, problem.original, problem.gamma, target=target)


@dataclass(frozen=True, eq=False)
class ImprovedModel(Estimates):
    """It learns no distribution. Those of its policy are found when they are asked for."""

    improved: Improved = field(default=cast(Improved, None), kw_only=True)
    """With no corrections, if the final episodes did not support them."""
    outcome: Outcome = field(default=cast(Outcome, None), kw_only=True)

    @classmethod
    def stored(cls, problem: Problem, settings: ImproveSettings, arrays: Arrays) -> "ImprovedModel":
        improved, outcome = unimproved(problem, settings), Outcome.empty(settings.goal)
        if arrays:
            actions = len(problem.simulator.actions)
            outcome = Outcome.stored(settings.goal, group(arrays, "outcome"), actions)
        if not outcome.keeps_the_original:
            improved = improved.stored(group(arrays, "policy"))
        model = cls.of(replace(problem, policy=improved.policy))
        return replace(model, improved=improved, outcome=outcome)
