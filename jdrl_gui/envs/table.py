"""A finite environment's full transition table, for exact solvers."""

import copy
import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.policies import Policy


class Entry(NamedTuple):
    """One outcome of an action, in the order of Gymnasium's toy-text tables."""

    probability: float
    next_state: int
    reward: float
    terminal: bool


Entries = Sequence[Sequence[Sequence[Entry]]]
"""`entries[state][action]` lists outcomes in coupling order, or none if the state lacks that
action. A terminal state lacks them all."""


def padded(entries: Entries) -> Array:
    """[states, actions, outcomes, the fields of an entry]"""
    width = max(len(outcomes) for row in entries for outcomes in row)
    found = np.zeros((len(entries), max(map(len, entries)), width, len(Entry._fields)))
    for state, row in enumerate(entries):
        for action, outcomes in enumerate(row):
            if outcomes:
                found[state, action, : len(outcomes)] = outcomes
    return found


class OutcomeTable:
    """The arrays are [states, actions, outcomes], padded with outcomes of probability 0.

    A reward also gains `reward_noise[state, action] · z`, for a standard normal vector z drawn
    each step. An action that a state lacks has the outcomes of the first one that it has, so that
    solvers need no special case, and `available` says whose numbers to withhold.
    """

    def __init__(
        self, entries: Entries | Array, start_probability: Array, reward_noise: Array | None = None
    ) -> None:
        """`entries` may be `padded` already."""
        found = entries if isinstance(entries, np.ndarray) else padded(entries)
        self.size, self.start_probability = len(found), start_probability
        self.places = np.arange(self.size)
        """Each state's number in the `base` table."""
        self.steps_left = np.zeros(self.size, dtype=np.int64)
        """The clock that a policy keeps in each state, or 0. Each step lowers it by one."""
        self._base: OutcomeTable | None = None
        listed: Array = np.asarray(found[..., 0].any(-1))
        self.terminal_states: Array = ~np.asarray(listed.any(1))
        self.available: Array = listed | self.terminal_states[:, None]
        state, action = np.nonzero(~listed)
        found[state, action] = found[state, listed.argmax(1)[state]]
        for last in np.flatnonzero(self.terminal_states).tolist():
            found[last, :, 0] = Entry(1, last, 0, True)
        self.probability: Array = found[..., 0] / found[..., 0].sum(-1, keepdims=True)
        self.next_state: Array = found[..., 1].astype(np.int64)
        self.reward: Array = found[..., 2].copy()
        self.terminal: Array = (found[..., 3] > 0) | self.terminal_states[self.next_state]
        self.reward_noise = (
            np.zeros((*found.shape[:2], 0)) if reward_noise is None else reward_noise
        )

    def replaced(self, **arrays: Array) -> "OutcomeTable":
        """A copy with these attributes changed."""
        table = copy.copy(self)
        vars(table).pop("reachable_states", None)
        vars(table).update(arrays)
        return table

    def copied(self, places: Array, next_state: Array, steps_left: Array) -> "OutcomeTable":
        """A table whose states are copies of those `places`. It begins with one of each."""
        names = "terminal_states", "available", "probability", "reward", "terminal", "reward_noise"
        table = self.replaced(**{name: getattr(self, name)[places] for name in names})
        table.size, table.places, table.next_state = len(places), places, next_state
        table.start_probability = np.pad(self.start_probability, (0, len(places) - self.size))
        table._base, table.steps_left = self, steps_left
        return table

    @property
    def base(self) -> "OutcomeTable":
        """The environment's own table, if this one's states also hold what a policy remembers."""
        return self._base or self

    @property
    def is_augmented(self) -> bool:
        return self._base is not None

    @property
    def digest(self) -> bytes:
        """Equal for equal tables."""
        found = hashlib.sha256(repr(self.probability.shape).encode())
        outcomes = self.probability, self.next_state, self.reward, self.terminal
        for part in (*outcomes, self.available, self.reward_noise, self.start_probability):
            found.update(part.tobytes())
        return found.digest()

    @property
    def states(self) -> Array:
        return np.arange(self.size)

    @property
    def live_states(self) -> Array:
        return np.flatnonzero(~self.terminal_states)

    @cached_property
    def reachable_states(self) -> Array:
        """The live states that some episode can visit."""
        reached = self.start_probability > 0
        newest = np.flatnonzero(reached)
        while len(newest):
            goes_on = (self.probability[newest] > 0) & ~self.terminal[newest]
            after = np.unique(self.next_state[newest][goes_on])
            newest = after[~reached[after]]
            reached[newest] = True
        return np.flatnonzero(reached)

    @cached_property
    def finest_difference(self) -> tuple[float, float]:
        """A state's rewards' size and range, where that range is least for its size but not 0."""
        rewards = np.where(self.probability > 0, self.reward, np.nan)
        size = np.nanmax(np.abs(rewards), (1, 2))
        varying = np.nanmax(rewards, (1, 2)) - np.nanmin(rewards, (1, 2))
        state = (size / np.where(varying > 0, varying, np.inf)).argmax()
        return float(size[state]), float(varying[state] or np.inf)

    def starts(self, random_share: float) -> Array:
        """The start distribution, if that fraction of episodes start in a random state."""
        live = ~self.terminal_states
        usual = (1 - random_share) * self.start_probability
        return np.asarray(usual + random_share * live / live.sum())

    @property
    def idle_actions(self) -> Array:
        """[states, actions]: the actions after which some policy can avoid all further rewards."""
        impossible = self.probability == 0
        idle = self.available & (impossible | (self.reward == 0)).all(-1)
        while True:
            kept = idle & (impossible | self.terminal | idle.any(1)[self.next_state]).all(-1)
            if np.array_equal(kept, idle):
                return np.asarray(idle)
            idle = kept

    def resting_states(self, policy: Policy) -> Array:
        """[states]: the non-terminal states from which `policy` gets only zero rewards."""
        possible = self._possible(policy)
        paying = (self.reward != 0) | self.reward_noise.any(-1, keepdims=True)
        return ~self._leading_to(paying, possible) & ~self.terminal_states

    def ending_at(self, states: Array) -> "OutcomeTable":
        """A copy in which to enter a flagged state ends the episode."""
        return self.replaced(terminal=self.terminal | states[self.next_state])

    def endless_states(self, policy: Policy, as_good: Array | None = None) -> Array:
        """The states from which `policy` can never end the episode, or enter one of `as_good`."""
        ends = self.terminal if as_good is None else self.terminal | as_good[self.next_state]
        return np.flatnonzero(~self._leading_to(ends, self._possible(policy)))

    def leading_to(self, states: Array, policy: Policy) -> Array:
        """[states]: the flagged ones, and those from which `policy` can come to one of them."""
        entering = states[self.next_state] & ~self.terminal
        return np.asarray(states | self._leading_to(entering, self._possible(policy)))

    def _possible(self, policy: Policy) -> Array:
        return np.asarray((policy.probabilities(self.states)[..., None] * self.probability) > 0)

    def _leading_to(self, outcomes: Array, possible: Array) -> Array:
        """[states]: those from which the possible outcomes can lead to one of these."""
        found = np.asarray((possible & outcomes).any(axis=(1, 2)))
        going_on = possible & ~self.terminal
        before, after = np.nonzero(going_on)[0], self.next_state[going_on]
        while (new := found[after] & ~found[before]).any():
            found[before[new]] = True
        return np.asarray(found)
