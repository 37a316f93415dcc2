"""Joint-GMM's loss."""

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.cramer import PairMixture, SlicedCramer
from jdrl_gui.agents.deep.autograd.devices import scalar
from jdrl_gui.agents.deep.autograd.joint import JointLearner
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws
from jdrl_gui.agents.deep.experience.replay import Batch, Replay
from jdrl_gui.agents.deep.gmm import SHAPE_FIRST, SLICE_WEIGHT, MixtureHead
from jdrl_gui.agents.deep.settings import JointGmmSettings
from jdrl_gui.base.arrays import Array


class GmmLearner(JointLearner):
    head: MixtureHead
    settings: JointGmmSettings

    def __init__(self, head: MixtureHead, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, device, rng)
        self._cramer = SlicedCramer(self.settings.slices, like=self.target["head.bias"])
        self._moments_share = scalar(1.0, self.device)

    def sample(self, replay: Replay, rng: np.random.Generator) -> Batch[Array]:
        self._moments_share.fill_(min(max(self.updates / SHAPE_FIRST - 1, 0), 1))
        return super().sample(replay, rng)

    def branch_laws(self, parts: tuple[Tensor, ...], direction: Tensor) -> BranchLaws:
        mean, offsets, factor, logits = parts
        mixing = logits.softmax(-1)
        offsets = offsets - (mixing * offsets).sum(-1, keepdim=True)
        factors = factor.unflatten(-1, (-1, self.head.actions)).expand(*offsets.shape, -1)
        return BranchLaws(mean.squeeze(-1), mixing, offsets, factors, direction)

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        predicted, target, correlation, moments = self.paired_laws(batch)
        forks = self.head.forks
        with torch.no_grad():
            target_mixture = joint_targets.target_mixture(target.head(forks), correlation[:forks])
        mixture = joint_targets.fork_mixture(predicted.head(forks))
        weights, offsets = (
            each.detach() + self._moments_share.to(each) * (each - each.detach())
            for each in (predicted.weights, predicted.offsets)
        )
        steadied = predicted._replace(weights=weights, offsets=offsets)
        covariance = joint_targets.mixture_covariance(
            joint_targets.fork_mixture(steadied.head(forks))
        )
        moment_loss = joint_targets.moment_loss(
            steadied, covariance, moments, self.settings.mean_weight
        )
        distances = self._cramer.up_to_constant(mixture, target_mixture)
        shape_loss = (self._slice_weights(predicted, covariance) * distances).mean()
        self.compared = [*(part.detach() for part in mixture), *target_mixture]
        self.log("moment_loss", moment_loss)
        return shape_loss + self.settings.moment_weight * moment_loss

    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        return self._cramer(PairMixture(*parts[:3]), PairMixture(*parts[3:])).mean()

    @torch.no_grad()
    def _slice_weights(self, predicted: BranchLaws, covariance: Tensor) -> Tensor | float:
        """[forks, slices]: weights that make low-variance gaps and states count too."""
        if self.head.covariances == 1:
            return 1.0
        variance = predicted.variance
        along = self._cramer.variances(
            torch.column_stack([variance[: len(covariance)], covariance])
        )
        return SLICE_WEIGHT * (along / (variance.mean() + 1e-6) + 0.01).rsqrt()
