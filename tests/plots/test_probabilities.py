"""The heights and areas that are drawn are the probabilities that their axes name."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.base.scene import Text
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Sampled, TrueLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns import joint
from jdrl_gui.plots.views.returns.densities import Densities
from tests.answers import planted

CANVAS = Canvas(500, 400, detail=0.2)


def area(line):
    return np.trapezoid(line.y, line.x)


def bin_width(chart):
    return float(chart.y.label.removeprefix("probability per bin of "))


def chart_of(law, limits, samples=None):
    curves = Densities({"law": law}, {"law": samples} if samples else {}, limits, CANVAS)
    if samples:
        curves.add_histogram("law", "ink")
    curves.add("law", "accent", filled=True)
    return curves.chart("return")


@pytest.fixture(scope="module")
def half_and_half():
    """Half is the atom (3, 1), and half is uniform over [0, 2] × [2.5, 4.5]."""
    across, up = np.meshgrid(np.linspace(0, 2, 200), np.linspace(2.5, 4.5, 200))
    rest = np.column_stack([across.ravel(), up.ravel()])
    rest += np.random.default_rng(0).uniform(-0.005, 0.005, rest.shape)
    points = np.vstack([np.tile([3.0, 1.0], (len(rest), 1)), rest])
    law = TrueLaw(Sampled.of(SampleLaw(points, np.zeros(len(points), bool))))
    focus = Focus.at(jdrl_gui.train("bandit", "jipe")._snapshot, actions=(0, 1))
    focus = planted(focus, focus.returns_query, law)
    return replace(focus, framing=focus.framing._replace(returns=(-0.5, 5.0)))


def test_half_an_atom_and_half_uniform_in_the_marginals(half_and_half):
    chart = VIEWS["marginals"].plots(half_and_half, CANVAS)[0].body
    width = bin_width(chart)
    curve, bar, stem = (each for each in chart.lines if each.colour.startswith("action:0"))
    assert (np.nanmax(stem.y), np.nanmax(stem.x)) == (pytest.approx(0.5), 3)
    assert np.interp([0.5, 1, 1.5], curve.x, curve.y) == pytest.approx(0.25 * width, rel=0.03)
    assert area(curve) == pytest.approx(0.5 * width, rel=0.02)
    assert area(bar) == pytest.approx(0.5 * width)
    assert chart.y.limits[1] > 0.5


def test_half_an_atom_and_half_uniform_on_the_surface(half_and_half):
    scale, plot = joint.heights(half_and_half), VIEWS["surface"].plots(half_and_half, CANVAS)[0]
    assert scale.top == pytest.approx(0.5)
    sketch = joint.sketch(half_and_half)
    middle = scale.hill * scale.top * sketch.density(np.array([1.0]), np.array([3.5])) / sketch.peak
    assert middle == pytest.approx(0.5 / 4 * scale.cell**2, rel=0.05)
    assert f"per {scale.cell:g} × {scale.cell:g} cell." in plot.note
    every = (*plot.body.items, *plot.body.backdrop)
    assert {"probability", "0.2", "0.4"} <= {x.text for x in every if isinstance(x, Text)}


def test_a_smooth_distribution_is_drawn_as_its_density():
    chart = chart_of(Distribution(np.ones(1), np.array([10.0]), 3.0), (-5.0, 25.0))
    [curve] = chart.lines
    assert chart.y.label == "density"
    assert_allclose(curve.y, stats.norm.pdf(curve.x, 10, 3), atol=1e-9)


def test_atoms_alone_are_drawn_as_their_probabilities():
    chart = chart_of(Distribution(np.array([0.3, 0.7]), np.array([0.0, 1.0])), (-1.0, 2.0))
    assert chart.y.label == "probability"
    assert_allclose([chart.markers[0].x, chart.markers[0].y], [[1, 0], [0.7, 0.3]])


def test_a_histogram_that_has_learned_the_atoms_is_as_tall_as_they_are():
    support, weights = np.linspace(0, 1, 51), np.zeros(51)
    weights[[10, 40]] = 0.3, 0.7
    laws = {
        "true": Distribution(weights[[10, 40]], support[[10, 40]]),
        "c51": Distribution(weights, support, blur=0.013),
    }
    curves = Densities(laws, {}, (0.0, 1.0), CANVAS)
    curves.add("c51", "ink")
    [curve] = curves.chart("return").lines
    assert np.interp([0.2, 0.8], curve.x, curve.y) == pytest.approx([0.3, 0.7], rel=0.25)


@pytest.mark.parametrize("spacing", [1, 2, 0.5, 0.1])
@pytest.mark.parametrize("count", [20, 45, 70, 131, 300])
def test_equally_likely_whole_numbers_give_a_flat_histogram(count, spacing):
    values = spacing * (7.0 - np.arange(count))
    limits = values[-1] - 2.3 * spacing, values[0] + 1.1 * spacing
    smooth = Distribution(np.ones(1), values[[count // 2]], count * spacing)
    chart = chart_of(smooth, limits, Distribution.of_samples(values.repeat(2)))
    heights = chart.lines[0].y[1:-1:2]
    assert_allclose(heights[heights > 0][1:-1], 1 / (count * spacing))


def test_a_panel_quotes_the_error_of_what_it_draws():
    """C51 learns two coins that always agree: right marginals, and a wrong gap."""
    rows = "s,a,0.5,end,0\ns,a,0.5,end,1\ns,b,0.5,end,0\ns,b,0.5,end,2\n"
    Path("coins.csv").write_text(f"state,action,probability,next_state,reward\n{rows}")
    snapshot = jdrl_gui.train("coins.csv", "c51", policy="uniform", steps=20_000)._snapshot
    focus = Focus.at(snapshot, show="both")
    notes = {x: VIEWS[x].plots(focus, CANVAS)[0].note for x in ("marginals", "cdf", "risk", "gap")}
    assert [name for name, note in notes.items() if "is off by" in note] == ["gap"]
    # The true gap is 0 or −1, and the independent one −2, −1, 0 or 1: a distance of one SD.
    assert float(notes["gap"].rpartition("off by ")[2][:4]) == pytest.approx(1, abs=0.15)
