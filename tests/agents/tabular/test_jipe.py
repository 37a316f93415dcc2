import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.agents.agent import Budget, Problem
from jdrl_gui.agents.tabular.jipe import Jipe
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.evaluation.rollouts import roll_out
from tests.oracles import COUPLINGS, EXACT, random_mdp, solve_moments


def problem_of(table, policy, gamma, coupling):
    names = [f"action {index}" for index in range(policy.shape[1])]
    task = FiniteSimulator(table, names, np.eye(len(table))[0])
    return Problem(task, Policy.from_table(policy), coupling, gamma)


def converged(problem):
    agent = Jipe(problem, None, Budget(100_000))
    while agent.progress < 1:
        agent.advance()
    return Jipe.model(problem, None, agent.arrays())


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("env", ["bandit", "windy-gridworld"])
def test_the_papers_tables(env, coupling):
    checkpoint = jdrl_gui.train(env, "jipe", coupling=coupling)
    assert checkpoint.source == "exact"
    for name, expected in EXACT[env][coupling].items():
        assert_allclose(getattr(checkpoint.law(), name), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize("coupling", COUPLINGS)
@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(2, 4), st.floats(0, 0.97))
def test_any_mdp_agrees_with_a_linear_solve(coupling, seed, states, actions, gamma):
    table, policy = random_mdp(seed, states, actions)
    model = converged(problem_of(table, policy, gamma, coupling))
    mean, covariance = solve_moments(table, policy, gamma, coupling)
    assert model.exact
    assert_allclose(model.mean, mean, rtol=0, atol=1e-8)
    assert_allclose(model.covariance, covariance, rtol=0, atol=1e-8)


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("seed", range(3))
def test_rollouts_agree_within_their_sampling_error(coupling, seed):
    problem = problem_of(*random_mdp(seed, 4, 3), 0.9, coupling)
    exact = converged(problem).laws(np.array([0]))[0]
    sampled = roll_out(problem, np.array(0), 10_000, np.random.default_rng(seed))
    assert (abs(sampled.mean - exact.mean) <= 4 * sampled.mean_error + 1e-9).all()
    off = abs(sampled.correlation - exact.correlation) - 4 * sampled.correlation_error
    assert np.nanmax(off) <= 1e-9
    assert (np.isnan(sampled.correlation) == np.isnan(exact.correlation)).all()


def test_after_k_sweeps_the_moments_are_those_of_k_rewards():
    checkpoint = jdrl_gui.train("bandit", "jipe", steps=2)
    assert checkpoint.source == "learned"
    # The first reward, then one pull of the second arm (mean 0.2, variance 1) at discount 0.9.
    assert_allclose(checkpoint.law().mean, [0.18, 0.38])
    assert_allclose(checkpoint.law().covariance, np.array([[0.8, 0.6], [0.6, 1.0]]) + 0.81)


@pytest.mark.parametrize("env", ["bandit", "windy-gridworld"])
def test_the_changes_fall_at_least_as_fast_as_theorem_1_says(env):
    curves = jdrl_gui.train(env, "jipe").curves
    for name in ("mean", "second_moment"):
        assert (curves[f"{name}_change"] <= curves[f"{name}_bound"] + 1e-12).all()


def test_a_return_that_does_not_vary_has_no_correlation():
    law = jdrl_gui.train("windy-gridworld", "jipe", env_args={"wind": 0}).law()
    assert_allclose(law.mean, [0.95**3, 0.95**4, 0.95**3, 0.95**4])
    assert (law.variance == 0).all()
    assert np.isnan(law.correlation).all()
    assert law.superiority[0].tolist() == [0.5, 1, 0.5, 1]


def test_discount_1_needs_a_policy_that_ends():
    assert_allclose(jdrl_gui.train("windy-gridworld", "jipe", gamma=1).law().mean, 1)
    with pytest.raises(jdrl_gui.JdrlError, match="ends every episode, and from state 0"):
        jdrl_gui.train("bandit", "jipe", gamma=1)
