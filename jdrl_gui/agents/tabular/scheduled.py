"""Exact covariances of a time-dependent policy, by backward induction on the original states.

Two branches always have the same number of steps left, so their pairs need no clock.
"""

from functools import lru_cache, partial

import numpy as np

from jdrl_gui.agents.tabular.pair_cost import seconds_for
from jdrl_gui.agents.tabular.pair_table import Backup, BackupBuilder, forced_moves, pair_number
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.induction import Induction
from jdrl_gui.envs.draws import Coupling, shares_draws
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.policies import Schedule
from jdrl_gui.envs.table import OutcomeTable

_MOST_AT_ONCE = 5_000_000  # comparisons of outcomes, for the memory's sake
_LEAST_MOMENTS = 2000  # an iteration on fewer is no quicker


def solves_within(seconds: float, table: OutcomeTable, schedule: Schedule, horizon: int) -> bool:
    """Whether `ScheduledCovariances` fits in memory, and is expected to take at most that time."""
    states, actions, outcomes = table.probability.shape
    pairs, forks = states * (states + 1) // 2, states * (actions * outcomes) ** 2 // 2
    each_step = pairs * outcomes**2
    changes = np.count_nonzero(np.diff(schedule.actions, axis=0).any(1))
    comparisons = forks + each_step * min(int(changes) + 1, horizon)
    needed = seconds_for(comparisons, max(pairs, _LEAST_MOMENTS), each_step, horizon)
    return bool(each_step + forks <= _MOST_AT_ONCE and needed <= seconds)


class ScheduledCovariances:
    def __init__(
        self, table: OutcomeTable, schedule: Schedule, coupling: Coupling, gamma: float
    ) -> None:
        self._table, self._schedule, self._coupling, self._gamma = table, schedule, coupling, gamma
        self._pairs = np.tril_indices(table.size)
        self._forced, actions = forced_moves(table), table.available.shape[1]
        first, second = (
            (actions * table.states[:, None] + each).ravel() for each in np.triu_indices(actions, 1)
        )
        self._forks = self._backup(self._forced, first, second, np.ones(len(first), dtype=bool))
        self._following = lru_cache(maxsize=2)(self._of_actions)
        self._inductions = lru_cache(maxsize=2)(self._induction)
        self.between_actions = lru_cache(maxsize=8)(self._between_actions)

    def _between_actions(self, steps_left: int, horizon: int) -> Array:
        """[states, pairs of actions a < b]"""
        later = self._inductions(steps_left - horizon).after(horizon - 1)
        errors = self._forced.centred(self._gamma, later["values"])[1]
        return self._forks(self._gamma, errors, later["pairs"]).reshape(self._table.size, -1)

    def _induction(self, spare: int) -> Induction:
        """Of the rewards until the policy's clock reads `spare`."""
        first = {"values": np.zeros(self._table.size), "pairs": np.zeros(len(self._pairs[0]))}
        return Induction(first, partial(self._step, spare))

    def _step(self, spare: int, done: int, before: Arrays) -> Arrays:
        actions = self._schedule.actions[max(spare + done + 1, 0)]
        moves, backup = self._following(tuple(actions.tolist()))
        values, errors = moves.centred(self._gamma, before["values"])
        return {"values": values, "pairs": backup(self._gamma, errors, before["pairs"])}

    def _of_actions(self, actions: tuple[int, ...]) -> tuple[Moves, Backup]:
        table, (first, second) = self._table, self._pairs
        moves = Moves(table, table.states, np.eye(table.available.shape[1])[list(actions)])
        shared = shares_draws(self._coupling, first == second)
        return moves, self._backup(moves, first, second, shared)

    def _backup(self, moves: Moves, first: Array, second: Array, shared: Array) -> Backup:
        builder = BackupBuilder(moves, lambda x, y: pair_number(np.minimum(x, y), np.maximum(x, y)))
        for start in range(0, len(first), builder.rows_at_once):
            builder.add(*(x[start : start + builder.rows_at_once] for x in (first, second, shared)))
        return builder.build(len(self._pairs[0]))
