"""Each kind of interval covers the true value about 95 times in 100."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import jdrl_gui
from jdrl_gui.analysis.deciding.advice import advise, mean_gap
from jdrl_gui.laws.intervals import probability_interval
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Sampled, TrueLaw

LOSS, RARE = 50.0, 0.02


def normal(rng, count):
    shared = rng.normal(size=(count, 1))
    return shared + rng.normal(size=(count, 2)) + [0.5, 0]


def rare_loss(rng, count):
    """The first action also loses 50 with probability 0.02."""
    return normal(rng, count) - np.outer(rng.random(count) < RARE, [LOSS, 0])


def estimate(returns):
    return TrueLaw(Sampled.of(SampleLaw(returns, np.zeros(len(returns), dtype=bool))))


def true_figures(loss):
    """Of two normals with variance 2 and covariance 1, the first of which rarely loses `loss`."""
    shares, centres, width = np.array([1 - RARE, RARE]), np.array([0.5, 0.5 - loss]), 2**0.5
    mean, variance = shares @ centres, 2 + loss**2 * RARE * (1 - RARE)
    q = optimize.brentq(lambda x: shares @ stats.norm.cdf(x, centres, width) - 0.1, -99, 99)
    z = (q - centres) / width
    cvar = shares @ (centres * stats.norm.cdf(z) - width * stats.norm.pdf(z)) / 0.1
    pair = shares @ stats.norm.cdf(centres / width), (2 * variance) ** -0.5, mean, 1 + 2 / variance
    return np.array([mean, variance**0.5, q, cvar, *pair])


@pytest.mark.parametrize(("draw", "loss", "count"), [(normal, 0, 60), (rare_loss, LOSS, 200)])
def test_each_interval_covers_and_is_not_much_wider_than_it_need_be(draw, loss, count):
    rng, true, found, means = np.random.default_rng(0), true_figures(loss), [], []
    for _ in range(200):
        law = estimate(draw(rng, count))
        own, gap = law.marginal(0), mean_gap(law, 0, 1)
        ends = (
            own.mean_interval,
            own.std_interval,
            own.quantile_interval(0.1),
            own.cvar_interval(0.1),
        )
        pair = law.wins_interval[0, 1], law.correlation_interval[0, 1]
        found.append([*ends, *pair, gap.interval, gap.gain_interval])
        means.append([own.mean, own.cvar(0.1)])
    low, high = np.moveaxis(found, -1, 0)
    assert ((low <= true) & (true <= high)).mean(0).min() >= 0.91
    assert (np.median(high - low, 0)[[0, 3]] < 1.6 * 3.92 * np.std(means, 0)).all()


def test_they_are_the_textbooks_where_there_is_one():
    wilson = stats.binomtest(12, 40).proportion_ci(0.95, "wilson")
    assert_allclose(probability_interval(0.3, 40), wilson)
    for seen in (1, 2, 3):
        assert_allclose(
            probability_interval(seen / 50, 50)[0], stats.gamma.ppf(0.05, seen) / 50, 1e-5
        )
    coin = estimate(1.0 * (np.arange(400) < 8)[:, None]).marginal(0)
    assert_allclose(coin.mean_interval, stats.binomtest(8, 400).proportion_ci(0.95, "exact"), 0.01)
    values = np.random.default_rng(0).normal(size=300)
    ranked = stats.quantile_test(values, p=0.1).confidence_interval(0.95)
    assert_allclose(estimate(values[:, None]).marginal(0).quantile_interval(0.1), ranked)


def test_a_few_rollouts_that_are_all_alike_prove_nothing():
    few, many = (estimate(np.ones((count, 2))) for count in (4, 400))
    assert few.mean_interval.tolist() == few.cvar_interval(0.1).tolist() == [[-np.inf, np.inf]] * 2
    assert few.std_interval[0].tolist() == [0, np.inf]
    assert few.wins_interval[0, 1, 1] > 0.4
    assert few.correlation_interval[0, 1].tolist() == [-1, 1]
    assert estimate(normal(np.random.default_rng(0), 20)).cvar_interval(0.1)[0, 0] == -np.inf
    assert many.mean_interval.tolist() == [[1, 1]] * 2


def named_while_watching(returns):
    """The measures by which one action was ever named as the best."""
    looks = (estimate(returns[:count]) for count in (4, 8, 16, 32, 64, 128, 200, 300, 450, 700))
    return {each.measure for law in looks for each in advise(law, 0.1) if len(each.best) == 1}


def test_a_winner_is_seldom_named_among_equal_actions_and_is_named_if_there_is_one():
    rng = np.random.default_rng(0)
    assert sum(bool(named_while_watching(normal(rng, 700) - [0.5, 0])) for _ in range(60)) <= 3
    assert named_while_watching(normal(rng, 700) + np.array([1, 0])) == {"mean", "cvar", "winning"}


def test_a_lead_that_a_rare_loss_cancels_is_not_named():
    rng = np.random.default_rng(0)
    draws = (
        0.1 * normal(rng, 700) + np.outer(1 - LOSS * (rng.random(700) < RARE), [1, 0])
        for _ in range(20)
    )
    assert sum("mean" in named_while_watching(each - [0.05, 0]) for each in draws) <= 1


def test_an_exact_law_has_intervals_of_no_width_and_a_learned_one_has_none(jdrl, cartpole):
    found = json.loads(jdrl("inspect", "example:windy-gridworld", "--rollouts", 200, "--json")[1])
    assert found["mean_interval"] == [[each] * 2 for each in found["mean"]]
    low, high = np.array(found["rollouts"]["mean_interval"]).T
    assert ((low < found["mean"]) & (found["mean"] < high)).sum() >= 3
    assert np.isnan(cartpole.law().wins_interval).all()


def test_evaluate_gives_each_episodes_length_and_seed(jdrl):
    jdrl_gui.train("Blackjack-v1", "monte-carlo", out="run")
    found = json.loads(jdrl("evaluate", "run", "--episodes", 50, "--json")[1])
    assert (len(set(found["seeds"])), min(found["lengths"]), len(found["lengths"])) == (50, 1, 50)
    assert found["std_return"] == pytest.approx(np.std(found["returns"], ddof=1))
    margin = 2 * found["std_return"] / 50**0.5
    usual = found["mean_return"] - margin, found["mean_return"] + margin
    assert_allclose(found["mean_return_interval"], usual, atol=0.08)
