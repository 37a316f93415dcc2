"""Joint-GMM's loss."""

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.cramer import PairMixture, SlicedCramer
from jdrl_gui.agents.deep.autograd.joint import JointLearner
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.gmm import MixtureHead
from jdrl_gui.agents.deep.settings import JointGmmSettings


class GmmLearner(JointLearner):
    settings: JointGmmSettings

    def __init__(self, head: MixtureHead, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, device, rng)
        self._cramer = SlicedCramer(self.settings.slices, like=self.target["head.bias"])

    def branch_laws(self, parts: tuple[Tensor, ...], direction: Tensor) -> BranchLaws:
        mean, offsets, factor, logits = parts
        mixing = logits.softmax(-1)
        offsets = offsets - (mixing * offsets).sum(-1, keepdim=True)
        return BranchLaws(mean.squeeze(-1), mixing, offsets, factor, direction)

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        predicted, target, correlation, moments = self.paired_laws(batch)
        forks = self.head.forks
        with torch.no_grad():
            target_mixture = joint_targets.target_mixture(target.head(forks), correlation[:forks])
        mixture = joint_targets.fork_mixture(predicted.head(forks))
        moment_loss = joint_targets.moment_loss(
            predicted, joint_targets.mixture_covariance(mixture), moments, self.settings.mean_weight
        )
        shape_loss = self._cramer.up_to_constant(mixture, target_mixture).mean()
        self.compared = [*(part.detach() for part in mixture), *target_mixture]
        self.log("moment_loss", moment_loss)
        return shape_loss + self.settings.moment_weight * moment_loss

    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        return self._cramer(PairMixture(*parts[:3]), PairMixture(*parts[3:])).mean()
