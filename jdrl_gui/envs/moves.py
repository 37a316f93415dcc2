"""One step of a finite environment under a policy, and how two branches' steps go together."""

import numpy as np

from jdrl_gui.base.arrays import Array, interval_overlap
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.draws import intervals
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.table import OutcomeTable

_MOST_WORK = 200_000


class Moves:
    """The possible transitions [rows, ways] of one step, each a rectangle of the two uniforms.

    Row i starts in `states[i]` and picks its action with `action_probability[i]`.
    """

    def __init__(self, table: OutcomeTable, states: Array, action_probability: Array) -> None:
        possible = (action_probability > 0)[..., None] & (table.probability > 0)[states]
        possible = possible.reshape(len(states), -1)
        ways = np.argsort(~possible, axis=1, kind="stable")[:, : possible.sum(1).max()]
        self.action, outcome = np.divmod(ways, table.probability.shape[2])
        self._table, self._action_probability = table, action_probability
        self._taken = taken = states[:, None], self.action, outcome
        self.probability = self._of_action(action_probability) * table.probability[taken]
        self.next_state, self.place = table.next_state[taken], table.places[states]
        self.goes_on = ~table.terminal[taken]
        self.reward = table.reward[taken]
        self.noise = table.reward_noise[taken[:2]]

    @cached_property
    def action_interval(self) -> list[Array]:
        return [self._of_action(end) for end in intervals(self._action_probability)]

    @cached_property
    def outcome_interval(self) -> list[Array]:
        states, *way = self._taken
        ends = intervals(self._table.probability[states[:, 0]])
        return [end[np.arange(len(states))[:, None], *way] for end in ends]

    def _of_action(self, values: Array) -> Array:
        return np.take_along_axis(values, self.action, 1)

    def centred(self, gamma: float, values: Array) -> tuple[Array, Array]:
        """Each row's mean return, given the next states' values, and each way's error δ from it."""
        targets = self.reward + gamma * self.goes_on * values[self.next_state]
        offsets = targets - targets[:, :1]
        shift = (self.probability * offsets).sum(1)
        return targets[:, 0] + shift, offsets - shift[:, None]

    def together(self, first: Array, second: Array, shared: Array) -> Array:
        """[pairs, ways, ways]: the joint probability of each transition of `first` and `second`."""

        def overlap(low: Array, high: Array) -> Array:
            return interval_overlap(
                low[first, :, None], high[first, :, None], low[second, None], high[second, None]
            )

        return np.where(
            shared[:, None, None],
            overlap(*self.action_interval) * overlap(*self.outcome_interval),
            self.probability[first, :, None] * self.probability[second, None],
        )


def return_bounds(table: OutcomeTable, policy: Policy, gamma: float) -> tuple[Array, Array]:
    """[states, actions] twice. No return lies outside these, though they may not be tight."""
    taken, found = policy.probabilities(table.states) > 0, []
    for sign in (-1, 1):
        rewards = np.where(table.probability > 0, sign * table.reward, -np.inf)
        best = max(rewards.max(), 0.0)
        bound = np.full(table.size, best / (1 - gamma) if gamma < 1 else np.inf if best else 0.0)
        for _ in range(min(1 + _MOST_WORK // rewards.size, 200)):
            later = np.where(table.terminal | (table.probability == 0), 0, bound[table.next_state])
            each = (rewards + gamma * later).max(-1)
            before, bound = bound, np.where(taken, each, -np.inf).max(1)
            if np.array_equal(before, bound):
                break
        found.append(sign * each)
    return found[0], found[1]
