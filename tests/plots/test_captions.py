"""A caption's numbers are worked out again from what its picture draws."""

import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import jdrl_gui
from jdrl_gui.base.scene import Text
from jdrl_gui.evaluation.branches import BranchOptions
from jdrl_gui.evaluation.query import Answer
from jdrl_gui.evaluation.returns import InTraining
from jdrl_gui.laws.mixture import MixtureLaw
from jdrl_gui.plots.findings import finding
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas, text_width
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.opening import open_snapshot

SCREEN, PAPER = Canvas(500, 400, live=True, detail=0.3), Canvas(500, 400, detail=0.3)


@cache
def solved():
    return jdrl_gui.train("windy-gridworld", "jipe")._snapshot


@cache
def learner():
    return open_snapshot("example:gusty-cartpole")


def plot_of(view, focus, canvas=SCREEN):
    [plot] = VIEWS[view].plots(focus, canvas)
    return plot


def quoted(text, pattern):
    """The number at the # in the pattern."""
    return float(re.search(pattern.replace("#", r"(−?\d+(?:\.\d+)?)"), text)[1].replace("−", "-"))


def correlation_of(x, y, weights):
    (xx, xy), (_, yy) = np.cov(x, y, aweights=weights)
    return xy / np.sqrt(xx * yy)


def slope_of_the_colour(chart):
    """The correlation of the pixels that are painted solid, which for one ellipse is its own."""
    rows, columns = np.nonzero(chart.image[..., 3] == 255)
    return correlation_of(columns, rows, None)


def with_outlier(weight, centre, variance=1.0, bounds=(-np.inf, np.inf)):
    """One ellipse with a correlation of −0.7, and a rare outcome that both actions share."""
    within = np.array([[[1, -0.7], [-0.7, 1]], variance * np.array([[1, 0.9], [0.9, 1]])])
    law = MixtureLaw(
        np.array([1 - weight, weight]), np.array([[0, 0], [centre] * 2]), within, bounds
    )
    return replace(Focus.at(learner()), learned=law).fitted()


@pytest.mark.parametrize("view", ["density", "surface"])
@pytest.mark.parametrize(
    ("outlier", "where"),
    [((0.02, -10.0), "in the visible part"), ((0.2, 0.0, 12.0), "within the main peak")],
    ids=["off the axes", "too faint to see"],
)
def test_an_ellipse_that_slopes_against_the_correlation_is_given_its_own(view, outlier, where):
    focus = with_outlier(*outlier)
    note, drawn = plot_of(view, focus).note, slope_of_the_colour(plot_of("density", focus).body)
    assert quoted(note, "correlation is # overall") == pytest.approx(
        focus.law.correlation[0, 1], abs=1e-3
    )
    assert focus.law.correlation[0, 1] > 0.3 > -0.6 > drawn
    assert quoted(note, "but #") == pytest.approx(drawn, abs=0.08)
    assert where in note


def test_an_outlined_ellipse_is_given_its_own_correlation_too():
    focus = replace(with_outlier(0.02, -10.0), showing="both", rollouts=None)
    truth = Focus.at(solved(), actions=[0, 1]).truth
    focus = focus.given(focus.returns_query, Answer(focus.returns_query, truth, is_final=True))
    note = plot_of("density", focus).note
    assert quoted(note, r"learned one is \S+ overall, but #") == pytest.approx(-0.7, abs=0.05)


@pytest.mark.parametrize("canvas", [SCREEN, PAPER], ids=["screen", "paper"])
@pytest.mark.parametrize("actions", [None, ["UP", "LEFT"], ["LEFT", "UP"]])
def test_a_gaussian_fit_and_the_exact_outcomes_draw_the_numbers_that_they_quote(actions, canvas):
    fit = plot_of("density", Focus.at(solved(), actions=actions, show="learned"), canvas)
    assert "overall" not in fit.note
    assert quoted(fit.note, "correlation is #") == pytest.approx(
        slope_of_the_colour(fit.body), abs=0.02
    )

    focus = Focus.at(solved(), actions=actions)
    exact = plot_of("density", focus, canvas)
    chart = exact.body
    x, y, area = np.hstack([[each.x, each.y, each.size**2] for each in chart.markers])
    assert quoted(exact.note, "correlation is #") == pytest.approx(
        correlation_of(x, y, area), abs=0.06
    )
    keys = " ".join(key.label for key in exact.keys)
    for axis, wins in ((chart.x, x > y + 1e-9), (chart.y, y > x + 1e-9)):
        name = axis.label.removeprefix("return of ")
        assert quoted(keys, f"{name} wins #") == pytest.approx(
            100 * area[wins].sum() / area.sum(), abs=4
        )


@pytest.mark.parametrize("actions", [[0, 1], [1, 0]])
def test_the_gap_has_the_quoted_odds_on_the_side_that_its_axis_names(actions):
    focus = Focus.at(learner(), [0, 0, 0.05, 1], actions)
    plot, (first, second) = plot_of("gap", focus), focus.pair_names
    curve = next(each for each in plot.body.lines if each.colour == "accent")
    near = quoted(plot.note, "within #") if "within" in plot.note else 0
    assert plot.body.x.label == f"return of {first} − {second}"
    for pattern, side in ((f"{first} wins #", curve.x > near), ("and loses #", curve.x < -near)):
        assert quoted(plot.note, pattern) == pytest.approx(
            100 * curve.y[side].sum() / curve.y.sum(), abs=4
        )


def test_sampled_correlations_of_a_solved_run_are_not_called_exact():
    assert plot_of("correlation", Focus.at(solved())).note.startswith("Exact moments.")
    held = Focus.at(solved(), branches=BranchOptions(hold=2))
    assert plot_of("correlation", held).note.startswith("Monte Carlo estimate")


def test_rollouts_of_an_earlier_policy_say_so_wherever_they_are_drawn_or_quoted():
    focus = Focus.at(learner(), rollouts=50)
    query = focus.rollouts_query(50)
    earlier = replace(query, seed=1, training=InTraining("run", 1234, 0))
    focus = focus.given(query, Answer(earlier, focus.check.rollouts, is_final=True))
    assert "1,234" in finding(focus)
    for view in ("density", "marginals", "cdf", "gap", "correlation"):
        plot = plot_of(view, focus)
        assert "1,234" in " ".join([plot.note, *(key.label for key in plot.keys)]), view


def test_no_curve_runs_through_a_stems_label():
    snapshot = open_snapshot("example:gusty-particles")
    labelled = 0
    for state in ([0, 0, 0, 0], [0, 0, 0.05, 1], [0, 0, 0.1, 1], [0, 0, -0.03, 0.3]):
        chart = plot_of("gap", Focus.at(snapshot, state), Canvas(330, 200, live=True)).body
        for label in chart.labels:
            labelled += 1
            for line in (each for each in chart.lines if len(each.x) > 100):
                beside = np.abs(line.x - label.x) < 0.04 * np.ptp(chart.x.limits)
                assert line.y[beside].max(initial=0) < label.y + 0.05 * chart.y.limits[1]
    assert labelled


@pytest.mark.parametrize("unit", [1e-4, 60.0, 1e3])
def test_long_tick_labels_stay_on_a_narrow_surface(unit):
    law = MixtureLaw(np.ones(1), np.full((1, 2), -9 * unit), unit**2 * np.eye(2)[None])
    focus = replace(Focus.at(learner()), learned=law).fitted()
    scene = plot_of("surface", focus, Canvas(230, 330, live=True, detail=0.3)).body
    ticks = [x for x in (*scene.backdrop, *scene.items) if isinstance(x, Text) and not x.angle]
    assert {each.align for each in ticks} == {"centre", "right"}
    for each in ticks:
        width = text_width(each.text, each.size)
        left = each.x - (width if each.align == "right" else width / 2)
        assert -1 <= left <= 231 - width, each.text
