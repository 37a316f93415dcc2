"""A learner whose loss torch differentiates, on any device."""

import math
from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.deep.autograd.adam import Adam
from jdrl_gui.agents.deep.autograd.devices import scalar, updater
from jdrl_gui.agents.deep.autograd.networks import Weights
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.deep.learner import NOT_FINITE, Learner, memory_explained
from jdrl_gui.agents.state_dict import require_fit
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.base.errors import TrainingError


class TorchLearner(Learner):
    """A subclass supplies its action values and its loss."""

    def __init__(self, head: Head, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, device, rng)
        torch.set_num_threads(self.settings.threads)
        with memory_explained(self.device):
            self.online: Weights = {
                name: torch.tensor(array, device=self.device, requires_grad=True)
                for name, array in head.first_weights(rng).items()
            }
            self.target = {name: each.detach().clone() for name, each in self.online.items()}
            self.running_mean = {name: each.clone() for name, each in self.target.items()}
        self._optimiser = Adam(self.online, self.device)
        self._descend_on = updater(self._descend, self.device)
        self._sums: Weights = {}

    @abstractmethod
    def action_values(self, observations: Tensor) -> Tensor:
        """[batch, actions] from the online network, in any increasing units."""

    @abstractmethod
    def loss(self, batch: Batch[Tensor]) -> Tensor:
        """Score the online network. This may be captured, so it reads no value off the device."""

    def greedy(self, observations: Array, available: Array | None = None) -> Array:
        on_device = torch.from_numpy(observations).to(self.device)
        lacking = None if available is None else torch.from_numpy(~available).to(self.device)
        return self._greedy(on_device, lacking).cpu().numpy()

    def update(self, batch: Batch[Array], rate: float) -> None:
        self._optimiser.set_rate(rate)
        self._descend_on(batch)
        self.updates += 1
        self.unreported += 1

    def average(self) -> None:
        self.averaged += 1
        self._follow_online(self.running_mean, 1 / self.averaged)

    def log(self, name: str, value: Tensor) -> None:
        """Record a loss, once per call of `loss`. The sum stays on the device until `metrics`."""
        if name not in self._sums:
            self._sums[name] = scalar(0.0, self.device)
        self._sums[name].add_(value.detach())

    def metrics(self) -> dict[str, float]:
        count, self.unreported = self.unreported, 0
        means = {name: total.item() / count for name, total in self._sums.items() if count}
        for total in self._sums.values():
            total.zero_()
        if not all(map(math.isfinite, means.values())):
            raise TrainingError(NOT_FINITE)
        return means

    def arrays(self) -> Arrays:
        return self._to_host(self.running_mean if self.averaged else self.online)

    def load_arrays(self, arrays: Arrays) -> None:
        for weights in (self.online, self.target, self.running_mean):
            self._load(weights, arrays)

    def state_dict(self) -> Arrays:
        return self._to_host(self._tensors() | under("sums", self._sums))

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        self._load(self._tensors(), state_dict)
        for name, total in group(state_dict, "sums").items():
            self._sums[name] = scalar(total.item(), self.device)

    def _tensors(self) -> Weights:
        """The tensors that persist between updates. A subclass adds its own."""
        return (
            under("online", self.online)
            | under("target", self.target)
            | under("average", self.running_mean)
            | self._optimiser.state
        )

    @staticmethod
    def _to_host(tensors: Weights) -> Arrays:
        return {name: each.detach().cpu().numpy().copy() for name, each in tensors.items()}

    @torch.no_grad()
    def _load(self, tensors: Weights, arrays: Arrays) -> None:
        for name, each in tensors.items():
            require_fit(name, arrays[name].shape == each.shape)
            each.copy_(torch.tensor(arrays[name], dtype=each.dtype))

    @torch.no_grad()
    def _greedy(self, observations: Tensor, lacking: Tensor | None) -> Tensor:
        values = self.action_values(observations)
        return (values if lacking is None else values.masked_fill(lacking, -math.inf)).argmax(1)

    def _descend(self, batch: Batch[Tensor]) -> None:
        if self.problem.policy is None:  # double Q-learning: the online network chooses
            env, lacking = self.problem.simulator, None
            if env.has_masks:
                bits = torch.arange(len(env.actions), device=self.device)
                lacking = (batch.next_actions.reshape(-1, 1) >> bits & 1).bool()
            greedy = self._greedy(batch.next_observations.flatten(0, 1), lacking)
            batch = batch._replace(next_actions=greedy.view_as(batch.actions))
        loss = self.loss(batch)
        gradients, norm = self._optimiser.gradients(loss)
        # On a GPU this check would wait for the device, so there it is left to `metrics`.
        if self.device == "cpu" and not math.isfinite((loss + norm).item()):
            raise TrainingError(NOT_FINITE)
        self._optimiser.step(gradients)
        self._follow_online(self.target, self.settings.target_rate)

    @torch.no_grad()
    def _follow_online(self, weights: Weights, rate: float) -> None:
        torch._foreach_lerp_(list(weights.values()), list(self.online.values()), rate)
