"""The joint particles' loss."""

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd import joint_targets, particle_cramer
from jdrl_gui.agents.deep.autograd.devices import scalar
from jdrl_gui.agents.deep.autograd.joint import JointLearner
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.particles import (
    SPILL_ALLOWED,
    SPILL_WEIGHT,
    KeepsWithinBounds,
    ParticleHead,
)
from jdrl_gui.laws.distribution import Bounds


class ParticleLearner(KeepsWithinBounds, JointLearner):
    def __init__(self, head: ParticleHead, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, device, rng)
        self._shuffles = torch.from_numpy(head.shuffles).to(self.device)
        self._bounds = scalar(-np.inf, self.device), scalar(np.inf, self.device)

    def use_bounds(self, bounds: Bounds) -> None:
        for end, value in zip(self._bounds, bounds, strict=True):
            end.fill_(value)

    def branch_laws(self, parts: tuple[Tensor, ...], direction: Tensor) -> BranchLaws:
        """As a mixture of K equal components that have no width."""
        mean, shared, own = parts
        offsets = shared + own
        return BranchLaws(
            mean.squeeze(-1),
            torch.full_like(offsets[..., :1], 1 / offsets.shape[-1]),
            offsets - offsets.mean(-1, keepdim=True),
            offsets[..., :1, None][..., :0].detach(),
            direction,
        )

    def loss(self, batch: Batch[Tensor]) -> Tensor:
        predicted, target, _, moments = self.paired_laws(batch)
        points, wanted = (each.mean[..., None] + each.offsets for each in (predicted, target))
        low, high = (((each - self.centre) / self.scale).float() for each in self._bounds)
        spill = (points - points.clamp(low - SPILL_ALLOWED, high + SPILL_ALLOWED)).square().mean()
        independent = self.problem.coupling == "first-step"
        if independent:
            wanted = torch.stack([wanted[:, 0], wanted[:, 1].gather(1, self._shuffles)], dim=1)
        points, wanted = particle_cramer.sliced(points), particle_cramer.sliced(wanted)
        distances = particle_cramer.up_to_constant(points, wanted)
        # Independent branches share no randomness, so continued pairs train only the marginals.
        joint = distances[: self.head.forks if independent else None, 2:]
        shape_loss = (distances[:, :2].mean() + joint.mean()) / 2
        offsets = predicted.offsets[: self.head.forks]
        covariance = (offsets[:, 0] * offsets[:, 1]).mean(-1)
        moment_loss = joint_targets.moment_loss(
            predicted, covariance, moments, self.settings.mean_weight
        )
        self.compared = [points.detach(), wanted]
        self.log("moment_loss", moment_loss)
        return shape_loss + SPILL_WEIGHT * spill + self.settings.moment_weight * moment_loss

    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        return particle_cramer.distance(*parts).mean()
