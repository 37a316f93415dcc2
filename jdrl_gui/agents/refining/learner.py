"""Refine's network and its update."""

import math

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.deep.autograd.adam import Adam
from jdrl_gui.agents.deep.autograd.networks import forward
from jdrl_gui.agents.deep.joint import LEAST_SCALE
from jdrl_gui.agents.deep.learner import NOT_FINITE
from jdrl_gui.agents.deep.networks import initial_weights
from jdrl_gui.agents.refining.losses import (
    correlation_loss,
    mean_loss,
    precision_weights,
    quantile_loss,
    tie_loss,
)
from jdrl_gui.agents.refining.model import SHRINKAGE
from jdrl_gui.agents.refining.replay import Replay, Targets
from jdrl_gui.agents.refining.settings import RefineSettings
from jdrl_gui.agents.state_dict import Parts
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import TrainingError

LOSSES = "marginal_loss", "gap_loss"
_PAIRS_IN_AN_UPDATE = 8
_STATES_FOR_UNITS = 4000
_OFFSET_PENALTY = 0.1
_SLICED_WEIGHT = 20.0


class Learner:
    def __init__(
        self,
        problem: Problem,
        settings: RefineSettings,
        shapes: dict[str, tuple[int, ...]],
        rollout_steps: int,
        rng: np.random.Generator,
    ) -> None:
        torch.set_num_threads(settings.threads)
        self._problem, self._settings, self._rollout_steps = problem, settings, rollout_steps
        weights, k = initial_weights(problem.simulator.space, shapes, rng), settings.particles
        weights["head.weight"] *= 0.1
        weights["head.bias"] *= 0.1
        weights["head.bias"][:k] = np.linspace(-1, 1, k)
        self._weights = {name: torch.tensor(x, requires_grad=True) for name, x in weights.items()}
        self._optimiser = Adam(self._weights, "cpu")
        self._pairs = np.array(np.triu_indices(len(problem.entries), 1))
        self.units = np.array([0.0, 1.0])
        """The centre and the scale of the returns."""
        self.loss_sums = np.zeros((len(LOSSES), 2))
        """Each one's sum and count, since they were last reported."""

    @property
    def weights(self) -> dict[str, Array]:
        """Views, through which they can also be set."""
        return {name: each.detach().numpy() for name, each in self._weights.items()}

    @property
    def parts(self) -> Parts:
        moments = {name: each.numpy() for name, each in self._optimiser.state.items()}
        return self.weights | moments | {"units": self.units, "loss_sums": self.loss_sums}

    def measure_units(self, replay: Replay, rng: np.random.Generator, keep_outputs: bool) -> None:
        """The returns' mean and SD, with the mean itself standing in for what is bootstrapped."""
        rewards, discounts, _ = replay.sample_states(_STATES_FOR_UNITS, self._rollout_steps, rng)[1]
        if not len(rewards):
            return
        centre = rewards.mean() / max(1 - discounts.mean(), 1 / len(rewards))
        scale = max((rewards + discounts * centre).std(), LEAST_SCALE * abs(centre))
        scale = scale or self.units[1]
        if keep_outputs:
            weights, (old_centre, old_scale) = self.weights, self.units
            weights["head.weight"] *= old_scale / scale
            weights["head.bias"] *= old_scale / scale
            weights["head.bias"][: self._settings.particles] += (old_centre - centre) / scale
        self.units[:] = centre, scale

    def update(self, replay: Replay, rate: float, rng: np.random.Generator) -> None:
        settings = self._settings
        rows, targets = replay.sample_states(settings.batch_size, settings.n_step, rng)
        forks, returns = replay.sample_forks(settings.batch_size // 3, self._rollout_steps, rng)
        if not len(rows):
            return
        outputs = forward(self._weights, torch.from_numpy(replay.inputs(np.append(rows, forks))))
        outputs = outputs.unflatten(1, (-1, settings.particles))
        own, forked = outputs.split([len(rows), len(forks)])
        loss = self._state_loss(own, replay.actions(rows), self._particles(replay, targets))
        if len(forks):
            joint = forked[:, :1] + _shrunk(forked[:, 1:])
            loss = loss + self._fork_loss(joint, self._particles(replay, returns), rng)
        gradients, norm = self._optimiser.gradients(loss)
        if not math.isfinite((loss + norm).item()):
            raise TrainingError(NOT_FINITE)
        self._optimiser.set_rate(rate)
        self._optimiser.step(gradients)
        for name, each in self.weights.items():
            if name.endswith("weight"):
                each *= 1 - rate * settings.weight_decay

    def _state_loss(self, outputs: Tensor, actions: Array, targets: Tensor) -> Tensor:
        """Every state on every branch trains the return of the policy's own action."""
        particles = outputs[:, 0]
        weights = precision_weights(particles)
        loss = _mean(quantile_loss(particles, targets), weights)
        self.loss_sums[0] += loss.item() * self.units[1], 1
        loss = loss + _mean(mean_loss(particles, targets), weights)
        if self._problem.policy and self._problem.policy.deterministic:
            offsets = outputs[np.arange(len(actions)), 1 + actions]  # that action should have none
            loss = loss + _OFFSET_PENALTY * _shrunk(offsets).abs().mean()
        return loss

    def _fork_loss(self, particles: Tensor, targets: Tensor, rng: np.random.Generator) -> Tensor:
        """Both are [forks, actions, K]."""
        legal, targets = targets[..., 0].isfinite(), targets.nan_to_num()
        weights = precision_weights(particles) * legal
        loss = _mean(quantile_loss(particles, targets) + mean_loss(particles, targets), weights)
        if slices := self._settings.slices:
            drawn = torch.from_numpy(rng.standard_normal((slices, legal.shape[1]), np.float32))
            directions = torch.nn.functional.normalize(drawn * legal[:, None], dim=-1)
            sliced = quantile_loss(directions @ particles, directions @ targets).mean(1)
            loss = loss + _SLICED_WEIGHT * _mean(sliced, weights.sum(1) / legal.sum(1))
        a, b = torch.from_numpy(rng.permutation(self._pairs, axis=1)[:, :_PAIRS_IN_AN_UPDATE])
        if not (both := legal[:, a] & legal[:, b]).any():
            return loss
        first, second, sampled = particles[:, a], particles[:, b], (targets[:, a], targets[:, b])
        gaps = first - second, sampled[0] - sampled[1]
        gap_loss = _mean(quantile_loss(*gaps), (weights[:, a] + weights[:, b]) * both)
        self.loss_sums[1] += gap_loss.item() * self.units[1], 1
        dependence = self._settings.correlation_weight * correlation_loss(first, second, sampled)
        dependence = dependence + self._settings.tie_weight * tie_loss(*gaps)
        return loss + gap_loss + _mean(dependence, both)

    @torch.no_grad()
    def _particles(self, replay: Replay, targets: Targets) -> Tensor:
        """[..., K]. Branches that are still apart when they bootstrap are paired rank by rank."""
        (centre, scale), (rewards, discounts, tails) = self.units, targets
        rows, places = np.unique(tails, return_inverse=True)
        inputs = torch.from_numpy(replay.inputs(rows))
        later = np.sort(forward(self._weights, inputs, self._settings.particles).numpy())
        shifts = (rewards - (1 - discounts) * centre) / scale
        particles = shifts[..., None] + discounts[..., None] * later[places]
        return torch.from_numpy(particles.astype(np.float32))


def _shrunk(offsets: Tensor) -> Tensor:
    return offsets - SHRINKAGE * (offsets / SHRINKAGE).tanh()


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum()
