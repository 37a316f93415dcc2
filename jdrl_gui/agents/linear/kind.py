"""What the rest of the program is told of the linear learners."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.kind import AgentKind, CurvePanel, lazily, shipped_presets
from jdrl_gui.agents.linear.representation import Representation
from jdrl_gui.agents.linear.settings import LEARNER_COLOURS, LEARNER_LABELS
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options


class LinearKind(AgentKind):
    def pose(self, problem: Problem, settings: Any) -> Problem:
        env = problem.simulator
        Representation.of(env, settings)  # refuses bad features before a run starts
        problem = replace(problem, kappa=getattr(settings, "kappa", 1.0))
        if not settings.discounts:
            return problem
        if env.table is None:
            raise JdrlError(
                "Only the states of a finite environment can have discounts of their own."
            )
        discounts = np.full(env.table.size, problem.gamma)
        for part in settings.discounts.split(","):
            state, _, text = part.rpartition(":")
            if not (re.fullmatch(r"\d*\.?\d+", text.strip()) and float(text) <= 1 and state):
                raise JdrlError(f"Bad discount '{part}': it should be STATE:G, with G from 0 to 1.")
            discounts[env.space.parse(state)] = float(text)
        return replace(problem, discounts=discounts)

    def preview(self, settings: Any) -> dict[str, Any]:
        """Without C51, which takes longer than all the others together."""
        names = getattr(settings, "learners", "").split(",")
        quick = [name for name in names if name != "linear-c51"]
        return {"learners": ",".join(quick)} if quick and quick != names else {}


def linear_kind(name: str, summary: str, settings: type[Options], *presets: str) -> LinearKind:
    curves = (
        _error_panel("value", "td", "linear-c51"),
        _error_panel("variance", "dvtd", "moment-td", "vtd", "linear-c51"),
        CurvePanel("TD error", {"td_error": "root mean square"}),
    )
    return LinearKind(
        name,
        summary,
        settings,
        curves,
        shipped_presets("linear", *presets),
        merits={"td_value_error": -1},
        per_action=False,
        load=lazily("linear.agents:SideBySide"),
    )


def _error_panel(moment: str, *learners: str) -> CurvePanel:
    return CurvePanel(
        f"{moment.capitalize()} RMSVE",
        {f"{each}_{moment}_error": LEARNER_LABELS[each] for each in learners},
        {f"{each}_{moment}_fixed_point": "" for each in learners},
        log=True,
        colours=tuple(LEARNER_COLOURS[each] for each in learners),
    )
