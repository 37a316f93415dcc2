"""Counts what a large table of pairs would hold, far faster than it could be built."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.tabular.pair_limits import CHUNK
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.moves import Moves


class _Ways(NamedTuple):
    counts: Array
    """For each row, the number of possible outcomes. These come first."""
    edges: Array
    """[rows, ways, 4]: the interval of the action's uniform draw, and then of the outcome's."""
    onward: Array
    """The next state, or −1."""

    @classmethod
    def of(cls, moves: Moves) -> "_Ways":
        edges = np.stack([*moves.action_interval, *moves.outcome_interval], -1)
        onward = np.where(moves.goes_on, moves.next_state, -1).astype(np.int32, order="C")
        return cls((moves.probability > 0).sum(1), np.ascontiguousarray(edges), onward)


class _Search(NamedTuple):
    seen: Array
    """A bit for each pair."""
    queue: Array
    """Each pair that has been found, with its states in the two halves of a number."""
    tallies: Array
    """The forks and the pairs that are done, the pairs found, and the transitions."""


def growing_counts(
    forced: Moves, following: Moves, coupling: Coupling
) -> Iterator[tuple[int, int]]:
    """The pairs and the transitions, every few milliseconds. The last counts are the whole."""
    states = len(following.place)
    most, actions = states * (states + 1) // 2, len(forced.place) // states
    queue = np.empty(most + 1, np.int32)
    search = _Search(np.zeros(most // 8 + 1, np.uint8), queue, np.zeros(4, int))
    first, second = (np.array(each) for each in np.triu_indices(actions, 1))
    sharing = coupling == "shared", coupling != "first-step"
    given = _Ways.of(forced), _Ways.of(following), first, second, following.place, *sharing
    going = True
    while going:
        going = _count_some(search, *given)
        yield int(search.tallies[2]), int(search.tallies[3])


@compiled()
def _count_some(
    search: _Search,
    forced: _Ways,
    following: _Ways,
    first: Array,
    second: Array,
    places: Array,
    shares_apart: bool,
    shares_together: bool,
) -> bool:
    """A pair that is still queued is counted with the fewest transitions that it can have."""
    seen, queue, tallies = search
    forks, done, found, transitions = tallies[0], tallies[1], tallies[2], tallies[3]
    actions, least = len(forced.counts) // len(places), following.counts
    forks_left = len(places) * len(first) - forks
    counts, edges, onward = forced if forks_left else following
    rows = min(forks_left or found - done, max(CHUNK // onward.shape[1] ** 2, 1))
    # Neither pass branches on its data, which would make it several times slower.
    reached, count = np.empty(rows * onward.shape[1] ** 2, np.int32), 0
    for row in range(rows):
        if forks_left:
            state, which = divmod(forks + row, len(first))
            one, two, apart = state * actions + first[which], state * actions + second[which], False
        else:
            one, two = queue[done + row] >> 16, queue[done + row] & 0xFFFF
            apart = not (shares_apart or (shares_together and places[one] == places[two]))
            transitions -= max(least[one], least[two])
        one_row, two_row = np.uint64(one), np.uint64(two)
        for i in range(np.uint64(counts[one_row])):
            a, b = edges[one_row, i, 0], edges[one_row, i, 1]
            c, d = edges[one_row, i, 2], edges[one_row, i, 3]
            after = onward[one_row, i]
            for j in range(np.uint64(counts[two_row])):
                same_action = (a < edges[two_row, j, 1]) & (edges[two_row, j, 0] < b)
                same_outcome = (c < edges[two_row, j, 3]) & (edges[two_row, j, 2] < d)
                meet = apart | (same_action & same_outcome)
                low, high = min(after, onward[two_row, j]), max(after, onward[two_row, j])
                reached[np.uint64(count)] = low << 16 | high
                count += meet & (low >= 0)
                transitions += meet
    tallies[0 if forks_left else 1] += rows
    for pair in reached[:count]:
        low, high = pair >> 16, pair & 0xFFFF
        index = (high * (high + 1) >> 1) + low
        byte = np.uint64(index >> 3)
        new = ~seen[byte] >> (index & 7) & 1
        seen[byte] |= 1 << (index & 7)
        queue[np.uint64(found)] = pair
        found += new
        transitions += new * max(least[np.uint64(low)], least[np.uint64(high)])
    tallies[2], tallies[3] = found, transitions
    return bool(rows)
