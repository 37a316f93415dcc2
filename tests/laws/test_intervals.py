"""Each kind of interval covers the true value about 95 times in 100."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.laws.intervals import probability_interval, tail_mean_interval
from jdrl_gui.laws.samples import SampleLaw

LOSS, RARE = 50.0, 0.02


def normal(rng, count):
    shared = rng.normal(size=(count, 1))
    return shared + rng.normal(size=(count, 2)) + [0.5, 0]


def rare_loss(rng, count):
    """The first action also loses 50 with probability 0.02."""
    return normal(rng, count) - np.outer(rng.random(count) < RARE, [LOSS, 0])


def figures(law):
    return [law.mean[0], law.marginal(0).cvar(0.1), law.wins[0, 1], law.correlation[0, 1]]


def coverage(draw, count, repeats):
    """Of the mean, the CVaR at 0.1, the probability of winning, and the correlation."""
    rng = np.random.default_rng(0)
    true = figures(SampleLaw(draw(rng, 1_000_000), np.zeros(1_000_000, dtype=bool)))
    covered = []
    for _ in range(repeats):
        law = SampleLaw(draw(rng, count), np.zeros(count, dtype=bool))
        own = law.marginal(0)
        ends = own.mean_interval, own.cvar_interval(0.1)
        low, high = np.array([*ends, law.wins_interval[0, 1], law.correlation_interval[0, 1]]).T
        covered.append((low <= true) & (true <= high))
    return np.mean(covered, axis=0)


@pytest.mark.parametrize(("draw", "count"), [(normal, 100), (rare_loss, 300)])
def test_coverage(draw, count):
    found = coverage(draw, count, 100)
    assert found.min() >= 0.88
    assert found.mean() < 0.99


def test_they_are_the_textbooks_where_there_is_one():
    assert_allclose(
        probability_interval(0.3, 40), stats.binomtest(12, 40).proportion_ci(0.95, "wilson")
    )
    exact = stats.binomtest(8, 400).proportion_ci(0.95, "exact")
    assert_allclose(tail_mean_interval(np.array([0.0, 1]), np.array([392.0, 8])), exact, rtol=0.1)


def test_a_few_rollouts_that_are_all_alike_prove_nothing():
    few, many = (SampleLaw(np.ones((count, 2)), np.zeros(count, dtype=bool)) for count in (4, 400))
    assert np.isnan(few.mean_interval).all()
    assert few.wins_interval[0, 1, 1] > 0.4
    assert np.isnan(
        SampleLaw(normal(np.random.default_rng(0), 20), np.zeros(20)).cvar_interval(0.1)
    ).all()
    assert many.mean_interval.tolist() == [[1, 1]] * 2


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
