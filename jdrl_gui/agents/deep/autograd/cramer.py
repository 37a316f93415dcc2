"""The sliced Cramér-2 distance between bivariate Gaussian mixtures, in closed form."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from jdrl_gui.agents.deep.joint import CRAMER_BLUR


class PairMixture(NamedTuple):
    """Weights [batch, K], centres [batch, K, 2], and covariances [batch, K, 3]: xx, yy, xy."""

    weights: Tensor
    centres: Tensor
    within: Tensor


class _Sliced(NamedTuple):
    weights: Tensor  # [batch, K]
    centres: Tensor  # [batch, slices, K]
    variance: Tensor  # [batch, slices, K]


class SlicedCramer:
    """The mean over evenly spaced directions of ∫ (F − G)² between the projected mixtures.

    That is A(P, Q) − A(P, P) / 2 − A(Q, Q) / 2, with A(P, Q) = E|X − Y| for independent X and Y.
    Each projection is blurred by `floor`, which keeps gradients finite on atoms and singular
    covariances. Both sides are blurred alike, so the distance is still zero only when they agree.
    """

    def __init__(
        self, slices: int = 4, floor: float = CRAMER_BLUR, like: Tensor | None = None
    ) -> None:
        angles = torch.arange(slices, dtype=torch.float64) * math.pi / slices
        x, y = angles.cos(), angles.sin()
        like = torch.zeros(()) if like is None else like
        self._directions = torch.stack([x, y], dim=1).to(like)
        self._quadratic = torch.stack([x * x, y * y, 2 * x * y]).to(like)
        self._floor = floor

    def __call__(self, first: PairMixture, second: PairMixture) -> Tensor:
        """[batch]"""
        target = self._slice(second)
        return (self.up_to_constant(first, second) - _mean_distance(target, target) / 2).mean(1)

    def up_to_constant(self, prediction: PairMixture, target: PairMixture) -> Tensor:
        """[batch, slices], without A(Q, Q), which has no gradient and costs K⁴ terms."""
        predicted = self._slice(prediction)
        between = _mean_distance(predicted, self._slice(target))
        return between - _mean_distance(predicted, predicted) / 2

    def variances(self, covariances: Tensor) -> Tensor:
        """[..., slices], from [..., 3]."""
        return (covariances @ self._quadratic).clamp_min(0)

    def _slice(self, mixture: PairMixture) -> _Sliced:
        centres = (mixture.centres @ self._directions.T).transpose(1, 2)
        variance = self.variances(mixture.within).transpose(1, 2) + self._floor**2
        return _Sliced(mixture.weights, centres, variance)


def _mean_distance(first: _Sliced, second: _Sliced) -> Tensor:
    """E|N(d, s²)| = w (z erf z + exp(−z²) / √π), with w = s √2 and z = d / w."""
    width = (2 * (first.variance[..., :, None] + second.variance[..., None, :])).flatten(2).sqrt()
    z = (first.centres[..., :, None] - second.centres[..., None, :]).flatten(2) / width
    terms = z * z.erf() + (-z.square().clamp_max(50)).exp() / math.sqrt(math.pi)
    weights = (first.weights[:, :, None] * second.weights[:, None, :]).flatten(1)
    return (terms * width * weights[:, None]).sum(2)
