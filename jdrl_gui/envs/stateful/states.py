"""The state space of a stateful environment."""

import math
from dataclasses import dataclass, field

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import Category, Dimension, StateLike, StateSpace, VectorStates
from jdrl_gui.envs.stateful_env import EnvState, StepResult, as_states


@dataclass(frozen=True)
class ObservedStates(StateSpace):
    """States that only an environment can hold, each an `EnvState` known by what is observed there.

    An observation is a float32 vector, or an image as uint8 [planes, rows, columns].
    """

    shape: tuple[int, ...] = ()
    keys: tuple[str, ...] = ()
    """Of a vector's entries, as the observation space gives them."""
    fresh_planes: int = 0
    bounds: tuple[tuple[float, float], ...] = ()
    """Each entry's centre and half range, if a vector is to be scaled."""
    categories: tuple[Category, ...] = ()
    standardised: bool = False
    given_labels: tuple[str, ...] = field(default=(), compare=False)
    """Other names to show, which leave it the same space."""

    @property
    def labels(self) -> tuple[str, ...]:
        return self.given_labels or self.keys

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_discrete(self) -> bool:
        return 0 < len(self.categories) == len(self.labels)

    def parse(self, state: StateLike) -> Array:
        """An observation has a distribution, though nothing can be played from it."""
        try:
            if self.has_images:
                raise JdrlError(
                    "This environment's states are images, so they cannot be given as text."
                )
            entries = VectorStates(tuple(Dimension(label, "", -1, 1) for label in self.labels))
            observation = entries.parse(state).astype(np.float32)
            for each in self.categories:
                if float(observation[each.index]) - each.first not in range(each.count):
                    raise JdrlError(
                        f"{self.labels[each.index]} must be a whole number from {each.first} to "
                        f"{each.first + each.count - 1}."
                    )
        except JdrlError as error:
            raise JdrlError(f"{error} Or give a step of the stored episode, such as @0.") from None
        return np.asarray(as_states([EnvState(StepResult(observation), None)])[0])

    def holds(self, states: Array) -> bool:
        return states.dtype == object

    def survives_typing(self, state: Array) -> bool:
        return state[0].trajectory is None or state[0].listed

    def label(self, state: Array, episode_index: int | None = None) -> str:
        if self.survives_typing(state):
            return super().label(state)
        if episode_index is None:
            if self.is_discrete:
                return super().label(state)
            return f"step {state[0].trajectory.depth} of another episode"
        return f"@{episode_index}"

    def coordinates(self, state: Array) -> Array:
        return np.asarray(state[0].result.observation)

    def distinct(self, states: Array) -> Array:
        return as_states(list(dict.fromkeys(states[:, 0])))

    def format(self, state: Array, digits: int | None = None) -> str:
        if self.has_images:
            return f"step {state[0].trajectory.depth}"
        values = self.coordinates(state)
        rounded = values if digits is None else values.round(digits) + np.float32(0)
        return ", ".join(str(value).removesuffix(".0") for value in rounded)

    def encode(self, states: Array) -> Array:
        observations = [each.result.observation for each in states[:, 0]]
        if self.has_images:
            return np.array(observations, dtype=np.uint8).reshape(-1, *self.shape)
        return self.encode_vectors(np.array(observations, dtype=np.float32))

    def encode_vectors(self, coordinates: Array) -> Array:
        seen = self.scaled(coordinates.reshape(-1, len(self.labels)))
        if not self.categories:
            return seen
        hot = [seen[:, [c.index]] - c.first == np.arange(c.count) for c in self.categories]
        return np.hstack([np.delete(seen, [each.index for each in self.categories], 1), *hot])

    def scaled(self, coordinates: Array) -> Array:
        return (coordinates - self._units[0]) / self._units[1] if self.bounds else coordinates

    @cached_property
    def _units(self) -> Array:
        return np.array(self.bounds, dtype=np.float32).T
