"""Sparse linear equations. scipy is imported late, as a checkpoint opens faster without it."""

from functools import cache
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled

# The LU factors of a large, well-mixed chain fill in. Such a chain converges in few iterations
# unless the discount is near 1, and then a Krylov method finds its few slow modes quickly.
_MOST_FACTORED_AT_ONCE, _MOST_ITERATIONS = 3000, 3000
_MOST_FILL = 50_000_000  # states × transitions, as a dense chain fills in sooner
_KRYLOV_ITERATIONS = 800, 880, 960


def transition_matrix(weights: Array, next_state: Array) -> Any:
    """[states, states], from the transitions [states, ways] out of each state."""
    from scipy import sparse

    count, used = len(weights), weights != 0
    places = np.nonzero(used)[0], next_state[used]
    return sparse.csr_array((weights[used], places), (count, count))


def fixed_point(
    matrix: Any, constant: Array, guess: Array | None = None, tolerance: float = 0.0
) -> Array:
    """x = constant + matrix @ x, for a vector or the columns of a matrix.

    A large system is iterated from the `guess`, until no entry changes by more than `tolerance`.
    """
    from scipy import sparse
    from scipy.sparse.linalg import bicgstab, splu

    @cache
    def system() -> Any:
        return sparse.eye_array(len(constant), format="csc") - sparse.csc_array(matrix)

    if len(constant) > _MOST_FACTORED_AT_ONCE or len(constant) * matrix.nnz > _MOST_FILL:
        rows, found = sparse.csr_array(matrix), constant if guess is None else guess
        for iteration in range(_MOST_ITERATIONS):
            before, found = found, constant + rows @ found
            if iteration % 8:
                continue
            check_cancelled()
            change = found - before
            if (abs(change) <= tolerance + 1e-15 * (abs(found) + abs(constant))).all():
                return np.asarray(found)
            if iteration in _KRYLOV_ITERATIONS and found.ndim == 1:
                scale = abs(change).max()  # BiCGSTAB's test for a breakdown is absolute
                with np.errstate(all="ignore"):
                    rest, failed = bicgstab(system(), change / scale, rtol=1e-10, maxiter=100)
                found = found if failed else before + scale * rest
    return np.asarray(splu(system()).solve(constant))
