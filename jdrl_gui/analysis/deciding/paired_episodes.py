"""The two episodes behind one outcome of a joint return distribution."""

from dataclasses import dataclass

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import same_states
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.samples import gaps_of
from jdrl_gui.laws.true import TrueLaw

OUTCOMES = ("worst", "typical", "best")
RAREST = 1e-6
"""Enumeration keeps probabilities down to 1e-14, which are too rare to show as a worst case."""

Outcome = str | tuple[float, float]
"""One of `OUTCOMES`, by the gap, or the returns to which it is nearest."""


def met(env: Simulator, first: Episode, second: Episode) -> Array:
    """For each step that both reach: whether they are in one state."""
    shared = min(len(first.states), len(second.states))
    return same_states(env.places(first.states[:shared]), env.places(second.states[:shared]))


@dataclass(frozen=True, eq=False)
class PairedEpisodes:
    env: Simulator
    gamma: float
    episodes: list[Episode]
    point: tuple[float, float]
    chance: float
    """The probability of that outcome, by any path."""
    rollouts: int | None
    """The number of rollouts behind that probability, unless it is exact."""

    @classmethod
    def behind(
        cls,
        truth: Truth,
        law: TrueLaw,
        state: Array,
        pair: tuple[int, int],
        outcome: Outcome,
    ) -> "PairedEpisodes":
        if law.horizon == 0:
            raise JdrlError(
                "JIPE has not counted any reward before its first iteration, so there are no "
                "episodes to show."
            )
        points, weights = law.outcomes.pair(*pair)
        atom = _atom(points, weights, outcome)
        alike = np.isclose(points, points[atom], 1e-12, 0).all(1)
        episodes, (x, y) = truth.episodes(law, state, pair, atom), points[atom].tolist()
        problem, chance = truth.problem, float(weights[alike].sum())
        return cls(problem.simulator, problem.gamma, episodes, (x, y), chance, law.outcomes.count)

    @property
    def length(self) -> int:
        return max(len(each.actions) for each in self.episodes)

    @cached_property
    def running(self) -> list[Array]:
        """Each one's discounted return so far, on reaching each of its states."""
        paid = (each.rewards for each in self.episodes)
        return [np.r_[0.0, np.cumsum(self.gamma ** np.arange(len(x)) * x)] for x in paid]

    @cached_property
    def partings(self) -> Array:
        """The steps at which the two episodes separate."""
        return np.flatnonzero(self._changes < 0) + 1

    @cached_property
    def meetings(self) -> Array:
        return np.flatnonzero(self._changes > 0) + 1

    @cached_property
    def _changes(self) -> Array:
        return np.diff(met(self.env, *self.episodes).astype(int))

    def key_steps(self, most: int) -> list[int]:
        """For a strip: the start and the ends, where they first part and meet, and some between."""
        ends = sorted((len(each.actions) for each in self.episodes), reverse=True)
        steps = [0, *ends, *self.partings[:1].tolist(), *self.meetings[:1].tolist()]
        steps = sorted(list(dict.fromkeys(steps))[:most])
        while len(steps) < min(most, self.length + 1):
            widest = int(np.diff(steps).argmax())
            steps.insert(widest + 1, (steps[widest] + steps[widest + 1]) // 2)
        return steps


def _atom(points: Array, weights: Array, outcome: Outcome) -> int:
    if not isinstance(outcome, str):
        return int(np.hypot(*(points - outcome).T).argmin())
    gaps, order = gaps_of(points), np.argsort(points[:, 0] - points[:, 1])
    if outcome == "typical":
        wanted = gaps[order[np.searchsorted(weights[order].cumsum(), 0.5 - 1e-12)]]
    else:
        seen = gaps[weights >= min(RAREST, weights.max())]
        wanted = seen.min() if outcome == "worst" else seen.max()
    return int(np.where(np.isclose(gaps, wanted, 1e-12, 0), weights, -1).argmax())


def outcome_near(
    law: TrueLaw, pair: tuple[int, int], point: tuple[float, float], reach: float
) -> Outcome:
    """The likeliest within reach of a pointer, or else the nearest that is not too rare to see."""
    points, weights = law.outcomes.pair(*pair)
    away = np.where(weights >= min(RAREST, weights.max()), np.hypot(*(points - point).T), np.inf)
    near = np.flatnonzero(away <= max(reach, away.min()))
    first, second = points[near[np.lexsort((away[near], -weights[near]))[0]]].tolist()
    return first, second
