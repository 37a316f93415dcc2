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
from jdrl_gui.analysis.deciding.advice import mean_gap
from jdrl_gui.analysis.reviewing.groups import groups_of, repeats_of
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.numbers import fixed, number
from jdrl_gui.cli.output import result, result_width
from jdrl_gui.envs.registry import ENVS, find_env
from jdrl_gui.evaluation.episodes import Evaluation
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.wording import percentile, unseen_clause, with_interval
from jdrl_gui.plots import review_text
from jdrl_gui.plots.findings import advice_scope, contest
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import doubt, joint_label, own_values_note
from jdrl_gui.plots.provenance import TRY_NOISE, caveat, provenance, provenance_of
from jdrl_gui.plots.report import advice_report
from jdrl_gui.plots.review_json import mistake_command
from jdrl_gui.plots.views.learning.calibration import ranking
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.reproduce.registry import EXPERIMENTS
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.settings import read_toml
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, EXAMPLES, example_names

_WIDER_THAN_ANY = 100_000
_MEASURES = "mean", "CVaR", "probability of winning"
_three_decimals = partial(fixed, decimals=3)
_FEWEST_EPISODES = 10
_MOST_RANGED = 8  # actions. The JSON has the ranges of any number.


def print_law(focus: Focus) -> None:
    result(provenance_of(focus))
    warning = caveat(focus.snapshot, focus.branches)
    described = f"{joint_label(focus)}.{shape_warning(focus)} {warning}"
    problem = focus.problem
    left = f", with {problem.horizon:,} steps left" if problem.episodic and problem.elapsed else ""
    if focus.is_hindsight:
        result(f"State {focus.state_label}{left}. {doubt(focus)}")
        rows = ([focus.actions[each], number(focus.law.mean[each], 6)] for each in focus.available)
        _print_table(["action" if problem.per_action else "policy", "return in hindsight"], rows)
        return
    result(f"State {focus.state_label}{left}. {described}".rstrip())
    for pair in itertools.combinations(focus.available, 2) if focus.problem.branches else ():
        result(contest(focus, pair))
    if advice := advice_report(focus):
        unclear = "no clear winner" if focus.law.shape_error else "a tie"
        best = " ".join(
            f"Best by {words}: "
            f"{' or '.join(names) if len(names) < len(focus.available) else unclear}."
            for words, names in zip(_MEASURES, advice.values(), strict=True)
        )
        result(f"{advice_scope(focus)} {best}")
    if focus.truth and focus.truth.is_certain and not problem.is_certain:
        result(TRY_NOISE)
    _print_summary(focus, focus.law, ranges=len(focus.available) <= _MOST_RANGED)
    if critic := focus.own_values:
        entries = focus.actions if critic.per_action else ["policy"]
        values = np.column_stack([critic.mean, *([] if critic.twins is None else critic.twins.T)])
        rows = ([x, *(number(y, 6) for y in row)] for x, row in zip(entries, values, strict=True))
        each = [f"critic {column}" for column in range(1, values.shape[1])]
        _print_table(["the policy's value estimate", "", *each], rows)
        if not focus.critic:
            result(own_values_note(focus))
    if focus.law.central_moments is not None:
        central = enumerate(focus.law.central_moments, start=2)
        _print_table(
            ["central moment", ""], ([str(order), number(each, 6)] for order, each in central)
        )
    if focus.check is None:
        return
    label, count = focus.check.label(focus.snapshot.step), focus.check.rollouts.count
    result(f"\nMonte Carlo estimate from {label}{unseen_clause(count)}.")
    _print_summary(focus, focus.check.rollouts)
    if focus.truth and focus.exact:
        result(f"\nExact moments. {focus.truth.describe('')}.")
        _print_summary(focus, focus.truth)


def print_calibration(calibration: Calibration) -> None:
    result(provenance(calibration.snapshot, "unlimited horizon"))
    result(f"{calibration.summary}. {caveat(calibration.snapshot)}".rstrip())
    if calibration.snapshot.is_evaluation:
        result(calibration.verdict)
    shapes = (f"{each} shapes (Wasserstein distance / SD)" for each in ("marginal", "gap"))
    names = ("means", "standard deviations", "correlations", *shapes)
    rows = dict(zip(names, calibration.errors.values(), strict=True))
    rows["correlations, if one constant were guessed"] = calibration.constant_error
    if calibration.rollouts:
        rows["Monte Carlo correlations (standard error)"] = calibration.sampling_error
    _print_table(
        ["mean absolute error of", ""], ([name, number(each)] for name, each in rows.items())
    )
    true = "Monte Carlo mean (95% interval)" if calibration.intervals else "exact mean"
    _print_table(
        ["states with the largest errors", "action", "agent's mean", true], ranking(calibration)
    )


def print_evaluation(snapshot: Snapshot, found: Evaluation, state: str | None) -> None:
    returns, (low, high) = found.returns, found.interval
    start = "" if state is None else f" from state {state}"
    sure = (
        f", with a 95% confidence interval of {low:.4g} to {high:.4g}"
        if 0 < high - low < np.inf
        else ""
    )
    variation = "Every episode gave that return."
    if found.std > 0:
        variation = (
            f"The returns range from {returns.min():.6g} to {returns.max():.6g}, with a standard "
            f"deviation of {found.std:.4g}."
        )
    result(
        f"The {snapshot.setup.settings.policy} policy's mean undiscounted return over "
        f"{len(returns):,} episodes{start} is {returns.mean():.6g}{sure}. {variation} {found.scope}"
    )
    if (clause := unseen_clause(len(returns))) and len(returns) > 1:
        result(f"This is based on only {len(returns)} episodes{clause}.")


def print_review(review: Review, opening: Sequence[str] | None) -> None:
    """`opening` is as for `mistake_command`."""
    result(review_text.headline(review))
    for group in groups_of(review):
        result(f"- {review_text.group_text(review, group)}")
    result(f"\n{review_text.subject_text(review)}. {review_text.terms_text(review)}.")
    if not review.findings.episodes:
        return
    mean = f"The mean return is {review_text.estimate_text(review.mean_return)}. "
    result(f"{mean if review.failure_rate else ''}{review_text.rule_text(review)}")
    result(" ".join([review_text.missed_text(review), *review_text.remarks(review)]))
    result("Numbers in brackets are 95% confidence intervals.")
    for first, *others in repeats_of(review):
        mistake = review.mistakes[first]
        result(f"\n#{first + 1} {review_text.mistake_text(review, mistake)}")
        if parts := [f"{k} {review_text.estimate_text(v)}" for k, v in mistake.parts.items()]:
            result(f"   The gain by reward component: {', '.join(parts)}.")
        if others:
            result(f"   The same mistake recurs as {' '.join(f'#{each + 1}' for each in others)}.")
        if opening:
            result(f"   {mistake_command(review, mistake, opening)}")
    if review.mistakes and not opening:
        result("\nSave the review with --out to get a command that checks each mistake.")
    header, *rows = review_text.worst_rows(review, max(review.settings.reviewed, _FEWEST_EPISODES))
    _print_table(header, rows)


def print_frontier(report: Mapping[str, Any]) -> None:
    start = "" if report["state"] is None else f" from state {report['state']}"
    horizon = f"horizon {report['horizon']:,}" if report["horizon"] else "unlimited horizon"
    about = f"{report['env']}{start} · γ = {report['gamma']:g} · {horizon}"
    result(f"{about} · the best policy for CVaR at each level")
    error, count = report["grid_error"], report["points"][0]["rollouts"]["count"]
    grid = (
        f"The return so far is rounded to a grid, which changes CVaR by at most {number(error, 2)}."
    )
    result(
        grid if error else "The return so far is tracked exactly, so there is no rounding error."
    )

    def written(figures: Mapping[str, Any], name: str) -> str:
        ends = np.array(figures.get(f"{name}_interval", (0, 0)), dtype=float)
        return _figure(figures[name], ends, 6)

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
        "CVaR of the mean-optimal policy",
        f"mean of {count:,} rollouts",
        "CVaR of the rollouts",
    ]
    _print_table(header, rows)


def print_names() -> None:
    listing = partial(_print_table, prose=True)
    listing(["Environments", ""], ([name, each.summary] for name, each in ENVS.items()))
    listing(["Agents", ""], ([name, each.summary] for name, each in RUN_KINDS.items()))
    gallery = read_toml(EXAMPLES / "gallery.toml")
    listing(["Examples", ""], ([EXAMPLE_PREFIX + x, gallery[x]["title"]] for x in example_names()))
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
    level, rows = focus.risk.level, []
    ends = [law.mean_interval, law.std_interval]
    ends += [law.quantile_interval(level), law.cvar_interval(level)]
    for action in focus.available:
        mean, std = law.mean[action], law.std[action]
        digits = 6 if not 0 < std < 1e-3 * abs(mean) else 13
        tail = law.marginal(action).tail(level) if std >= 0 else (std, std)
        figures = (mean, std, *tail), (each[action] for each in ends), (digits, 4, digits, digits)
        rows.append([focus.actions[action], *map(_figure, *figures)])
    if (vectors := focus.snapshot.simulator.vector_actions) and focus.first_actions is not None:
        for row, action in zip(rows, focus.available, strict=True):
            row.append(vectors.text(focus.first_actions[action]))
    gains = []
    if (played := focus.unheld) is not None:
        gains = [f"gain over {focus.actions[played]}"]
        for row, action in zip(rows, focus.available, strict=True):
            found = mean_gap(law, action, played)
            row.insert(
                2, "" if action == played else _figure(found.gap, np.array(found.interval), 6)
            )
    if law.shape_error:  # it is sampled
        result("Numbers in brackets are 95% confidence intervals.")
    what = "policy" if focus.problem.branches else "action"
    numbers = [] if focus.first_actions is None else ["--action"]
    _print_table(
        [what, "mean", *gains, "SD", percentile(level), f"CVaR {100 * level:g}%", *numbers], rows
    )
    if law is focus.law and focus.has_one_return:
        return  # the probabilities would all be 0 or 1
    _print_matrix("P(row beats column)", focus, law.wins, law.wins_interval)
    _print_matrix("P(tie)", focus, law.ties, law.ties_interval)
    if ranges:
        _print_ranges("P(row beats column), range over all couplings", focus, law.wins_range)
        _print_ranges("correlation, range over all couplings", focus, law.correlation_range)
    if not law.knows_dependence:
        result("\nThe correlations are unknown: this agent learns each action's return separately.")
    else:
        _print_matrix("correlation", focus, law.correlation, law.correlation_interval)


def _figure(value: float, ends: Array, digits: int) -> str:
    """Format a value with its interval, or to `digits` significant digits if it is not sampled."""
    return with_interval(value, ends) if ends[0] < ends[1] else number(value, digits)


def _print_ranges(title: str, focus: Focus, ranges: Array) -> None:
    _print_pairs(
        title, focus, ranges, lambda x: " to ".join(dict.fromkeys(map(_three_decimals, x)))
    )


def _print_matrix(title: str, focus: Focus, matrix: Array, intervals: Array) -> None:
    cells = np.dstack([matrix, intervals])
    _print_pairs(title, focus, cells, lambda x: with_interval(x[0], x[1:], _three_decimals))


def _print_pairs(title: str, focus: Focus, matrix: Array, written: Callable[[Any], str]) -> None:
    """Print a matrix over the actions that are legal at the state."""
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
