"""Shape error: its value, its curve, and the warnings that rest on it."""

from pathlib import Path

import numpy as np
import pytest
from scipy import integrate, stats

import jdrl_gui
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.runs.curves import shape_errors
from tests.answers import without_truth

# Between a fair coin of ±1 and the standard normal.
BELL_FOR_COIN = 2 * (
    integrate.quad(stats.norm.cdf, -9, -1)[0]
    + integrate.quad(lambda x: 0.5 - stats.norm.cdf(x), -1, 0)[0]
)
COINS = """state,action,probability,next_state,reward
s,a,0.5,end,1
s,a,0.5,end,-1
s,b,0.5,end,-3
s,b,0.5,end,3
"""


def test_the_distance_is_wassersteins():
    rng = np.random.default_rng(0)
    (p, q), (x, y) = rng.dirichlet(np.ones(30), 2), rng.normal(size=(2, 30)).round(1)
    found = Distribution(p, x).distance(Distribution(q, y))
    assert found == pytest.approx(stats.wasserstein_distance(x, y, p, q))


def test_a_bell_in_place_of_a_coin_is_scored_and_flagged():
    Path("coins.csv").write_text(COINS)
    learned = jdrl_gui.train("coins.csv", "joint-dvtd", steps=100_000)
    report = learned.calibrate()
    for name in ("marginal_shape_error", "gap_shape_error"):
        assert report[name] == pytest.approx(BELL_FOR_COIN, abs=0.01)
        assert learned.curves[name][-1] == pytest.approx(BELL_FOR_COIN, abs=0.02)
        assert jdrl_gui.train("coins.csv", "jipe").calibrate()[name] == 0
    for view in ("surface", "density", "marginals", "cdf", "gap", "risk"):
        notes = [
            VIEWS[view].plots(Focus.at(learned._snapshot, show=show), Canvas(300, 200))[0].note
            for show in ("learned", "both", "true")
        ]
        for note, where in zip(notes, ("on average.", "here."), strict=False):
            assert "is off by 0.5" in note
            assert note.endswith(where)
        assert "is off by" not in notes[2]
    for rollouts, where in ((4, "on average."), (4000, "here.")):
        focus = without_truth(Focus.at(learned._snapshot, rollouts=rollouts))
        assert shape_warning(focus).endswith(where)


def test_a_shape_that_is_right_is_not_flagged_even_by_a_few_rollouts():
    snapshot = jdrl_gui.train("bandit", "joint-dvtd", steps=500_000)._snapshot
    assert max(shape_errors(snapshot)) < 0.1
    for focus in (Focus.at(snapshot), without_truth(Focus.at(snapshot, rollouts=10))):
        assert "is off by" not in VIEWS["marginals"].plots(focus, Canvas(300, 200))[0].note


def test_higher_moments_are_drawn_only_where_they_are_right():
    settings = {"moments": 3, "step_decay": 10}
    exact = jdrl_gui.train("tamar-chain", "moment-td", steps=2_000_000, settings=settings)
    sampled = stats.skew(exact.rollouts(2, 100_000).returns[:, 0])
    assert exact.law(2).skewness == pytest.approx(sampled, abs=0.2)
    assert "skew-normal" in exact.law(2).fits.distributions
    raw = {"features": "tamar", "raw_moments": True}
    with pytest.warns(UserWarning, match="raw moments"):
        unsound = jdrl_gui.train("tamar-chain", "moment-td", steps=100_000, settings=raw)
    assert "skew-normal" not in unsound.law(2).fits.distributions
