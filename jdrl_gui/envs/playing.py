"""What goes to and comes from an environment that plays whole rollouts by itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.stateful_env import EnvState


class Played(NamedTuple):
    """One branch, from where it began."""

    actions: Sequence[int]
    draws: Sequence[float]
    rewards: Sequence[float]
    terminated: bool
    truncated: bool

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated


class Batch(NamedTuple):
    rollouts: list[list[Played | None]]
    """[rollouts][branches], with None for a first action that the state lacks."""
    steps: int
    is_certain: bool = False
    """Whether nothing was drawn, so that any rollout from the same start is the same."""


class InOrder(ABC):
    """Whole episodes, one after another on one instance for each policy, as a user's loop goes."""

    @abstractmethod
    def play(self, seed: int, longest: int) -> list[Played]:
        """Each policy's next episode on the same random numbers, for at most so many steps."""

    @abstractmethod
    def watch(self, seed: int, longest: int) -> list[tuple[Played, Array]]:
        """The same, with the states."""


class Brancher(ABC):
    """Rollouts from states, for one set of policies."""

    @abstractmethod
    def play(self, starts: Sequence[EnvState], rng: np.random.Generator, longest: int) -> Batch:
        """One rollout from each start, with at most so many steps in each of its branches."""

    @abstractmethod
    def states(self, start: EnvState, played: Played) -> Array:
        """Those of a branch, by replay."""
