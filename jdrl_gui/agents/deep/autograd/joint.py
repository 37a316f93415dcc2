"""What joint learners share: paired batches, moment targets and the return scale."""

from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.devices import scalar
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws, MomentTargets
from jdrl_gui.agents.deep.autograd.learner import TorchLearner
from jdrl_gui.agents.deep.autograd.networks import Weights, forward
from jdrl_gui.agents.deep.experience.replay import Batch, Replay
from jdrl_gui.agents.deep.joint import (
    LEAST_SCALE,
    RESCALE_EVERY,
    RESCALE_RATE,
    JointHead,
    first_units,
    numbered_targets,
    stored_targets,
)
from jdrl_gui.agents.deep.settings import JointSettings
from jdrl_gui.base.arrays import Array, Arrays


class JointLearner(TorchLearner):
    """A subclass reads its outputs as distributions, and gives its loss by `paired_laws`."""

    head: JointHead
    settings: JointSettings

    def __init__(self, head: JointHead, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, device, rng)
        self.centre, self.scale = scalar(0.0, self.device), scalar(1.0, self.device)
        self._limits = scalar(0.0, self.device), scalar(0.0, self.device)
        self._columns = torch.from_numpy(head.columns).to(self.device)
        self._latest: list[Tensor] = []  # the last batch's moment targets
        self.compared: list[Tensor] = []
        """What `shape_distance` needs from the last batch."""

    @abstractmethod
    def branch_laws(self, parts: tuple[Tensor, ...], direction: Tensor) -> BranchLaws:
        """From the head's parts for the actions taken, all but the correlation vector."""

    @abstractmethod
    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        """The Cramér distance in full, which `loss` needs only up to a constant."""

    def action_values(self, observations: Tensor) -> Tensor:
        return forward(self.online, observations, self.head.actions)

    def sample(self, replay: Replay, rng: np.random.Generator) -> Batch[Array]:
        if not self.updates:
            centre, scale = first_units(replay.discounted_returns())
            self.centre.fill_(centre)
            self.scale.fill_(scale)
        if self.updates % RESCALE_EVERY == 0:
            self._adapt_scale()
        for limit, value in zip(self._limits, replay.possible_returns, strict=True):
            limit.fill_(value)
        return super().sample(replay, rng)

    def paired_laws(
        self, batch: Batch[Tensor]
    ) -> tuple[BranchLaws, BranchLaws, Tensor, MomentTargets]:
        """The prediction, its target, the correlation of the next returns, and moment targets."""
        predicted = self._returns(self.online, batch.observations, batch.actions)
        with torch.no_grad():
            after = self._returns(self.target, batch.next_observations, batch.next_actions)
            if self.problem.policy is None:  # the greedy action tends to be the most overestimated
                low, high = (((each - self.centre) / self.scale).float() for each in self._limits)
                after = after._replace(mean=after.mean.clamp(low, high))
            rewards = (batch.returns + (batch.discounts - 1) * self.centre) / self.scale
            target = joint_targets.bootstrap(after, rewards, batch.discounts)
            correlation = self._next_correlation(after, batch)
            moments = joint_targets.moment_targets(predicted.mean, target, correlation)
        self._latest = list(moments)
        return predicted, target, correlation, moments

    def metrics(self) -> dict[str, float]:
        if not self.compared:
            return super().metrics()
        distance = self.shape_distance(self.compared).item()
        return super().metrics() | {"cramer_loss": distance, "return_scale": self.scale.item()}

    def arrays(self) -> Arrays:
        return super().arrays() | {"units": np.array([self.centre.item(), self.scale.item()])}

    def state_dict(self) -> Arrays:
        return super().state_dict() | self._to_host(numbered_targets(self._latest))

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)
        latest = stored_targets(state_dict) if replay_kept else []
        self._latest = [torch.tensor(each, device=self.device) for each in latest]

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self.centre.fill_(arrays["units"][0])
        self.scale.fill_(arrays["units"][1])

    def _tensors(self) -> Weights:
        return super()._tensors() | {"centre": self.centre, "scale": self.scale}

    def _returns(self, weights: Weights, observations: Tensor, actions: Tensor) -> BranchLaws:
        """The distribution of one action at each observation, for [batch, 2] of them."""
        output = forward(weights, observations.flatten(0, 1)).unflatten(0, actions.shape)
        sizes = [part.size for part in self.head.parts]
        *parts, vector = output.gather(2, self._columns[actions]).split(sizes, dim=-1)
        # The dropped coordinate is variance that no other return shares.
        return self.branch_laws(tuple(parts), functional.normalize(vector, dim=-1)[..., :-1])

    def _next_correlation(self, after: BranchLaws, batch: Batch[Tensor]) -> Tensor:
        if self.problem.coupling == "first-step":
            return torch.zeros_like(after.mean[:, 0])
        first, second = batch.next_observations.unbind(1)
        merged = (first == second).reshape(len(first), -1).all(1)
        merged &= batch.next_actions[:, 0] == batch.next_actions[:, 1]
        return after.correlation.masked_fill(merged, 1.0)

    @torch.no_grad()
    def _adapt_scale(self) -> None:
        """Track the targets' mean and SD, and rescale the weights to preserve the outputs."""
        if not self._latest:
            return
        targets = MomentTargets(*self._latest)
        spread = (targets.mean.var() + targets.variance.mean()).to(self.scale)
        centre = self.centre + RESCALE_RATE * self.scale * targets.mean.mean().to(self.scale)
        scale = self.scale * (1 + RESCALE_RATE * (spread - 1)).sqrt()
        scale = scale.maximum(LEAST_SCALE * centre.abs()).clamp_min(1e-12)
        scaled, ratio = self.head.scaled, self.scale / scale
        for weights in (self.online, self.target, self.running_mean):
            weights["head.weight"][:, :scaled].mul_(ratio)
            weights["head.bias"][:scaled].mul_(ratio)
            weights["head.bias"][: self.head.actions].add_((self.centre - centre) / scale)
        self.centre.copy_(centre)
        self.scale.copy_(scale)
