"""A copy of a policy that looks up its answer, where observations are a few whole numbers."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.deploying.choices import Choice
from jdrl_gui.deploying.inputs import GraphInputs
from jdrl_gui.deploying.observations import Layout
from jdrl_gui.envs.gym.observations import rebuilt
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator

_MOST_POINTS, _AT_ONCE = 200_000, 512


@dataclass(frozen=True, eq=False)
class Grid:
    """Any other observation gets the answer of the nearest of its points."""

    low: Array
    high: Array
    probabilities: Array
    """[points, actions], with the last entry of the observation varying fastest."""

    @classmethod
    def of(
        cls, env: Simulator, layout: Layout, policy: Policy, visited: Array | None = None
    ) -> "Grid | None":
        """Over the whole space if that is small, or else around the `visited` [states, entries]."""
        if policy.memory or not (layout.is_whole if visited is None else (visited % 1 == 0).all()):
            return None
        ranges = [np.array([np.ceil(layout.low), np.floor(layout.high)])]
        if visited is not None:
            margin = np.ptp(visited, axis=0) // 4 + 1
            near = np.array([visited.min(0) - margin, visited.max(0) + margin])
            ranges.append(near.clip(*ranges[0]))
        for low, high in ranges:
            if math.prod((counts := high - low + 1).tolist()) <= _MOST_POINTS:
                places = np.arange(int(counts.prod()))[:, None]
                points = (places // _strides(counts) % counts + low).tolist()
                seen = [rebuilt(layout.space, iter(each)) for each in points]
                parts = (seen[first : first + _AT_ONCE] for first in range(0, len(seen), _AT_ONCE))
                return cls(low, high, np.concatenate([_asked(env, policy, x) for x in parts]))
        return None

    def at(self, observations: Array, available: Array) -> Array:
        """[batch, actions], or zeros where it knows no legal action."""
        places = (observations.clip(self.low, self.high) - self.low) @ self._strides
        shares = self.probabilities[places.astype(int)] * available
        return np.asarray(shares / shares.sum(1, keepdims=True).clip(1e-300))

    def __call__(self, inputs: GraphInputs) -> Choice:
        point = inputs.numbers.astype(np.float64).apply("Round").clip(self.low, self.high)
        place = ((point - self.low) * self._strides).reduce("Sum", 1).astype(np.int64)
        if not (available := inputs.available):
            return Choice.of_table(place, self.probabilities)
        logits = place.pick(np.log(self.probabilities.clip(1e-300)))
        return Choice.of_scores(logits, available, samples=True)

    @property
    def _strides(self) -> Array:
        return _strides(self.high - self.low + 1)


def _strides(counts: Array) -> Array:
    return np.asarray(counts[::-1].cumprod()[::-1] / counts)


def _asked(env: Simulator, policy: Policy, observations: list[Any]) -> Array:
    """A rule may fail on observations that never occur. Those get the first action."""
    check_cancelled("Asking the policy about every observation")
    try:
        return policy.probabilities(env.raw.states(observations))
    except JdrlError:
        if len(observations) == 1:
            return np.eye(1, len(env.actions))
        return np.concatenate([_asked(env, policy, [each]) for each in observations])
