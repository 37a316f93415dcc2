"""The two queries about one state: its joint return distribution, and a set number of rollouts."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.rollouts import arriving_rollouts
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import TrueLaw

T = TypeVar("T")

_BYTES_PER_OUTCOME, _LEAST_BYTES = 80, 80_000
# Longer than the time between two snapshots, so work does not restart at every training step.
_POLICY_REST_SECONDS = 0.6


class InTraining(NamedTuple):
    """Where a policy that changes at every step came from."""

    run: Hashable
    step: int
    size: int
    """The size of its network, in bytes."""


@dataclass(frozen=True)
class _StateQuery(Query[T]):
    truth: Truth
    """Stands for the environment, the branches, the discount, the coupling and the seed."""
    state: Array = field(compare=False)
    episode_step: int | None = field(default=None, compare=False)
    """How far into its episode the state is, if that is known."""
    pair: tuple[int, int] = field(default=(0, 0), compare=False)
    """The entries that will be drawn first, which are sorted in the background."""
    training: InTraining | None = field(default=None, compare=False)
    start: Hashable = field(init=False)
    """The state, and the horizon that is left there."""

    def __post_init__(self) -> None:
        key = None if self.truth.problem.drawn_start else state_key(self.state)
        object.__setattr__(self, "start", (key, self.problem.horizon))

    @property
    def problem(self) -> Problem:
        """With the horizon that is left."""
        return self.truth.problem.at(self.state, self.episode_step)

    @property
    def subject(self) -> Hashable:
        return (type(self), self.training.run, self.start) if self.training else self

    @property
    def patience(self) -> float:
        return _POLICY_REST_SECONDS

    def _size(self, outcomes: int) -> int:
        network = self.training.size if self.training else 0
        return _BYTES_PER_OUTCOME * outcomes + _LEAST_BYTES + network


@dataclass(frozen=True)
class ReturnsQuery(_StateQuery[TrueLaw]):
    """The joint distribution of the branches' returns: exact where that is cheap, or sampled."""

    lazy: bool = False
    """`final` leaves the shape until it is asked for, so that answer suits only one thread."""

    @cached_property
    def source(self) -> Truth:
        return self.truth.placed(self.state, self.episode_step)

    def estimates(self) -> Iterator[TrueLaw]:
        for law in self._arriving:
            law.prepare(*self.pair)
            yield law
        if not self.source.can_glance:
            self.source.glance(self.state)  # which loads the compiled code, for the next state

    def final(self) -> TrueLaw:
        if self.lazy:
            return self.source.at(self.state)
        law = deque(self.source.arriving(self.state), maxlen=1)[0]
        law.prepare(*self.pair)
        return law

    def preview(self) -> TrueLaw | None:
        return self.source.glance(self.state) if self.source.can_glance else None

    def size(self, value: TrueLaw) -> int:
        outcomes = vars(value).get("outcomes")  # which a lazy answer has yet to find
        return self._size(outcomes.size if outcomes else 0)

    @cached_property
    def _arriving(self) -> Iterable[TrueLaw]:
        """The iterator is cached, so that cancelled sampling continues where it stopped."""
        return self.source.arriving(self.state)


@dataclass(frozen=True)
class RolloutsQuery(_StateQuery[SampleLaw]):
    """A given number of paired rollouts, even if the exact distribution is available."""

    count: int = 1000
    seed: int = 0

    def estimates(self) -> Iterator[SampleLaw]:
        for rollouts in self._arriving:
            rollouts.prepare(*self.pair)
            yield rollouts

    def final(self) -> SampleLaw:
        return deque(self._arriving, maxlen=1)[0]

    def size(self, value: SampleLaw) -> int:
        return self._size(value.count)

    @property
    def delay(self) -> float:
        return 0.07

    @property
    def subject(self) -> Hashable:
        return super().subject, self.count, self.seed

    @cached_property
    def _arriving(self) -> Iterable[SampleLaw]:
        """The iterator is cached, so that cancelled sampling continues where it stopped."""
        return arriving_rollouts(self.problem, self.state, self.count, self.seed)
