"""Bounds that tell whether a plan made on a grid really has a better CVaR than `optimal`."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.tabular.needs import Graph
from jdrl_gui.envs.tabular.optimal import NEARLY_ONE


class _Step(NamedTuple):
    """One step from each node under some actions: [nodes, outcomes]. Settled nodes take none."""

    probability: Array
    following: Array
    later: Array
    """The need afterwards, before it is rounded."""
    reward: Array
    mean: Array
    """The optimal policy's return afterwards."""
    stays: Array
    """Whether the need is still open."""

    @classmethod
    def of(cls, graph: Graph, actions: Array) -> "_Step":
        table, taken = graph.table, (graph.places, actions)
        following, reward = graph.following[np.arange(len(actions)), actions], table.reward[taken]
        return cls(
            table.probability[taken] * ~np.isnan(graph.needs[:, None]),
            following,
            (np.nan_to_num(graph.needs[:, None]) - reward) / graph.gamma,
            reward,
            graph.bounds.mean[graph.resting(following)] * ~table.terminal[taken],
            following >= graph.settled,
        )

    def total(self, graph: Graph, gains: Array, discount: float, unit: float) -> Array:
        """The mean discounted sum of these gains, until the need settles."""
        weights = min(discount, NEARLY_ONE) * self.probability * self.stays
        return graph.total((self.probability * gains).sum(1), weights, self.following, unit)


class Drift(NamedTuple):
    """From each node: the real return, less the return that the plan's rounded memory counts."""

    mean: Array
    square: Array
    """The second moment."""

    @classmethod
    def of(cls, graph: Graph, actions: Array) -> "Drift":
        if not graph.spacing:
            return cls(*np.zeros((2, len(actions))))
        step, gamma, unit = _Step.of(graph, actions), graph.gamma, 100 * graph.spacing
        now = gamma * np.where(step.stays, graph.needs[step.following] - step.later, 0)
        mean = step.total(graph, now, gamma, unit)
        squares = now**2 + 2 * gamma * now * mean[step.following]
        return cls(mean, step.total(graph, squares, gamma**2, unit * graph.spacing))


def rounded_steps(graph: Graph, actions: Array) -> Array:
    """From each node: the mean number of steps until the need settles."""
    return _Step.of(graph, actions).total(graph, np.ones(1), 1.0, 1.0)


class Neutral(NamedTuple):
    """How the optimal policy fares from each open node.

    The event A is that its need settles as unmet. The mean over any event of probability L is at
    least the CVaR at level L, however the needs were rounded, and for A it is only just above it.
    """

    shortfall: Array
    probability: Array
    """Of A."""
    excess: Array
    """E[(G − E[G]) 1_A]"""

    @classmethod
    def of(cls, graph: Graph) -> "Neutral":
        resting, gamma = graph.resting(np.arange(len(graph.places))), graph.gamma
        step = _Step.of(graph, graph.neutral.actions.ravel()[resting])
        unmet = np.where(step.stays, 0, np.maximum(step.later - step.mean, 0))
        probability = step.total(graph, unmet > 0, 1.0, 1.0)
        errors = step.reward + gamma * step.mean - graph.bounds.mean[resting, None]
        gains = errors * np.where(step.stays, probability[step.following], unmet > 0)
        return cls(
            step.total(graph, gamma * unmet, gamma, graph.spacing),
            probability,
            step.total(graph, gains, gamma, graph.spacing),
        )
