"""What any coupling allows, against a linear program over all joint laws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog
from scipy.stats import norm

import jdrl_gui
from jdrl_gui.laws.bounds import correlation_range, wins_ranges
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import Sampled, TrueLaw


def extremes(p, q, values):
    """The least and the most E[values[i, j]]."""
    sums = np.vstack([np.kron(np.eye(len(p)), np.ones(len(q))), np.tile(np.eye(len(q)), len(p))])
    return [s * linprog(s * values.ravel(), A_eq=sums, b_eq=np.r_[p, q]).fun for s in (1, -1)]


def random_pair(seed):
    """Their atoms come from eight values, so they share some."""
    rng = np.random.default_rng(seed)
    pool, sizes = rng.normal(size=8), rng.integers(2, 7, 2)
    return [Distribution(rng.dirichlet(np.ones(n)), rng.choice(pool, n, False)) for n in sizes]


def errors(seed):
    x, y = random_pair(seed)
    products = np.outer((x.centres - x.mean) / x.std, (y.centres - y.mean) / y.std)
    wins, losses = (1.0 * each.outer(x.centres, y.centres) for each in (np.greater, np.less))
    wanted = [extremes(x.weights, y.weights, each) for each in (wins, losses, products)]
    return np.abs(np.subtract([*wins_ranges(x, y), correlation_range(x, y)], wanted))


@pytest.mark.parametrize("seed", range(30))
def test_the_ranges_are_a_linear_programs(seed):
    assert errors(seed).max() < 1e-9


def test_two_gaussians_of_one_width():
    """sup [F(t) − F(t − d)] is at the midpoint, and the higher can always win."""
    low, high = (Distribution(np.ones(1), np.array([at]), 1.0) for at in (0.0, 1.0))
    assert_allclose(wins_ranges(high, low)[0], [2 * norm.cdf(0.5) - 1, 1], atol=1e-3)
    assert_allclose(correlation_range(high, low), [-1, 1], atol=1e-9)


def test_the_better_drug_could_harm_one_in_ten():
    law = jdrl_gui.load("example:two-drugs").law()
    assert_allclose(law.wins, [[0, 0], [0.1, 0]], atol=1e-12)
    assert_allclose(law.wins_range, [[[0, 0], [0, 0.1]], [[0.1, 0.2], [0, 0]]], atol=1e-12)
    # Cov is P(both die) − 0.2 × 0.1, that chance is 0 to 0.1, and the spreads are 0.4 and 0.3.
    assert_allclose(law.correlation_range[0, 1], [-0.02 / 0.12, 0.08 / 0.12])


def test_c51_has_ranges_though_it_has_no_correlations(few_evaluations):
    found = jdrl_gui.train("bandit", "c51", steps=8).inspect()
    least, most = found["correlation_range"][0][1]
    assert found["correlation"][0][1] is None
    assert -1 <= least < 0 < most <= 1
    assert found["wins_range"][0][1][0] < found["wins"][0][1] < found["wins_range"][0][1][1]


@pytest.mark.parametrize(("spread", "most"), [(0.1 * 0.9, 0.1), (0.1, 0.15)])
def test_exact_moments_sharpen_a_sampled_range_only_if_they_leave_no_third_value(spread, most):
    """The first fails in 15 of 100 rollouts, and in truth once in ten."""
    returns = 1.0 * (np.arange(100)[:, None] >= [15, 50])
    solved = np.array([0.9, 0.5]), np.array([spread, 0.25])
    law = TrueLaw(Sampled.of(SampleLaw(returns, np.zeros(100, bool))), marginals=solved)
    assert law.wins_range[1, 0, 1] == pytest.approx(most)
