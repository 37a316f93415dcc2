"""The optimal policy of a finite table."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.linear import fixed_point, transition_matrix
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.table import OutcomeTable

TIE = 1e-9
_MOST_ITERATIONS, _MOST_BACKUPS = 2000, 50_000_000
_MOST_IMPROVEMENTS = 300
_ROUGHLY = 1e5
NEARLY_ONE = 1 - 1e-11  # at which even a policy that never ends has a value


def optimal_policy(table: OutcomeTable, gamma: float) -> Policy:
    """Actions within `TIE` of the best tie, and the lowest of them wins.

    Value iteration goes first. Policy iteration, which a discount near 1 does not slow, finishes.
    """
    problem, values = Control.of(table, gamma), np.zeros(table.size)
    settled = False
    for _ in range(min(_MOST_ITERATIONS, 1 + _MOST_BACKUPS // table.probability.size)):
        previous, values = values, problem.action_values(values).max(1)
        if settled := np.abs(values - previous).max() <= 1e-15 * np.abs(values).max():
            break
    found = problem.action_values(values).argmax(1)
    if gamma == 1 or not settled:
        found, values = problem.improved(found)
    action_values = problem.action_values(values)
    best = (action_values >= action_values.max(1, keepdims=True) - TIE).argmax(1)
    # Without a discount, an action that only waits ties with the one that earns the value.
    if gamma == 1 and not np.allclose(problem.values(best), values, rtol=1e-6):
        best = found
    return Policy.from_table(np.eye(action_values.shape[1])[best])


class Control(NamedTuple):
    reward: Array
    """[states, actions], and −∞ for an action that may not be taken."""
    onward: Array
    """[states, actions, outcomes]: the discounted probability of going on to `next_state`."""
    next_state: Array
    tolerance: float = 0.0
    """A large problem's values are iterated until none changes by more than this."""

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float) -> "Control":
        reward = np.where(table.available, (table.probability * table.reward).sum(-1), -np.inf)
        onward = min(gamma, NEARLY_ONE) * table.probability * ~table.terminal
        return cls(reward, onward, table.next_state)

    def action_values(self, values: Array) -> Array:
        return np.asarray(self.reward + (self.onward * values[self.next_state]).sum(-1))

    def values(self, actions: Array, guess: Array | None = None) -> Array:
        taken = np.arange(len(actions)), actions
        onward = transition_matrix(self.onward[taken], self.next_state[taken])
        return fixed_point(onward, self.reward[taken], guess, self.tolerance)

    def improved(self, actions: Array, least_gain: float = 1e-3 * TIE) -> tuple[Array, Array]:
        """The best actions and their values, by policy iteration from these."""
        values, rough = np.zeros(len(actions)), _ROUGHLY * self.tolerance
        for _ in range(_MOST_IMPROVEMENTS):
            check_cancelled()
            values = self._replace(tolerance=rough).values(actions, values if rough else None)
            action_values = self.action_values(values)
            gain = action_values.max(1) - action_values[np.arange(len(actions)), actions]
            better = gain > 10 * ROUNDING * np.abs(values) + least_gain
            if not better.any() and rough == self.tolerance:
                break
            actions = np.where(better, action_values.argmax(1), actions)
            # While there is much to gain, rough values are enough to show where.
            rough = max(self.tolerance, min(rough, 0.01 * gain[better].max(initial=0.0)))
        return actions, values
