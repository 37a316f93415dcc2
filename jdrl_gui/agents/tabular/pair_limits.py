"""Whether a table of pairs is within JIPE's limits, and within the memory."""

import math
from functools import cached_property

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.machine.memory import SMALL, Room, free_memory
from jdrl_gui.envs.table import OutcomeTable

MOST_TRANSITIONS = 120_000_000
_MOST_COMPARISONS = 5_000_000_000  # a few minutes
CHUNK = 500_000
"""Comparisons of outcomes that are made at once."""
_WAY_OUT = (
    "The monte-carlo agent gives exact means and variances, and estimates the correlations from "
    "rollouts."
)


class PairLimits:
    """Free memory is measured once, before the table has used much of it."""

    def __init__(self, table: OutcomeTable, policy: Array) -> None:
        """`policy` holds probabilities [states, actions]."""
        self._states, self._actions = map(int, table.probability.shape[:2])
        outcomes = (table.probability > 0).sum(-1)
        self._fork_ways, self._ways = (
            int(outcomes.max()),
            int((outcomes * (policy > 0)).sum(1).max()),
        )
        self.forks = self._states * math.comb(self._actions, 2)

    @cached_property
    def _free(self) -> Room:
        return free_memory()

    def comparisons(self, pairs: int) -> int:
        return self.forks * self._fork_ways**2 + pairs * self._ways**2

    def needed(self, pairs: int, transitions: int) -> int:
        """The peak number of bytes, whether in building the table, in an iteration or in a save."""
        rows = self.forks * (40 + 4 * self._fork_ways) + pairs * (72 + 4 * self._ways)
        moments = 56 * self._states * self._actions**2
        moves = 120 * self._states * (self._actions * self._fork_ways + self._ways)
        chunk = 60 * min(max(CHUNK, self._ways**2, self._fork_ways**2), self.comparisons(pairs))
        return 24 * transitions + rows + moments + moves + chunk + 4 * self._states**2

    def require(self, pairs: int, transitions: int) -> None:
        """Refuse the table if these lower bounds on its size exceed a limit."""
        if transitions > MOST_TRANSITIONS:
            cause = f"they have over {MOST_TRANSITIONS:,} transitions, which is the limit"
        elif self.comparisons(pairs) > _MOST_COMPARISONS:
            cause = (
                f"they need over {_MOST_COMPARISONS:,} comparisons of outcomes, which is the limit"
            )
        elif (needed := self.needed(pairs, transitions)) > SMALL and needed > self._free.size:
            cause = f"they would not fit in memory, as only {self._free}"
        else:
            return
        raise TooLarge(
            f"This environment has too many pairs of states for exact correlations: {cause}. "
            f"{_WAY_OUT}"
        )
