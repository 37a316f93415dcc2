"""The covariances' Bellman equation over pairs of states, as sparse matrices.

Only the pairs that two forked branches can reach get a row. That is at most S² / 2, and on most
tasks far fewer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.envs.draws import Coupling, shares_draws
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.table import OutcomeTable

MOST_TRANSITIONS = 120_000_000
_MOST_COMPARISONS = 5_000_000_000  # a few minutes
_CHUNK = 500_000


class TooManyPairs(TooLarge):
    def __init__(self) -> None:
        super().__init__(
            "This task has too many transitions between pairs of states for exact correlations: "
            f"the limit is {MOST_TRANSITIONS:,}. The monte-carlo agent gives exact means and "
            "spreads, and samples the rest."
        )


def _require_few(pairs: int, ways: int) -> None:
    if pairs * ways**2 > _MOST_COMPARISONS:
        raise TooManyPairs


@dataclass(frozen=True)
class Backup:
    """E[δ₁δ₂ + γ² Cov(s′, t′)], for each of a list of rows.

    Centring first keeps a spread that is a billionth of its mean, which E[Z²] − mean² would lose.
    """

    first: Array
    """Each row's first branch, as a row of the moves."""
    noise: Array
    on_errors: Any
    """For each row and way of the first branch, the chance of each way of the second."""
    on_moments: Any

    def __call__(self, gamma: float, errors: Array, moments: Array) -> Array:
        """`errors` holds δ for each of the moves' rows and ways."""
        partner = (self.on_errors @ errors.ravel()).reshape(-1, errors.shape[1])
        now = np.einsum("ij,ij->i", errors.take(self.first, axis=0), partner)
        return np.asarray(self.noise + now + gamma**2 * (self.on_moments @ moments))


class BackupBuilder:
    """Gathers a `Backup` in chunks. `column_of` finds Cov(s′, t′) in the table of moments."""

    def __init__(self, moves: Moves, column_of: Callable[[Array, Array], Array]) -> None:
        self._moves = moves
        self._column_of = column_of
        self._first: list[Array] = [np.zeros(0, dtype=np.int32)]
        self._noise: list[Array] = [np.zeros(0)]
        self._on_errors = [sparse.csr_array((0, moves.reward.size))]
        self._on_moments = [sparse.csr_array((0, 1))]
        self._transitions = 0

    def add(self, first: Array, second: Array, shared: Array) -> None:
        """Append a row for each pair of the moves' rows."""
        _require_few(len(first), self._moves.reward.shape[1])
        size = max(_CHUNK // self._moves.reward.shape[1] ** 2, 1)
        for start in range(0, len(first), size):
            self._add_chunk(*(part[start : start + size] for part in (first, second, shared)))

    def build(self, columns: int) -> Backup:
        for block in self._on_moments:
            block.resize((block.shape[0], columns))
        return Backup(
            np.concatenate(self._first),
            np.concatenate(self._noise),
            sparse.vstack(self._on_errors, format="csr"),
            sparse.vstack(self._on_moments, format="csr"),
        )

    def _add_chunk(self, first: Array, second: Array, shared: Array) -> None:
        moves, count = self._moves, len(first)
        together = moves.together(first, second, shared)
        row, way, other_way = np.nonzero(together)
        self._transitions += len(row)
        if self._transitions > MOST_TRANSITIONS:
            raise TooManyPairs
        weight = together[row, way, other_way]
        one, two = (first[row], way), (second[row], other_way)
        noise = shared[row] * (moves.noise[one] * moves.noise[two]).sum(-1)
        self._first.append(first.astype(np.int32))
        self._noise.append(np.bincount(row, weight * noise, count))

        def matrix(entries: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
            return sparse.csr_array(
                (entries, (rows.astype(np.int32), columns.astype(np.int32))), shape
            )

        ways = moves.reward.shape[1]
        places = row * ways + way, second[row] * ways + other_way
        self._on_errors.append(matrix(weight, *places, (count * ways, moves.reward.size)))
        both = moves.goes_on[one] & moves.goes_on[two]
        columns = self._column_of(moves.next_state[one][both], moves.next_state[two][both])
        self._on_moments.append(
            matrix(weight[both], row[both], columns, (count, columns.max(initial=0) + 1))
        )


class PairTable:
    """The backups that JIPE applies, for one policy [states, actions] and coupling.

    `forks` has a row per (state, a < b) and `continued` one per pair in `pairs`. They take their
    errors from the moves `forced`, with a row per (state, action), and `following`.
    """

    def __init__(self, table: OutcomeTable, policy: Array, coupling: Coupling) -> None:
        states, actions = policy.shape
        _require_few(states * math.comb(actions, 2), table.probability.shape[2])
        self._row_plus_one = np.zeros(states * states, dtype=np.int32)
        self._found = [np.zeros(0, dtype=np.int64)]
        self._count, self._states = 0, states

        rows = np.arange(states * actions)
        self.forced = forced = Moves(table, rows // actions, np.eye(actions)[rows % actions])

        action_pairs = np.triu_indices(actions, 1)
        first, second = ((table.states[:, None] * actions + a).ravel() for a in action_pairs)
        forks = BackupBuilder(forced, self._row_of)
        forks.add(first, second, np.ones(len(first), dtype=bool))

        self.following = Moves(table, table.states, policy)
        continued = BackupBuilder(self.following, self._row_of)
        expanded = 0
        while expanded < len(self._found):  # breadth first: each block of rows finds the next
            block, expanded = np.concatenate(self._found[expanded:]), len(self._found)
            first, second = np.divmod(block, states)
            continued.add(
                first, second, shares_draws(coupling, table.places[first] == table.places[second])
            )

        self.pairs = np.divmod(np.concatenate(self._found), states)
        self.forks = forks.build(self._count)
        self.continued = continued.build(self._count)
        del self._row_plus_one, self._found

    def _row_of(self, first: Array, second: Array) -> Array:
        keys = np.minimum(first, second) * self._states + np.maximum(first, second)
        new = np.unique(keys[self._row_plus_one[keys] == 0])
        if len(new):
            self._row_plus_one[new] = self._count + 1 + np.arange(len(new))
            self._count += len(new)
            self._found.append(new)
        return np.asarray(self._row_plus_one[keys] - 1)
