import numpy as np
import pytest
import torch
from scipy import integrate, stats

from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.cramer import PairMixture, SlicedCramer
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws


def random_mixture(rng, components):
    factor = rng.normal(size=(components, 2, 2))
    covariance = factor @ factor.swapaxes(1, 2)
    return rng.dirichlet(np.ones(components)), rng.normal(size=(components, 2)), covariance


def as_tensors(weights, centres, covariance):
    within = covariance[:, [0, 1, 0], [0, 1, 1]]
    return PairMixture(*(torch.tensor(part)[None] for part in (weights, centres, within)))


def by_integration(first, second, slices, floor):
    def distance(direction):
        def cdf(mixture, x):
            weights, centres, covariance = mixture
            width = np.sqrt(direction @ covariance @ direction + floor**2)
            return stats.norm.cdf(x[:, None], centres @ direction, width) @ weights

        x = np.linspace(-30, 30, 60_001)
        return integrate.simpson((cdf(first, x) - cdf(second, x)) ** 2, x=x)

    angles = np.pi * np.arange(slices) / slices
    return np.mean([distance(np.array([np.cos(angle), np.sin(angle)])) for angle in angles])


@pytest.mark.parametrize("seed", range(6))
def test_the_closed_form_agrees_with_numerical_integration(seed):
    rng = np.random.default_rng(seed)
    first, second = random_mixture(rng, 1 + seed % 3), random_mixture(rng, 9)
    if seed == 5:
        second = (*second[:2], np.zeros((9, 2, 2)))
    distance = SlicedCramer(4 + seed, 0.01, like=torch.zeros((), dtype=torch.float64))
    measured = distance(as_tensors(*first), as_tensors(*second)).item()
    assert measured == pytest.approx(by_integration(first, second, 4 + seed, 0.01), abs=1e-9)
    assert distance(as_tensors(*first), as_tensors(*first)).item() == pytest.approx(0, abs=1e-12)


def test_it_tells_apart_laws_that_differ_only_in_correlation():
    def gaussian(correlation):
        covariance = np.array([[1, correlation], [correlation, 1]])
        return as_tensors(np.ones(1), np.zeros((1, 2)), covariance[None])

    distance = SlicedCramer(like=torch.zeros((), dtype=torch.float64))
    assert distance(gaussian(0.9), gaussian(-0.9)) > distance(gaussian(0.9), gaussian(0.5)) > 1e-3


@pytest.mark.parametrize("discounts", [(0.0, 0.0), (0.0, 0.9), (0.9, 0.9)])
@pytest.mark.parametrize("factor", [[[0, 0], [0, 0]], [[1, 0], [1, 0]], [[1, 2], [-1, -2]]])
def test_gradients_are_finite_for_singular_covariances_and_terminal_targets(factor, discounts):
    def returns():
        return BranchLaws(
            torch.zeros(1, 2),
            torch.full((1, 2, 3), 1 / 3),
            torch.zeros(1, 2, 3),
            torch.tensor([factor], dtype=torch.float32)[:, :, None].repeat(1, 1, 3, 1),
            torch.full((1, 2, 4), 0.5),
        )

    predicted = BranchLaws(*(part.requires_grad_() for part in returns()))
    target = joint_targets.bootstrap(returns(), torch.zeros(1, 2), torch.tensor([discounts]))
    mixture = joint_targets.fork_mixture(predicted)
    moments = joint_targets.moment_targets(predicted.mean.detach(), target, target.correlation)
    loss = SlicedCramer()(mixture, joint_targets.target_mixture(target, target.correlation)).sum()
    loss = loss + joint_targets.moment_loss(
        predicted, joint_targets.mixture_covariance(mixture), moments
    )
    loss.backward()
    assert loss.isfinite()
    assert all(part.grad.isfinite().all() for part in predicted)
