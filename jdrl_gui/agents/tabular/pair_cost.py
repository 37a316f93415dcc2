"""Predicts whether JIPE would finish in a given time, without building its table of pairs.

The prediction counts operations and reads no clock, so it is the same on every machine.
"""

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.markov import Chain
from jdrl_gui.agents.tabular.pair_limits import PairLimits
from jdrl_gui.agents.tabular.pair_table import forced_moves
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.moves import Moves

# On one core of a desktop: to compare two outcomes, and to back up a moment or a transition.
_COMPARISON_SECONDS, _MOMENT_SECONDS, _TRANSITION_SECONDS = 150e-9, 45e-9, 1.5e-9


def seconds_for(comparisons: int, moments: int, transitions: int, iterations: int) -> float:
    """To build a table of pairs, and then to iterate on it."""
    each = _MOMENT_SECONDS * moments + _TRANSITION_SECONDS * transitions
    return _COMPARISON_SECONDS * comparisons + iterations * each


def converges_within(
    seconds: float, problem: Problem, tolerance: float, most_iterations: int
) -> bool:
    """Whether JIPE is expected to reach the `tolerance`, or `most_iterations`, in that time."""
    table = problem.table
    assert problem.policy is not None
    policy = problem.policy.probabilities(table.states)
    limits, iterations = PairLimits(table, policy), 0

    def fits(pairs: int, transitions: int) -> bool:
        moments = pairs + policy.size * policy.shape[1]
        return seconds_for(limits.comparisons(pairs), moments, transitions, iterations) <= seconds

    # Iteration k changes a moment in proportion to γᵏ times the probability of lasting k steps.
    chain, weights = Chain.of(problem), np.ones(table.size)
    onward = chain.matrix(chain.discount)
    while iterations < most_iterations and weights.max() > tolerance:
        check_cancelled()
        weights, iterations = onward @ weights, iterations + 1
        if not fits(0, limits.forks):
            return False
    every_pair = table.size * (table.size + 1) // 2
    if fits(every_pair, limits.comparisons(every_pair)):
        return True
    from jdrl_gui.agents.tabular.pair_counting import growing_counts  # numba is slow to import

    moves = forced_moves(table), Moves(table, table.states, policy)
    return all(fits(*counts) for counts in growing_counts(*moves, problem.coupling))
