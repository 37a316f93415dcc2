import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.agents.deep.autograd.c51 import project
from jdrl_gui.laws.categorical import CategoricalLaw
from tests.oracles import EXACT

ATOMS = torch.tensor([0.0, 1.0, 2.0, 3.0], dtype=torch.float64)
CHANCES = torch.tensor([[0.1, 0.2, 0.3, 0.4]], dtype=torch.float64)


@pytest.mark.parametrize(
    ("reward", "discount", "expected"),
    [
        (0.0, 1.0, [0.1, 0.2, 0.3, 0.4]),  # every target lands on an atom
        (1.0, 1.0, [0.0, 0.1, 0.2, 0.7]),  # and one beyond the top
        (1.25, 0.0, [0.0, 0.75, 0.25, 0.0]),  # terminal, between atoms
        (2.0, 0.0, [0.0, 0.0, 1.0, 0.0]),  # terminal, on an atom
        (3.0, 0.0, [0.0, 0.0, 0.0, 1.0]),  # terminal, on the last atom
        (-50.0, 0.9, [1.0, 0.0, 0.0, 0.0]),
        (50.0, 0.9, [0.0, 0.0, 0.0, 1.0]),
    ],
)
def test_the_projection_keeps_all_the_mass(reward, discount, expected):
    assert_allclose(
        project(reward + discount * ATOMS[None], CHANCES, ATOMS)[0], expected, atol=1e-15
    )


@given(st.floats(0, 1), st.floats(0, 1))
def test_the_projection_keeps_the_mean_of_a_target_within_the_support(share, discount):
    values = share * 3 * (1 - discount) + discount * ATOMS[None]
    mean = project(values, CHANCES, ATOMS) @ ATOMS
    assert mean.item() == pytest.approx((values * CHANCES).sum().item())


def test_the_joint_answers_assume_independence():
    law = CategoricalLaw(np.array([0.0, 2.0]), np.array([[0.5, 0.5], [0.75, 0.25]]))
    assert law.variance.tolist() == [1, 0.75]
    assert np.isnan(law.correlation[0, 1])
    assert law.superiority[0, 1] == 0.5 * 0.75 + (0.5 * 0.75 + 0.5 * 0.25) / 2
    x = np.linspace(-8, 10, 400)
    assert law.density(0, 1, x[None], x[:, None]).sum() * (x[1] - x[0]) ** 2 == pytest.approx(
        1, abs=1e-3
    )


@pytest.mark.filterwarnings("error")
def test_it_learns_the_gridworlds_marginals_and_claims_no_correlation(jdrl):
    run = {"policy": "default", "steps": 60_000, "settings": {"environments": 64}, "out": "run"}
    law, exact = jdrl_gui.train("windy-gridworld", "c51", **run).law(), EXACT["windy-gridworld"]
    assert_allclose(law.mean, exact["shared"]["mean"], rtol=0.015)
    assert_allclose(law.std, np.sqrt(exact["shared"]["variance"]), rtol=0.2)
    report = jdrl("inspect", "run", "--json")[1]
    assert '"shape": "independent-marginals"' in report
    assert '"correlation": [[1.0, null' in report
    assert "assumed independent" in jdrl("inspect", "run")[1]


def test_a_support_that_is_too_narrow_is_reported(jdrl):
    with pytest.warns(UserWarning, match="piled up on the edge atom at 5.*Raise v_max"):
        jdrl_gui.train("CartPole-v1", "c51", steps=3000, settings={"v_max": 5}, out="run")
    assert "Raise v_max" in jdrl("inspect", "run", "--json")[1]
    with pytest.raises(jdrl_gui.JdrlError, match="must be below v_max"):
        jdrl_gui.train("CartPole-v1", "c51", settings={"v_min": 6, "v_max": 5})
