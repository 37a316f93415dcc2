"""The graph of needs for a finite horizon. It has a layer for each number of steps left."""

from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.policies import Schedule
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.needs import (
    MOST_ON_A_GRID,
    Graph,
    Predecessors,
    Solution,
    TooMany,
    grid_keys,
)
from jdrl_gui.envs.tabular.optimal import Control
from jdrl_gui.envs.tabular.return_bounds import Bounds

# In outcomes, summed over the nodes and their actions.
_MOST_EXACT, _MOST_ON_A_GRID = 16_000_000, 8_000_000
_USUAL_CELLS = 2000


class _Edges(NamedTuple):
    """The distinct ways [states, edges] in which an episode goes on. Actions often share them."""

    next_state: Array
    reward: Array
    """NaN for the padding, which also stands for every ending."""
    of_outcome: Array
    """[states, actions, outcomes]"""

    @classmethod
    def of(cls, table: OutcomeTable) -> "_Edges":
        goes_on = (table.probability > 0) & ~table.terminal
        listed = [np.nonzero(goes_on)[0], table.next_state[goes_on], table.reward[goes_on]]
        (state, after, reward), which = np.unique(listed, axis=1, return_inverse=True)
        state = state.astype(int)
        edge = np.arange(len(state)) - np.searchsorted(state, state)
        shape = table.size, edge.max(initial=-1) + 2
        edges = cls(np.zeros(shape, int), np.full(shape, np.nan), np.full(goes_on.shape, -1))
        edges.next_state[state, edge], edges.reward[state, edge] = after, reward
        edges.of_outcome[goes_on] = edge[which.ravel()]
        return edges


class TimedNeeds(Graph):
    def __init__(
        self, table: OutcomeTable, gamma: float, neutral: Schedule, bounds: Bounds, spacings: Array
    ) -> None:
        """`spacings` holds the grid's for each number of steps left, or zeros to be exact."""
        super().__init__(table, gamma, neutral, bounds)
        self._spacings, self._edges, top = spacings, _Edges.of(table), neutral.horizon
        self._low, self._high = (x.reshape(top + 1, -1) for x in (bounds.low, bounds.high))
        self.spacing = float(spacings[top])
        self._most = _MOST_EXACT // table.probability[0].size

        places, needs = self._grid() if self.spacing else self._returns()
        own = needs[np.isin(places, self.starts)]
        ends = np.concatenate([own, self._low[top, self.starts], self._high[top, self.starts]])
        self.targets = ends[np.unique(self._key(top, ends), return_index=True)[1]]
        if len(self.targets) * len(self.starts) > 2 * MOST_ON_A_GRID:
            raise TooMany
        starts, targets = np.broadcast_arrays(self.starts, self.targets[:, None])
        count = len(places)
        found, places, needs = self._layer(
            top, np.append(places, starts), np.append(needs, targets)
        )
        found = np.where(
            found[count:] < 0, top * table.size + starts.ravel(), self.settled + found[count:]
        )
        self.openings = found.reshape(starts.shape)
        self._add_layers(places, needs)

    @classmethod
    def exact(cls, table: OutcomeTable, gamma: float, neutral: Schedule) -> "TimedNeeds":
        bounds = Bounds.timed(table, gamma, neutral)
        return cls(table, gamma, neutral, bounds, np.zeros(neutral.horizon + 1))

    @classmethod
    def on_a_grid(cls, table: OutcomeTable, gamma: float, neutral: Schedule) -> "TimedNeeds":
        """For a number of nodes, Σ γᵗ hₜ is least when each spacing hₜ is as √(width / γᵗ)."""
        bounds = Bounds.timed(table, gamma, neutral).narrowed(table, gamma, neutral)
        widths = (bounds.high - bounds.low).reshape(neutral.actions.shape).sum(1) + bounds.rounding
        discounts = np.maximum(gamma ** np.arange(neutral.horizon, -1, -1.0), 1e-100)
        nodes = min(_MOST_ON_A_GRID // table.probability[0].size, _USUAL_CELLS * len(bounds.low))
        shape = np.sqrt(widths / discounts)
        across = np.ptp(bounds[:3]) * np.count_nonzero(table.start_probability) / MOST_ON_A_GRID
        scale = max((widths / shape).sum() / nodes, across / shape[-1])
        graph = cls(table, gamma, neutral, bounds, scale * shape)
        # Where needs soon settle, most of those nodes are never reached, and a finer grid fits.
        finer = max(scale * (len(graph.places) - graph.settled) / nodes, across / shape[-1])
        if finer < scale / 2:
            with suppress(TooMany):
                return cls(table, gamma, neutral, bounds, finer * shape)
        return graph

    def solve(self) -> Solution:
        table, count = self.table, len(self.places)
        actions, means, shortfalls = np.zeros(count, int), np.zeros(count), np.zeros(count)
        actions[: self.settled] = self.neutral.actions.ravel()
        means[: self.settled], rewards = self.bounds.mean, Control.of(table, self.gamma).reward
        for layer in reversed(self._layers):
            check_cancelled()
            places, following = self.places[layer], self.following[layer].astype(np.intp)
            weights, after = self.gamma * table.probability[places], means[following]
            after *= ~table.terminal[places]
            unmet = np.maximum(self.later(places, self.needs[layer]) - after, 0)
            unmet = np.where(following < self.settled, unmet, shortfalls[following])
            short = np.einsum("nao,nao->na", weights, unmet)
            short[~table.available[places]] = np.inf
            mean = rewards[places] + np.einsum("nao,nao->na", weights, after)
            mean[short > short.min(1, keepdims=True) + self.rounding] = -np.inf
            tied = mean >= mean.max(1, keepdims=True) - self.rounding
            rows, usual = np.arange(len(places)), actions[self.resting(layer)]
            actions[layer] = best = np.where(tied[rows, usual], usual, tied.argmax(1))
            means[layer], shortfalls[layer] = mean[rows, best], short[rows, best]
        return Solution(actions, means, shortfalls)

    def total(self, gains: Array, weights: Array, following: Array, unit: float) -> Array:
        found = gains.copy()
        for layer in reversed(self._layers):
            found[layer] += np.einsum("no,no->n", weights[layer], found[following[layer]])
        return found

    def _add_layers(self, places: Array, needs: Array) -> None:
        """From the first step's needs, by any actions, until all have settled."""
        table, edges, top = self.table, self._edges, self.neutral.horizon
        clock, every = np.divmod(np.arange(self.settled), table.size)
        after = (clock - 1).clip(0)[:, None, None] * table.size + table.next_state[every]
        blocks = [(every, np.full(self.settled, np.nan), clock, after.astype(np.int32))]
        left, ends = top, [self.settled]
        self.error = self.spacing / 2
        while len(places):
            check_cancelled()
            ends.append(ends[-1] + len(places))
            if ends[-1] - self.settled > self._most:
                raise TooMany
            later = (needs[:, None] - edges.reward[places]) / self.gamma
            found, *next_layer = self._layer(left - 1, edges.next_state[places], later)
            found = found[np.arange(len(places))[:, None, None], edges.of_outcome[places]]
            resting = (left - 1) * table.size + table.next_state[places]
            following = np.where(found < 0, resting, ends[-1] + found).astype(np.int32)
            blocks.append((places, needs, np.full(len(places), left), following))
            (places, needs), left = next_layer, left - 1
            if len(places):
                self.error += self.gamma ** (top - left) * float(self._spacings[left]) / 2
        joined = map(np.concatenate, zip(*blocks, strict=True))
        self.places, self.needs, self.steps_left, self.following = joined
        self._layers = [slice(*each) for each in pairwise(ends)]

    def _grid(self) -> tuple[Array, Array]:
        top = self.neutral.horizon
        places, keys = grid_keys(self._key(top, self._low[top]), self._key(top, self._high[top]))
        return self._layer(top, places, self._low[top].min() + self.spacing * keys)[1:]

    def _returns(self) -> tuple[Array, Array]:
        """The best target is a return that can occur, so these are all that need be tried."""
        table, top, earlier = self.table, self.neutral.horizon, Predecessors(self.table, self.gamma)
        places, returns, seen = np.zeros(0, int), np.zeros(0), 0
        for left in range(1, top + 1):
            check_cancelled()
            places = np.concatenate([places, table.states, table.states])
            returns = np.concatenate([returns, self._low[left - 1], self._high[left - 1]])
            found = earlier(places, returns, _MOST_EXACT // 4)
            _, places, returns = self._layer(left, *map(np.append, found, earlier.endings))
            # More steps seldom give fewer returns, so this gives up long before they are listed.
            if (seen := seen + len(places)) + len(places) * (top - left) > 2 * self._most:
                raise TooMany
        return places, returns

    def _key(self, left: int, needs: Array) -> Array:
        quantum = self._spacings[left] or self.rounding
        return np.asarray(np.rint((needs - self._low[left].min()) / quantum).astype(np.int64))

    def _layer(self, left: int, places: Array, needs: Array) -> tuple[Array, Array, Array]:
        """Each one's number in the layer, or −1 if it is settled. Then the layer's own two."""
        low, high = self._low[left] + self.rounding, self._high[left] - self.rounding
        open_ = (needs > low[places]) & (needs < high[places])
        places, needs, found = places[open_], needs[open_], np.full(open_.shape, -1)
        keys = self._key(left, needs)
        _, first, found[open_] = np.unique(
            places * (keys.max(initial=0) + 1) + keys, return_index=True, return_inverse=True
        )
        if spacing := self._spacings[left]:
            return found, places[first], self._low[left].min() + spacing * keys[first]
        return found, places[first], needs[first]
