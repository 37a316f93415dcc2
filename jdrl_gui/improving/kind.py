"""`improve`, as `--agent` names it."""

from dataclasses import replace

from jdrl_gui.agents.agent import Agent, Problem
from jdrl_gui.agents.kind import AgentKind, CurvePanel, shipped_presets
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.improving.model import ImprovedModel, unimproved
from jdrl_gui.improving.settings import ImproveSettings


class ImproveKind(AgentKind):
    is_evaluation = True

    def model(self, problem: Problem, settings: ImproveSettings, arrays: Arrays) -> ImprovedModel:
        return ImprovedModel.stored(problem, settings, arrays)

    def check_env(self, simulator: Simulator, name: str) -> None:
        if vectors := simulator.vector_actions:
            raise JdrlError(
                f"improve tries each action in turn, so it needs a list of discrete ones, and "
                f"{name} has {vectors.kind}. `jdrl review` works on it, and shows what to change."
            )

    def pose(self, problem: Problem, settings: ImproveSettings) -> Problem:
        """As for any run whose policy changes, `policy` is None."""
        assert problem.policy is not None
        posed = replace(problem, policy=None, original=problem.policy)
        unimproved(posed, settings)  # which may need another kind of simulator
        return posed


def _improver() -> type[Agent]:
    from jdrl_gui.improving.agent import Improver

    return Improver


IMPROVE = ImproveKind(
    "improve",
    "Searches for a better policy than the given one, using paired rollouts",
    ImproveSettings,
    (
        CurvePanel("Objective", {"score": "improved", "original_score": "original"}),
        CurvePanel("Share of steps changed", {"changed_share": "share"}),
    ),
    shipped_presets("improve"),
    title="policy improvement",
    is_deep=True,
    load=_improver,
)
