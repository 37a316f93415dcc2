import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from jdrl_gui.laws import normal
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.mixture import MixtureLaw, MomentLaw
from jdrl_gui.laws.samples import SampleLaw

MIXTURE = MixtureLaw(
    np.array([0.7, 0.3]), np.array([[0.0, 1.0], [4.0, 2.0]]), np.array([[1.0, 0.6], [0.6, 2.0]])
)


def sampled(law, count):
    rng = np.random.default_rng(0)
    noise = rng.multivariate_normal([0, 0], law.within, count)
    return law.centres[rng.choice(2, count, p=law.weights)] + noise


def test_a_mixture_agrees_with_its_samples():
    draws = sampled(MIXTURE, 400_000)
    gaps, gap = draws[:, 0] - draws[:, 1], MIXTURE.gap(0, 1)
    assert_allclose(MIXTURE.mean, draws.mean(0), atol=0.01)
    assert_allclose(MIXTURE.covariance, np.cov(draws.T), atol=0.03)
    assert_allclose([gap.mean, gap.std], [gaps.mean(), gaps.std()], atol=0.01)
    assert MIXTURE.superiority[0, 1] == pytest.approx((gaps > 0).mean(), abs=0.003)
    assert gap.quantile(0.1) == pytest.approx(np.quantile(gaps, 0.1), abs=0.02)
    assert gap.cvar(0.1) == pytest.approx(np.sort(gaps)[:40_000].mean(), abs=0.02)


def test_the_density_is_scipys():
    points = np.random.default_rng(1).normal(1, 2, (50, 2))
    expected = sum(
        weight * stats.multivariate_normal(centre, MIXTURE.within).pdf(points)
        for weight, centre in zip(MIXTURE.weights, MIXTURE.centres, strict=True)
    )
    assert_allclose(MIXTURE.density(0, 1, *points.T), expected, atol=1e-15)
    assert_allclose(MIXTURE.density(1, 0, *points.T[::-1]), expected, atol=1e-15)


def test_a_singular_law_is_drawn_as_an_even_ridge():
    law, along = MomentLaw.of(np.zeros(2), np.ones((2, 2))), np.linspace(-2, 2, 41)
    heights = law.density(0, 1, along, along, least_width=0.05)
    assert_allclose(heights / heights.max(), np.exp(-(along**2) / 2))
    assert law.superiority[0, 1] == 0.5


def test_the_extent_leaves_out_only_rare_outliers():
    low, high = MIXTURE.extent
    draws = sampled(MIXTURE, 100_000)
    assert 0.0003 < ((draws < low) | (draws > high)).mean() < 0.003


def test_quantile_and_cvar_of_atoms():
    atoms = Distribution(np.array([0.5, 0.1, 0.4]), np.array([3.0, -10.0, 0.0]))
    assert [atoms.quantile(level) for level in (0.1, 0.2, 0.6)] == [-10, 0, 3]
    assert atoms.cvar(0.2) == pytest.approx(-5)
    assert atoms.probability_below(0) == pytest.approx(0.1)
    assert atoms.probability_positive == pytest.approx(0.5 + 0.4 / 2)


def test_the_sampling_error_of_a_skewed_correlation_is_its_spread_over_repeats():
    rng = np.random.default_rng(2)

    def repeat():
        shared = rng.exponential(size=(2000, 1))
        return SampleLaw(shared + 0.5 * rng.exponential(size=(2000, 2)), np.zeros(2000, bool))

    laws = [repeat() for _ in range(300)]
    reported = np.mean([law.correlation_error[0, 1] for law in laws])
    assert reported == pytest.approx(np.std([law.correlation[0, 1] for law in laws]), rel=0.12)


@pytest.mark.parametrize("count", [50, 5000])
def test_the_normal_functions_agree_with_scipys_at_any_size(count):
    z = np.linspace(-30, 5, count).reshape(2, -1)
    assert_allclose(normal.ndtr(z), stats.norm.cdf(z), rtol=1e-12)
    assert_allclose(normal.ndtri(stats.norm.cdf(z)), z, atol=1e-9)
