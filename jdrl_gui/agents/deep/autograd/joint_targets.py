"""The joint learners' targets and loss terms, as derived in docs/methods/joint-agents.md."""

from typing import NamedTuple

import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd.cramer import PairMixture


class BranchLaws(NamedTuple):
    """The distribution of each branch's return: [batch, 2] and then the trailing axes noted."""

    mean: Tensor
    weights: Tensor  # K
    offsets: Tensor  # K, centred under the weights
    factor: Tensor  # K, N: this action's row of each component's L
    direction: Tensor  # the correlation head's vector, of norm below 1

    @property
    def within(self) -> Tensor:
        return self.factor.square().sum(-1)

    @property
    def variance(self) -> Tensor:
        return (self.weights * (self.within + self.offsets.square())).sum(-1)

    @property
    def correlation(self) -> Tensor:
        """[batch]: the correlation head's answer, for any two states."""
        return (self.direction[:, 0] * self.direction[:, 1]).sum(-1)

    def head(self, count: int) -> "BranchLaws":
        return BranchLaws(*(part[:count] for part in self))


def bootstrap(after: BranchLaws, rewards: Tensor, discounts: Tensor) -> BranchLaws:
    """The distribution of reward + discount × Z′. A discount of 0 leaves an atom at the reward."""
    return after._replace(
        mean=rewards + discounts * after.mean,
        offsets=discounts[..., None] * after.offsets,
        factor=discounts[..., None, None] * after.factor,
    )


def fork_mixture(returns: BranchLaws) -> PairMixture:
    """The mixture head's distribution for two actions at one state."""
    cross = (returns.factor[:, 0] * returns.factor[:, 1]).sum(-1)
    centres = (returns.mean[..., None] + returns.offsets).transpose(1, 2)
    within = torch.stack([*returns.within.unbind(1), cross], dim=-1)
    return PairMixture(returns.weights[:, 0], centres, within)


def mixture_covariance(mixture: PairMixture) -> Tensor:
    """[batch]: the covariance of the two coordinates."""
    weights = mixture.weights[..., None]
    offsets = mixture.centres - (weights * mixture.centres).sum(1, keepdim=True)
    return (mixture.weights * (mixture.within[..., 2] + offsets[..., 0] * offsets[..., 1])).sum(1)


def target_mixture(target: BranchLaws, correlation: Tensor) -> PairMixture:
    """The K² components of the paper's equation 11, coupled with the given correlation [batch].

    A share |ρ| of the weight pairs components in order of their means, reversed if ρ < 0, and the
    rest pairs them independently. Either way each branch keeps its own marginal.
    """
    sign = torch.stack([torch.ones_like(correlation), correlation.sign()], dim=1)
    order = (sign[..., None] * target.offsets).argsort(-1)
    weights = target.weights.gather(-1, order)
    centres = target.mean[..., None] + target.offsets.gather(-1, order)
    high = weights.cumsum(-1)
    low = high - weights
    in_order = torch.minimum(high[:, 0, :, None], high[:, 1, None]) - torch.maximum(
        low[:, 0, :, None], low[:, 1, None]
    )
    independent = weights[:, 0, :, None] * weights[:, 1, None]
    joint = torch.lerp(independent, in_order.clamp_min(0), correlation.abs()[:, None, None])
    grid = torch.broadcast_tensors(centres[:, 0, :, None], centres[:, 1, None])
    within = target.within.gather(-1, order)
    one, two = torch.broadcast_tensors(within[:, 0, :, None], within[:, 1, None])
    cross = correlation[:, None, None] * (one * two).sqrt()
    return PairMixture(
        joint.flatten(1),
        torch.stack(grid, dim=-1).flatten(1, 2),
        torch.stack([one, two, cross], dim=-1).flatten(1, 2),
    )


class MomentTargets(NamedTuple):
    """One-sample targets from Cov(G₁, G₂) = E[δ₁δ₂ + γ² Cov(G₁′, G₂′)] and its diagonal."""

    mean: Tensor  # [batch, 2]
    variance: Tensor  # [batch, 2]
    covariance: Tensor  # [batch]


def moment_targets(mean: Tensor, target: BranchLaws, correlation: Tensor) -> MomentTargets:
    """`mean` is the current estimate, from which the errors δ are measured."""
    error, variance = target.mean - mean, target.variance
    covariance = correlation * variance.prod(1).sqrt() + error.prod(1)
    return MomentTargets(target.mean, variance + error.square(), covariance)


def _product(pairs: Tensor) -> Tensor:
    """The gradient of `prod` asks the host whether a factor is zero, which would stall a GPU."""
    return pairs.prod(1) if pairs.is_cpu else pairs[:, 0] * pairs[:, 1]


def moment_loss(
    predicted: BranchLaws, covariance: Tensor, targets: MomentTargets, mean_weight: float = 1.0
) -> Tensor:
    """Squared errors in the means, the variances and both heads' correlations.

    `covariance` is that of the distribution shown, for the forks, which come first in the batch.

    A correlation is fitted to the covariance target over the same sample's variance targets. Their
    noise then cancels, all the more as the correlation nears ±1. Each weight outside `spread`
    depends on the state and action alone, so it moves no fixed point.
    """
    variance = predicted.variance + 1e-6
    known = variance.detach()
    local_scale = known + 0.01 * known.mean()  # so that low-variance states are learned too
    spread = ((known.flip(1) / known).sqrt() * targets.variance).mean(1) + 1e-12
    correlation, weight = targets.covariance / spread, spread / local_scale.prod(1).sqrt()
    count = len(covariance)
    shown = covariance / _product(variance[:count]).sqrt()
    return (
        mean_weight * (predicted.mean - targets.mean).square().mean()
        + ((variance - targets.variance).square() / local_scale).mean()
        + (weight[:count] * (shown - correlation[:count]).square()).mean()
        + (weight * (predicted.correlation - correlation).square()).mean()
    )
