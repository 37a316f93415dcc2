"""The optimal policy of a finite table for a finite horizon, by backward induction."""

from collections.abc import Iterator
from itertools import islice
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.policies import Policy, Schedule
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.optimal import TIE, Control, optimal_policy

MOST_UNROLLED = 10_000_000
"""The most that horizon × states × actions × outcomes may be."""
_MOST_BACKUPS = 4_000_000_000
_NEGLIGIBLE_PROBABILITY = 1e-9
_NEGLIGIBLE_LOSS = 1e-6  # as a share of the largest value


def can_unroll(table: OutcomeTable, horizon: int) -> bool:
    return horizon * table.probability.size <= MOST_UNROLLED


class HorizonTooLong(TooLarge):
    @classmethod
    def of(cls, aim: str, horizon: int, limit: str) -> Self:
        return cls(
            f"The best policy for {aim} over {horizon:,} steps depends on the steps left, and this "
            f"environment is too large for that: {limit}. Give a shorter --horizon, or --horizon "
            "unlimited to ignore the time limit."
        )


def best_schedule(table: OutcomeTable, gamma: float, horizon: int) -> Schedule:
    """The stationary policy's action wins any tie. The table must be one that `can_unroll`."""
    stationary = optimal_policy(table, gamma).probabilities(table.states).argmax(1)
    rows = [stationary, *(x[0] for x in islice(_induction(table, gamma, stationary), horizon))]
    return Schedule(np.pad(rows, ((0, horizon + 1 - len(rows)), (0, 0)), mode="edge"))


def optimal_for(
    table: OutcomeTable, gamma: float, horizon: int | None, rival: bool = False
) -> Policy | Schedule:
    """The policy with the best mean. It is the stationary one wherever that does as well.

    A `rival` may take over another policy's episode, and so must be right at any state and step.
    """
    if horizon and can_unroll(table, horizon):
        schedule = best_schedule(table, gamma, horizon)
        if schedule.endgame and (rival or _differs_in_play(table, schedule)):
            return schedule
        return Policy.from_table(np.eye(table.available.shape[1])[schedule.actions[0]])
    policy = optimal_policy(table, gamma)
    if horizon and not _loses_little(table, gamma, horizon, policy):
        limit = f"horizon × states × actions × outcomes must be at most {MOST_UNROLLED:,}"
        raise HorizonTooLong.of("the mean", horizon, limit)
    return policy


def _induction(
    table: OutcomeTable, gamma: float, stationary: Array
) -> Iterator[tuple[Array, Array]]:
    """For 1, 2, … steps left: the best actions, and the values [2, states] of the best policy and
    of the stationary one. It ends when these stop changing."""
    from scipy import sparse  # a checkpoint opens faster without it

    reward, goes_on = Control.of(table, gamma).reward, (table.probability > 0) & ~table.terminal
    state, action, _ = np.nonzero(goes_on)
    places = state * reward.shape[1] + action, table.next_state[goes_on]
    onward = sparse.csr_array(
        (gamma * table.probability[goes_on], places), (reward.size, table.size)
    )
    kept, values = (table.states, stationary), np.zeros((2, table.size))
    own = onward[table.states * reward.shape[1] + stationary]
    tie = TIE * min(np.abs(table.reward).max(), 1.0)
    while True:
        check_cancelled()
        action_values = reward + (onward @ values[0]).reshape(reward.shape)
        best = action_values.max(1)
        tied = action_values >= (best - tie - ROUNDING * np.abs(best))[:, None]
        before, values = values, np.stack([best, reward[kept] + own @ values[1]])
        yield np.where(tied[kept], stationary, tied.argmax(1)), values
        if np.abs(values - before).max() <= 1e-15 * np.abs(values).max():
            return


def _differs_in_play(table: OutcomeTable, schedule: Schedule) -> bool:
    """Whether the stationary policy may come to a step at which the schedule acts otherwise.

    It may start anywhere, and one of its actions may be changed, as a joint distribution does.
    """
    stationary, onward = schedule.actions[0], table.probability * ~table.terminal
    taken = table.states, stationary
    unchanged = changed = np.zeros(table.size)  # the probabilities of reaching such a step
    for actions in schedule.actions[1:]:
        after = (onward * unchanged[table.next_state]).sum(-1)
        unchanged = np.where(actions != stationary, 1.0, after[taken])
        exposed = (actions != stationary) | (after.max(1) > _NEGLIGIBLE_PROBABILITY)
        changed = np.where(exposed, 1.0, (onward[taken] * changed[table.next_state[taken]]).sum(-1))
    return bool(changed.max() > _NEGLIGIBLE_PROBABILITY)


def _loses_little(table: OutcomeTable, gamma: float, horizon: int, policy: Policy) -> bool:
    if gamma**horizon <= ROUNDING:
        return True
    steps = _induction(table, gamma, policy.probabilities(table.states).argmax(1))
    most, values = _MOST_BACKUPS // np.count_nonzero(table.probability), np.zeros((2, 1))
    for done, step in enumerate(islice(steps, horizon)):
        if done > most:
            return False
        values = step[1]
    return bool((values[0] - values[1]).max() <= _NEGLIGIBLE_LOSS * np.abs(values[0]).max())
