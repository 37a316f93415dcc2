"""Shows quickly, by sampling, that a well-mixed environment reaches most pairs of its states."""

from collections.abc import Callable

import numpy as np

from jdrl_gui.agents.tabular.pair_limits import CHUNK
from jdrl_gui.base.arrays import Array, interval_overlap
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Coupling, shares_draws
from jdrl_gui.envs.moves import Moves

_SAMPLES, _STEPS_BACK = 400, 5
_STANDARD_ERRORS, _SHARE_TRUSTED = 4, 0.9


def least_counts(
    moves: Moves, coupling: Coupling, found: Callable[[Array, Array], Array]
) -> tuple[int, int]:
    """The pairs and transitions that there are at least, beyond reasonable doubt.

    Random pairs are traced back a few steps, to see whether a pair already `found` leads to them.
    """
    states, ways = moves.probability.shape
    if _SAMPLES * ways**2 > CHUNK:
        return 0, 0

    def shared(first: Array, second: Array) -> Array:
        return shares_draws(coupling, moves.place[first] == moves.place[second])

    source, way = np.nonzero(moves.goes_on & (moves.probability > 0))
    order = np.argsort(targets := moves.next_state[source, way])
    source, way, arrivals = source[order], way[order], np.bincount(targets, minlength=states)
    starts = arrivals.cumsum() - arrivals
    first, second = drawn = np.random.default_rng(0).integers(states, size=(2, _SAMPLES))
    owner, reached = np.arange(_SAMPLES), found(first, second)
    for _ in range(_STEPS_BACK):
        check_cancelled()
        sizes = arrivals[first] * arrivals[second] * ~reached[owner]
        sizes *= sizes.cumsum() <= CHUNK
        parent = np.arange(len(sizes)).repeat(sizes)
        within = np.arange(len(parent)) - (sizes.cumsum() - sizes)[parent]
        one, two = np.divmod(within, arrivals[second[parent]])
        one, two = one + starts[first[parent]], two + starts[second[parent]]
        left, right = (source[one], way[one]), (source[two], way[two])
        meet = np.ones(len(parent), dtype=bool)
        for low, high in (moves.action_interval, moves.outcome_interval):
            meet &= interval_overlap(low[left], high[left], low[right], high[right]) > 0
        kept = meet | ~shared(left[0], right[0])
        owner, first, second = owner[parent[kept]], left[0][kept], right[0][kept]
        reached[owner[found(first, second)]] = True

    def least(each: Array) -> int:
        mean = each.mean() - _STANDARD_ERRORS * each.std() / _SAMPLES**0.5
        return int(_SHARE_TRUSTED * max(mean, 0) * states**2 / 2)

    first, second = drawn
    together = moves.together(first, second, shared(first, second))
    return least(reached), least(reached * np.count_nonzero(together, axis=(1, 2)))
