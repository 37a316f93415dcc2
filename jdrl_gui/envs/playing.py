"""The interface between what asks for rollouts and what plays them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.policies import Policy

LONGEST_EPISODE = 100_000
SUCCESS, PART = "is_success", "reward_"
"""A key of a step's `info`, and how the keys of the reward's parts begin."""


@dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken in `states[t]` and paid `rewards[t]`. One more state ends it."""

    states: Array
    actions: Array
    """[steps] indices, or [steps, D] vectors."""
    rewards: Array

    def action_at(self, index: int) -> int | None:
        """None at the end, and where actions are vectors."""
        listed = index < len(self.actions) and self.actions.ndim == 1
        return int(self.actions[index]) if listed else None


class Rules(NamedTuple):
    """What a `Player` plays. By default, that is whole undiscounted episodes."""

    policies: Sequence[Policy]
    """One for each branch, or if `per_action` the one that all branches follow."""
    per_action: bool = False
    """Whether there is a branch for each first action."""
    drawn_start: bool = True
    """Whether the environment starts each rollout, as it starts an episode."""
    coupling: Coupling = "shared"
    gamma: float | Array = 1.0
    """One discount, or a finite environment's on entering each state."""
    clipped: bool = False
    """Whether rewards are clipped to the environment's `reward_limit`."""
    limited: bool = True
    """Whether a time limit under the environment's wrappers applies."""
    watched: bool = False
    """Whether to keep the steps of the first rollout from a drawn start."""
    report: Callable[[int], object] = lambda _: None
    """It is told how many rollouts of a batch have ended, where that is known before the end."""
    candidates: Array | None = None
    """[branches] or [branches, D]: the first actions, unless they are all the listed ones."""
    hold: int | Array = 1
    """For how many steps all first actions are played, or each, for as long as it is legal."""
    own_draws: bool = False
    """Whether whole episodes leave the environment's generators alone after its reset.

    A user's own loop then repeats an episode from its seed. It suits only one policy.
    """
    details: bool = False
    """Whether to gather `Played.details`."""


class Stop(NamedTuple):
    """Where a branch stops if its episode has not ended."""

    horizon: int | None = None
    negligible: float = 0.0
    """The discount at which the rest of a return is dropped."""
    gaps_only: bool = False
    """Branches may stop once all have merged. Only the returns' differences are then right."""

    def steps(self, gamma: float | Array, most: int = LONGEST_EPISODE) -> int:
        """The most that a branch plays. `most` applies where there is no horizon."""
        full, largest = most if self.horizon is None else self.horizon, float(np.max(gamma))
        if largest == 1 or not self.negligible:
            return full
        return min(full, math.ceil(math.log(self.negligible, max(largest, 1e-300))))


class Played(NamedTuple):
    """A batch of rollouts. The arrays are [rollouts, branches]."""

    returns: Array
    """NaN for a first action that the state lacks."""
    lengths: Array
    terminated: Array
    truncated: Array
    largest: float
    """The largest absolute return from any step onwards. Only a slow environment needs it."""
    steps: int
    """About what they cost, in steps of the environment."""
    replay: Callable[[int], list[Episode]] = lambda _: []
    """Plays a rollout again, and gives each branch's steps."""
    watched: list[Episode] | None = None
    seeds: list[int] | None = None
    """Of each rollout's reset, where they are episodes that follow one another."""
    certain: bool = False
    """Whether no random number was used, so that every rollout from this start is the same."""
    details: Mapping[str, Array] = MappingProxyType({})
    """From the steps' `info`: the last "is_success", and the discounted sum of each "reward_…"."""

    @property
    def ended(self) -> Array:
        return np.asarray(self.terminated | self.truncated)


class Trial(NamedTuple):
    """Paired rollouts with first actions of their own. The fields are as in `Rules`."""

    starts: Array
    candidates: Array
    hold: Array
    stop: Stop


class Player(ABC):
    """Plays batch after batch under one set of `Rules`. A batch may be cancelled at any point."""

    @abstractmethod
    def starts(self, state: Array | None, count: int, rng: np.random.Generator) -> Array:
        """Return a start for each rollout from the state, with any hidden randomness resampled."""

    @abstractmethod
    def play(self, starts: Array, rng: np.random.Generator, stop: Stop) -> Played:
        """One rollout from each of the `starts`. It may raise `StartAgain`."""

    def trials(self, trials: Sequence[Trial], rng: np.random.Generator) -> list[Played]:
        """Several batches from states, which worker processes may share among them."""
        raise NotImplementedError

    def last_of(self, seeds: Sequence[int], longest: int) -> Episode:
        """The last of some whole episodes, where the starts are the seeds of resets."""
        raise NotImplementedError


def not_repeated() -> JdrlError:
    return JdrlError(
        "Replaying with the same random numbers gave a different outcome, so the environment or "
        "the policy has randomness of its own that jdrl cannot seed."
    )
