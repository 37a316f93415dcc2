"""What a deep agent's outputs mean, whatever trains them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.agents.deep import networks
from jdrl_gui.base.arrays import Array, Arrays


class Part(NamedTuple):
    """A slice of the outputs: `size` for each action in turn, or `size` shared by all actions."""

    size: int
    shared: bool = False


@dataclass(frozen=True)
class Head(ABC):
    problem: Problem
    settings: Any

    @property
    @abstractmethod
    def parts(self) -> list[Part]: ...

    @abstractmethod
    def first_weights(self, rng: np.random.Generator) -> Arrays:
        """The untrained network."""

    @abstractmethod
    def model(self, arrays: Arrays) -> Model:
        """Rebuild what was learned, refusing arrays that do not fit."""

    @property
    def actions(self) -> int:
        return len(self.problem.simulator.actions)

    @property
    def forks(self) -> int:
        """How many of a batch's first rows are to be forks."""
        return 0

    @cached_property
    def sizes(self) -> list[int]:
        """The size of each part, over all actions."""
        return [size if shared else size * self.actions for size, shared in self.parts]

    @property
    def columns(self) -> Array:
        """[actions, ...]: the outputs that describe each action, part after part."""
        starts, actions = np.cumsum([0, *self.sizes[:-1]]), np.arange(self.actions)[:, None]
        return np.hstack(
            [
                start + np.arange(size) + actions * (0 if shared else size)
                for start, (size, shared) in zip(starts, self.parts, strict=True)
            ]
        )

    @property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        return networks.weight_shapes(self.problem.simulator.space, self.settings, sum(self.sizes))

    def random_weights(self, rng: np.random.Generator) -> Arrays:
        return networks.initial_weights(self.problem.simulator.space, self.shapes, rng)

    def network(self, arrays: Arrays) -> networks.StoredNetwork:
        return networks.StoredNetwork(self.problem.simulator, self.shapes, arrays)
