"""The return as one dimension of the first action varies."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.vector_actions import VectorActions
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.evaluation.rollouts import arriving_rollouts
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.samples import SampleLaw

POINTS, USUAL_ROLLOUTS = 17, 30
_CRITIC_POINTS = 81
_NO_GAP = Distribution(np.ones(1), np.zeros(1))


class Point(NamedTuple):
    value: float
    """The value of the action dimension that varies."""
    returns: Distribution
    gap: Distribution
    """Its return less that of the policy's action, in the same rollouts."""


@dataclass(frozen=True, eq=False)
class ActionSweep:
    own: float
    """The policy's value in this dimension."""
    points: list[Point]
    """In order, with the policy's own among them."""
    rollouts: SampleLaw
    """The latest, which say what kind of estimate this is."""
    critic: tuple[Array, CriticValues] | None
    """Values of the dimension, and Q at the policy's action and then at each of those."""
    is_complete: bool


@dataclass(frozen=True)
class SweepQuery(Query[ActionSweep]):
    """Estimates a few points first, and then those between, all on common random numbers."""

    returns: ReturnsQuery
    """Its first entry is the policy's action, and its other candidates play no part."""
    dimension: int
    count: int = USUAL_ROLLOUTS

    def estimates(self) -> Iterator[ActionSweep]:
        problem, state = self.returns.problem, self.returns.state
        vectors, policy = problem.simulator.vector_actions, problem.policy
        assert vectors and policy and problem.candidates is not None  # noqa: PT018
        own, critic = problem.candidates[0], None
        if action_values := policy.as_trained.action_values:
            fine = self._along(vectors, own, _CRITIC_POINTS)
            values = action_values(state[None], np.vstack([own, fine])[None])[0]
            critic = fine[:, self.dimension], values
        actions, points = self._along(vectors, own, POINTS), dict[float, Point]()
        coarse = np.arange(len(actions)) % 4 == 0
        stages = [each for each in (actions[coarse], actions[~coarse]) if len(each)]
        for number, stage in enumerate(stages, 1):
            check_cancelled()
            posed = replace(problem, candidates=(tried := np.vstack([own, stage])))
            for law in arriving_rollouts(posed, state, self.count, problem.seed):
                for entry in () if law.is_hindsight else np.flatnonzero(law.available).tolist():
                    value = float(tried[entry, self.dimension])
                    if value != own[self.dimension]:
                        points[value] = Point(value, law.marginal(entry), law.gap(entry, 0))
                    elif number == 1:
                        points[value] = Point(value, law.marginal(entry), _NO_GAP)
                found, last = [points[x] for x in sorted(points)], number == len(stages)
                complete = last and law.count == self.count
                yield ActionSweep(float(own[self.dimension]), found, law, critic, complete)

    def _along(self, vectors: VectorActions, own: Array, count: int) -> Array:
        """[at most `count`, D]: the policy's action, with the dimension at evenly spaced values."""
        low, high = (each[self.dimension] for each in vectors.range(own))
        actions = np.tile(own, (count, 1))
        actions[:, self.dimension] = np.linspace(low, high, count)
        actions[:, self.dimension] = vectors.nearest(actions)[:, self.dimension]
        return np.unique(actions, axis=0)

    @property
    def delay(self) -> float:
        return 0.15
