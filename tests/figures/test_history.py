"""A state's history, for a run and for a sweep."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.analysis.over_seeds import mean_curve
from jdrl_gui.figures.request import FigureRequest
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.opening import Source
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.storage.lock import set_status
from jdrl_gui.runs.training import Training
from tests.exported import column, rows_of, text_of
from tests.oracles import EXACT

GRIDWORLD = EXACT["windy-gridworld"]["shared"]
LEARNER = {"env": "windy-gridworld", "agent": "joint-dvtd", "steps": 3000}
UP_AND_RIGHT = "--state=6", "--actions=UP,RIGHT"


@pytest.fixture(autouse=True)
def few_checkpoints(monkeypatch):
    monkeypatch.setattr("jdrl_gui.runs.training.CHECKPOINTS", 4)
    monkeypatch.setattr("jdrl_gui.runs.shape_curve.ShapeCurve.errors", lambda *_: {})


def exported(jdrl, path, *flags, view="history"):
    assert jdrl("export", path, f"--view={view}", *flags, "--out=a.csv")[::2] == (
        0,
        "Wrote a.csv\n",
    )
    return rows_of(Path("a.csv"))


def inspected(run, metric, state="6"):
    """At each checkpoint, of UP and RIGHT."""
    reports = [jdrl_gui.load(each).inspect(state) for each in sorted(Path(run).glob("*/step-*"))]
    if metric in ("mean", "std"):
        found = [
            each["mean"][2] if metric == "mean" else each["variance"][2] ** 0.5 for each in reports
        ]
    else:
        found = [each[metric][2][0] for each in reports]
    return np.array(found, dtype=float)


def numbers(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def plotted(path, view="history", **request):
    source = Source(path)
    focus = FigureRequest(view, **request).focus(source.open_sweep() or source.open())
    return VIEWS[view].plots(VIEWS[view].prepared(focus), Canvas(400, 300))[0]


@pytest.mark.parametrize("request_", [LEARNER, LEARNER | {"agent": "jipe", "steps": 6}])
def test_each_metric_equals_inspect_at_each_checkpoint_and_has_the_truth_beside_it(jdrl, request_):
    truth = jdrl_gui.train(**request_, out="run").truth("6")
    true = truth.mean[2], truth.std[2], GRIDWORLD["correlation"][2][0], truth.wins[2, 0]
    for metric, value in zip(("mean", "std", "correlation", "wins"), true, strict=True):
        rows = exported(jdrl, "run", f"--metric={metric}", *UP_AND_RIGHT)
        assert column(rows, "step").tolist() == saved_steps(Path("run"))
        assert_allclose(numbers(rows, "value"), inspected("run", metric), atol=1e-12)
        assert_allclose(column(rows, "true"), value, atol=1e-8)
        assert {row["source"] for row in rows} == {"learned"}


def test_a_sweep_has_the_mean_over_seeds_and_students_interval(jdrl):
    runs = [jdrl_gui.train(**LEARNER, seed=seed, out=f"sweep/{seed}") for seed in range(3)]
    each = np.array([inspected(f"sweep/{seed}", "correlation") for seed in range(3)])
    rows = exported(jdrl, "sweep", "--metric=correlation", *UP_AND_RIGHT)
    reach = stats.t.ppf(0.975, 2) * stats.sem(each)
    for name, way in (("value", 0), ("low", -1), ("high", 1)):
        assert_allclose(numbers(rows, name), each.mean(0) + way * reach, atol=1e-12)
    assert jdrl("export", "sweep", "--view=history,curves", "--out=a.pdf")[0] == 0
    text = text_of("a.pdf")
    assert ("joint DVTD (3 seeds)" in text, "95% Student's t interval" in text) == (True, True)
    assert jdrl_gui.figure("sweep", "history", metric="std").axes

    last = [x for x in exported(jdrl, "sweep", view="curves") if x["measure"] == "mean_error"][-1]
    finals = [run.curves["mean_error"][-1] for run in runs]
    expected = stats.t.interval(0.95, 2, np.mean(finals), stats.sem(finals))
    assert_allclose([float(last["low"]), float(last["high"])], expected)
    assert "is a folder of runs. Give one of them" in jdrl("export", "sweep", "--out=a.pdf")[2]


def test_a_sweep_names_each_group_and_the_runs_that_it_leaves_out(jdrl):
    for wind, seed in ((0.1, 0), (0.1, 1), (0.5, 0), (0.5, 1), (0.5, 2)):
        request = LEARNER | {"seed": seed, "env_args": {"wind": wind}}
        training = Training(prepare(request), Path(f"sweep/{wind}-{seed}"))
        training.run(lambda t=training, cut=seed == 2: not cut or t.progress.step < 600)
    set_status(Path("sweep/0.5-2"), "failed")
    shutil.copytree("sweep/0.1-0", "sweep/copy")
    Path("sweep/runs.csv").write_text("run,status\n0.1-0,finished\nlost,failed\n")
    names = ["joint DVTD, wind 0.1 (2 seeds)", "joint DVTD, wind 0.5 (2 of 3 seeds)"]
    for view in ("history", "curves"):
        plot = plotted("sweep", view)
        assert [key.label for key in plot.keys][:2] == names
        assert "wind 0.5, 1 failed run is left out. 1 more run has no checkpoint." in plot.note
    last = [row for row in exported(jdrl, "sweep", *UP_AND_RIGHT) if row["step"] == "3000"]
    for row, wind in zip(last, (0.1, 0.5), strict=True):
        runs = [jdrl_gui.load(f"sweep/{wind}-{seed}") for seed in (0, 1)]
        assert float(row["value"]) == pytest.approx(np.mean([x.law("6").mean[2] for x in runs]))
        assert float(row["true"]) == pytest.approx(runs[0].truth("6").mean[2])


def test_a_mean_over_seeds_ends_with_the_shortest_and_says_if_it_interpolates():
    def lines(*steps):
        return [(np.array(x), slope * np.array(x, float)) for slope, x in enumerate(steps, 1)]

    shared = mean_curve(lines([0, 10, 13, 20], [0, 10, 20, 30]))
    assert (shared.steps.tolist(), shared.is_interpolated) == ([0, 10, 20], False)
    apart = mean_curve(lines([0, 10, 20], [0, 11, 22]))
    assert (apart.values.tolist(), apart.is_interpolated) == ([0, 15, 30], True)


def test_the_truth_of_a_changing_policy_is_that_of_the_last_and_has_its_interval(jdrl):
    small = {"steps": 64, "gamma": 0.9, "settings": {"width": 8}}
    run = jdrl_gui.train("gusty-cartpole", "joint-gmm", **small, out="gmm")
    [row, *_] = exported(jdrl, "gmm", "--state=0,0,0.1,1", "--actions=0,1")
    low, true, high = (float(row[f"true{x}"]) for x in ("_low", "", "_high"))
    assert_allclose([low, high], run.truth("0,0,0.1,1").mean_interval[0])
    assert low < true < high
    shutil.copytree("gmm", "sweep/0")
    jdrl_gui.train("gusty-cartpole", "joint-gmm", **small, seed=1, out="sweep/1")
    [row, *_] = exported(jdrl, "sweep", "--state=0,0,0.1,1", "--actions=0,1")
    other = jdrl_gui.load("sweep/1").truth("0,0,0.1,1").mean[0]
    assert float(row["true"]) == pytest.approx((true + other) / 2)
    note = plotted("gmm").note
    assert (f"greedy policy at step {run.step}" in note, "95% interval from" in note) == (True,) * 2


def test_a_comparison_shows_and_names_both_runs(jdrl):
    jdrl_gui.train(**LEARNER, out="shared")
    jdrl_gui.train(**LEARNER, coupling="first-step", out="apart")
    jdrl_gui.train("windy-gridworld", "c51", policy="default", steps=64, out="c51")
    for view in ("history", "curves"):
        keys = plotted("shared", view, against="apart").keys
        assert [key.label for key in keys][:2] == ["shared coupling", "first-step coupling"]
    rows = exported(jdrl, "shared", "--against=apart", "--metric=correlation", *UP_AND_RIGHT)
    theirs = [row for row in rows if row["coupling"] == "first-step"]
    assert_allclose(numbers(theirs, "value"), inspected("apart", "correlation"))
    assert theirs[0]["true"] != rows[0]["true"]
    plot = plotted("shared", against="c51", metric="correlation")
    assert plot.keys[1].label == "C51: unknown"
    code, _, errors = jdrl("export", "c51", "--view=history", "--metric=correlation", "--out=a.pdf")
    assert (code, "has no correlation" in errors) == (2, True)
    assert (
        "Unknown metric" in jdrl("export", "c51", "--view=history", "--metric=x", "--out=a.pdf")[2]
    )
