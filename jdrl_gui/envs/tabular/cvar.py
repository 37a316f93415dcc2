"""The policy with the best CVaR of the whole return, after Bäuerle and Ott (2011).

CVaR at level L is the largest b − E[(b − G)⁺] / L. Minimising the shortfall E[(b − G)⁺] is a
control problem on a `Graph` of states and remaining targets ("needs"), which is the same for every
level. The level only picks the target b.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, TooLarge
from jdrl_gui.envs.policies import Policy, Schedule
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.cvar_bounds import Drift, Neutral, rounded_steps
from jdrl_gui.envs.tabular.needs import Graph, Needs, TooMany, discounted_length
from jdrl_gui.envs.tabular.return_bounds import RESOLUTION
from jdrl_gui.envs.tabular.schedule import (
    HorizonTooLong,
    best_schedule,
    can_unroll,
    optimal_for,
)
from jdrl_gui.envs.tabular.timed_needs import TimedNeeds

_LARGEST_TAIL = 0.01  # of the range of returns, that a plan with no clock may leave out
_latest: dict[tuple[bytes, float, int | None], "Plan"] = {}


class Aim(NamedTuple):
    """The initial target and the planned CVaR for one level."""

    nodes: Array
    targets: Array
    """Both [states]. The environment's starts share one target, and any other state has its own."""
    cvar: float
    error: float
    """A bound on how far the grid can put `cvar` from the optimum, or from the actual CVaR."""


class _Choices(NamedTuple):
    """The targets that each state could have, in order. A drawn start comes last, as state S."""

    owners: Array
    targets: Array
    nodes: Array
    """Of the states' own choices. A drawn start's are the graph's openings."""
    unmet: Array
    """For those that are settled: whether they are out of reach."""


class Plan:
    """The action at each node. A state whose first node is settled plays `optimal` throughout."""

    def __init__(self, table: OutcomeTable, gamma: float, horizon: int | None) -> None:
        if table.reward_noise.any():
            raise JdrlError(
                "jdrl cannot optimise CVaR on this environment: its rewards have Gaussian noise, "
                "so the possible returns so far cannot be listed. The advice view still works."
            )
        self.optimal = optimal_for(table, gamma, horizon)
        self.graph, self._tail = _graph_for(table, gamma, horizon, self.optimal)
        self.actions, self._means, self._shortfalls = self.graph.solve()
        self.aim = lru_cache(maxsize=64)(self._aim)

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float, horizon: int | None = None) -> "Plan":
        """The last one is kept, as a slider or a frontier asks for it again and again."""
        if (plan := _latest.get(key := (table.digest, gamma, horizon))) is None:
            plan = cls(table, gamma, horizon)
            _latest.clear()
            _latest[key] = plan
        return plan

    def _aim(self, level: float) -> Aim:
        graph, choices = self.graph, self._choices(self.graph.neutral.horizon)
        if level == 1:
            nodes = graph.settled - graph.table.size + graph.table.states
            mean = float(graph.table.start_probability @ graph.bounds.mean[nodes])
            return Aim(nodes, graph.bounds.high[nodes], mean, 0.0)
        scores = self._scores(choices, self._shortfalls, level)
        chosen = self._best(choices, scores)
        nodes, targets = choices.nodes[chosen[:-1]], choices.targets[chosen[:-1]]
        nodes[graph.starts] = graph.openings[chosen[-1] - len(choices.nodes)]
        targets[graph.starts], cvar = choices.targets[chosen[-1]], float(scores[chosen[-1]])
        if not (graph.spacing or self._tail):
            return Aim(nodes, targets, cvar, 0.0)

        error = graph.error
        if error == math.inf:  # the estimate that the worst episodes hold all of the steps
            error = graph.spacing / 2 * self._steps[nodes[graph.starts]].max() / level
        error += self._tail + graph.bounds.slack / level
        sure = self._beats_optimal(choices, chosen, scores, level)
        sure[graph.starts] = sure[-1]
        if not sure[-1]:
            neutral = self._scores(choices, self._neutral.shortfall, level)[len(choices.nodes) :]
            cvar, error = float(neutral.max()), error + max(cvar - neutral.max(), 0.0)
        nodes = np.where(sure[:-1], nodes, graph.resting(nodes))
        return Aim(nodes, np.where(nodes < graph.settled, np.nan, targets), cvar, float(error))

    def joining(self, level: float, steps_left: int, among: Array) -> Array:
        """[states]: the best of these nodes from which to take over an episode that has begun."""
        choices = self._choices(steps_left)
        scores = self._scores(choices, self._shortfalls, level)
        lacking = (choices.nodes >= self.graph.settled) & ~np.isin(choices.nodes, among)
        scores[: len(lacking)][lacking] = -np.inf
        chosen = self._best(choices, scores)
        nodes, sure = (
            choices.nodes[chosen[:-1]],
            self._beats_optimal(choices, chosen, scores, level),
        )
        return np.where(sure[:-1], nodes, self.graph.resting(nodes))

    def _choices(self, steps_left: int) -> _Choices:
        graph, size = self.graph, self.graph.table.size
        resting = steps_left * size + graph.table.states
        open_ = graph.settled + np.flatnonzero(graph.steps_left[graph.settled :] == steps_left)
        nodes = np.concatenate([resting, open_, resting])
        targets = [graph.bounds.low[resting], graph.needs[open_], graph.bounds.high[resting]]
        rank = np.repeat([0, 1, 2], list(map(len, targets)))
        order = np.lexsort((np.concatenate(targets), rank, graph.places[nodes]))
        return _Choices(
            np.append(graph.places[nodes[order]], np.full(len(graph.targets), size)),
            np.append(np.concatenate(targets)[order], graph.targets),
            nodes[order],
            rank[order] == 2,
        )

    def _each(self, choices: _Choices, value: Callable[[Array, Array], Array]) -> Array:
        """A `value` of nodes and their targets for each choice, averaged over a drawn start."""
        graph = self.graph
        drawn = value(graph.openings, graph.targets[:, None])
        own = value(choices.nodes, choices.targets[: len(choices.nodes)])
        return np.append(own, drawn @ graph.table.start_probability[graph.starts])

    def _scores(self, choices: _Choices, shortfalls: Array, level: float) -> Array:
        """b − E[(b − G)⁺] / L"""
        graph = self.graph

        def shortfall(nodes: Array, targets: Array) -> Array:
            settled = (targets - graph.bounds.mean[graph.resting(nodes)]).clip(0)
            return np.where(nodes < graph.settled, settled, shortfalls[nodes])

        return np.asarray(choices.targets - self._each(choices, shortfall) / level)

    def _best(self, choices: _Choices, scores: Array) -> Array:
        """Each owner's choice with the best score. Ties go to the mean, and then to `optimal`."""
        owners, best = choices.owners, np.full(self.graph.table.size + 1, -np.inf)
        np.maximum.at(best, owners, scores)
        settled, rounding = self.graph.settled, self.graph.rounding
        means = self._each(choices, lambda x, _: self._means[x] + rounding * (x < settled))
        means[scores < best[owners] - rounding] = -np.inf
        order = np.lexsort((-means, owners))
        return np.asarray(order[np.searchsorted(owners[order], np.arange(len(best)))])

    def _beats_optimal(
        self, choices: _Choices, chosen: Array, scores: Array, level: float
    ) -> Array:
        """For each owner: whether a lower bound on its CVaR exceeds an upper bound on optimal's.

        CVaR is superadditive, and no drift's lies over √((1 − L) / L) deviations below its mean.
        """
        graph = self.graph

        def drift(nodes: Array, targets: Array, power: int) -> Array:
            first, mean = np.nan_to_num(graph.needs[nodes] - targets), self._drift.mean[nodes]
            square = self._drift.square[nodes] + 2 * first * mean + first**2
            return np.asarray(first + mean if power == 1 else square)

        mean = self._each(choices, lambda nodes, targets: drift(nodes, targets, 1))[chosen]
        square = self._each(choices, lambda nodes, targets: drift(nodes, targets, 2))[chosen]
        worst = np.sqrt((square - mean**2).clip(0) * (1 - level) / level) - mean
        least = scores[chosen] - np.minimum(worst, graph.error) - graph.bounds.slack / level
        most = self._most_of_optimal(choices, level) + 2 * self._tail
        return np.asarray(least > most + 1e-4 * graph.spacing / level)  # the solver's tolerance

    def _most_of_optimal(self, choices: _Choices, level: float) -> Array:
        """For each owner: the mean return over a mixture of two events, whose probability is L."""
        graph, neutral, own = self.graph, self._neutral, len(choices.nodes)

        def mean(nodes: Array) -> Array:
            return np.asarray(graph.bounds.mean[graph.resting(nodes)])

        def unmet(nodes: Array, targets: Array) -> Array:
            settled = choices.unmet if nodes is choices.nodes else targets > mean(nodes)
            return np.where(nodes < graph.settled, settled, neutral.probability[nodes])

        probability = self._each(choices, unmet)
        earned = self._each(choices, lambda x, b: neutral.excess[x] + mean(x) * unmet(x, b))
        # As each state's do, a drawn start's events must run from the impossible to the certain.
        whole = self._each(choices, lambda nodes, _: mean(nodes))[-1]
        probability, earned, owners = (
            np.concatenate([each[:own], [first], each[own:], [last]])
            for each, first, last in (
                (probability, 0, 1),
                (earned, 0, whole),
                (choices.owners, graph.table.size, graph.table.size),
            )
        )
        rising = np.maximum.accumulate(2 * owners + probability)
        above = np.searchsorted(rising, 2 * np.arange(graph.table.size + 1) + level)
        share = (level - probability[above - 1]) / (probability[above] - probability[above - 1])
        return np.asarray((share * earned[above] + (1 - share) * earned[above - 1]) / level)

    @cached_property
    def _drift(self) -> Drift:
        return Drift.of(self.graph, self.actions)

    @cached_property
    def _neutral(self) -> Neutral:
        return Neutral.of(self.graph)

    @cached_property
    def _steps(self) -> Array:
        return rounded_steps(self.graph, self.actions)


def _graph_for(
    table: OutcomeTable, gamma: float, horizon: int | None, optimal: Policy | Schedule
) -> tuple[Graph, float]:
    """Return the graph with the least error, and a bound on the effect of ignoring the horizon."""
    # Until its endgame, the optimal policy is the stationary one.
    if isinstance(optimal, Schedule):
        stationary, share = optimal.actions[0], gamma ** (optimal.horizon - optimal.endgame)
    else:
        stationary = optimal.probabilities(table.states).argmax(1)
        share = 0.0 if horizon is None or discounted_length(table, 1) <= horizon else gamma**horizon
    if horizon is None or share <= RESOLUTION:
        return Needs.of(table, gamma, stationary), 0.0

    found: list[tuple[Graph, float]] = []
    if can_unroll(table, horizon):
        schedule = (
            optimal if isinstance(optimal, Schedule) else best_schedule(table, gamma, horizon)
        )
        with suppress(TooMany):
            return TimedNeeds.exact(table, gamma, schedule), 0.0
        with suppress(TooMany):
            graph = TimedNeeds.on_a_grid(table, gamma, schedule)
            widest = (graph.bounds.high - graph.bounds.low)[-table.size :].max()
            if 2 * graph.error <= widest or graph.settled == len(graph.places):
                found.append((graph, 0.0))
    if share <= _LARGEST_TAIL:
        tail = share * _range_of_returns(table, gamma)
        if not found or tail < found[0][0].error:
            with suppress(TooLarge):
                found.append((Needs.of(table, gamma, stationary), tail))
    if not found:
        raise HorizonTooLong.of("CVaR", horizon, "its returns would not fit on a fine enough grid")
    return min(found, key=lambda each: each[0].error + each[1])


def _range_of_returns(table: OutcomeTable, gamma: float) -> float:
    """No two returns differ by more, whatever the policy and the horizon."""
    going, last = (
        np.ptp(np.append(table.reward[(table.probability > 0) & each], 0))
        for each in (~table.terminal, table.terminal)
    )
    return float(going / (1 - gamma) + last)
