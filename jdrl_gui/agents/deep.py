"""The loop that the deep agents share: play, store, sample, descend, move the target."""

import math
from abc import abstractmethod
from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from jdrl_gui.agents.agent import Agent, Budget, Problem
from jdrl_gui.agents.collector import Collector
from jdrl_gui.agents.networks import Weights, pick_device
from jdrl_gui.agents.replay import Batch, Replay
from jdrl_gui.agents.settings import DeepSettings
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import TrainingError
from jdrl_gui.envs.policies import Policy

_LARGEST_GRADIENT = 10.0


class DeepAgent(Agent):
    """A subclass supplies the head: its first weights, its action values and its loss."""

    def __init__(
        self, problem: Problem, settings: DeepSettings, budget: Budget, continuation: float | None
    ) -> None:
        super().__init__(problem, settings, budget)
        self.device = pick_device(budget.device)
        torch.set_num_threads(settings.threads)
        self._loop = settings
        self._environments = settings.environments or (
            16 if problem.policy is None else min(max(budget.steps // 4000, 4), 512)
        )
        weight_rng, play_rng, self.rng = np.random.default_rng(budget.seed).spawn(3)
        self._collector = Collector(
            problem, self._environments, continuation, settings.random_starts, play_rng
        )
        self.replay = Replay(
            min(settings.replay_size, budget.steps),
            self._environments,
            problem.gamma,
            settings.n_step,
        )
        self.online: Weights = {
            name: torch.tensor(array, device=self.device, requires_grad=True)
            for name, array in self.first_weights(weight_rng).items()
        }
        self.target: Weights = {name: each.detach().clone() for name, each in self.online.items()}
        self.average: Weights = {name: each.clone() for name, each in self.target.items()}
        self._averaged = 0
        self._optimiser = torch.optim.Adam(self.online.values(), settings.learning_rate, fused=True)
        self._behaviour = problem.policy or Policy.from_rule(
            self._greedy_actions, len(problem.simulator.actions)
        )
        self._logged: defaultdict[str, list[float]] = defaultdict(list)
        self.updates = 0

    @abstractmethod
    def first_weights(self, rng: np.random.Generator) -> Arrays:
        """The untrained network."""

    @abstractmethod
    def action_values(self, observations: Tensor) -> Tensor:
        """[batch, actions] from the online network, in any increasing units."""

    @abstractmethod
    def loss(self) -> Tensor:
        """Sample the replay and score the online network."""

    def advance(self) -> None:
        settings = self._loop
        warming_up = self.progress < settings.warm_up_share
        decayed = min(self.progress / max(settings.exploration_share, 1e-9), 1.0)
        exploration = 1.0 if warming_up else 1 + decayed * (settings.exploration - 1)
        self.replay.add(self._collector.step(self._behaviour, exploration))
        if not warming_up:
            self._update()
        self.step += self._environments

    def sample(self, slots: Array) -> Batch[Tensor]:
        """A batch on the device. Under control the online network picks the next actions."""
        batch = Batch(
            *(torch.from_numpy(part).to(self.device) for part in self.replay.batch(slots))
        )
        if self.problem.policy is not None:
            return batch
        with torch.no_grad():
            greedy = self.action_values(batch.next_observations.flatten(0, 1)).argmax(1)
        return batch._replace(next_actions=greedy.view_as(batch.actions))

    def log(self, name: str, value: float) -> None:
        self._logged[name].append(value)

    def metrics(self) -> dict[str, float]:
        logged, self._logged = self._logged, defaultdict(list)
        return {name: float(np.mean(values)) for name, values in logged.items()}

    def arrays(self) -> Arrays:
        weights = self.average if self._averaged else self.online
        return {name: each.detach().cpu().numpy().copy() for name, each in weights.items()}

    def _update(self) -> None:
        loss = self.loss()
        self._optimiser.zero_grad()
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(self.online.values(), _LARGEST_GRADIENT, foreach=True)
        if not math.isfinite((loss + norm).item()):
            raise TrainingError("The loss is not finite. Try a lower learning_rate.")
        decay = 0.01 ** max(2 * self.progress - 1, 0.0)
        self._optimiser.param_groups[0]["lr"] = self._loop.learning_rate * decay
        self._optimiser.step()
        self._follow_online(self.target, self._loop.target_rate)
        # Bootstrapping magnifies the noise of the last few batches by 1 / (1 − γ); a mean does not.
        if self.progress > 1 - self._loop.averaging_share:
            self._averaged += 1
            self._follow_online(self.average, 1 / self._averaged)
        self.updates += 1

    @torch.no_grad()
    def _follow_online(self, weights: Weights, rate: float) -> None:
        for name, each in weights.items():
            each.lerp_(self.online[name], rate)

    def _greedy_actions(self, states: Array) -> Array:
        observations = torch.from_numpy(self.problem.simulator.observe(states)).to(self.device)
        with torch.no_grad():
            return self.action_values(observations).argmax(1).cpu().numpy()
