"""An .npz that lists each action's outcomes, in the order in which actions share them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui


def bet():
    """Each action pays 4 with probability 1/4, and never when the other does."""
    outcomes = np.zeros((2, 2, 2, 4))
    outcomes[0, 0] = (0.25, 1, 4, 0), (0.75, 1, 0, 0)
    outcomes[0, 1] = (0.75, 1, 0, 0), (0.25, 0, 4, 1)
    return outcomes


def test_their_order_sets_the_covariance():
    np.savez("bet.npz", outcomes=bet())
    law = jdrl_gui.train("bet.npz", "jipe").law()
    assert_allclose(law.mean, [1, 1])
    assert_allclose(law.covariance, [[3, -1], [-1, 3]])


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        (0, 0.3, "sum to probability 1"),
        (1, 2, "lead to states"),
        (1, -1, "lead to states"),
        (1, 0.5, "lead to states"),
        (2, 1e13, "beyond the limit"),
        (3, np.nan, "finite"),
    ],
)
def test_a_bad_outcome_is_refused(field, value, cause):
    outcomes = bet()
    outcomes[0, 0, 0, field] = value
    np.savez("bet.npz", outcomes=outcomes)
    with pytest.raises(jdrl_gui.JdrlError, match=cause):
        jdrl_gui.train("bet.npz", "jipe")
