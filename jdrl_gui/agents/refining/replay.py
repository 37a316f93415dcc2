"""Stores branches as a graph, in which each state points to the one that the policy reached."""

import bisect
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.refining.branches import BOOTSTRAPPED, ENDED, Moves
from jdrl_gui.base.arrays import Array, Arrays, group, under
from jdrl_gui.base.compiling import compiled


class Targets(NamedTuple):
    """Each return is `rewards` + `discounts` × the return of the state at `tails`."""

    rewards: Array
    discounts: Array
    tails: Array


class _Ring:
    """The newest rows of some columns. A row keeps its number for good."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.first, self.end = capacity, 0, 0
        self.columns: Arrays = {}

    def add(self, rows: Arrays) -> None:
        count = len(next(iter(rows.values())))
        self.end += count
        self.first = max(self.first, self.end - self.capacity)
        kept = min(count, self.capacity)
        places = np.arange(self.end - kept, self.end) % self.capacity
        for name, each in rows.items():
            if name not in self.columns:
                self.columns[name] = np.empty((self.capacity, *each.shape[1:]), each.dtype)
            self.columns[name][places] = each[count - kept :]

    def take(self, name: str, rows: Array | int) -> Array:
        return np.asarray(self.columns[name][rows % self.capacity])

    def state_dict(self) -> Arrays:
        """Oldest first, and with no copy until it has wrapped around."""
        rows = np.arange(self.first, self.end) % self.capacity if self.first else slice(self.end)
        held = {name: each[rows] for name, each in self.columns.items()}
        return under("columns", held) | {"first": np.array([self.first])}

    def load_state_dict(self, stored: Arrays) -> None:
        self.first = self.end = int(stored["first"][0])
        if columns := group(stored, "columns"):
            self.add(columns)


class Replay:
    def __init__(self, capacity: int, gamma: float) -> None:
        self._states, self._forks, self._gamma = _Ring(capacity), _Ring(capacity), gamma
        self._time = 0

    def __len__(self) -> int:
        return self._states.end - self._states.first

    def add(self, moves: Moves, inputs: Array) -> None:
        """`inputs` are the network's at `moves.states`."""
        here, after = self._states.end, self._states.end + len(inputs)

        def numbered(following: Array) -> Array:
            return np.where(following >= 0, following + after, following)

        own = {"inputs": inputs, "actions": moves.actions, "rewards": moves.rewards}
        self._states.add(own | {"following": numbered(moves.following)})
        forks = {"state": here + moves.forks, "time": np.full(len(moves.forks), self._time)}
        reached = {"rewards": moves.fork_rewards, "following": numbered(moves.fork_following)}
        self._forks.add(forks | reached)
        self._time += 1

    def inputs(self, rows: Array) -> Array:
        return self._states.take("inputs", rows)

    def actions(self, rows: Array) -> Array:
        return self._states.take("actions", rows)

    def sample_states(
        self, count: int, steps: int, rng: np.random.Generator
    ) -> tuple[Array, Targets]:
        """Up to `count` rows, and the policy's return from each over at most so many steps."""
        rows = rng.integers(self._states.first, self._states.end, size=count)
        following = self._states.take("following", rows)
        rows = rows[(following != BOOTSTRAPPED) & (following < self._states.end)]
        return rows, self._followed(rows, np.zeros(len(rows)), np.ones(len(rows)), steps)

    def sample_forks(
        self, count: int, steps: int, rng: np.random.Generator
    ) -> tuple[Array, Targets]:
        """Rows, if there are any yet, and every action's return [count, actions] from each.

        A fork is used once its branches have been played for so many steps, or early in a run
        for half of its length. The return is NaN for an action that the state lacks.
        """
        forks, latest = self._forks, self._time - 1 - max(min(steps, self._time // 2), 1)
        held = range(forks.first, forks.end)
        low = bisect.bisect_left(
            held, self._states.first, key=lambda x: int(forks.take("state", x))
        )
        high = bisect.bisect_right(held, latest, key=lambda x: int(forks.take("time", x)))
        chosen = forks.first + (rng.integers(low, high, size=count) if low < high else np.arange(0))
        following, rewards = forks.take("following", chosen), forks.take("rewards", chosen)
        discounts = np.full(following.size, self._gamma)
        targets = self._followed(following.ravel(), rewards.ravel(), discounts, steps - 1)
        return forks.take("state", chosen), Targets(*(x.reshape(rewards.shape) for x in targets))

    def state_dict(self) -> Arrays:
        rings = under("states", self._states.state_dict()) | under(
            "forks", self._forks.state_dict()
        )
        return rings | {"time": np.array([self._time])}

    def load_state_dict(self, stored: Arrays) -> None:
        self._states.load_state_dict(group(stored, "states"))
        self._forks.load_state_dict(group(stored, "forks"))
        self._time = int(stored["time"][0])

    def _followed(self, rows: Array, rewards: Array, discounts: Array, steps: int) -> Targets:
        states, tails = self._states, rows.copy()
        graph = states.columns["rewards"], states.columns["following"], states.end
        _follow(*graph, float(self._gamma), steps, rewards, discounts, tails)
        over = tails == ENDED
        return Targets(rewards, np.where(over, 0.0, discounts), np.where(over, states.first, tails))


@compiled()
def _follow(
    paid: Array,
    following: Array,
    end: int,
    gamma: float,
    steps: int,
    rewards: Array,
    discounts: Array,
    tails: Array,
) -> None:
    """Moves each of the `tails` on in place, for as long as the next state is stored."""
    for _ in range(steps):  # outermost, so that the rows' reads of memory overlap
        for row in range(len(tails)):
            if tails[row] == ENDED:
                continue
            place = tails[row] % len(following)
            if following[place] != BOOTSTRAPPED and following[place] < end:
                rewards[row] += discounts[row] * paid[place]
                discounts[row] *= gamma
                tails[row] = following[place]
