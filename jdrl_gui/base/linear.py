"""Sparse linear equations. scipy is imported late, as a checkpoint opens faster without it."""

from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array

# Factors of a large, well mixed chain fill in, and such a chain settles in few sweeps.
_MOST_FACTORED_AT_ONCE, _MOST_SWEEPS = 3000, 3000


def transition_matrix(weights: Array, next_state: Array) -> Any:
    """[states, states], from the ways [states, ways] out of each."""
    from scipy import sparse

    count, used = len(weights), weights != 0
    places = np.nonzero(used)[0], next_state[used]
    return sparse.csr_array((weights[used], places), (count, count))


def fixed_point(
    matrix: Any, constant: Array, guess: Array | None = None, tolerance: float = 0.0
) -> Array:
    """x = constant + matrix @ x, for a vector or the columns of a matrix.

    A large system is swept from the `guess`, until no entry changes by more than the `tolerance`.
    """
    from scipy import sparse
    from scipy.sparse.linalg import splu

    if len(constant) > _MOST_FACTORED_AT_ONCE:
        rows, found = sparse.csr_array(matrix), constant if guess is None else guess
        for sweep in range(_MOST_SWEEPS):
            before, found = found, constant + rows @ found
            if (
                sweep % 8 == 0
                and (abs(found - before) <= tolerance + 1e-15 * (abs(found) + abs(constant))).all()
            ):
                return np.asarray(found)
    system = sparse.eye_array(len(constant), format="csc") - sparse.csc_array(matrix)
    return np.asarray(splu(system).solve(constant))
