"""What the learners of a joint law share: paired batches, moment targets and the return scale."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from jdrl_gui.agents.agent import Budget, Model, Problem, require_shapes
from jdrl_gui.agents.deep.autograd import joint_targets
from jdrl_gui.agents.deep.autograd.devices import scalar
from jdrl_gui.agents.deep.autograd.joint_targets import BranchLaws, MomentTargets
from jdrl_gui.agents.deep.autograd.learner import TorchLearner
from jdrl_gui.agents.deep.experience.replay import Batch, Replay
from jdrl_gui.agents.deep.networks import Weights, evaluate, forward, stored_weights
from jdrl_gui.agents.deep.settings import JointSettings
from jdrl_gui.base.arrays import Array, Arrays, group
from jdrl_gui.base.numbers import number

_RESCALE_EVERY = 10
_RESCALE_RATE = 0.05
_LEAST_SCALE = 1e-3  # of the centre, since float32 resolves no finer


@dataclass(frozen=True)
class Heads:
    """The layout of a network's output: the means, the shape, and then the correlation vectors."""

    actions: int
    components: int
    embedding: int

    @property
    @abstractmethod
    def sizes(self) -> list[int]: ...

    @property
    @abstractmethod
    def scaled(self) -> int:
        """How many of the first outputs are in units of the scale."""

    @abstractmethod
    def returns(self, weights: Weights, observations: Tensor, actions: Tensor) -> BranchLaws:
        """The law of one action at each observation, for [batch, 2] of them."""

    def parts(self, weights: Weights, observations: Tensor) -> tuple[Tensor, ...]:
        output = forward(weights, observations.flatten(0, 1)).unflatten(0, observations.shape[:2])
        parts: tuple[Tensor, ...] = output.split(self.sizes, dim=-1)
        return parts

    def taken(self, part: Tensor, actions: Tensor) -> Tensor:
        rows: Tensor = part.unflatten(-1, (self.actions, -1))
        index = actions[..., None, None].expand(-1, -1, 1, rows.shape[-1])
        return rows.gather(2, index).squeeze(2)

    def direction(self, vectors: Tensor, actions: Tensor) -> Tensor:
        """The dropped coordinate is variance that no other return shares."""
        return functional.normalize(self.taken(vectors, actions), dim=-1)[..., :-1]


@dataclass(frozen=True, eq=False)
class JointModel(Model):
    """A return is centre + scale × the network's output."""

    heads: Heads
    weights: Weights
    centre: float
    scale: float

    def means(self, states: Array) -> Array:
        return self.centre + self.scale * self.output(states, self.heads.actions)

    def output(self, states: Array, columns: int) -> Array:
        task = self.problem.simulator
        return evaluate(self.weights, task, states, columns).numpy().astype(np.float64)

    def warning(self, states: Array) -> str:
        if self.scale > 1.5 * _LEAST_SCALE * abs(self.centre):
            return ""
        return (
            f"Returns near {number(self.centre)} differ too little for a network to resolve, so "
            "distrust its spreads and correlations."
        )


class JointLearner(TorchLearner):
    """A subclass supplies its heads, its model, and its loss in terms of `paired_laws`."""

    settings: JointSettings
    model_type: ClassVar[type[JointModel]]

    def __init__(
        self, problem: Problem, settings: JointSettings, budget: Budget, rng: np.random.Generator
    ) -> None:
        self.heads = self.heads_for(problem, settings)
        super().__init__(problem, settings, budget, rng)
        self.centre, self.scale = scalar(0.0, self.device), scalar(1.0, self.device)
        self._limits = scalar(0.0, self.device), scalar(0.0, self.device)
        self.latest: list[Tensor] = []
        """From the last batch: what `shape_distance` needs, and then its moment targets."""

    @classmethod
    @abstractmethod
    def heads_for(cls, problem: Problem, settings: Any) -> Heads: ...

    @abstractmethod
    def shape_distance(self, parts: list[Tensor]) -> Tensor:
        """The Cramér distance in full, which `loss` needs only up to a constant."""

    @property
    def forks(self) -> int:
        """How many of a batch's first rows are forks."""
        return self.settings.batch_size // 2

    def action_values(self, observations: Tensor) -> Tensor:
        return forward(self.online, observations, self.heads.actions)

    def sample(self, replay: Replay, rng: np.random.Generator) -> Batch[Array]:
        if not self.updates:
            returns = replay.discounted_returns()
            self.centre.fill_(returns.mean())
            self.scale.fill_(returns.std() or abs(returns.mean()) or 1.0)
        if self.updates % _RESCALE_EVERY == 0:
            self._adapt_scale()
        for limit, value in zip(self._limits, replay.possible_returns, strict=True):
            limit.fill_(value)
        continued = self.settings.batch_size - self.forks
        return replay.batch(replay.paired_slots(self.forks, continued, rng))

    def paired_laws(
        self, batch: Batch[Tensor]
    ) -> tuple[BranchLaws, BranchLaws, Tensor, MomentTargets]:
        """The prediction, its target, the correlation of the next returns, and moment targets."""
        predicted = self.heads.returns(self.online, batch.observations, batch.actions)
        self.give_way()
        with torch.no_grad():
            after = self.heads.returns(self.target, batch.next_observations, batch.next_actions)
            if self.problem.policy is None:  # the greedy choice seeks out overestimates
                low, high = (((each - self.centre) / self.scale).float() for each in self._limits)
                after = after._replace(mean=after.mean.clamp(low, high))
            rewards = (batch.returns + (batch.discounts - 1) * self.centre) / self.scale
            target = joint_targets.bootstrap(after, rewards, batch.discounts)
            self.give_way()
            correlation = self._next_correlation(after, batch)
            moments = joint_targets.moment_targets(predicted.mean, target, correlation)
        return predicted, target, correlation, moments

    def metrics(self) -> dict[str, float]:
        if not self.latest:
            return super().metrics()
        distance = self.shape_distance(self.latest[:-3]).item()
        return super().metrics() | {"cramer_loss": distance, "return_scale": self.scale.item()}

    def arrays(self) -> Arrays:
        return super().arrays() | {"units": np.array([self.centre.item(), self.scale.item()])}

    def state_dict(self) -> Arrays:
        latest = {f"latest/{i}": each for i, each in enumerate(self.latest)}
        return super().state_dict() | self._to_host(latest)

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)
        latest = group(state_dict, "latest") if replay_kept else {}
        self.latest = [torch.tensor(latest[str(i)], device=self.device) for i in range(len(latest))]

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self.centre.fill_(arrays["units"][0])
        self.scale.fill_(arrays["units"][1])

    def _tensors(self) -> Weights:
        return super()._tensors() | {"centre": self.centre, "scale": self.scale}

    @classmethod
    def model(cls, problem: Problem, settings: JointSettings, arrays: Arrays) -> JointModel:
        heads = cls.heads_for(problem, settings)
        weights = stored_weights(problem.simulator.space, settings, sum(heads.sizes), arrays)
        require_shapes(arrays, {"units": (2,)})
        return cls.model_type(problem, heads, weights, *arrays["units"].tolist())

    def _next_correlation(self, after: BranchLaws, batch: Batch[Tensor]) -> Tensor:
        if self.problem.coupling == "first-step":
            return torch.zeros_like(after.mean[:, 0])
        first, second = batch.next_observations.unbind(1)
        merged = (first == second).reshape(len(first), -1).all(1)
        merged &= batch.next_actions[:, 0] == batch.next_actions[:, 1]
        return after.correlation.masked_fill(merged, 1.0)

    @torch.no_grad()
    def _adapt_scale(self) -> None:
        """Track the targets' centre and spread, and keep the networks' answers as they are."""
        if not self.latest:
            return
        targets = MomentTargets(*self.latest[-3:])
        spread = (targets.mean.var() + targets.variance.mean()).to(self.scale)
        centre = self.centre + _RESCALE_RATE * self.scale * targets.mean.mean().to(self.scale)
        scale = self.scale * (1 + _RESCALE_RATE * (spread - 1)).sqrt()
        scale = scale.maximum(_LEAST_SCALE * centre.abs()).clamp_min(1e-12)
        scaled, ratio = self.heads.scaled, self.scale / scale
        for weights in (self.online, self.target, self.running_mean):
            weights["head.weight"][:, :scaled].mul_(ratio)
            weights["head.bias"][:scaled].mul_(ratio)
            weights["head.bias"][: self.heads.actions].add_((self.centre - centre) / scale)
        self.centre.copy_(centre)
        self.scale.copy_(scale)
