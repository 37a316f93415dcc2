"""Networks trained here and now, on environments whose answers are known."""

from pathlib import Path

import gymnasium
import pytest
from numpy.testing import assert_allclose

import jdrl_gui

pytestmark = pytest.mark.usefixtures("few_evaluations")


def score_in_gymnasium(checkpoint, episodes):
    env, total = gymnasium.make("CartPole-v1"), 0.0
    for seed in range(episodes):
        (seen, _), over = env.reset(seed=seed), False
        while not over:
            seen, reward, fell, cut, _ = env.step(int(checkpoint.law(seen).mean.argmax()))
            total, over = total + reward, fell or cut
    return total / episodes


@pytest.mark.parametrize("agent", ["joint-gmm", "joint-particles", "c51"])
def test_a_short_run_keeps_gymnasiums_own_pole_up_far_longer_than_chance(agent):
    """Random play lasts 22 steps."""
    checkpoint = jdrl_gui.train(
        "CartPole-v1", agent, steps=5000, settings={"environments": 12, "batch_size": 64}
    )
    assert score_in_gymnasium(checkpoint, 3) > 80
    assert checkpoint.curves["greedy_return"][-1] > 80


def test_the_cramer_distance_alone_finds_a_gaussians_moments():
    """At discount 0 the bandit's return is its reward, whose law a mixture can match exactly."""
    settings = {"environments": 64, "batch_size": 128, "width": 16, "moment_weight": 0}
    law = jdrl_gui.train(
        "bandit", "joint-gmm", policy="default", gamma=0, steps=20_000, settings=settings
    ).law()
    assert_allclose(law.mean, [0, 0.2], atol=0.05)
    assert_allclose(law.covariance, [[0.8, 0.6], [0.6, 1]], atol=0.08)


@pytest.mark.parametrize(("coupling", "ties"), [("shared", 0.7), ("first-step", 0.5)])
def test_particles_learn_atoms_and_ties_that_come_from_two_different_next_states(coupling, ties):
    """Each action leads to its own state, which pays 1 with chance 0.5 or 0.8.

    On one draw they tie 70% of the time, and on two 0.5 × 0.8 + 0.5 × 0.2.
    """
    rows = "s,a,1,x,0\ns,b,1,y,0\n" + "".join(
        f"{state},{action},{chance},end,1\n{state},{action},{1 - chance:.1f},end,0\n"
        for state, chance in (("x", 0.5), ("y", 0.8))
        for action in "ab"
    )
    Path("two.csv").write_text("state,action,probability,next_state,reward\n" + rows)
    settings = {"environments": 64, "batch_size": 128, "width": 16, "particles": 20, "n_step": 1}
    settings |= {"learning_rate": 0.01, "embedding": 4}
    run = {"policy": "uniform", "coupling": coupling, "gamma": 1, "steps": 50_000}
    law = jdrl_gui.train("two.csv", "joint-particles", settings=settings, **run).law()
    assert_allclose([law.marginal(action).cdf(0.2) for action in (0, 1)], [0.5, 0.2], atol=0.06)
    assert law.gap(0, 1).cdf(0.2) - law.gap(0, 1).cdf(-0.2) == pytest.approx(ties, abs=0.08)
