"""What the rest of the program is told of the linear learners."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.kind import AgentKind, CurvePanel, lazily, shipped_presets
from jdrl_gui.agents.linear.representation import Representation
from jdrl_gui.agents.linear.settings import LEARNER_COLOURS, LEARNER_LABELS, LinearC51Settings
from jdrl_gui.agents.step_sizes import decay_for, first_step_size
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.options import Options
from jdrl_gui.envs.simulator import Simulator

_OF_THE_VARIANCE = "dvtd", "moment-td", "vtd", "linear-c51"
_C51_SCALE = 30  # its logits need step sizes this many times as large as a value's
_C51_SLOWNESS = 450  # and at the same step size they take about this many times as long to converge


class LinearKind(AgentKind):
    def for_short_run(
        self, simulator: Simulator, steps: int, usual: Any, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        """Only tabular features without traces get larger step sizes, as only they stay stable."""
        if usual.step_decay == 1:  # one of the thesis's protocols
            return {}
        features, every = Representation.of(simulator, usual), usual.completed()
        updates, traces = steps / features.second.size, max(every.lambda_, every.lambda_bar)
        scale = _C51_SCALE if isinstance(usual, LinearC51Settings) else 1
        names = usual.fields().keys() & {"alpha", "alpha_bar"}
        is_stable = features.tabular and not traces
        first = round(scale * first_step_size(updates / scale), 3)
        sizes = dict.fromkeys(names if is_stable else (), first)
        smallest = min(
            sizes[x] if x in sizes and x not in given else getattr(usual, x) for x in names
        )
        updates /= (_C51_SLOWNESS if scale > 1 else 1) * max(1 - traces, 0.1)
        return sizes | {"step_decay": decay_for(updates, smallest, usual.step_decay)}

    def pose(self, problem: Problem, settings: Any) -> Problem:
        env = problem.simulator
        Representation.of(env, settings)  # refuses bad features before a run starts
        problem = replace(problem, kappa=getattr(settings, "kappa", 1.0))
        if not settings.discounts:
            return problem
        if env.table is None:
            raise JdrlError(
                "The setting discounts needs a finite environment. Leave it out, and use --gamma."
            )
        discounts = np.full(env.table.size, problem.gamma)
        for part in settings.discounts.split(","):
            state, _, text = part.rpartition(":")
            if not (re.fullmatch(r"\d*\.?\d+", text.strip()) and float(text) <= 1 and state):
                raise JdrlError(
                    f"Bad discount '{part}': it should be STATE:DISCOUNT, with a discount from 0 "
                    "to 1."
                )
            discounts[env.space.parse(state)] = float(text)
        return replace(problem, discounts=discounts)

    def preview(self, settings: Any) -> dict[str, Any]:
        """Without C51, which takes longer than all the others together."""
        names = getattr(settings, "learners", "").split(",")
        quick = [name for name in names if name != "linear-c51"]
        return {"learners": ",".join(quick)} if quick and quick != names else {}


def linear_kind(
    name: str, title: str, summary: str, settings: type[Options], *presets: str
) -> LinearKind:
    curves = (
        _error_panel("value", "td", "linear-c51"),
        _error_panel("variance", *_OF_THE_VARIANCE),
        CurvePanel("TD error", {"td_error": "root mean square"}),
    )
    return LinearKind(
        name,
        summary,
        settings,
        curves,
        shipped_presets("linear", *presets),
        merits={f"{each}_variance_error": -1 for each in _OF_THE_VARIANCE} | {"td_value_error": -1},
        per_action=False,
        title=title,
        load=lazily("linear.agents:SideBySide"),
    )


def _error_panel(moment: str, *learners: str) -> CurvePanel:
    return CurvePanel(
        f"{moment.capitalize()} error (RMSVE)",
        {f"{each}_{moment}_error": LEARNER_LABELS[each] for each in learners},
        {f"{each}_{moment}_fixed_point": "" for each in learners},
        log=True,
        colours=tuple(LEARNER_COLOURS[each] for each in learners),
    )
