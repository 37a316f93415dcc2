"""Refine's losses. Particles lie along the last axis, in units of the returns' overall SD."""

import torch
from torch import Tensor

_LEAST_SD = 0.06
_LEAST_VARIANCE = 1e-3
_LARGEST_TARGET = 20.0
_TIE_WIDTH = 0.2


def quantile_loss(particles: Tensor, targets: Tensor) -> Tensor:
    """[...]: the Wasserstein-1 distance, with the gradient of the quantile loss.

    That gradient is unbiased for a sampled target, where the distance's own is not. For the
    particle of rank k it is 2 (F(particle) − (k + ½) / K) / K, where F is the targets' CDF.
    """
    count = particles.shape[-1]
    ranked = particles.gather(-1, torch.from_numpy(particles.detach().numpy().argsort()))
    fixed, targets = ranked.detach(), targets.sort().values
    excess = (torch.searchsorted(targets, fixed) - torch.arange(count) - 0.5) / count
    return (2 * excess * (ranked - fixed) + (fixed - targets).abs()).mean(-1)


def mean_loss(particles: Tensor, targets: Tensor) -> Tensor:
    """[...]: quantiles alone would leave out of the mean whatever is rarer than 1 / K."""
    error = particles.mean(-1) - targets.mean(-1)
    return error.square() / (2 * particles.detach().std(-1) + 1)


def precision_weights(particles: Tensor) -> Tensor:
    """[...]: more where the SD is small, since an error is judged beside the state's own SD."""
    return (particles.detach().std(-1) + _LEAST_SD).rsqrt()


def tie_loss(gaps: Tensor, targets: Tensor) -> Tensor:
    """[...]: the squared error in E exp(−|gap| / w), which is near the probability of a tie.

    Whether two branches merge is far less noisy than their squared gap, and largely decides it.
    """
    learned, sampled = ((-each.abs() / _TIE_WIDTH).exp().mean(-1) for each in (gaps, targets))
    noise = learned.detach() * (1 - learned.detach()) + 0.1
    return (learned - sampled).square() / noise


def correlation_loss(first: Tensor, second: Tensor, targets: tuple[Tensor, Tensor]) -> Tensor:
    """[...]: the squared error of two actions' correlation, against one paired rollout.

    It rests on 1 − ρ = (Var(Z₁ − Z₂) − (σ₁ − σ₂)²) / (2 σ₁ σ₂). A rollout with the gap g gives
    g (g − E g) for that variance, which is exactly 0 if its branches merged with equal rewards.
    """
    means = first.mean(-1, keepdim=True), second.mean(-1, keepdim=True)
    first, second = first - means[0], second - means[1]
    one, other = ((x.square().mean(-1) + _LEAST_VARIANCE).sqrt() for x in (first, second))
    learned = ((first - second).square().mean(-1) - (one - other).square()) / (2 * one * other)
    with torch.no_grad():
        gaps = targets[0] - targets[1]
        variance = (gaps * (gaps - (means[0] - means[1]))).mean(-1)
        sampled = (variance - (one - other).square()) / (2 * one * other)
    return (learned - sampled.clamp(-1, _LARGEST_TARGET)).square()
