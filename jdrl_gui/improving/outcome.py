"""What a run of `improve` has found so far, and what it may claim."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.improving.settings import Objective
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import Interval


class Figure(NamedTuple):
    value: float
    interval: Interval
    """At 95%."""


def gain(objective: Objective, returns: Array) -> Figure:
    """The second policy's objective less the first's, from paired episodes' returns [N, 2]."""
    if not objective.is_cvar:
        return level(objective, returns[:, 1] - returns[:, 0])
    value, each = np.diff(objective.of(returns)).item(), _influences(objective, returns)
    # The plug-in estimate is a mean of these, once each quantile is held fixed.
    low, high = Distribution.of_samples(each[:, 1] - each[:, 0]).mean_interval
    return Figure(value, (min(low, value), max(high, value)))


def level(objective: Objective, returns: Array) -> Figure:
    """One policy's objective, from its episodes' returns."""
    law = Distribution.of_samples(returns)
    if objective.is_cvar:
        return Figure(law.cvar(objective.level), law.cvar_interval(objective.level))
    return Figure(law.mean, law.mean_interval)


def _influences(objective: Objective, returns: Array) -> Array:
    """q − (q − G)⁺ / L for each return G, where q is its policy's quantile at the level L."""
    quantiles = np.quantile(returns, objective.level, axis=0, method="inverted_cdf")
    return np.asarray(quantiles - (quantiles - returns).clip(0) / objective.level)


@dataclass(frozen=True, eq=False)
class Outcome:
    objective: Objective
    returns: Array
    """[episodes, 2]: the original policy's and the incumbent's, on common random numbers."""
    is_final: bool
    """Whether those episodes played no part in any choice."""
    rounds: int
    accepted: int
    rollouts: int
    variance_ratio: float
    """A gap's variance with independent random numbers over that with common ones, or 0 if the
    gaps do not vary or were not paired."""
    horizon: int
    """Of the rollouts."""
    visited: Array
    """[states, coordinates]: some that the incumbent reaches. An image has only its step."""
    actions: Array
    """[states, 2]: the original policy's likeliest action there, and the incumbent's."""
    changes: Array
    """[states]: the probability that the two policies act otherwise there."""

    _COUNTS = "is_final", "rounds", "accepted", "rollouts", "variance_ratio", "horizon"
    _ARRAYS = "returns", "visited", "actions", "changes"

    @classmethod
    def empty(cls, objective: Objective) -> "Outcome":
        none = np.empty((0, 2))
        return cls(objective, none, False, 0, 0, 0, 0.0, 0, none, none.astype(np.int64), none[:, 0])

    @classmethod
    def stored(cls, objective: Objective, arrays: Arrays, actions: int) -> "Outcome":
        returns, visited, played, changes = (arrays[name] for name in cls._ARRAYS)
        final, rounds, accepted, rollouts, ratio, horizon = arrays["counts"].tolist()
        if not (
            returns.shape[1:] == (2,)
            and (visited.ndim, played.shape, changes.shape)
            == (2, (len(visited), 2), visited.shape[:1])
            and played.dtype.kind == "i"
            and ((played >= 0) & (played < actions)).all()
        ):
            raise JdrlError("its record of the improvement does not fit together")
        counts = int(rounds), int(accepted), int(rollouts), ratio, int(horizon)
        return cls(objective, returns, bool(final), *counts, visited, played, changes)

    @property
    def arrays(self) -> Arrays:
        counts = np.array([getattr(self, name) for name in self._COUNTS], dtype=float)
        return {"counts": counts} | {name: getattr(self, name) for name in self._ARRAYS}

    @cached_property
    def gain(self) -> Figure:
        return gain(self.objective, self.returns)

    @cached_property
    def mean_gain(self) -> Figure:
        return gain(Objective(), self.returns)

    @cached_property
    def levels(self) -> tuple[Figure, Figure]:
        """The objective of the original policy, and of the incumbent."""
        return level(self.objective, self.returns[:, 0]), level(self.objective, self.returns[:, 1])

    @property
    def is_improved(self) -> bool:
        """Whether the final episodes support the claim."""
        return self.is_final and bool(self.accepted) and self.gain.interval[0] > 0

    @property
    def keeps_the_original(self) -> bool:
        return not self.accepted or (self.is_final and not self.is_improved)

    @property
    def rollouts_saved(self) -> int | None:
        """How many more would have given gaps as precise, with independent random numbers."""
        saved = round(self.rollouts * max(self.variance_ratio - 1, 0))
        return saved if self.variance_ratio else None
