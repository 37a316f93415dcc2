"""The policy with the best CVaR of the whole return, after Bäuerle and Ott (2011).

CVaR at level L is the largest b − E[(b − G)⁺] / L. The least shortfall E[(b − G)⁺] is a control
problem over `Needs`, which is the same for every level. The level only picks the target b.
"""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.needs import Bounds, Needs
from jdrl_gui.envs.tabular.optimal import Control, optimal_policy

_LEAST_DISCOUNT = 1e-12  # a need is divided by it
_latest: dict[tuple[bytes, float], "Plan"] = {}


class Aim(NamedTuple):
    """How a level sets out."""

    nodes: Array
    targets: Array
    """Both [states]. The task's starts share one target, and any other state has its own."""
    cvar: float
    error: float
    """The most by which the grid can put `cvar` off the best, or off what is really earned."""


class Plan:
    """The action at each node. Where several have the least shortfall, the mean decides."""

    def __init__(self, table: OutcomeTable, gamma: float) -> None:
        if table.reward_noise.any():
            raise JdrlError(
                "CVaR cannot be planned on this task: its rewards have Gaussian noise, so what has "
                "been earned cannot be listed. The advice view still works."
            )
        neutral = optimal_policy(table, gamma).probabilities(table.states).argmax(1)
        self._table, self._gamma = table, max(gamma, _LEAST_DISCOUNT)
        self.graph = graph = Needs.of(table, self._gamma, Bounds.of(table, gamma, neutral))
        places, own = graph.places, Control.of(table, gamma)
        allowed = table.available[places]
        allowed[: table.size] = neutral[:, None] == np.arange(allowed.shape[1])

        # The shortfall is charged as it changes, so that an endless episode is charged too.
        lacking, onward = np.nan_to_num(graph.needs).clip(0), own.onward[places]
        gains = np.zeros(allowed.shape)
        gains[table.size :] = lacking[table.size :, None] - self._lacking_after(lacking)
        cautious = Control(np.where(allowed, gains, -np.inf), onward, graph.following)
        first = neutral[places]
        if gamma == 1:  # to wait one step gains nothing, so no improvement would lead to waiting
            idle = table.idle_actions[places] & allowed
            first = np.where(idle.any(1), idle.argmax(1), first)
        actions, values = cautious.improved(first, 0.1 * graph.rounding)
        as_good = cautious.action_values(values) >= values[:, None] - graph.rounding
        as_good[np.arange(len(actions)), actions] = True
        bold = Control(np.where(as_good, own.reward[places], -np.inf), onward, graph.following)
        self.actions, self._means = bold.improved(actions, 100 * graph.rounding)
        self._shortfalls = lacking - cautious.values(self.actions)

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float) -> "Plan":
        """The last one is kept, as a slider or a frontier asks for it again and again."""
        if (plan := _latest.get(key := (table.digest, gamma))) is None:
            plan = cls(table, gamma)
            _latest.clear()
            _latest[key] = plan
        return plan

    def aim(self, level: float) -> Aim:
        graph, states = self.graph, self._table.states
        nodes = np.concatenate([states, np.arange(len(graph.places))])
        targets = np.concatenate([graph.bounds.low, graph.bounds.high, graph.needs[len(states) :]])
        scores, places = targets - self._shortfall(nodes, targets) / level, graph.places[nodes]
        best = np.full(len(states), -np.inf)
        np.maximum.at(best, places, scores)
        means = np.where(scores >= best[places] - graph.rounding, self._means[nodes], -np.inf)
        order = np.lexsort((-means, places))
        chosen = order[np.searchsorted(places[order], states)]
        nodes, targets = nodes[chosen], targets[chosen]

        chances = self._table.start_probability[graph.starts]
        shortfalls = self._shortfall(graph.openings, graph.targets[:, None]) @ chances
        scores = graph.targets - shortfalls / level
        tied = scores >= scores.max() - graph.rounding
        row = np.where(tied, self._means[graph.openings] @ chances, -np.inf).argmax()
        nodes[graph.starts], targets[graph.starts] = graph.openings[row], graph.targets[row]
        return Aim(nodes, targets, float(scores[row]), self._error(level, nodes[graph.starts]))

    def _shortfall(self, nodes: Array, needs: Array) -> Array:
        settled: Array = (needs - self.graph.bounds.mean[self.graph.places[nodes]]).clip(0)
        return np.where(nodes < self._table.size, settled, self._shortfalls[nodes])

    def _lacking_after(self, lacking: Array) -> Array:
        """[open nodes, actions]: the discounted mean of what will still be short after one step."""
        table, graph = self._table, self.graph
        places, following = graph.places[table.size :], graph.following[table.size :]
        later = graph.later(places, graph.needs[table.size :])
        later -= graph.bounds.mean[table.next_state[places]] * ~table.terminal[places]
        short = self._gamma * np.where(following < table.size, later.clip(0), lacking[following])
        return np.asarray((table.probability[places] * short).sum(-1))

    def _error(self, level: float, openings: Array) -> float:
        """Each step rounds the need by half a cell, and CVaR moves no more than the return does.

        Episodes of any length at discount 1 have no such bound, and get the estimate that the worst
        share holds all of their steps.
        """
        table, graph = self._table, self.graph
        if not graph.spacing:
            return 0.0
        onward, steps = self._gamma * (table.probability > 0) * ~table.terminal, np.ones(table.size)
        for _ in range(min(table.size + 1, 200)):
            before, steps = steps, 1 + (onward * steps[table.next_state]).max((1, 2))
            if np.array_equal(before, steps):
                return float(graph.spacing / 2 * steps.max())
        if self._gamma < 1:
            return graph.spacing / 2 / (1 - self._gamma)
        counted = np.broadcast_to(~np.isnan(graph.needs[:, None]), graph.following.shape[:2])
        onward = Control.of(table, 1.0).onward[graph.places]
        steps = Control(1.0 * counted, onward, graph.following).values(self.actions)
        return float(graph.spacing / 2 * steps[openings].max() / level)
