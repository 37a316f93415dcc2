"""What every law promises, run over each kind that there is."""

import inspect
import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.law import DensityLaw, DrawnLaw, Law
from jdrl_gui.laws.mixture import MixtureLaw, MomentLaw
from jdrl_gui.laws.particles import ParticleLaw
from jdrl_gui.laws.restricted import RestrictedLaw
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.state import StateLaw
from jdrl_gui.laws.true import Sampled, TrueLaw
from tests.extensions import SegmentLaw

rng = np.random.default_rng(0)
FACTOR = rng.normal(size=(2, 3, 3)) / 2
COVARIANCE = FACTOR @ FACTOR.swapaxes(1, 2)
WITHIN = np.stack([COVARIANCE, 0.6 * COVARIANCE[::-1]], axis=1)
# Two states each, and three actions where the law can have them.
BATCHES = [
    MixtureLaw(rng.dirichlet([5, 5], 2), rng.normal(size=(2, 2, 3)), WITHIN),
    MomentLaw.of(rng.normal(size=(2, 3)), COVARIANCE),
    CategoricalLaw(np.linspace(-2, 2, 41), rng.dirichlet(np.full(41, 0.3), (2, 3))),
    StateLaw(np.array([[1.0, 2.0, 0.5], [-1.0, 0.5, -0.1]])),
    ParticleLaw(rng.normal(size=(2, 64, 3)) @ FACTOR),
    SegmentLaw(*rng.normal(size=(2, 2, 3))),
]
BATCHES.append(RestrictedLaw(BATCHES[0], np.ones((2, 3), bool)))
SAMPLED = SampleLaw(rng.exponential(size=(4000, 3)) @ FACTOR[0], np.zeros(4000, bool))
DRAWN = [*(batch[1] for batch in BATCHES), TrueLaw(Sampled.of(SAMPLED))]
SMOOTH = [law for law in DRAWN if isinstance(law, DensityLaw)]
LAWS = [*DRAWN, SAMPLED, CriticValues(np.sort(rng.normal(size=(3, 20))))]


def each_of(name, laws):
    return pytest.mark.parametrize(name, laws, ids=lambda law: type(law).__name__)


def pairs_of(law):
    return itertools.permutations(range(len(law.mean)), 2)


def test_every_kind_is_here():
    def kinds(base):
        return {kind for each in base.__subclasses__() for kind in (each, *kinds(each))}

    assert {kind for kind in kinds(Law) if not inspect.isabstract(kind)} == set(map(type, LAWS))


@each_of("law", LAWS)
def test_the_marginals_have_the_laws_moments(law):
    marginals = [law.marginal(action) for action in range(len(law.mean))]
    assert_allclose([each.mean for each in marginals], law.mean, atol=1e-9)
    assert_allclose([each.variance for each in marginals], law.variance, rtol=1e-3)


@each_of("law", LAWS)
def test_a_gap_is_the_first_less_the_second_and_what_is_unknown_is_declared(law):
    for a, b in pairs_of(law):
        assert np.isnan(law.correlation[a, b]) != law.knows_dependence
        spread = law.variance[a] + law.variance[b] - 2 * np.nan_to_num(law.covariance[a, b])
        assert law.gap(a, b).mean == pytest.approx(law.mean[a] - law.mean[b])
        assert law.gap(a, b).variance == pytest.approx(spread, rel=1e-3)
        assert law.superiority[a, b] == pytest.approx(law.gap(a, b).probability_positive)
        assert (law.wins[a, b], law.ties[a, b], law.wins[b, a]) == pytest.approx(law.gap(a, b).odds)
    assert_allclose(law.wins + law.ties + law.wins.T, 1)
    assert_allclose(law.superiority, law.wins + law.ties / 2)
    assert min(law.wins.min(), law.ties.min()) >= 0


@each_of("law", DRAWN)
def test_a_sketch_holds_the_whole_law_with_the_first_action_across(law):
    points = np.linspace(-7, 7, 281)
    for a, b in pairs_of(law):
        sketch = law.sketch(a, b, (-7.0, 7.0))
        mass = sketch.density(points[None], points[:, None]) * 0.05**2
        ties = sketch.ties.mass if sketch.ties else 0
        assert mass.sum() == pytest.approx(sketch.mass, abs=0.01)
        assert sketch.mass + ties + sketch.stems[:, 2].sum() == pytest.approx(1)
        assert_allclose([mass.sum(0) @ points, mass.sum(1) @ points], law.mean[[a, b]], atol=0.06)


@each_of("law", SMOOTH)
def test_the_density_has_the_first_action_across_and_the_laws_moments(law):
    points, width = np.linspace(-7, 7, 281), 0.1
    x, y = np.meshgrid(points, points)
    for a, b in pairs_of(law):
        mass = (law.density(a, b, x, y, width) * 0.05**2).ravel()
        assert mass.sum() == pytest.approx(1, abs=0.005)
        assert_allclose([mass @ x.ravel(), mass @ y.ravel()], law.mean[[a, b]], atol=0.01)
        expected = np.nan_to_num(law.covariance[np.ix_([a, b], [a, b])])
        assert_allclose(np.cov(x.ravel(), y.ravel(), aweights=mass, ddof=0), expected, atol=0.02)


@each_of("law", DRAWN)
def test_the_extent_holds_nearly_all_of_each_return(law):
    for action, (low, high) in enumerate(zip(*law.extent, strict=True)):
        marginal = law.marginal(action)
        assert marginal.cdf(high) - marginal.probability_below(low) > 0.99
        assert high - low < 10 * marginal.std


@each_of("batch", BATCHES)
def test_a_batch_answers_as_its_states_do(batch):
    actions = np.array([0, batch.mean.shape[1] - 1])
    for row, action in enumerate(actions):
        law = batch[row]
        assert isinstance(law, DrawnLaw)
        assert_allclose(batch.mean[row], law.mean)
        assert_allclose(batch.covariance[row], law.covariance)
        assert_allclose(batch.probability_of_losing(actions)[row], law.superiority[:, action])


@each_of("law", DRAWN)
def test_a_description_names_its_source_and_whatever_is_assumed(law):
    for text in (law.describe("Guessed"), law.describe_pair("Guessed")):
        assert text.startswith("Guessed" if law.shape_error is None else ("Exact", "Monte Carlo"))
        assert law.assumed_shape in text
    assert ("assumed independent" in law.describe_pair("Guessed")) != law.knows_dependence
    assert (law.shape == "gaussian-fit") == bool(law.assumed_shape)
    alike = [other for other in DRAWN if other.describe("") == law.describe("")]
    assert {other.shape for other in alike} == {law.shape}
