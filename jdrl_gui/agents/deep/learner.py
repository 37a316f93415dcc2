"""The interface between the deep agents' loop and the code that computes their updates."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jdrl_gui.agents.deep.head import Head
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import OutOfMemory

if TYPE_CHECKING:
    from jdrl_gui.agents.deep.experience.collector import Collector
    from jdrl_gui.agents.deep.experience.replay import Batch, Replay

BETAS, EPSILON = (0.9, 0.999), 1e-8  # Adam's
LARGEST_GRADIENT = 10.0
NOT_FINITE = "The loss is not finite. Try a lower learning_rate."


class Round(NamedTuple):
    """One step of every environment, and the update that follows it."""

    exploration: float
    rate: float
    averaging: bool


class Learner(ABC):
    """A network with its loss and optimiser. Only numpy arrays pass in and out."""

    updates = 0
    averaged = 0
    """How many sets of weights are in their running mean. With none, the latest are published."""
    unreported = 0
    """Updates since the last `metrics`."""

    def __init__(self, head: Head, device: str, rng: np.random.Generator) -> None:
        """`rng` is for the first weights."""
        self.head, self.problem, self.settings = head, head.problem, head.settings
        self.device = device

    @abstractmethod
    def greedy(self, observations: Array, available: Array | None = None) -> Array:
        """The best available actions by the latest weights, which training plays."""

    def sample(self, replay: Replay, rng: np.random.Generator) -> Batch[Array]:
        """The next batch. Whatever else the loss needs from the replay is taken here."""
        return replay.batch(replay.slots(self.settings.batch_size, self.head.forks, rng))

    @abstractmethod
    def update(self, batch: Batch[Array], rate: float) -> None:
        """Step the optimiser and the target network, and add 1 to `updates` and `unreported`."""

    def plays(self, collector: Collector) -> bool:
        """Whether it can run whole rounds on that environment without returning to Python."""
        return False

    def play(
        self, rounds: list[Round], collector: Collector, replay: Replay, rng: np.random.Generator
    ) -> None:
        """Run whole rounds, as if each were collected, stored, sampled and learned from in turn."""
        raise NotImplementedError

    @abstractmethod
    def average(self) -> None:
        """Add the latest weights to their running mean."""

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """Return the metrics, averaged over the updates since the last call."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """A copy of all that the head's `model` needs."""

    @abstractmethod
    def load_arrays(self, arrays: Arrays) -> None:
        """Load the weights that `arrays` gave, with a new optimiser."""

    @abstractmethod
    def state_dict(self) -> Arrays:
        """Return everything that later updates depend on, except for the three counters."""

    @abstractmethod
    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        """Restore the learner. Without the replay buffer, its last batch is dropped too."""


@contextmanager
def memory_explained(device: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        on_host = isinstance(error, MemoryError) or "can't allocate memory" in str(error)
        if not on_host and "out of memory" not in str(error):
            raise
        raise OutOfMemory(
            "This machine ran out of memory. Lower replay_size, batch_size or width."
            if on_host
            else f"The device '{device}' ran out of memory. Lower batch_size or width, close "
            "other programs that use it, or choose the device cpu."
        ) from error
