import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdrl_gui.base import linear


@pytest.mark.parametrize("gamma", [0.9, 0.999, 0.999999])
def test_a_well_mixed_chain_is_solved_at_any_discount_without_factoring(gamma, monkeypatch):
    monkeypatch.setattr(linear, "_MOST_FACTORED_AT_ONCE", 0)
    monkeypatch.setattr("scipy.sparse.linalg.splu", None)
    rng = np.random.default_rng(0)
    weights, rewards = gamma * rng.dirichlet(np.ones(3), 500), rng.normal(size=500)
    matrix = linear.transition_matrix(weights, rng.integers(500, size=(500, 3)))
    expected = np.linalg.solve(np.eye(500) - matrix.toarray(), rewards)
    assert_allclose(linear.fixed_point(matrix, rewards), expected, rtol=1e-8)


def test_a_chain_that_mixes_slowly_is_solved_too():
    """Each step pays 1 and moves one state on, so a state's value is its distance from the end."""
    states = np.arange(5000)
    matrix = linear.transition_matrix(1.0 * (states > 0)[:, None], (states - 1).clip(0)[:, None])
    assert_allclose(linear.fixed_point(matrix, np.ones(5000)), states + 1, rtol=1e-12)
