"""The covariances' Bellman equation over pairs of states, as sparse matrices.

Only the pairs that two forked branches can reach get a row. That is at most S² / 2, and on most
environments far fewer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from jdrl_gui.agents.tabular.pair_limits import CHUNK, PairLimits
from jdrl_gui.agents.tabular.pair_sampling import least_counts
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Coupling, shares_draws
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.table import OutcomeTable

_BLOCK = 500_000  # transitions
# Counting costs half a second to load numba, which only a table of many comparisons repays.
_MOST_UNCOUNTED = 10_000_000


class Block(NamedTuple):
    """Some rows of a backup."""

    first: Array
    """Each row's first branch, as a row of the moves."""
    noise: Array
    on_errors: Any
    """For each row and way of the first branch, the probability of each way of the second."""
    on_moments: Any


@dataclass(frozen=True)
class Backup:
    """E[δ₁δ₂ + γ² Cov(s′, t′)], for each of a list of rows.

    Centring first keeps an SD that is a billionth of its mean, which E[Z²] − mean² would lose.
    The blocks stay apart, since to join them would take their memory twice.
    """

    blocks: list[Block]

    def __len__(self) -> int:
        return sum(len(each.first) for each in self.blocks)

    def __call__(self, gamma: float, errors: Array, moments: Array) -> Array:
        """`errors` holds δ for each of the moves' rows and ways."""
        found, end = np.empty(len(self)), 0
        for first, noise, on_errors, on_moments in self.blocks:
            partner = (on_errors @ errors.ravel()).reshape(-1, errors.shape[1])
            now = np.einsum("ij,ij->i", errors.take(first, axis=0), partner)
            start, end = end, end + len(first)
            found[start:end] = noise + now + gamma**2 * (on_moments @ moments)
        return found

    @property
    def on_moments(self) -> Any:
        return sparse.vstack([each.on_moments for each in self.blocks], format="csr")


class BackupBuilder:
    """Gathers a `Backup` in chunks. `column_of` finds Cov(s′, t′) in the table of moments."""

    def __init__(self, moves: Moves, column_of: Callable[[Array, Array], Array]) -> None:
        self._moves = moves
        self._column_of = column_of
        self._blocks: list[Block] = []
        self._chunks: list[Block] = []
        self._in_blocks = self.transitions = 0
        self.rows_at_once = max(CHUNK // moves.reward.shape[1] ** 2, 1)

    def add(self, first: Array, second: Array, shared: Array) -> None:
        """Append a row for each pair of the moves' rows."""
        moves, count = self._moves, len(first)
        together = moves.together(first, second, shared)
        row, way, other_way = np.nonzero(together)
        weight = together[row, way, other_way]
        one, two = (first[row], way), (second[row], other_way)
        noise = shared[row] * (moves.noise[one] * moves.noise[two]).sum(-1)

        def matrix(entries: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
            return sparse.csr_array(
                (entries, (rows.astype(np.int32), columns.astype(np.int32))), shape
            )

        ways = moves.reward.shape[1]
        places = row * ways + way, second[row] * ways + other_way
        both = moves.goes_on[one] & moves.goes_on[two]
        columns = self._column_of(moves.next_state[one][both], moves.next_state[two][both])
        self._chunks.append(
            Block(
                first.astype(np.int32),
                np.bincount(row, weight * noise, count),
                matrix(weight, *places, (count * ways, moves.reward.size)),
                matrix(weight[both], row[both], columns, (count, columns.max(initial=0) + 1)),
            )
        )
        self.transitions += len(row)
        if self.transitions - self._in_blocks > _BLOCK:
            self._join_chunks()

    def build(self, columns: int) -> Backup:
        if self._chunks:
            self._join_chunks()
        for block in self._blocks:
            block.on_moments.resize((len(block.first), columns))
        return Backup(self._blocks)

    def _join_chunks(self) -> None:
        first, noise, on_errors, on_moments = zip(*self._chunks, strict=True)
        columns = max(each.shape[1] for each in on_moments)
        for each in on_moments:
            each.resize((each.shape[0], columns))
        matrices = (sparse.vstack(each, format="csr") for each in (on_errors, on_moments))
        self._blocks.append(Block(np.concatenate(first), np.concatenate(noise), *matrices))
        self._chunks, self._in_blocks = [], self.transitions


class PairTable:
    """The backups that JIPE applies, for one policy [states, actions] and coupling.

    `forks` has a row per (state, a < b) and `continued` one per pair in `pairs`. They take their
    errors from the moves `forced`, with a row per (state, action), and `following`. A stored run
    holds its moments in the order of `pairs`, which depends on the size of the chunks.
    """

    def __init__(self, table: OutcomeTable, policy: Array, coupling: Coupling) -> None:
        states, actions = policy.shape
        self._limits = limits = PairLimits(table, policy)
        limits.require(0, limits.forks)
        self.forced, self.following = forced_moves(table), Moves(table, table.states, policy)
        self._states, self._coupling = states, coupling
        self._count = 0
        self._total: int | None = None
        # Only the pages that are written to take memory.
        self._row_plus_one = np.zeros(states * (states + 1) // 2, dtype=np.int32)
        self._keys = np.empty_like(self._row_plus_one)
        self._watch(0)

        forks = BackupBuilder(self.forced, self._row_of)
        action_pairs = np.triu_indices(actions, 1)
        for start in range(0, limits.forks, forks.rows_at_once):
            rows = np.arange(start, min(start + forks.rows_at_once, limits.forks))
            state, which = np.divmod(rows, len(action_pairs[0]))
            first, second = (state * actions + each[which] for each in action_pairs)
            forks.add(first, second, np.ones(len(rows), dtype=bool))
            self._watch(forks.transitions)

        continued, expanded = BackupBuilder(self.following, self._row_of), 0
        while len(level := self._keys[expanded : self._count]):  # each level finds the next
            expanded = self._count
            for start in range(0, len(level), continued.rows_at_once):
                keys = level[start : start + continued.rows_at_once].astype(np.int64)
                first, second = np.divmod(keys, states)
                same = table.places[first] == table.places[second]
                continued.add(first, second, shares_draws(coupling, same))
                self._watch(forks.transitions + continued.transitions)

        del self._row_plus_one
        self._keys = self._keys[: self._count].copy()
        self.forks = forks.build(self._count)
        self.continued = continued.build(self._count)

    @cached_property
    def pairs(self) -> tuple[Array, Array]:
        return np.divmod(self._keys, self._states)

    def _watch(self, transitions: int) -> None:
        """Refuse as soon as the table proves too large, before it has filled the memory."""
        self._limits.require(self._count, transitions)
        if self._total is None and self._limits.comparisons(self._count) > _MOST_UNCOUNTED:
            check_cancelled("Counting pairs of states")
            self._limits.require(*least_counts(self.following, self._coupling, self._has))
            from jdrl_gui.agents.tabular.pair_counting import growing_counts

            for pairs, total in growing_counts(self.forced, self.following, self._coupling):
                self._limits.require(pairs, total)
                self._total = total
                check_cancelled(f"Counting pairs of states: {pairs:,}")
        check_cancelled(
            "Listing pairs of states", self._total and min(transitions / self._total, 1.0)
        )

    def _has(self, first: Array, second: Array) -> Array:
        places = pair_number(np.minimum(first, second), np.maximum(first, second))
        return np.asarray(self._row_plus_one[places] > 0)

    def _row_of(self, first: Array, second: Array) -> Array:
        low, high = np.minimum(first, second), np.maximum(first, second)
        places = pair_number(low, high)
        new = np.sort((low * self._states + high)[self._row_plus_one[places] == 0])
        new = new[np.diff(new, prepend=-1) > 0]  # `unique` hashes, which is many times slower
        start, self._count = self._count, self._count + len(new)
        self._keys[start : self._count] = new
        self._row_plus_one[pair_number(*np.divmod(new, self._states))] = (
            start + 1 + np.arange(len(new))
        )
        return np.asarray(self._row_plus_one[places] - 1)


def pair_number(low: Array, high: Array) -> Array:
    return np.asarray(high * (high + 1) // 2 + low)


def forced_moves(table: OutcomeTable) -> Moves:
    """Each action stands as a state with no other, so no row pays for the actions not taken."""
    (states, actions), names = table.available.shape, ("probability", "next_state", "reward")
    parts = {name: getattr(table, name) for name in (*names, "terminal", "reward_noise")}
    parts = {name: x.reshape(states * actions, 1, x.shape[2]) for name, x in parts.items()}
    alone = table.replaced(places=table.places.repeat(actions), **parts)
    return Moves(alone, np.arange(states * actions), np.ones((states * actions, 1)))
