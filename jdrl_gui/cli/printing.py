"""Results for a person at a terminal."""

import io
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

from jdrl_gui.analysis.calibration import Calibration
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.cli.output import result, result_width
from jdrl_gui.envs.registry import ENVS, find_env
from jdrl_gui.evaluation.episodes import Evaluation
from jdrl_gui.laws.law import Law
from jdrl_gui.plots.findings import advice_scope, contest
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.provenance import OTHER_HORIZON, caveat, provenance
from jdrl_gui.plots.report import advice_report
from jdrl_gui.plots.views.learning.calibration import ranking
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.reproduce.registry import EXPERIMENTS
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names

_WIDER_THAN_ANY = 100_000
_MOST_RANGED = 8  # actions. The JSON has the ranges of any number.


def print_law(focus: Focus) -> None:
    result(provenance(focus.snapshot))
    described = f"{focus.joint_label}.{shape_warning(focus)} {caveat(focus.snapshot)}"
    problem = focus.problem
    left = f", with {problem.horizon:,} steps left" if problem.episodic and problem.elapsed else ""
    if focus.is_hindsight:
        result(f"State {focus.state_label}{left}. {focus.doubt}")
        rows = ([focus.actions[each], number(focus.law.mean[each], 6)] for each in focus.available)
        _print_table(["action" if problem.per_action else "policy", "in hindsight"], rows)
        return
    result(f"State {focus.state_label}{left}. {described}".rstrip())
    for pair in itertools.combinations(focus.available, 2) if focus.problem.branches else ():
        result(contest(focus, pair))
    if advice := advice_report(focus):
        measures = zip(("the mean", "CVaR", "the chance of winning"), advice.values(), strict=True)
        best = "; ".join(f"by {measure}, {' or '.join(names)}" for measure, names in measures)
        result(f"{advice_scope(focus)} The best {best}.")
    _print_summary(focus, focus.law, ranges=len(focus.available) <= _MOST_RANGED)
    if critic := focus.own_values:
        entries = focus.actions if critic.per_action else ["policy"]
        rows = ([name, number(each, 6)] for name, each in zip(entries, critic.mean, strict=True))
        _print_table(["the policy expects", ""], rows)
        if not focus.critic:
            result(OTHER_HORIZON)
    if focus.law.central_moments is not None:
        central = enumerate(focus.law.central_moments, start=2)
        _print_table(
            ["central moment", ""], ([str(order), number(each, 6)] for order, each in central)
        )
    if focus.check is None:
        return
    result(f"\nSampled from {focus.check.label(focus.snapshot.step)}.")
    _print_summary(focus, focus.check.rollouts)
    if focus.truth and focus.exact:
        result(f"\nExact moments. {focus.truth.describe('')}.")
        _print_summary(focus, focus.truth)


def print_calibration(calibration: Calibration) -> None:
    result(provenance(calibration.snapshot, "unlimited horizon"))
    result(f"{calibration.summary}. {caveat(calibration.snapshot)}".rstrip())
    names = ("means", "spreads", "correlations", "marginals' shapes", "gaps' shapes")
    rows = dict(zip(names, calibration.errors.values(), strict=True))
    rows["the best constant correlation"] = calibration.constant_error
    if calibration.rollouts:
        rows["a sampled correlation (standard error)"] = calibration.sampling_error
    _print_table(["mean error of", ""], ([name, number(each)] for name, each in rows.items()))
    _print_table(["worst states", "action", "its mean", "true mean"], ranking(calibration))


def print_evaluation(snapshot: Snapshot, found: Evaluation, state: str | None) -> None:
    returns, (low, high) = found.returns, found.interval
    start = "" if state is None else f" from state {state}"
    sure = f", with a 95% interval of {low:.4g} to {high:.4g}" if low < high else ""
    spread = f"Their standard deviation is {found.std:.4g}. " if found.std > 0 else ""
    result(
        f"The {snapshot.setup.settings.policy} policy's mean return over {len(returns):,} "
        f"episodes{start} is {returns.mean():.6g}{sure}. The returns run from {returns.min():.6g} "
        f"to {returns.max():.6g}. {spread}{found.scope}"
    )


def print_frontier(report: Mapping[str, Any]) -> None:
    start = "" if report["state"] is None else f" from state {report['state']}"
    horizon = f"horizon {report['horizon']:,}" if report["horizon"] else "unlimited horizon"
    about = f"{report['env']}{start} · γ = {report['gamma']:g} · {horizon}"
    result(f"{about} · the best policy for CVaR at each level")
    error, count = report["grid_error"], report["points"][0]["rollouts"]["count"]
    grid = f"Earnings are kept on a grid, whose error in CVaR is at most {number(error, 2)}."
    result(grid if error else "Earnings are kept exactly, so the grid's error is 0.")

    def written(figures: Mapping[str, float], name: str) -> str:
        error = figures.get(f"{name}_standard_error")
        return (
            number(figures[name], 6)
            if not error
            else f"{number(figures[name], 4)} ± {number(error, 2)}"
        )

    rows = (
        [
            x["policy"],
            *(written(x, name) for name in ("mean", "cvar", "optimal_cvar")),
            *(written(x["rollouts"], name) for name in ("mean", "cvar")),
        ]
        for x in report["points"]
    )
    header = [
        "policy",
        "mean",
        "CVaR",
        "optimal's CVaR",
        f"mean of {count:,} rollouts",
        "their CVaR",
    ]
    _print_table(header, rows)


def print_names() -> None:
    listing = partial(_print_table, prose=True)
    listing(["Environments", ""], ([name, each.summary] for name, each in ENVS.items()))
    listing(["Agents", ""], ([name, each.summary] for name, each in RUN_KINDS.items()))
    listing(["Examples"], ([EXAMPLE_PREFIX + name] for name in example_names()))
    listing(["Experiments", ""], ([name, each.summary] for name, each in EXPERIMENTS.items()))
    listing(["Views"], [[", ".join(VIEWS)]])
    result("\n`jdrl list NAME` shows the settings of an environment or an agent.")


def print_settings(name: str) -> None:
    known = {each: ("--env-arg", env.options) for each, env in ENVS.items()}
    known |= {each: ("--set", agent.settings) for each, agent in RUN_KINDS.items()}
    if name not in known:
        try:
            known[name] = "--env-arg", find_env(name).options
        except JdrlError:
            if ":" in name:
                raise
            raise unknown_name("environment or agent", name, known) from None
    flag, options = known[name]
    rows = [
        [key, "not set" if field.default is None else str(field.default), field.description or ""]
        for key, field in options.fields().items()
    ]
    if rows:
        _print_table([flag, "default", ""], rows, prose=True)
    else:
        result(f"{name} has no settings of its own.")


def _print_summary(focus: Focus, law: Law, ranges: bool = False) -> None:
    actions, level, rows = focus.actions, focus.risk.level, []
    for action in focus.available:
        name, mean, std = actions[action], law.mean[action], law.std[action]
        digits = 6 if not 0 < std < 1e-3 * abs(mean) else 13
        tail = law.marginal(action).tail(level) if std >= 0 else (std, std)
        rows.append(
            [name, number(mean, digits), number(std, 4), *(number(each, digits) for each in tail)]
        )
    what = "policy" if focus.problem.branches else "action"
    header = [what, "mean", "spread", f"{100 * level:g}% point", "CVaR"]
    if law.shape_error:  # it is sampled
        header += ["95% interval of the mean", "of the CVaR"]
        ends = law.mean_interval[focus.available], law.cvar_interval(level)[focus.available]
        rows = [[*row, *map(_interval, own)] for row, *own in zip(rows, *ends, strict=True)]
    _print_table(header, rows)
    _print_matrix("P(row beats column)", focus, law.wins)
    if law.shape_error:
        _print_ranges("its 95% interval", focus, law.wins_interval)
    _print_matrix("P(tie)", focus, law.ties)
    if ranges:
        _print_ranges("P(row beats column), any coupling", focus, law.wins_range)
        _print_ranges("correlation, any coupling", focus, law.correlation_range)
    if not law.knows_dependence:
        result("\nThe correlations are unknown: this agent learns each action apart.")
    else:
        _print_matrix("correlation", focus, law.correlation)
        if law.correlation_count:
            _print_ranges("its 95% interval", focus, law.correlation_interval)


def _interval(ends: Array) -> str:
    return " to ".join(dict.fromkeys(number(each, 4) for each in ends))


def _print_ranges(title: str, focus: Focus, ranges: Array) -> None:
    _print_matrix(
        title, focus, ranges, lambda ends: " to ".join(dict.fromkeys(fixed(x, 3) for x in ends))
    )


def _print_matrix(
    title: str, focus: Focus, matrix: Array, written: Callable[[Any], str] = lambda x: fixed(x, 3)
) -> None:
    """Among the actions that the state has."""
    actions = [focus.actions[each] for each in focus.available]
    if len(actions) == 1:
        return
    rows = zip(actions, matrix[np.ix_(focus.available, focus.available)], strict=True)
    _print_table([title, *actions], ([name, *map(written, row)] for name, row in rows))


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]], prose: bool = False) -> None:
    """Only `prose` is fitted to a terminal, as that would cut numbers short."""
    table, text = Table(box=None, pad_edge=False), io.StringIO()
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    width = (prose and result_width()) or _WIDER_THAN_ANY
    Console(file=text, width=width, markup=False, emoji=False, color_system=None).print(table)
    result("\n".join(["", *map(str.rstrip, text.getvalue().splitlines())]))
