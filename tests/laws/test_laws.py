from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from jdrl_gui.laws import normal
from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.mixture import MixtureLaw, MomentLaw
from jdrl_gui.laws.particles import within_bounds
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.sketch import profile

MIXTURE = MixtureLaw(
    np.array([0.7, 0.3]),
    np.array([[0.0, 1.0], [4.0, 2.0]]),
    np.array([[[1.0, 0.6], [0.6, 2.0]], [[0.3, -0.2], [-0.2, 0.5]]]),
)


def sampled(law, count):
    rng = np.random.default_rng(0)
    parts = zip(law.centres, law.within, rng.multinomial(count, law.weights), strict=True)
    return np.concatenate([rng.multivariate_normal(*each) for each in parts])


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
        weight * stats.multivariate_normal(centre, within).pdf(points)
        for weight, centre, within in zip(
            MIXTURE.weights, MIXTURE.centres, MIXTURE.within, strict=True
        )
    )
    assert_allclose(MIXTURE.density(0, 1, *points.T), expected, atol=1e-15)
    assert_allclose(MIXTURE.density(1, 0, *points.T[::-1]), expected, atol=1e-15)


@pytest.mark.parametrize("bounds", [(-1.0, 4.2), (-np.inf, 4.2), (-1.0, np.inf), (2.0, 2.0)])
def test_a_bounded_mixture_has_the_tails_of_its_clipped_samples_and_its_own_moments(bounds):
    law = replace(MIXTURE, bounds=bounds)
    draws, one = np.sort(sampled(MIXTURE, 400_000)[:, 0].clip(*bounds)), law.marginal(0)
    assert_allclose(law.mean, MIXTURE.mean)
    assert_allclose(law.covariance, MIXTURE.covariance)
    for level in (0.05, 0.3, 0.95):
        worst = draws[: int(level * len(draws))]
        assert one.tail(level) == pytest.approx((worst[-1], worst.mean()), abs=0.015)
    for x in (-1.5, -1.0, 2.0, 4.2, 5.0):
        assert [one.cdf(x), *one.cdf([x])] == pytest.approx([(draws <= x).mean()] * 2, abs=0.003)
        assert one.probability_below(x) == pytest.approx((draws < x).mean(), abs=0.003)
    assert one.distance(Distribution.of_samples(draws)) < 0.015
    assert one.expect(np.abs) == pytest.approx(np.abs(draws).mean(), abs=0.02)
    assert bounds[0] <= np.min(law.extent) <= np.max(law.extent) <= bounds[1]


@pytest.mark.parametrize(
    "law",
    [
        replace(MIXTURE, bounds=(-1.0, 4.2)),
        CategoricalLaw(
            np.linspace(-1, 4.2, 6), np.array([[0.5, 0, 0, 0, 0.2, 0.3]] * 2), (-1, 4.2)
        ),
    ],
)
def test_a_bounded_picture_holds_all_of_the_mass_and_none_beyond_the_bounds(law):
    points = np.arange(-3, 6, 0.02) + 0.01
    inside = (points > -1) & (points < 4.2)
    mass = law.sketch(0, 1, (-3.0, 6.0)).density(points[None], points[:, None]) * 0.02**2
    assert not mass[~np.outer(inside, inside)].any()
    assert mass.sum() == pytest.approx(1, abs=0.01)
    x, heights = profile(law.marginal(0), (-3.0, 6.0)).outline
    assert (x.min(), x.max()) == (-1, 4.2)
    assert np.trapezoid(heights, x) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("bounds", [(-0.5, 0.8), (0.0, np.inf), (-np.inf, 0.3)])
def test_particles_are_moved_within_their_bounds_and_keep_their_mean(bounds):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(40, 2, 1)) + rng.normal(size=(40, 2, 9)) * rng.random((40, 2, 1))
    for row, kept in zip(
        values.reshape(-1, 9), within_bounds(values, bounds).reshape(-1, 9), strict=True
    ):
        shift = 99 * np.sign(row.mean() - np.clip(row.mean(), *bounds)) or optimize.brentq(
            lambda by, row=row: (row + by).clip(*bounds).mean() - row.mean(), -99, 99
        )
        assert_allclose(kept, (row + shift).clip(*bounds), atol=1e-9)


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
