"""C51 (Bellemare, Dabney and Munos, 2017): each action's return as a histogram over atoms."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from jdrl_gui.agents.agent import require_shapes
from jdrl_gui.agents.deep.agent import DeepAgent
from jdrl_gui.agents.deep.head import Head, Part
from jdrl_gui.agents.deep.learner import Learner, Round
from jdrl_gui.agents.deep.networks import IMAGES_AT_ONCE, StoredNetwork
from jdrl_gui.agents.deep.reprojecting import reprojected
from jdrl_gui.agents.deep.settings import C51Settings
from jdrl_gui.agents.deep.widening import rounds_since_growth, shortfalls
from jdrl_gui.agents.return_bounds import BOUNDS, shown_bounds, widest
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.agents.support import CategoricalModel, choose_atoms, piled_up
from jdrl_gui.base.arrays import Array, Arrays, softmax

_FAR = 100  # widths of the support
_STEPS_LOOKED_AT = 16_384
_SAMPLES = 2048
_MUCH_WIDER = 1.75
_UPDATES_TO_CATCH_UP, _UPDATES_BETWEEN_LOOKS, _ROUNDS_TO_CATCH_UP = 2500, 100, 200


@dataclass(frozen=True, eq=False)
class NetworkHistograms(CategoricalModel):
    network: StoredNetwork
    is_catching_up: bool

    @property
    def hidden_units(self) -> Callable[[Array], Array]:
        return self.network.hidden_units

    def probabilities(self, states: Array) -> Array:
        shape = len(states), len(self.problem.entries), len(self.atoms)
        return softmax(self.network(states).reshape(shape))

    def warning(self, states: Array) -> str:
        if not self.is_catching_up:
            return super().warning(states)
        return (
            "The range of returns has just grown a lot, so the learned distributions may be out of "
            "date. Train for longer."
        )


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
        atoms, settings, widens = arrays["atoms"], self.settings, BOUNDS in arrays
        return NetworkHistograms(
            self.problem,
            atoms,
            network,
            "catching_up" in arrays,
            bounds=widest(shown_bounds(arrays), (float(atoms[0]), float(atoms[-1]))),
            moving_ends=(widens and settings.v_min is None, widens and settings.v_max is None),
        )


class KeepsAtoms(Learner):
    """A mixin for a backend's learner, which stores the support with the weights."""

    @cached_property
    def support(self) -> Array:
        return choose_atoms(self.problem, self.settings, widens=True)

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
        self.move_atoms(arrays)
        del self.origin
        self.use_support()

    def move_atoms(self, arrays: Arrays) -> None:
        """Adopt new atoms and weights.

        The origin stays, because the replay buffer depends on it.
        """
        super().load_arrays(arrays)  # type: ignore[safe-super]
        refill({"atoms": self.support}, arrays)
        self.use_support()


class C51(DeepAgent):
    head_type = HistogramHead
    learners = "c51:C51Learner"
    learner: KeepsAtoms
    settings: C51Settings
    _grew_at = 0
    """The step at which the returns last grew greatly, and the schedule began again."""

    def advance_towards(self, step: int) -> None:
        """The atoms move only at fixed steps, so stopping and resuming changes no result."""
        self.replay.measure_from(self.learner.origin)
        due = self.next_look
        super().advance_towards(min(step, due))
        if self.step >= due and None in (self.settings.v_min, self.settings.v_max):
            with self._libraries.limit(limits=self.settings.threads, user_api="blas"):
                self._follow_the_returns()

    def arrays(self) -> Arrays:
        since = self.step - self._grew_at
        behind = since < min(_ROUNDS_TO_CATCH_UP * self._environments, self._grew_at)
        return super().arrays() | ({"catching_up": np.array([True])} if behind else {})

    def state_dict(self) -> Arrays:
        return super().state_dict() | {"grew_at": np.array([self._grew_at])}

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        self._grew_at = int(state_dict["grew_at"].item())
        super().load_state_dict(step, state_dict)

    def _round(self, step: int) -> Round:
        """Once the returns have grown, the schedules restart over the rest of the run."""
        left = max(self.total_steps - self._grew_at, 1)
        return super()._round((step - self._grew_at) * self.total_steps // left)

    def _follow_the_returns(self) -> None:
        is_table = self.problem.simulator.table is not None
        rounds = 0 if is_table else rounds_since_growth(self.replay.rewards_in_order())
        if rounds:  # the earlier steps would hold the means down
            self.replay.keep_latest(rounds)
        if self._widen(bool(rounds or self._grew_at)) < _MUCH_WIDER and not rounds:
            return
        self._grew_at, self.learner.averaged = self.step, 0
        # Late in a run too few steps remain for these updates, so they are made at once.
        left = (self.total_steps - self.step) // self._environments
        for done in range(_UPDATES_TO_CATCH_UP - left if self.progress >= 0.5 else 0):
            self.update()
            if (done + 1) % _UPDATES_BETWEEN_LOOKS == 0:
                self._widen(True)

    def _widen(self, has_grown: bool) -> float:
        """Move the atoms if their range is too narrow, and return the ratio of new to old width."""
        learner, old, new = self.learner, self.learner.support.copy(), self._wider_atoms(has_grown)
        if not np.array_equal(new, old):
            features, probabilities, _ = self._sample_histograms(_SAMPLES)
            head = reprojected(features, probabilities, old, new)
            learner.move_atoms(learner.arrays() | head | {"atoms": new})
        return float(np.ptp(new) / np.ptp(old))

    def _wider_atoms(self, has_grown: bool) -> Array:
        """The atoms as they are, unless the replay or the learned mass lies beyond an end."""
        atoms, settings = self.learner.support, self.settings
        ends, width = atoms[[0, -1]], np.ptp(atoms)
        room = (np.array(self.return_bounds) - ends) * [-1, 1]
        room[(room < 1e-6 * width) | [x is not None for x in (settings.v_min, settings.v_max)]] = 0
        if not room.any():
            return atoms
        steps = self.replay.latest(_STEPS_LOOKED_AT)
        short = np.array(shortfalls(self.problem, steps, atoms - self.learner.origin, has_grown))
        if self.progress >= 0.5:  # earlier, mass on an edge atom may be temporary
            _, probabilities, actions = self._sample_histograms(_SAMPLES // 4)
            mass = [probabilities[actions == each, each].mean(0) for each in np.unique(actions)]
            short = np.maximum(short, piled_up(np.array(mass)) * width / 2)
        low, high = np.where(room, (ends + short * [-1, 1]).clip(*self.return_bounds), ends)
        return np.linspace(low, high, len(atoms)) if (short * (room > 0)).any() else atoms

    def _sample_histograms(self, count: int) -> tuple[Array, Array, Array]:
        """At steps from the replay: the head's inputs, its histograms, and the actions taken."""
        arrays, rng = self.learner.arrays(), np.random.default_rng([self.budget.seed, self.step])
        slots = rng.integers(len(self.replay), size=(count // IMAGES_AT_ONCE, IMAGES_AT_ONCE))
        network, batches = self.learner.head.network(arrays), map(self.replay.batch, slots)
        features = np.concatenate([network.features(x.observations[:, 0]) for x in batches])
        logits = features.astype(float) @ arrays["head.weight"] + arrays["head.bias"]
        probabilities = softmax(logits.reshape(count, -1, self.settings.atoms))
        return features, probabilities, self.replay.steps.actions[slots.ravel(), 0]
