"""Each view of a pair puts each action in its own place, under its own name and colour.

The environment has one step, and every number that could be swapped with another differs from it.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.analysis.comparison import earlier_self
from jdrl_gui.analysis.queries import CalibrationQuery
from jdrl_gui.base.scene import Dots, Picture, Shape, Text
from jdrl_gui.plots.choices import Camera
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.heightfield import Projection
from jdrl_gui.plots.plot import Canvas, levels
from jdrl_gui.plots.views.learning.calibration import nearest_point
from jdrl_gui.plots.views.registry import VIEWS
from tests.answers import planted, without_truth

MDP = """state,action,probability,next_state,reward
s,odd,0.1,c,3
s,odd,0.9,c,0
s,low,0.5,a,0.5
s,low,0.5,a,1.5
s,high,0.25,b,4
s,high,0.5,b,{middle}
s,high,0.25,b,8
"""
ODD, LOW, HIGH = range(3)
NAMES = "odd", "low", "high"
MEAN, STD = np.array([0.3, 1, 6]), np.array([0.9, 0.5, 2**0.5])
# E[XY] − E[X] E[Y], over the stretches of the one draw.
COVARIANCE = {(ODD, LOW): 0.15 - 0.3, (ODD, HIGH): 1.2 - 1.8, (LOW, HIGH): 6.5 - 6}
CANVAS = Canvas(600, 500)


def correlation(first, second):
    return COVARIANCE[min(first, second), max(first, second)] / STD[first] / STD[second]


def solved(folder, middle=6):
    path = Path(folder, "toss.csv")
    path.write_text(MDP.format(middle=middle))
    return jdrl_gui.train(path, "jipe")._snapshot


@pytest.fixture(scope="module", params=[(HIGH, LOW), (LOW, HIGH)], ids=["high-low", "low-high"])
def focus(request, tmp_path_factory):
    focus = Focus.at(
        solved(tmp_path_factory.mktemp("toss")), actions=request.param, rollouts=400, show="learned"
    )
    framing = focus.framing._replace(returns=(-4.0, 12.0), gap=(-12.0, 12.0))
    return without_truth(replace(focus, framing=framing))


@pytest.fixture
def compared(focus, tmp_path):
    """With a run in which `high` has the mean 7."""
    compared = replace(focus, rollouts=None, comparison=earlier_self(solved(tmp_path, middle=8)))
    return compared.with_truth()


@pytest.fixture
def true(focus):
    return replace(focus, rollouts=None, showing="true").with_truth()


def plot_of(name, focus):
    return VIEWS[name].plots(focus, CANVAS)[0]


def columns_of(plot):
    header, rows = plot.table()
    return {
        name: np.array(each) for name, each in zip(header, zip(*rows, strict=True), strict=True)
    }


def items_of(plot, kind):
    return [each for each in (*plot.body.backdrop, *plot.body.items) if isinstance(each, kind)]


def middle_of(x, heights):
    return np.average(np.nan_to_num(x), weights=np.nan_to_num(heights))


def curve_of(plot, colour, dashed=False):
    return next(each for each in plot.body.lines if (each.colour, each.dashed) == (colour, dashed))


@pytest.mark.parametrize("view", ["surface", "density"])
def test_the_joint_table(focus, view):
    a, b = focus.pair
    columns = columns_of(plot_of(view, focus))
    points = np.column_stack([columns[f"return of {NAMES[each]}"] for each in (a, b)]).astype(float)
    cross, on_grid = COVARIANCE[LOW, HIGH], np.equal(columns["rollout"], None)
    law = stats.multivariate_normal(MEAN[[a, b]], [[STD[a] ** 2, cross], [cross, STD[b] ** 2]])
    assert_allclose(columns["density"][on_grid].astype(float), law.pdf(points[on_grid]), atol=1e-9)
    assert_allclose(points[~on_grid].mean(0), MEAN[[a, b]], atol=0.25)


def test_the_contour_map(focus):
    (a, b), plot = focus.pair, plot_of("density", focus)
    chart, points = plot.body, np.linspace(-4, 12, len(plot.body.image))
    assert (chart.x.label, chart.y.label) == (f"return of {NAMES[a]}", f"return of {NAMES[b]}")
    opacity = chart.image[..., 3]
    assert_allclose(
        [middle_of(points, opacity.sum(axis)) for axis in (0, 1)], MEAN[[a, b]], atol=0.1
    )
    contours = curve_of(plot, "ink@0.7")
    assert_allclose(np.nanmean([contours.x, contours.y], axis=1), MEAN[[a, b]], atol=0.1)
    across, up = curve_of(plot, f"action:{a}"), curve_of(plot, f"action:{b}")
    assert_allclose([across.x[across.y.argmax()], up.y[up.x.argmax()]], MEAN[[a, b]], atol=0.1)
    assert_allclose([chart.markers[0].x.mean(), chart.markers[0].y.mean()], MEAN[[a, b]])


@pytest.mark.parametrize("camera", [Camera(), Camera(130, 50)], ids=["front", "back"])
def test_the_surface(focus, camera):
    [plot] = VIEWS["surface"].plots(replace(focus, camera=camera), replace(CANVAS, live=True))
    view = Projection.fitted(camera, 44, 2, CANVAS.width - 66, CANVAS.height - 26)
    x, y = levels(MEAN[list(focus.pair)], (-4, 12)) - 0.5

    [picture] = items_of(plot, Picture)
    rows, columns = np.nonzero(picture.pixels[..., 3] == 255)
    top = picture.x + columns[rows == rows.min()].mean(), picture.y + rows.min()
    assert_allclose(top, view(x, y, 1.0), atol=5)
    dots = np.vstack([each.points for each in items_of(plot, Dots)])
    assert dots[:, 0].mean() == pytest.approx(view(x, y)[0], abs=1)

    far_y, far_x = np.copysign(0.5, view.turn)
    heights = 0.92 * STD[LOW] / STD[list(focus.pair)]  # the two densities are on one scale
    peaks, near_edges = (
        [view(x, far_y, heights[0]), view(far_x, y, heights[1])],
        [view(0, -far_y), view(-far_x, 0)],
    )
    for action, peak, edge in zip(focus.pair, peaks, near_edges, strict=True):
        rule, wall = (
            each.points for each in items_of(plot, Shape) if each.stroke == f"action:{action}"
        )
        assert np.hypot(*(wall - peak).T).min() < 2
        assert_allclose(rule.mean(0), edge)
        [label] = [
            each for each in items_of(plot, Text) if each.text == f"return of {NAMES[action]}"
        ]
        assert np.hypot(label.x - edge[0], label.y - edge[1]) < 50


def test_the_marginals(focus):
    plot = plot_of("marginals", focus)
    columns = columns_of(plot)
    assert [(key.label, key.colour) for key in plot.keys] == [
        (NAMES[n], f"action:{n}") for n in range(3)
    ]
    for action, name in enumerate(NAMES):
        curve = curve_of(plot, f"action:{action}", dashed=action == ODD)
        assert middle_of(curve.x, curve.y) == pytest.approx(MEAN[action], abs=0.01)
        expected = stats.norm.pdf(columns["return"], MEAN[action], STD[action])
        assert_allclose(columns[f"density of {name}"], expected, atol=1e-9)
    for action in focus.pair:
        bars, sampled = (
            curve_of(plot, f"action:{action}@0.45"),
            columns[f"sampled density of {NAMES[action]}"],
        )
        found = middle_of(bars.x, bars.y), middle_of(columns["return"], sampled)
        assert_allclose(found, MEAN[action], atol=0.4)


def test_the_marginals_exact_bars_and_rivals(focus, compared):
    learner = jdrl_gui.train(focus.snapshot.setup.settings.env, "joint-dvtd", steps=50)._snapshot
    plot = plot_of("marginals", Focus.at(learner, actions=focus.pair, rollouts=5))
    assert {each.colour: each.x[0] for each in plot.body.markers[-2:]} == {
        "action:1": 1,
        "action:2": 6,
    }
    plot = plot_of("marginals", compared)
    for action, mean in ((LOW, 1), (HIGH, 7)):
        curve = curve_of(plot, f"action:{action}", dashed=True)
        assert middle_of(curve.x, curve.y) == pytest.approx(mean, abs=0.3)  # stems stand aside


def test_the_gap(focus, compared):
    (a, b), plot = focus.pair, plot_of("gap", focus)
    label, lead = f"return of {NAMES[a]} − {NAMES[b]}", MEAN[a] - MEAN[b]
    columns, wins = columns_of(plot), ">99.9%" if a == HIGH else "<0.1%"
    assert plot.body.x.label == label
    assert plot.note.startswith(f"{NAMES[a]} wins {wins}, ties 0%")
    assert (
        f"rollouts, it wins {'100% (99.0 to 100%)' if a == HIGH else '0% (0 to 1.0%)'}" in plot.note
    )
    assert f"If independent, it would win {wins}" in plot.note
    # Cantelli: 25 / (25 + 1.25) is 0.952.
    assert ("≥ 95%." if a == HIGH else "≤ 5%.") in plot.note
    for name, variance in (("the gap", 2.25 - 2 * 0.5), ("the gap if independent", 2.25)):
        expected = stats.norm.pdf(columns[label], lead, variance**0.5)
        assert_allclose(columns[f"density of {name}"], expected, atol=1e-9)
    for curve in (
        curve_of(plot, "accent"),
        curve_of(plot, "muted", True),
        curve_of(plot, "ink@0.45"),
    ):
        assert middle_of(curve.x, curve.y) == pytest.approx(lead, abs=0.4)
    rival = curve_of(plot_of("gap", compared), "muted", dashed=True)
    assert middle_of(rival.x, rival.y) == pytest.approx(6 * np.sign(lead), abs=0.2)


def test_the_correlation_matrix(focus):
    plot = plot_of("correlation", replace(focus, rollouts=None))
    [outline] = [each for each in items_of(plot, Shape) if each.stroke == "ink"]
    assert plot.body.pick(*outline.points[:4].mean(0)) == focus.pair
    texts = items_of(plot, Text)
    heads = {name: [each for each in texts if each.text == name] for name in NAMES}
    for a, b in (focus.pair, (ODD, LOW), (HIGH, ODD)):
        x, y = heads[NAMES[b]][1].x, heads[NAMES[a]][0].y
        [cell] = [each.text for each in texts if np.allclose([each.x, each.y], [x, y])]
        assert plot.body.pick(x, y) == (a, b)
        assert cell == f"{correlation(a, b):.3f}".replace("-", "−")
        assert columns_of(plot)[NAMES[b]][a] == pytest.approx(correlation(a, b))


def test_the_risk_table(focus):
    plot = plot_of("risk", replace(focus, rollouts=None))
    texts = items_of(plot, Text)
    for action, name in enumerate(NAMES):
        [y] = [each.y for each in texts if each.text == name]
        row = sorted((each.x, each.text) for each in texts if each.y == pytest.approx(y))
        assert [text for _, text in row[1:3]] == [f"{each[action]:.2f}" for each in (MEAN, STD)]
    columns = columns_of(plot_of("risk", focus))
    assert list(columns["action"]) == [name for name in NAMES for _ in range(2)]
    assert_allclose(columns["mean"], MEAN.repeat(2), atol=0.25)
    assert_allclose(columns["cvar"][columns["law"] == "sampled"], [0, 0.5, 4])


@pytest.mark.parametrize("view", ["map", "frame"])
def test_the_tiles_show_where_each_action_of_the_pair_leads(focus, view):
    plot = plot_of(view, focus)
    names = focus.snapshot.simulator.space.names
    badges = [each for each in plot.body.items if isinstance(each, Shape) and each.fill]
    found = {each.fill: names[plot.body.pick(*each.points[:4].mean(0))] for each in badges}
    assert found == {f"action:{LOW}": "a", f"action:{HIGH}": "b"}
    places = {each.fill: each.points[0, 0] for each in badges}
    lefts = {
        colour: next(x for x in range(600) if plot.body.pick(x, y) == plot.body.pick(at, y))
        for colour, (at, y) in ((each.fill, each.points[0]) for each in badges)
    }
    first, second = (places[f"action:{each}"] - lefts[f"action:{each}"] for each in focus.pair)
    assert first < second  # within its tile
    assert columns_of(plot)["P(high)"][0] == 1


def test_the_episode(focus):
    plot = plot_of("episode", focus)
    assert_allclose([curve_of(plot, f"action:{action}").y[0] for action in range(3)], MEAN)
    assert_allclose([columns_of(plot)[f"mean of {name}"][0] for name in NAMES], MEAN)
    assert [(key.label, key.colour) for key in plot.keys][LOW] == ("low", f"action:{LOW}")


def test_the_calibration(focus, compared):
    other = CalibrationQuery(compared.comparison.snapshot, 1).final().learned
    found = replace(CalibrationQuery(focus.snapshot, 1).final(), learned=other)
    plots = VIEWS["calibration"].plots(planted(focus, "calibration", found), CANVAS)
    means = {each.colour: (each.x[0], each.y[0]) for each in plots[1].body.markers}
    assert (means[f"action:{LOW}@0.7"], means[f"action:{HIGH}@0.7"]) == ((1, 1), (6, 7))
    columns = columns_of(plots[0])
    rows = {
        tuple(key): true
        for *key, true in zip(columns["moment"], columns["action"], columns["true"], strict=True)
    }
    assert rows["mean", "high"] == 6
    assert rows["correlation", "odd with high"] == pytest.approx(correlation(ODD, HIGH))
    assert nearest_point(found, "correlation", 0.7, 0.6)[1] == (LOW, HIGH)


@pytest.mark.parametrize("view", ["panel", "compare"])
def test_a_figure_of_several_views_keeps_the_pair_in_each(focus, compared, view):
    def parts(plots):
        return [list(plot.table().rows) for plot in plots]

    names = ("frame", "surface", "marginals", "correlation", "gap")
    rival = replace(
        Focus.at(compared.comparison.snapshot, actions=focus.pair, show="learned"),
        framing=focus.framing,
    )
    expected = [
        plot_of(name, each)
        for name in (names[:-1] if view == "panel" else names[1:])
        for each in ((compared.alone, rival) if name in ("surface", "correlation") else (compared,))
    ]
    np.testing.assert_equal(
        list(map(repr, parts(VIEWS[view].plots(compared, CANVAS)))),
        list(map(repr, parts(expected))),
    )


# (low, high, chance), over the stretches of the one draw.
ATOMS = np.array([[0.5, 4, 0.25], [0.5, 6, 0.25], [1.5, 6, 0.25], [1.5, 8, 0.25]])


def atoms_of(focus):
    return ATOMS[:, [0, 1] if focus.pair == (LOW, HIGH) else [1, 0]]


def assert_same_points(found, expected, atol=1e-9):
    assert len(found) == len(expected)
    assert np.linalg.norm(found[:, None] - expected, axis=-1).min(0).max() < atol


def test_the_true_laws_stems_discs_and_rows(true):
    atoms, view = atoms_of(true), Projection.fitted(Camera(), 44, 2, 600 - 66, 500 - 26)
    [plot] = VIEWS["surface"].plots(true, replace(CANVAS, live=True))
    heads = np.vstack(
        [each.points for each in items_of(plot, Dots) if each.colour == f"action:{HIGH}"]
    )
    assert_same_points(heads, view(*(levels(atoms, (-4, 12)) - 0.5).T, 1.0))
    assert not items_of(plot, Picture)
    assert {key.label for key in plot.keys} == {"high wins 100%", "tie 0%", "low wins 0%"}
    [discs] = plot_of("density", true).body.markers
    assert discs.colour.startswith(f"action:{HIGH}")
    assert_same_points(np.column_stack([discs.x, discs.y]), atoms)
    listed = [row for row in plot.table().rows if row[3] is not None]
    assert_same_points(np.array([row[:2] for row in listed]), atoms)
    assert [row[3] for row in listed] == [0.25] * 4


def test_the_true_marginals_and_gap_are_stems_with_their_chances(true):
    chart = plot_of("marginals", true).body
    heads = {each.colour: np.column_stack([each.x, each.y]) for each in chart.markers}
    assert_same_points(heads[f"action:{LOW}"], np.array([[0.5, 0.5], [1.5, 0.5]]), 0.1)
    expected = np.array([[4, 0.25], [6, 0.5], [8, 0.25]])
    assert_same_points(heads[f"action:{HIGH}"], expected, 0.1)
    assert {(round(each.x), each.text) for each in chart.labels} >= {(6, "50%"), (4, "25%")}
    heads, _ = plot_of("gap", true).body.markers  # the second are for independence
    assert_allclose(np.sort(heads.x), np.sort(atoms_of(true) @ [1, -1]))


def test_the_cdf(true):
    plot = plot_of("cdf", replace(true, showing="both"))
    columns = columns_of(plot)
    for action, values in ((LOW, ATOMS[:, 0]), (HIGH, ATOMS[:, 1])):
        at, name = columns["return"], NAMES[action]
        assert_allclose(columns[f"cdf of {name}"], (values <= at[:, None]).mean(1))
        assert_allclose(
            columns[f"cdf of {name} (Gaussian fit)"],
            stats.norm.cdf(at, MEAN[action], STD[action]),
            atol=1e-12,
        )
        steps, smooth = (
            curve_of(plot, f"action:{action}@0.5"),
            curve_of(plot, f"action:{action}", True),
        )
        assert set(steps.x[1:][np.diff(steps.y) > 0]) == set(values)
        assert np.interp(MEAN[action], smooth.x, smooth.y) == pytest.approx(0.5, abs=0.01)


def test_the_risk_table_has_true_rows_and_stars_what_is_assumed(true):
    plot = plot_of("risk", replace(true, showing="both"))
    columns = columns_of(plot)
    assert list(columns["law"]) == ["exact", "Gaussian fit"] * 3
    assert_allclose(columns["cvar"][::2].astype(float), [0, 0.5, 4])
    texts = items_of(plot, Text)
    starred = {each.y for each in texts if each.text.endswith("*")}
    assert starred == {each.y for each in texts if each.text == "Gaussian fit"}
    assert "* Assumes a Gaussian shape." in plot.note


def test_a_cramped_risk_table_keeps_every_law_of_the_pair(focus):
    [plot] = VIEWS["risk"].plots(replace(focus, showing="true").with_truth(), Canvas(400, 70))
    words = [each.text for each in items_of(plot, Text)]
    assert (
        words.count("400 rollouts"),
        sum(x.startswith(("high, ", "low, ")) for x in words),
        sum(x.startswith("odd") for x in words),
    ) == (2, 2, 0)
