"""Exact moments under a finite horizon, against a dense solve of the MDP written out in time."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from jdrl_gui.agents.markov import action_moments
from jdrl_gui.agents.tabular.jipe import exact_moments
from jdrl_gui.base import induction
from jdrl_gui.envs.table import Entry
from tests.agents.tabular.test_jipe import problem_of
from tests.oracles import COUPLINGS, random_mdp, solve_moments


def written_out(table, horizon):
    """State t × S + s is state s after t steps. The last step ends the episode."""
    size, last = len(table), horizon - 1
    return [
        [
            [Entry(p, min(t + 1, last) * size + s, r, ends or t == last) for p, s, r, ends in each]
            for each in row
        ]
        for t in range(horizon)
        for row in table
    ]


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("gamma", [0.8, 1])
def test_each_horizon_agrees_with_a_linear_solve(coupling, gamma):
    table, policy = random_mdp(1, 3, 2)
    problem = problem_of(table, policy, gamma, coupling)
    means, covariances = solve_moments(
        written_out(table, 4), np.tile(policy, (4, 1)), gamma, coupling
    )
    for horizon in (3, 4, 1, 2):
        rows = 3 * (4 - horizon) + np.arange(3)
        posed = replace(problem, horizon=horizon)
        law, (mean, variance) = exact_moments(posed).laws(np.arange(3)), action_moments(posed)
        assert_allclose([law.mean, mean], [means[rows]] * 2, atol=1e-10)
        assert_allclose(law.covariance, covariances[rows], atol=1e-10)
        assert_allclose(variance, np.diagonal(covariances[rows], axis1=1, axis2=2), atol=1e-10)
        whole = exact_moments(replace(posed, per_action=False)).means(np.arange(3))
        assert_allclose(whole[:, 0], (policy * means[rows]).sum(1), atol=1e-10)


@pytest.mark.parametrize("most_bytes", [0, 10**7])
def test_an_endless_policy_at_discount_1_sums_its_coin_tosses(most_bytes, monkeypatch):
    monkeypatch.setattr(induction, "_MOST_BYTES", most_bytes)
    toss = [Entry(0.5, 0, 0, False), Entry(0.5, 0, 2, False)]
    problem = problem_of([[toss, toss]], np.array([[1.0, 0.0]]), 1, "shared")
    for horizon in (50, 49, 7, 0, 61):
        posed = replace(problem, horizon=horizon)
        law = exact_moments(posed).laws(np.array([0]))
        for found in (law.mean, law.covariance, *action_moments(posed)):
            assert_allclose(found, horizon, atol=1e-9)


def test_a_horizon_too_long_to_matter_gives_the_unlimited_moments():
    problem = problem_of(*random_mdp(0, 4, 2), 0.9, "shared")
    posed = replace(problem, horizon=10**9)
    assert_allclose(action_moments(posed), action_moments(problem), atol=1e-10)
    assert_allclose(exact_moments(posed).covariance, exact_moments(problem).covariance, atol=1e-10)
