"""In a comparison every view shows both runs, and names them."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.analysis.comparison import compare
from jdrl_gui.base.scene import Scene, Text
from jdrl_gui.plots.findings import progress
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.badges import badges
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.naming import algorithm_name
from tests.exported import column, rows_of

CANVAS = Canvas(500, 400, detail=0.2)
RUNS = {
    "c51": {"agent": "c51", "steps": 4000},
    "joint-gmm": {"agent": "joint-gmm", "steps": 4000},
    "shared coupling": {"agent": "jipe"},
    "first-step coupling": {"agent": "jipe", "coupling": "first-step"},
    "policy uniform": {"agent": "monte-carlo", "policy": "uniform"},
    "policy default": {"agent": "monte-carlo"},
}
PAIRS = list(zip(list(RUNS)[::2], list(RUNS)[1::2], strict=True))
OF_ONE_REVIEW = "reviewed", "evaluation", "mistake", "replay"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    @cache
    def made(name):
        out = tmp_path_factory.mktemp("runs") / "run"
        jdrl_gui.train("windy-gridworld", **{"policy": "default"} | RUNS[name], out=out)
        return str(out)

    return made


@pytest.fixture(scope="module")
def compared(run):
    @cache
    def made(own, other, show=None):
        snapshot = jdrl_gui.load(run(own))._snapshot
        focus = Focus.at(snapshot, actions=("RIGHT", "LEFT"), show=show)
        return replace(focus, comparison=compare(snapshot, run(other))).with_truth().fitted()

    return made


def words_of(plot):
    texts = (*plot.body.items, *plot.body.backdrop) if isinstance(plot.body, Scene) else ()
    cells = (each.text for each in texts if isinstance(each, Text))
    return " ".join([plot.title, *(key.label for key in plot.keys), *cells])


@pytest.mark.parametrize("names", PAIRS, ids=" and ".join)
@pytest.mark.parametrize("name", [each for each in VIEWS if each not in OF_ONE_REVIEW])
def test_a_view_names_both_runs(compared, name, names):
    view, focus = VIEWS[name], compared(*names)
    if not view.suits(focus) or (name == "frame" and "policy uniform" in names):
        return  # a policy that draws its action has none to show away from its own episode
    plots = view.plots(view.ready(focus), CANVAS)
    words = " ".join(plots[0].note if name == "frontier" else words_of(each) for each in plots)
    assert [each for each in names if algorithm_name(each) not in words] == []


def test_the_marginals_keep_each_run_beside_the_truth(compared, run):
    plot = VIEWS["marginals"].plots(compared("c51", "joint-gmm", "both"), CANVAS)[0]
    assert [key.label for key in plot.keys[2:]] == [
        "C51, exact",
        "C51, learned",
        "joint-GMM DQN, learned",
    ]
    for name, style in (("c51", "dashed"), ("joint-gmm", "dotted")):
        curve = next(x for x in plot.body.lines if getattr(x, style) and x.colour == "action:0")
        mean = jdrl_gui.load(run(name)).law().mean[0]
        assert np.average(curve.x, weights=curve.y) == pytest.approx(mean, abs=0.02)


@pytest.mark.parametrize("live", [False, True])
def test_a_plot_of_errors_sets_like_against_like(compared, run, live):
    plots = VIEWS["curves"].plots(compared("c51", "joint-gmm"), replace(CANVAS, live=live))
    errors = {each.title: each.body.lines for each in plots if "Error vs exact" in each.title}
    measures = {"Error vs exact (mean)": "mean_error", "Error vs exact (SD)": "std_error"}
    assert list(errors) == list(measures)[: 1 if live else 2]
    for title, lines in errors.items():
        for line, agent in zip(lines, ("c51", "joint-gmm"), strict=True):
            own = jdrl_gui.load(run(agent)).curves[measures[title]]
            assert_allclose(line.y, own[np.isfinite(own)])


def test_the_headlines_quote_one_measure(compared):
    focus = compared("joint-gmm", "c51")
    assert "error of the correlations" in progress(focus)
    for own, other in ((focus, focus.rival), (focus.rival, focus)):
        assert "error of the means" in progress(own, other)


@pytest.mark.parametrize("names", [("c51", "joint-gmm"), ("joint-gmm", "c51")])
def test_a_warning_about_one_run_names_it(compared, names):
    assert {"Learned", "C51: Independence assumed"} <= {x.label for x in badges(compared(*names))}


def test_a_stem_stands_at_its_value_unless_it_would_hide_another(compared):
    focus = compared("shared coupling", "first-step coupling")
    lines = VIEWS["gap"].plots(focus, CANVAS)[0].body.lines
    own, other = (x.x[np.isfinite(x.x)] for x in lines if np.isnan(x.x).any())
    losses = other[other < -0.01]  # which the shared coupling never has
    atoms = focus.rival.law.gap(*focus.pair).steps.values
    assert len(losses) > 0
    assert np.abs(losses[:, None] - atoms).min(1).max() < 1e-6
    assert (0 in own, 0 in other) == (True, False)


def test_one_gaussian_fit_is_set_against_another(compared):
    focus = compared("shared coupling", "first-step coupling", "learned")
    assert [each.law.assumed_shape for each in (focus, focus.rival)] == ["Gaussian"] * 2


def written(figure):
    """Each line of text outside the axes, with its height on the page."""
    return [(each.get_text(), each.get_position()[1]) for each in figure.texts]


def test_a_panel_with_nothing_to_draw_says_why(run):
    figure = jdrl_gui.figure(run("c51"), "calibration", against=run("joint-gmm"))
    [height] = [y for text, y in written(figure) if "does not learn correlations" in text]
    box = figure.axes[0].get_position()
    assert box.y0 < height < box.y1
    assert {"RIGHT", "DOWN", "state 6"} <= {text for text, _ in written(figure)}


def test_each_runs_keys_stay_together(run):
    against = {"against": run("first-step coupling")}
    texts = written(jdrl_gui.figure(run("shared coupling"), "marginals,cdf,gap", **against))
    own, other = ([y for x, y in texts if x == f"{n} coupling"] for n in ("shared", "first-step"))
    assert own == other != []
    texts = written(jdrl_gui.figure(run("shared coupling"), "surface,density", **against))
    title = max(y for text, y in texts if text.startswith("Joint"))
    assert [y < title for text, y in texts if "RIGHT wins" in text] == [True] * 4


def test_a_sampled_shape_is_not_called_exact():
    snapshot = jdrl_gui.load("example:frozenlake")._snapshot
    focus = replace(Focus.at(snapshot), comparison=compare(snapshot, "exact")).with_truth()
    assert "reference: Monte Carlo estimate" in VIEWS["cdf"].plots(focus, CANVAS)[0].note


def test_an_unknown_correlation_does_not_borrow_a_number(compared, run):
    own, other = VIEWS["correlation"].plots(compared("c51", "joint-gmm"), CANVAS)
    learned = f"{jdrl_gui.load(run('joint-gmm')).law().correlation[0, 1]:.3f}".replace("-", "−")
    assert (learned in words_of(own), learned in words_of(other)) == (False, True)


def test_two_maps_share_their_colours_and_two_surfaces_their_heights(compared):
    focus = compared("policy uniform", "policy default")
    maps = VIEWS["map"].plots(VIEWS["map"].ready(focus), CANVAS)
    values = [np.array([row[1] for row in each.table().rows]) for each in maps]
    assert values[0].max() < values[1].max() - 0.05
    assert (
        maps[0].scale.limits
        == maps[1].scale.limits
        == (values[0][values[0] > 0].min(), values[1].max())
    )
    sides = VIEWS["surface"].sides(compared("shared coupling", "first-step coupling"))
    assert [each.shared_limits[1] for _, each in sides] == pytest.approx([0.118] * 2, abs=0.005)


@pytest.mark.parametrize(("view", "name"), [("correlation", "LEFT"), ("risk", "mean")])
def test_each_row_of_a_table_says_whose_it_is(jdrl, run, view, name):
    jdrl("export", run("c51"), "--against", run("joint-gmm"), "--view", view, "--out", "a.csv")
    for agent, label in (("c51", "C51"), ("joint-gmm", "joint-GMM DQN")):
        rows = [row for row in rows_of("a.csv") if row["run"] == label]
        law = jdrl_gui.load(run(agent)).law()
        assert {row["agent"] for row in rows} == {agent}
        found = column([{name: row[name] or "nan"} for row in rows], name)
        assert_allclose(found, law.mean if view == "risk" else law.correlation[:, 1])
