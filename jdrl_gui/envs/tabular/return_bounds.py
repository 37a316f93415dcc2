"""The range of returns within which planning for CVaR can do better than the optimal policy."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.linear import fixed_point, transition_matrix
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.policies import Schedule
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.optimal import NEARLY_ONE, Control

RESOLUTION = 1e-11
"""Returns that differ by this share of their range are taken to be equal."""
_MOST_ITERATIONS, _MOST_BACKUPS = 50_000, 200_000_000
_ENDLESS_DEVIATIONS = 20
_HIGHEST_MOMENT = 12
_SLACK = 1e-4  # as a share of the median standard deviation


class Bounds(NamedTuple):
    """For each state: the optimal policy's worst return, its mean, and the best return of all."""

    low: Array
    mean: Array
    high: Array
    attained: list[Array]
    """Whichever of `low` and `high` are returns that can occur."""
    slack: float = 0.0
    """If they are `narrowed`: the most by which the optimal policy passes either, on average."""

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float, actions: Array) -> "Bounds":
        """Where returns have no bound, at discount 1, these lie far out in the tails."""
        control, taken = Control.of(table, gamma), (table.states, actions)
        mean, attained = control.values(actions), list[Array]()
        possible, onward = table.probability > 0, gamma * ~table.terminal
        errors = table.reward + onward * mean[table.next_state] - mean[:, None, None]
        squares = (table.probability * errors**2).sum(-1)
        variance = Control(squares, gamma * control.onward, table.next_state).values(actions)
        reach = _ENDLESS_DEVIATIONS * math.sqrt(max(variance.max(), 0.0))

        def furthest(sign: int, rows: tuple[Array, Array] | slice) -> Array:
            rewards = np.where(possible, sign * table.reward, -np.inf)
            paid, kept = (each[rows].reshape(table.size, -1) for each in (rewards, onward))
            after = table.next_state[rows].reshape(paid.shape)
            found, iterations = sign * mean, _MOST_ITERATIONS if gamma < 1 else table.size + 1
            for _ in range(min(iterations, 50 + _MOST_BACKUPS // paid.size)):
                before, found = found, (paid + kept * found[after]).max(1)
                if (change := np.abs(found - before).max()) <= 1e-16 * np.abs(found).max():
                    attained.append(sign * found)
                    return attained[-1]
            if gamma < 1:
                return np.asarray(sign * (found + change * gamma / (1 - gamma)))
            return np.asarray(sign * np.maximum(found, sign * mean + reach))

        return cls(furthest(-1, taken), mean, furthest(1, slice(None)), attained)

    @classmethod
    def timed(cls, table: OutcomeTable, gamma: float, schedule: Schedule) -> "Bounds":
        """State s with k steps left has the number k × S + s."""
        low, mean, high = np.zeros((3, *schedule.actions.shape))
        possible, onward = table.probability > 0, gamma * ~table.terminal
        for left in range(1, schedule.horizon + 1):
            check_cancelled()
            taken = table.states, schedule.actions[left]
            worst, usual, best = (
                table.reward + onward * each[left - 1][table.next_state]
                for each in (low, mean, high)
            )
            low[left] = np.where(possible, worst, np.inf)[taken].min(1)
            mean[left] = (table.probability * usual)[taken].sum(1)
            high[left] = np.where(possible, best, -np.inf).max((1, 2))
        return cls(low.ravel(), mean.ravel(), high.ravel(), [low.ravel(), high.ravel()])

    @property
    def rounding(self) -> float:
        """The least difference between two returns that counts."""
        low, high = self.low.min(), self.high.max()
        return float(max(RESOLUTION * (high - low), ROUNDING * max(-low, high))) or 1.0

    def narrowed(self, table: OutcomeTable, gamma: float, schedule: Schedule) -> "Bounds":
        """Without the far tails, so that a grid can spend its points where the probability lies.

        For a return X less its mean and any even p, E[(X − x)⁺] ≤ E[Xᵖ] (p − 1)ᵖ⁻¹ / (pᵖ xᵖ⁻¹).
        """
        scale = float(self.high.max() - self.low.min()) or 1.0
        moments = _central_moments(table, gamma, schedule, self.mean, scale)
        deviations = np.sqrt(moments[2].clip(0))
        if not (varying := deviations[deviations > RESOLUTION]).size:
            return self
        slack, p = _SLACK * np.median(varying), np.arange(2.0, _HIGHEST_MOMENT + 1, 2)[:, None]
        reaches = (p - 1) * (np.abs(moments[2::2]) / p**p / slack) ** (1 / (p - 1))
        reach = scale * np.maximum(reaches.min(0), slack)
        low = np.maximum(self.low, self.mean - reach)
        high = np.minimum(self.high, self.mean + reach)
        if np.array_equal([low, high], [self.low, self.high]):
            return self
        return Bounds(low, self.mean, high, [], float(slack * scale))


def _central_moments(
    table: OutcomeTable, gamma: float, schedule: Schedule, mean: Array, scale: float
) -> Array:
    """[powers, states]: of the schedule's return, in units of `scale`."""
    mean = mean.reshape(schedule.actions.shape)
    moments = np.zeros((_HIGHEST_MOMENT + 1, *mean.shape))
    moments[0] = 1
    for left in range(1, schedule.horizon + 1) if schedule.horizon else [0]:
        check_cancelled()
        taken, after = (table.states, schedule.actions[left]), max(left - 1, 0)
        probability, next_state = table.probability[taken], table.next_state[taken]
        onward = gamma * ~table.terminal[taken]
        errors = table.reward[taken] + onward * mean[after][next_state] - mean[left, :, None]
        powers = np.arange(_HIGHEST_MOMENT + 1)[:, None, None]
        now, kept = probability * (errors / scale) ** powers, onward**powers
        later = kept * moments[:, after, next_state]
        for p in range(2, _HIGHEST_MOMENT + 1):
            ways = [math.comb(p, j) for j in range(p + 1)]
            moments[p, left] = np.einsum("j,jso,jso->s", ways, now[p::-1], later[: p + 1])
            if not left:  # with no clock, the moment is on both sides of its equation
                weights = NEARLY_ONE * probability * kept[p]
                moments[p, 0] = fixed_point(transition_matrix(weights, next_state), moments[p, 0])
                later[p] = kept[p] * moments[p, 0, next_state]
    return moments.reshape(len(moments), -1)
