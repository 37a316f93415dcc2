"""The graph on which CVaR is planned. A node is a state, and the return still needed from there.

The "need" is (b − g) / d, for a target b, a return so far of g and a discount so far of d. It is
"settled" if the optimal policy is sure to meet it, or if no policy can. The optimal policy is then
the best one.
"""

import math
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.linear import fixed_point, transition_matrix
from jdrl_gui.envs.policies import Schedule
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.optimal import Control
from jdrl_gui.envs.tabular.return_bounds import Bounds

# In outcomes, summed over the nodes and their actions.
MOST_EXACT, MOST_ON_A_GRID = 8_000_000, 5_000_000
_FEWEST_CELLS = 8
_USUAL_GRID_NODES, _USUAL_CELLS = 100_000, 500
_WIDEST_WAVE = 20_000
_LEAST_DISCOUNT = 1e-12  # a need is divided by it
_TOLERANCE = 1e-7  # of a solution on a grid, as a share of its spacing


class TooMany(Exception):
    """There are too many distinct needs to hold."""


class Solution(NamedTuple):
    """For each node: the action with the least shortfall, and the better mean among ties."""

    actions: Array
    means: Array
    shortfalls: Array


class Predecessors:
    """Extends returns one step back in time, along each transition that is not terminal."""

    def __init__(self, table: OutcomeTable, gamma: float) -> None:
        ends, goes_on = ((table.probability > 0) & x for x in (table.terminal, ~table.terminal))
        self.endings = np.nonzero(ends)[0], table.reward[ends]
        """The states and returns of the episodes that take one step."""
        listed = table.next_state[goes_on], np.nonzero(goes_on)[0], table.reward[goes_on]
        after, before, self._reward = np.unique(listed, axis=1)
        self._before, self._gamma = before.astype(int), gamma
        self._firsts = np.searchsorted(after, np.arange(table.size + 1))

    def __call__(self, states: Array, returns: Array, most: int) -> tuple[Array, Array]:
        """The states that lead to these, and their returns. It raises `TooMany` past `most`."""
        counts = np.diff(self._firsts)[states]
        if counts.sum() > most:
            raise TooMany
        edges = np.arange(counts.sum()) + (self._firsts[states + 1] - counts.cumsum()).repeat(
            counts
        )
        return self._before[edges], self._reward[edges] + self._gamma * returns.repeat(counts)


def grid_keys(low: Array, high: Array) -> tuple[Array, Array]:
    """The state and the key of each grid point, from each state's least and greatest key."""
    keys = np.concatenate([np.arange(a, b + 1) for a, b in zip(low, high, strict=True)])
    return np.arange(len(low)).repeat(high - low + 1), keys


class Graph(ABC):
    """The first nodes are the states with their need settled, and have a need of NaN.

    Of those, state s with k steps left is number k × S + s. With no clock, k is 0.
    """

    places: Array
    needs: Array
    steps_left: Array
    following: Array
    """[nodes, actions, outcomes]"""
    targets: Array
    """Every value that the best target for a whole episode could have."""
    openings: Array
    """[targets, starts]"""
    error = 0.0
    """The most by which rounding can change an episode's return, which may be infinite."""
    spacing = 0.0
    """Of the grid on the first step, or 0 if the needs are kept exactly."""

    def __init__(
        self, table: OutcomeTable, gamma: float, neutral: Schedule, bounds: Bounds
    ) -> None:
        self.table, self.gamma = table, max(gamma, _LEAST_DISCOUNT)
        self.neutral, self.bounds, self.rounding = neutral, bounds, bounds.rounding
        self.settled = neutral.actions.size
        """The number of settled nodes."""
        self.starts = np.flatnonzero(table.start_probability)

    @abstractmethod
    def solve(self) -> Solution: ...

    @abstractmethod
    def total(self, gains: Array, weights: Array, following: Array, unit: float) -> Array:
        """x = gains + Σ weights × x[following] at each node, for values of about this `unit`."""

    def later(self, places: Array, needs: Array) -> Array:
        """[nodes, actions, outcomes]: the need after each outcome."""
        return np.asarray((needs[:, None, None] - self.table.reward[places]) / self.gamma)

    def resting(self, nodes: Array | slice) -> Array:
        """The settled node with the same state and clock."""
        return np.asarray(self.steps_left[nodes] * self.table.size + self.places[nodes])


class Needs(Graph):
    """For an unlimited horizon."""

    def __init__(
        self, table: OutcomeTable, gamma: float, neutral: Schedule, bounds: Bounds, spacing: float
    ) -> None:
        super().__init__(table, gamma, neutral, bounds)
        self._origin, self.spacing = bounds.low.min(), spacing
        self._quantum = spacing or self.rounding
        self._keys_per_state = int((bounds.high.max() - self._origin) / self._quantum) + 3
        self._most = math.inf if spacing else MOST_EXACT // table.probability[0].size
        self._numbers: dict[int, int] = {}
        self._found = [(table.states, np.full(table.size, np.nan))]

        self._add_grid() if spacing else self._add_returns()
        places, needs = map(np.concatenate, zip(*self._found, strict=True))
        own = needs[np.isin(places, self.starts) & self._is_open(places, needs)]
        ends = np.concatenate([own, bounds.low[self.starts], bounds.high[self.starts]])
        self.targets = ends[np.unique(self._key(ends), return_index=True)[1]]
        if len(self.targets) * len(self.starts) > 4 * self._most:
            raise TooMany
        self.openings = self._nodes(*np.broadcast_arrays(self.starts, self.targets[:, None]))

        following, done = [table.next_state], 1
        while done < len(self._found):  # breadth first: each block of nodes finds the next
            places, needs = map(np.concatenate, zip(*self._found[done:], strict=True))
            done = len(self._found)
            later = np.where(table.probability[places] > 0, self.later(places, needs), np.nan)
            later[table.terminal[places]] = np.nan
            following.append(self._nodes(table.next_state[places], later))
        self.places, self.needs = map(np.concatenate, zip(*self._found, strict=True))
        self.following, self.steps_left = np.concatenate(following), 0 * self.places
        self.error = spacing and spacing / 2 * discounted_length(table, self.gamma)
        del self._numbers, self._found

    @classmethod
    def of(cls, table: OutcomeTable, gamma: float, actions: Array) -> "Needs":
        """Exact while the needs are few, and otherwise on a grid. `actions` are optimal."""
        bounds, neutral = Bounds.of(table, gamma, actions), Schedule(actions[None])
        with suppress(TooMany):
            return cls(table, gamma, neutral, bounds, 0.0)
        if _FEWEST_CELLS * table.probability.size > MOST_EXACT:
            raise TooLarge(
                "This environment has too many distinct returns to optimise CVaR exactly. To "
                "approximate them on a grid, states × actions × outcomes must be at most "
                f"{MOST_EXACT // _FEWEST_CELLS:,}."
            )
        bounds = bounds.narrowed(table, gamma, neutral)
        wanted = max(_USUAL_GRID_NODES, _USUAL_CELLS * table.size)
        nodes = min(wanted, MOST_ON_A_GRID // table.probability[0].size)
        spacing = (bounds.high - bounds.low).sum() / max(nodes, _FEWEST_CELLS * table.size)
        across = np.ptp(bounds[:3]) * np.count_nonzero(table.start_probability) / MOST_ON_A_GRID
        return cls(table, gamma, neutral, bounds, float(max(spacing, across)))

    def solve(self) -> Solution:
        table, places, neutral = self.table, self.places, self.neutral.actions[0]
        own, allowed = Control.of(table, self.gamma), table.available[places]
        allowed[: table.size] = neutral[:, None] == np.arange(allowed.shape[1])
        tolerance = _TOLERANCE * self.spacing
        tie = max(self.rounding, 100 * tolerance)

        # The shortfall is charged as it changes, so that an endless episode is charged too.
        lacking, onward = np.nan_to_num(self.needs).clip(0), own.onward[places]
        gains = np.zeros(allowed.shape)
        gains[table.size :] = lacking[table.size :, None] - self._lacking_after(lacking)
        cautious = Control(np.where(allowed, gains, -np.inf), onward, self.following, tolerance)
        first = neutral[places]
        if self.gamma == 1:  # to wait one step gains nothing, so no improvement would lead there
            idle = table.idle_actions[places] & allowed
            first = np.where(idle.any(1), idle.argmax(1), first)
        actions, values = cautious.improved(first, max(0.1 * self.rounding, 1000 * tolerance))
        as_good = cautious.action_values(values) >= values[:, None] - tie
        as_good[np.arange(len(actions)), actions] = True
        rewards = np.where(as_good, own.reward[places], -np.inf)
        bold = Control(rewards, onward, self.following, 1000 * tolerance)
        actions, means = bold.improved(actions, max(100 * self.rounding, 0.01 * self.spacing))
        return Solution(actions, means, lacking - cautious.values(actions, values))

    def total(self, gains: Array, weights: Array, following: Array, unit: float) -> Array:
        return fixed_point(transition_matrix(weights, following), gains, None, _TOLERANCE * unit)

    def _lacking_after(self, lacking: Array) -> Array:
        """[open nodes, actions]: the discounted mean of what will still be short after one step."""
        table = self.table
        places, following = self.places[table.size :], self.following[table.size :]
        later = self.later(places, self.needs[table.size :])
        later -= (self.bounds.mean[table.next_state] * ~table.terminal)[places]
        short = self.gamma * np.where(following < table.size, later.clip(0), lacking[following])
        return np.asarray((table.probability[places] * short).sum(-1))

    def _add_grid(self) -> None:
        low, high = self._key(self.bounds.low), self._key(self.bounds.high)
        places, keys = grid_keys(low, high)
        self._found.append((places, self._origin + self.spacing * keys))
        self._offsets = self.table.size + (high - low + 1).cumsum() - high - 1

    def _add_returns(self) -> None:
        """The best target is a return that can occur, so these are all that need be tried."""
        table, earlier = self.table, Predecessors(self.table, self.gamma)
        self._nodes(*earlier.endings)
        if self.gamma == 1:  # to wait for ever is a way to earn 0
            idle = np.flatnonzero(table.idle_actions.any(1))
            self._nodes(idle, np.zeros(len(idle)))
        blocks = [(table.states, each) for each in self.bounds.attained]
        done = 1
        while blocks := blocks + self._found[done:]:
            places, returns = map(np.concatenate, zip(*blocks, strict=True))
            blocks, done = [], len(self._found)
            # Returns that multiply with each step would reach the limit too, but seconds later.
            if len(places) > _WIDEST_WAVE + 20 * table.size:
                raise TooMany
            self._nodes(*earlier(places, returns, MOST_EXACT))

    def _key(self, needs: Array) -> Array:
        return np.asarray(np.rint((needs - self._origin) / self._quantum).astype(np.int64))

    def _is_open(self, places: Array, needs: Array) -> Array:
        low, high = self.bounds.low + self.rounding, self.bounds.high - self.rounding
        return np.asarray((needs > low[places]) & (needs < high[places]))

    def _nodes(self, places: Array, needs: Array) -> Array:
        """Their numbers, after adding any that are new."""
        open_ = self._is_open(places, needs)
        nodes, places, needs = np.array(places), places[open_], needs[open_]
        keys = self._key(needs)
        if self.spacing:  # a grid has them all from the start, in order
            nodes[open_] = self._offsets[places] + keys
            return nodes
        unique, first, which = np.unique(
            places * self._keys_per_state + keys, return_index=True, return_inverse=True
        )
        known = len(numbers := self._numbers)
        if len(unique) > self._most or known > self._most:
            raise TooMany
        found = np.array([numbers.setdefault(key, len(numbers)) for key in unique.tolist()], int)
        if len(new := first[found >= known]):
            self._found.append((places[new], needs[new]))
        nodes[open_] = self.table.size + found[which]
        return nodes


def discounted_length(table: OutcomeTable, gamma: float) -> float:
    """At least the largest Σ γᵗ over the steps of any episode. At discount 1 it may be infinite."""
    onward, steps = gamma * (table.probability > 0) * ~table.terminal, np.ones(table.size)
    for _ in range(min(table.size + 1, 200)):
        before, steps = steps, 1 + (onward * steps[table.next_state]).max((1, 2))
        if np.array_equal(before, steps):
            return float(steps.max())
    return 1 / (1 - gamma) if gamma < 1 else math.inf
