"""The thesis's figures on the Tamar chain: 5.2 to 5.9, 6.1 and 6.2."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from jdrl_gui.agents.linear.settings import LEARNER_COLOURS, LEARNER_LABELS
from jdrl_gui.base.arrays import group
from jdrl_gui.base.numbers import number
from jdrl_gui.figures.layout import canvas_for
from jdrl_gui.laws.state import StateLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Axis, Chart, Line, Markers, Plot, Table, padded
from jdrl_gui.plots.views.learning.curves import curve_plot
from jdrl_gui.plots.views.learning.fixed_points import fixed_points
from jdrl_gui.plots.views.returns.marginals import marginals
from jdrl_gui.reproduce.result import Result
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training

_SMALL_STEP = 0.015625
# An estimate has settled when its error stays within this factor of its own late mean.
_SETTLED = 1.75


def _train(settings: dict[str, Any], **request: Any) -> Snapshot:
    request |= {"env": "tamar-chain", "agent": "side-by-side", "settings": settings}
    return Training(prepare(request), None).run()


def _rates(*rates: float) -> dict[str, Any]:
    return dict(zip(("lambda", "lambda_bar", "alpha", "alpha_bar"), rates, strict=True))


@cache
def _study(
    decay: float = 0.0,
    second_decay: float = 0.0,
    alpha: float = 0.01,
    second_alpha: float = 0.01,
    **others: Any,
) -> Snapshot:
    """Twelve runs of 125,000 steps. As in the thesis, C51 shares the second learners' step size."""
    usual = {"learners": "dvtd,vtd,linear-c51", "alpha_c51": second_alpha}
    return _train(usual | _rates(decay, second_decay, alpha, second_alpha) | others)


def _reference(snapshot: Snapshot) -> dict[str, Any]:
    return group(snapshot.arrays, "reference")


def _label(snapshot: Snapshot) -> str:
    chosen = snapshot.setup.settings.settings
    return "λ = {lambda:g}, λ̄ = {lambda_bar:g}, α = {alpha:.3g}, ᾱ = {alpha_bar:.3g}".format(
        **chosen
    )


def _summary(snapshot: Snapshot) -> str:
    """Each variance learner's mean error over the last fifth, and when it settled there."""
    steps, parts = snapshot.curves["step"], []
    for name in ("dvtd", "vtd", "linear-c51"):
        errors = snapshot.curves.get(f"{name}_variance_error")
        if f"diverged/{name}" in snapshot.arrays:
            step = snapshot.arrays[f"diverged/{name}"][0]
            parts.append(f"{LEARNER_LABELS[name]} diverged at step {step:,}")
        elif errors is not None:
            late, before = errors[-20:].mean(), errors[-40:-20].mean()
            reached = steps[errors > _SETTLED * late].max(initial=0)
            when = (
                "still falling"
                if before > 1.15 * late and (np.diff(errors[-40:]) < 0).mean() > 0.6
                else f"from step {reached:,}"
            )
            parts.append(f"{LEARNER_LABELS[name]} {number(late)} ({when})")
    return f"{_label(snapshot)}: the late RMS error of the variance is {', '.join(parts)}."


def _curves(
    snapshots: Sequence[Snapshot], moments: Sequence[int] = (1,), columns: int = 2
) -> Result:
    plots = []
    for snapshot, moment in itertools.product(snapshots, moments):
        plot = curve_plot(snapshot, snapshot.setup.kind.curves[moment])
        plots.append(replace(plot, note=_label(snapshot)))
    names = sorted({name for each in snapshots for name in each.curves} - {"step"})
    rows = [
        [
            _label(each),
            int(step),
            *(each.curves[name][row] if name in each.curves else None for name in names),
        ]
        for each in snapshots
        for row, step in enumerate(each.curves["step"])
    ]
    return Result(
        plots, Table(["settings", "step", *names], rows), list(map(_summary, snapshots)), columns
    )


def true_moments() -> Result:
    truth, states = _reference(_study(learners="td")), np.arange(11)
    names = "value", "second_moment", "variance"
    table = Table.of([("state", states), *((name, truth[name]) for name in names)])
    plots = [
        Plot(
            name.replace("_", " ").capitalize(),
            Chart(
                Axis("state", (-0.3, 10.3), whole=True),
                Axis("", padded(truth[name])),
                [Line(states, truth[name], "accent")],
                [Markers(states, truth[name], "accent", 5)],
            ),
            lambda: table,
        )
        for name in names
    ]
    routes = np.array(
        [truth[f"variance{route}"] for route in ("", "_by_sobel", "_by_second_moment")]
    )
    findings = [
        f"The start has mean {truth['value'][0]:.4f} and variance {truth['variance'][0]:.4f}.",
        f"Three formulas for the variance agree to {np.ptp(routes, axis=0).max():.0e}.",
    ]
    return Result(plots, table, findings, columns=3, cell=(220.0, 190.0))


def tabular_curves() -> Result:
    tabular = partial(_study, features="tabular", random_starts=0, learners="dvtd,vtd")
    return _curves([tabular(*each) for each in itertools.product((0.0, 0.9), repeat=2)])


def error_maps() -> Result:
    snapshot = _study(learners="dvtd,vtd")
    plots, truth = fixed_points(Focus.at(snapshot), canvas_for(Result.cell)), _reference(snapshot)
    plots = [
        replace(each, body=replace(each.body, markers=()))
        for each in plots
        if isinstance(each.body, Chart)
    ]
    worst, best = truth["dvtd_map"].max(), truth["vtd_map"].min()
    side = "below" if worst < best else "above"
    finding = f"DVTD's worst RMS error, {worst:.2f}, is {side} VTD's best, {best:.2f}."
    return Result(plots, plots[0].table(), [finding])


def one_study(alpha: float, second_alpha: float) -> Result:
    return _curves([_study(0.0, 0.0, alpha, second_alpha)], moments=(0, 1))


def curves_by_trace_decay() -> Result:
    return _curves(
        [_study(*each) for each in itertools.product((0.0, 0.5, 0.9), repeat=2)], columns=3
    )


def curves_by_step_size() -> Result:
    sizes = itertools.product((_SMALL_STEP, 0.0625, 0.25), (_SMALL_STEP, 0.125, 0.5))
    return _curves([_study(0.0, 0.0, *each) for each in sizes], columns=3)


def stability() -> Result:
    """The settings at which either variance learner diverges, for the thesis's second finding."""
    grid = itertools.product((0.0, 0.5, 0.9, 1.0), (0.0625, 0.125, 0.25, 0.5, 1.0, 2.0))
    rows, plots = [], []
    for decay, alpha in grid:
        arrays = _study(0.0, decay, _SMALL_STEP, alpha, learners="td,dvtd,vtd").arrays
        steps = (arrays.get(f"diverged/{name}", [np.nan])[0] for name in ("dvtd", "vtd"))
        rows.append([decay, alpha, *steps])
    table = Table(["lambda_bar", "alpha_bar", "dvtd diverged at", "vtd diverged at"], rows)
    found = np.array(rows)
    for name, steps in zip(("dvtd", "vtd"), found[:, 2:].T, strict=True):
        ran, x, y = np.isnan(steps), found[:, 0], found[:, 1]
        markers = [
            Markers(x[ran], y[ran], "rule"),
            Markers(x[~ran], y[~ran], LEARNER_COLOURS[name], 11),
        ]
        chart = Chart(Axis("λ̄", (-0.1, 1.1)), Axis("ᾱ", (0.04, 3), log=True), (), markers)
        plots.append(
            Plot(
                f"Where {LEARNER_LABELS[name]} diverges",
                chart,
                lambda: table,
                "It diverged at the large dots.",
            )
        )
    own, rival = np.nan_to_num(found[:, 2:], nan=np.inf).T
    finding = (
        f"Of {len(rows)} settings, DVTD diverged at {np.isfinite(own).sum()} and VTD at "
        f"{np.isfinite(rival).sum()}. DVTD was the earlier at {(own < rival).sum()}."
    )
    return Result(plots, table, [finding])


def fitted_return(skewed: bool) -> Result:
    """State 2, after learning with decaying steps so that every learner is near its fixed point."""
    settings = _rates(0.9, 0.9, 0.02, 0.02) | {"runs": 1, "step_decay": 100}
    focus = Focus.at(_train(settings, steps=2_000_000), 2, rollouts=20_000)
    law, check = focus.law, focus.check
    assert isinstance(law, StateLaw)
    assert check is not None
    assert law.histogram is not None
    laws = {"the normal fit": law.marginal(), "C51": law.histogram.marginal(0)}
    if skewed:
        laws["the skew-normal fit"] = law.skew_normal()
    else:
        focus = replace(focus, learned=replace(law, moments=law.moments[:2]))
    points, sampled = np.linspace(-120, 30, 1501), check.rollouts.marginal(0)
    true = np.array([sampled.probability_below(each) for each in points])
    distances = (
        f"{name} {0.1 * np.abs([each.probability_below(x) for x in points] - true).sum():.2f}"
        for name, each in laws.items()
    )
    plot = marginals(focus, canvas_for((400.0, 260.0)))
    finding = (
        f"At state 2, the Wasserstein distances from the rollouts are: {', '.join(distances)}."
    )
    return Result([plot], plot.table(), [finding], cell=(400.0, 260.0))
