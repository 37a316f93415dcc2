"""C51 (Bellemare, Dabney and Munos, 2017): each action's return as a histogram on fixed atoms."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Head, Part
from jdrl_gui.agents.deep.learner import Learner
from jdrl_gui.agents.deep.networks import StoredNetwork
from jdrl_gui.agents.deep.settings import C51Settings
from jdrl_gui.agents.deep.widening import shortfalls
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.agents.support import CategoricalModel, choose_atoms
from jdrl_gui.base.arrays import Array, Arrays, softmax

_FAR = 100  # widths of the support
_LOOKS, _STEPS_LOOKED_AT = 50, 16_384


@dataclass(frozen=True, eq=False)
class NetworkHistograms(CategoricalModel):
    network: StoredNetwork

    def probabilities(self, states: Array) -> Array:
        shape = len(states), len(self.problem.entries), len(self.atoms)
        return softmax(self.network(states).reshape(shape))


class HistogramHead(Head):
    @property
    def parts(self) -> list[Part]:
        return [Part(self.settings.atoms)]

    def first_weights(self, rng: np.random.Generator) -> Arrays:
        weights = self.random_weights(rng)
        weights["head.weight"] *= 0.1
        return weights

    def model(self, arrays: Arrays) -> NetworkHistograms:
        network = self.network(arrays)
        require_shapes(arrays, {"atoms": (self.settings.atoms,)})
        return NetworkHistograms(self.problem, arrays["atoms"], network)


class KeepsAtoms(Learner):
    """Goes before a backend's learner, to store the support beside the weights."""

    @cached_property
    def support(self) -> Array:
        return choose_atoms(self.problem, self.settings)

    @cached_property
    def origin(self) -> float:
        """What training measures returns from, so that float32 can tell far atoms apart."""
        centre = float(self.support.mean())
        return centre if abs(centre) > _FAR * np.ptp(self.support) else 0.0

    @abstractmethod
    def use_support(self) -> None:
        """Called whenever it has changed."""

    def arrays(self) -> Arrays:
        return super().arrays() | {"atoms": self.support.copy()}  # type: ignore[safe-super]

    def state_dict(self) -> Arrays:
        own = {"atoms": self.support, "origin": np.array([self.origin])}
        return super().state_dict() | own  # type: ignore[safe-super]

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)  # type: ignore[safe-super]
        refill({"atoms": self.support}, state_dict)
        self.origin = state_dict["origin"].item()
        self.use_support()

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)  # type: ignore[safe-super]
        refill({"atoms": self.support}, arrays)
        del self.origin
        self.use_support()


class C51(DeepAgent):
    head_type = HistogramHead
    learners = "c51:C51Learner"
    learner: KeepsAtoms
    settings: C51Settings

    def advance_towards(self, step: int) -> None:
        """Only the step decides when the atoms may move, so a stop changes no result."""
        self.replay.measure_from(self.learner.origin)
        look = self.step * _LOOKS // self.total_steps + 1
        due = -(-look * self.total_steps // _LOOKS)
        super().advance_towards(min(step, due))
        if self.step >= due and look <= _LOOKS // 2:
            self._widen()

    def _widen(self) -> None:
        """The weights stay, so each distribution stretches, and greedy actions do not change."""
        learner, settings = self.learner, self.settings
        steps = self.replay.latest(_STEPS_LOOKED_AT)
        down, up = shortfalls(self.problem, steps, learner.support - learner.origin)
        down = down if settings.v_min is None else 0.0
        up = up if settings.v_max is None else 0.0
        if down or up:
            low, high = learner.support[[0, -1]]
            learner.support = np.linspace(low - down, high + up, settings.atoms)
            learner.averaged = 0
            learner.use_support()
