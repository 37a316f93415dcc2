"""The graph on which CVaR is planned. A node is a state, and the return still needed from there.

To reach a target b after earning g, at a discount so far of d, needs (b − g) / d more. A need that
the optimal policy is sure to meet, or that nothing can, is settled: that policy is then the best.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import ROUNDING, Array
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.optimal import Control

# In outcomes, summed over the nodes and their actions.
_MOST_EXACT, _MOST_ON_A_GRID = 8_000_000, 2_000_000
_MOST_GRID_NODES, _FEWEST_CELLS = 100_000, 8
_WIDEST_WAVE = 20_000
_MOST_SWEEPS, _MOST_BACKUPS = 50_000, 200_000_000
_ENDLESS_SPREADS = 20
_RESOLUTION = 1e-11


class Bounds(NamedTuple):
    """For each state: the optimal policy's worst return, its mean, and the best return of all."""

    low: Array
    mean: Array
    high: Array
    attained: list[Array]
    """Whichever of `low` and `high` are returns that can occur."""

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float, actions: Array) -> "Bounds":
        """Where returns have no bound, at discount 1, these lie far out in the tails."""
        control, taken = Control.of(table, gamma), (table.states, actions)
        mean, attained = control.values(actions), list[Array]()
        onward = gamma * ~table.terminal
        errors = table.reward + onward * mean[table.next_state] - mean[:, None, None]
        squares = (table.probability * errors**2).sum(-1)
        variance = Control(squares, gamma * control.onward, table.next_state).values(actions)
        reach = _ENDLESS_SPREADS * math.sqrt(max(variance.max(), 0.0))

        def furthest(sign: int, rows: tuple[Array, Array] | slice) -> Array:
            paid = np.where(table.probability > 0, sign * table.reward, -np.inf)[rows].reshape(
                table.size, -1
            )
            kept = onward[rows].reshape(paid.shape)
            after = table.next_state[rows].reshape(paid.shape)
            found, sweeps = sign * mean, _MOST_SWEEPS if gamma < 1 else table.size + 1
            for _ in range(min(sweeps, 50 + _MOST_BACKUPS // paid.size)):
                before, found = found, (paid + kept * found[after]).max(1)
                if (change := np.abs(found - before).max()) <= 1e-16 * np.abs(found).max():
                    attained.append(sign * found)
                    return attained[-1]
            if gamma < 1:
                return np.asarray(sign * (found + change * gamma / (1 - gamma)))
            return np.asarray(sign * np.maximum(found, sign * mean + reach))

        return cls(furthest(-1, taken), mean, furthest(1, slice(None)), attained)


class _TooMany(Exception):
    pass


class Needs:
    """Nodes 0 to S − 1 are the states with their need settled, and have a need of NaN."""

    def __init__(self, table: OutcomeTable, gamma: float, bounds: Bounds, spacing: float) -> None:
        """A `spacing` of 0 keeps the needs exactly."""
        self._table, self._gamma, self.bounds, self.spacing = table, gamma, bounds, spacing
        self._origin, span = bounds.low.min(), bounds.high.max() - bounds.low.min()
        size = max(abs(self._origin), abs(self._origin + span))
        self.rounding = max(_RESOLUTION * span, ROUNDING * size) or 1.0
        self._quantum = spacing or self.rounding
        self._keys_per_state = int(span / self._quantum) + 3
        self._most = math.inf if spacing else _MOST_EXACT // table.probability[0].size
        self._numbers: dict[int, int] = {}
        self._found = [(table.states, np.full(table.size, np.nan))]

        self.starts = np.flatnonzero(table.start_probability)
        self._add_grid() if spacing else self._add_returns()
        places, needs = map(np.concatenate, zip(*self._found, strict=True))
        own = needs[np.isin(places, self.starts) & ~np.isnan(needs)]
        ends = np.concatenate([own, bounds.low[self.starts], bounds.high[self.starts]])
        self.targets = ends[np.unique(self._key(ends), return_index=True)[1]]
        """Every value that the best target for a whole episode could have."""
        if len(self.targets) * len(self.starts) > 4 * self._most:
            raise _TooMany
        self.openings = self._nodes(*np.broadcast_arrays(self.starts, self.targets[:, None]))
        """[targets, starts]"""

        following, done = [table.next_state], 1
        while done < len(self._found):  # breadth first: each block of nodes finds the next
            places, needs = map(np.concatenate, zip(*self._found[done:], strict=True))
            done = len(self._found)
            later = np.where(table.probability[places] > 0, self.later(places, needs), np.nan)
            later[table.terminal[places]] = np.nan
            following.append(self._nodes(table.next_state[places], later))
        self.places, self.needs = map(np.concatenate, zip(*self._found, strict=True))
        self.following = np.concatenate(following)
        """[nodes, actions, outcomes]"""
        del self._numbers, self._found

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float, bounds: Bounds) -> "Needs":
        """Exact while the needs are few, and otherwise on a grid."""
        with suppress(_TooMany):
            return cls(table, gamma, bounds, 0.0)
        if _FEWEST_CELLS * table.probability.size > _MOST_EXACT:
            raise TooLarge(
                "This task has too many returns to plan for CVaR exactly, and for a grid of them "
                f"states × actions × outcomes must be at most {_MOST_EXACT // _FEWEST_CELLS:,}."
            )
        nodes = min(_MOST_GRID_NODES, _MOST_ON_A_GRID // table.probability[0].size)
        spacing = (bounds.high - bounds.low).sum() / max(nodes, _FEWEST_CELLS * table.size)
        across = np.ptp(bounds[:3]) * np.count_nonzero(table.start_probability) / _MOST_ON_A_GRID
        return cls(table, gamma, bounds, float(max(spacing, across)))

    def later(self, places: Array, needs: Array) -> Array:
        """[nodes, actions, outcomes]: the need after each outcome."""
        return np.asarray((needs[:, None, None] - self._table.reward[places]) / self._gamma)

    def _add_grid(self) -> None:
        low, high = self._key(self.bounds.low), self._key(self.bounds.high)
        places = np.repeat(self._table.states, high - low + 1)
        keys = np.concatenate([np.arange(a, b + 1) for a, b in zip(low, high, strict=True)])
        self._nodes(places, self._origin + self.spacing * keys)

    def _add_returns(self) -> None:
        """The best target is a return that can occur, so these are all that need be tried."""
        table, possible = self._table, self._table.probability > 0
        before, after = np.nonzero(possible)[0], table.next_state[possible]
        paid, ends = table.reward[possible], table.terminal[possible]
        self._nodes(before[ends], paid[ends])
        if self._gamma == 1:  # to wait for ever is a way to earn 0
            idle = np.flatnonzero(table.idle_actions.any(1))
            self._nodes(idle, np.zeros(len(idle)))
        after, before, paid = np.unique([after[~ends], before[~ends], paid[~ends]], axis=1)
        before, firsts = before.astype(int), np.searchsorted(after, np.arange(table.size + 1))
        blocks = [(table.states, each) for each in self.bounds.attained]
        done = 1
        while blocks := blocks + self._found[done:]:
            places, returns = map(np.concatenate, zip(*blocks, strict=True))
            blocks, done, counts = [], len(self._found), np.diff(firsts)[places]
            # Returns that multiply with each step would reach the limit too, but seconds later.
            if counts.sum() > _MOST_EXACT or len(places) > _WIDEST_WAVE + 20 * table.size:
                raise _TooMany
            edges = np.arange(counts.sum()) + np.repeat(
                firsts[places + 1] - counts.cumsum(), counts
            )
            self._nodes(before[edges], paid[edges] + self._gamma * returns.repeat(counts))

    def _key(self, needs: Array) -> Array:
        return np.asarray(np.rint((needs - self._origin) / self._quantum).astype(np.int64))

    def _nodes(self, places: Array, needs: Array) -> Array:
        """Their numbers, after adding any that are new."""
        low, high = self.bounds.low, self.bounds.high
        open_ = (needs > low[places] + self.rounding) & (needs < high[places] - self.rounding)
        nodes, places, needs = np.array(places), places[open_], needs[open_]
        keys = self._key(needs)
        unique, first, which = np.unique(
            places * self._keys_per_state + keys, return_index=True, return_inverse=True
        )
        known = len(numbers := self._numbers)
        if len(unique) > self._most or known > self._most:
            raise _TooMany
        found = np.array([numbers.setdefault(key, len(numbers)) for key in unique.tolist()], int)
        if len(new := first[found >= known]):
            kept = self._origin + self.spacing * keys[new] if self.spacing else needs[new]
            self._found.append((places[new], kept))
        nodes[open_] = self._table.size + found[which]
        return nodes
