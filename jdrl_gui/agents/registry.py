"""Agents by name, described without importing them: torch takes seconds to load."""

import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field

from jdrl_gui.agents.agent import Agent
from jdrl_gui.agents.settings import C51Settings, JointGmmSettings
from jdrl_gui.base.errors import unknown_name
from jdrl_gui.base.options import Options


@dataclass(frozen=True)
class CurvePanel:
    """One plot of learning curves. `lines` and the dashed `guides` map metrics to labels."""

    title: str
    lines: Mapping[str, str]
    guides: Mapping[str, str] = field(default_factory=dict)
    log: bool = False


@dataclass(frozen=True)
class AgentKind:
    summary: str
    location: str
    settings: type[Options]
    curves: tuple[CurvePanel, ...]
    sweeps: bool = False
    """It sweeps a finite model under a fixed policy, and every sweep is worth watching."""
    pair_table: bool = False
    """It holds a number for each pair of states, which limits how many there may be."""

    @property
    def unit(self) -> str:
        return "sweep" if self.sweeps else "step"

    def load(self) -> type[Agent]:
        agent: type[Agent] = pkgutil.resolve_name(self.location)
        return agent


AGENTS = {
    "jipe": AgentKind(
        "Exact means and covariances of a fixed policy on a finite task",
        "jdrl_gui.agents.jipe:Jipe",
        Options,
        (
            CurvePanel(
                "Means",
                {"mean_change": "change"},
                {"mean_bound": "Theorem 1"},
                log=True,
            ),
            CurvePanel(
                "Second moments",
                {"second_moment_change": "change"},
                {"second_moment_bound": "Theorem 1"},
                log=True,
            ),
        ),
        sweeps=True,
        pair_table=True,
    ),
    "joint-gmm": AgentKind(
        "A deep Gaussian mixture over all actions' returns; controls, or evaluates a policy",
        "jdrl_gui.agents.joint_gmm:JointGmm",
        JointGmmSettings,
        (CurvePanel("Loss", {"cramer_loss": "Cramér", "moment_loss": "moments"}, log=True),),
    ),
    "c51": AgentKind(
        "A deep histogram of each action's return, with no correlations; controls or evaluates",
        "jdrl_gui.agents.c51:C51",
        C51Settings,
        (CurvePanel("Cross-entropy", {"cross_entropy": "loss"}),),
    ),
}


def find_agent(name: str) -> AgentKind:
    if name not in AGENTS:
        raise unknown_name("agent", name, AGENTS)
    return AGENTS[name]
