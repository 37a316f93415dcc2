"""The tables, theorem and first figure of Kaya, Ghasemi and Hashemi."""

import itertools
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.tabular.jipe import Jipe
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.files import Cell
from jdrl_gui.base.numbers import fixed
from jdrl_gui.envs.draws import COUPLINGS
from jdrl_gui.figures.layout import canvas_for
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Chart, Key, Line, Plot, Table
from jdrl_gui.plots.provenance import provenance
from jdrl_gui.plots.views.returns.correlation import correlation
from jdrl_gui.plots.views.returns.surface import surface
from jdrl_gui.reproduce.result import Result
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training, completed

# As the paper prints them: the means, then the correlations above the diagonal.
PRINTED = {
    "bandit": [1.8, 2.0, 0.942],
    "windy-gridworld": [0.771, 0.732, 0.792, 0.732, 0.833, 0.866, 0.833, 0.866, 1.0, 0.866],
}
POLES = {"balanced": [0.0, 0.0, 0.0, 0.0], "leaning": [0.0, 0.0, 0.1, 0.5]}
_ITERATIONS = 150
_PAPERS_MIXTURE = {"covariance": "shared"}
_CARTPOLES: list[dict[str, Any]] = [
    {"env": "CartPole-v1"},
    {"env": "gusty-cartpole", "policy": "default", "gamma": 0.95},
]


def _solved(env: str, coupling: str = "shared") -> Snapshot:
    return Training(prepare({"env": env, "agent": "jipe", "coupling": coupling}), None).run()


def moment_table(env: str) -> Result:
    plots, findings, columns = [], [], []
    for coupling in COUPLINGS:
        focus = Focus.at(_solved(env, coupling), show="learned")
        pairs = list(itertools.combinations(range(len(focus.actions)), 2))
        found = np.array([*focus.law.mean, *(focus.law.correlation[pair] for pair in pairs)])
        off = np.abs(found - PRINTED[env]).max()
        verdict = "matches every printed digit" if off <= 5e-4 else f"differs by up to {off:.3f}"
        findings.append(f"On {env}, the {coupling} coupling {verdict}.")
        plots.append(replace(correlation(focus, canvas_for(Result.cell)), title=coupling))
        columns.append((coupling, found))
    names = [f"mean of {name}" for name in focus.actions]
    names += [f"correlation of {focus.actions[a]} with {focus.actions[b]}" for a, b in pairs]
    table = Table.of([("quantity", names), ("printed", PRINTED[env]), *columns])
    return Result(plots, table, findings, columns=3)


def convergence_rate() -> Result:
    plots, findings = [], []
    iterations = np.arange(_ITERATIONS + 1)
    columns: list[tuple[str, Array]] = [("iteration", iterations)]
    for env in PRINTED:
        solved = _solved(env)
        gamma, agent = solved.problem.gamma, Jipe(solved.problem, None, Budget(_ITERATIONS))
        rows = []
        for _ in iterations:
            rows.append(_errors(agent.arrays(), solved.arrays))
            agent.advance()
        mean, second = np.array(rows).T
        rate = gamma ** iterations.astype(float)
        columns += [(f"{env} mean error", mean), (f"{env} second moment error", second)]
        columns.append((f"{env} gamma^k", rate))
        shown = [np.where(each > 1e-13, each, np.nan) for each in (mean, second)]
        lines = [
            Line(iterations, shown[0], "accent"),
            Line(iterations, shown[1], "ink"),
            Line(iterations, rate, "muted", dashed=True),
        ]
        chart = Chart(
            Axis("iteration k", (0, _ITERATIONS)), Axis("largest error", (1e-13, 30), True), lines
        )
        keys = [Key("mean", "accent"), Key("second moment", "ink"), Key("γ^k", "muted", "dashed")]
        plots.append(Plot(env, chart, partial(Table.of, columns), keys=keys))
        factors = [_factor(each) for each in shown]
        findings.append(
            f"On {env} (γ = {gamma:g}), late iterations multiply the means' error by "
            f"{factors[0]:.3f} and the second moments' by {factors[1]:.3f}. The paper bounds both "
            "factors by γ."
        )
    return Result(plots, Table.of(columns), findings)


def _errors(now: dict[str, Array], exact: dict[str, Array]) -> tuple[float, float]:
    own, true = (
        each["covariance"] + each["mean"][:, :, None] * each["mean"][:, None]
        for each in (now, exact)
    )
    return np.abs(now["mean"] - exact["mean"]).max(), np.abs(own - true).max()


def _factor(errors: Array) -> float:
    late = errors[np.isfinite(errors)][-11:]
    return float((late[-1] / late[0]) ** (1 / (len(late) - 1)))


def cartpole_surfaces() -> Result:
    """With the paper's shared covariance, at two states that were fixed before looking."""
    plots, findings = [], []
    rows: list[list[Cell]] = []
    for run in _CARTPOLES:
        snapshot = completed(prepare(run | {"agent": "joint-gmm", "settings": _PAPERS_MIXTURE}))
        findings.append(f"{provenance(snapshot)}:")
        for name, state in POLES.items():
            focus = Focus.at(snapshot, state, rollouts=1000)
            assert focus.check is not None
            sampled, env = focus.check.rollouts, snapshot.setup.settings.env
            learned, true = focus.law.correlation[0, 1], sampled.correlation[0, 1]
            error = sampled.correlation_error[0, 1]
            plots.append(replace(surface(focus, canvas_for(Result.cell)), title=f"{env}, {name}"))
            rows.append([env, name, focus.state_label, learned, true, error])
            truth = f"give {fixed(true, 3)} ± {error:.3f}" if np.isfinite(true) else "do not vary"
            findings.append(
                f"  {name} ({focus.state_label}): learned correlation {fixed(learned, 3)}; "
                f"rollouts {truth}."
            )
    ridge = any(isinstance(row[3], float) and row[3] > 0.95 for row in rows if row[1] == "balanced")
    findings.append(
        f"The paper's ridge at the balanced state, taken as a correlation above 0.95, "
        f"{'appears' if ridge else 'does not appear'}."
    )
    header = ["environment", "pole", "state", "learned correlation", "sampled", "standard error"]
    return Result(plots, Table(header, rows), findings)
