"""Refine, against exact solutions and plain loops."""

from pathlib import Path

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.agents.refining.branches import Branches
from jdrl_gui.agents.refining.losses import quantile_loss
from jdrl_gui.agents.refining.replay import Replay
from jdrl_gui.agents.tabular.jipe import exact_moments
from jdrl_gui.runs.preparing import prepare

TINY = {"width": 8, "layers": 1, "particles": 4, "batch_size": 12}
# From the start, "safe" and "bold" toss one coin, and "contrary" reads it the other way.
COINS = """state,action,probability,next_state,reward
start,safe,0.5,toss,1
start,safe,0.5,toss,0
start,bold,0.5,toss,3
start,bold,0.5,end,-1
start,contrary,0.5,toss,0
start,contrary,0.5,toss,2
toss,safe,0.25,end,2
toss,safe,0.75,end,0
"""


def played(problem, rounds, capacity=10**6, length=40):
    branches = Branches(problem, 64, 0.5, 100, length, np.random.default_rng(0))
    replay, steps = Replay(capacity, problem.gamma), 0
    for _ in range(rounds):
        moves = branches.step()
        replay.add(moves, moves.states)
        steps += moves.cost
    return replay, steps


@pytest.mark.parametrize("coupling", ["shared", "same-state", "first-step"])
def test_the_forks_returns_have_the_exact_joint_moments(coupling):
    request = {"env": "windy-gridworld", "agent": "refine", "gamma": 0.8, "coupling": coupling}
    problem = prepare(request | {"policy": "uniform"}).problem
    replay, _ = played(problem, 300, length=25)
    rows, targets = replay.sample_forks(40_000, 25, np.random.default_rng(1))
    assert targets.discounts.max() == pytest.approx(0.8**25)
    states = replay.inputs(rows)
    laws = exact_moments(problem).laws(states)
    errors = targets.rewards - laws.mean
    assert_allclose(errors.mean(0), 0, atol=0.05 * laws.std.mean())
    found, exact = errors.T @ errors / len(rows), laws.covariance.mean(0)
    assert_allclose(found, exact, atol=0.08 * exact.max())


def test_merged_branches_are_played_once():
    request = {"env": "windy-gridworld", "agent": "refine", "policy": "uniform"}
    assert played(prepare(request).problem, 50)[1] <= 50 * 64 * (9 + 3)  # its states, and a fork
    assert played(prepare(request | {"coupling": "first-step"}).problem, 50)[1] > 50 * 64 * 12


def test_a_replay_that_has_wrapped_around_gives_the_same_returns():
    problem = prepare({"env": "gusty-cartpole", "agent": "refine", "policy": "uniform"}).problem
    whole, wrapped = (played(problem, 60, each, 5)[0] for each in (10**6, 3000))
    reloaded = Replay(2000, problem.gamma)
    reloaded.load_state_dict(wrapped.state_dict())
    rows, targets = whole.sample_forks(50_000, 5, np.random.default_rng(0))
    known = dict(zip(rows.tolist(), targets.rewards.tolist(), strict=True))
    for replay in (wrapped, reloaded):
        rows, targets = replay.sample_forks(100, 5, np.random.default_rng(1))
        assert len(rows) == 100
        assert len(replay) < len(whole)
        assert targets.rewards.tolist() == [known[each] for each in rows.tolist()]
        assert_array_equal(replay.inputs(targets.tails), whole.inputs(targets.tails))


def test_the_quantile_loss_has_the_gradient_of_the_pinball_loss():
    particles, targets = torch.randn(2, 3, 7, generator=torch.Generator().manual_seed(0))
    particles.requires_grad_()
    misses = targets[:, None] - particles.sort().values[..., None]
    levels = (torch.arange(7)[:, None] + 0.5) / 7
    pinball = 2 * (misses * (levels - (misses < 0).float())).mean((1, 2))
    found, expected = (
        torch.autograd.grad(each.sum(), particles)[0]
        for each in (quantile_loss(particles, targets), pinball)
    )
    assert_allclose(found, expected, atol=1e-6)


def test_it_learns_the_exact_distribution_of_a_small_mdp():
    Path("coins.csv").write_text(COINS)
    exact = jdrl_gui.train("coins.csv", "jipe", gamma=0.9)
    settings = {"width": 32, "layers": 1, "batch_size": 120, "steps_per_update": 40}
    settings |= {"particles": 32, "environments": 64, "fork_rate": 1, "learning_rate": 0.02}
    law = jdrl_gui.refine(exact, steps=50_000, settings=settings).law("start")
    true = exact.law("start")
    # Rounding differs between CPUs and acts as another seed, so these allow for any seed.
    assert_allclose(law.mean, true.mean, atol=0.15)
    assert_allclose(law.std, true.std, rtol=0.2)
    assert_allclose(law.correlation, true.correlation, atol=0.2)  # 0.67, 0.09 and -0.66
    for action in range(3):
        assert law.marginal(action).distance(true.marginal(action)) < 0.2 * true.std[action]
    assert law.gap(0, 2).distance(true.gap(0, 2)) < 0.2 * true.gap(0, 2).std


def test_the_policy_and_the_stored_episode_stay_as_they_were(jdrl):
    source = jdrl_gui.load("example:cartpole")
    flags = [f"--set={name}={value}" for name, value in TINY.items()]
    assert jdrl("refine", "example:cartpole", "--out=run", "--steps=600", *flags)[0] == 0
    again = jdrl_gui.refine("run", steps=300, settings=TINY)
    for refined in (jdrl_gui.load("run"), again):
        assert refined.settings["agent"] == "refine"
        assert len(refined._snapshot.setup.inputs) == 1
        assert_array_equal(refined.evaluate(3), source.evaluate(3))
        episode, states = refined._snapshot.episode, np.random.default_rng(0).normal(size=(99, 4))
        assert_array_equal(episode.states, source._snapshot.episode.states)
        assert_array_equal(*(x._snapshot.policy.probabilities(states) for x in (refined, source)))


def test_a_lone_checkpoint_goes_on_from_its_weights():
    refined = jdrl_gui.refine("example:gusty-cartpole", steps=600, settings=TINY)
    refined.save("lone.jdrl")
    with pytest.warns(UserWarning, match="refilled"):
        longer = jdrl_gui.resume("lone.jdrl", steps=900, settings={"learning_rate": 1e-9})
    assert_allclose(longer.law().mean, refined.law().mean, atol=1e-3)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (lambda: jdrl_gui.versus("bandit", ["uniform", "optimal"]), "compares several"),
        (lambda: jdrl_gui.load("uniform", "Pendulum-v1"), "discrete actions"),
        (lambda: jdrl_gui.load("optimal", "FrozenLake-v1", horizon=8), "steps left"),
        (lambda: jdrl_gui.load("example:ventures"), "return so far"),
    ],
)
def test_a_policy_that_it_cannot_describe_is_refused(source, message):
    with pytest.raises(JdrlError, match=message):
        jdrl_gui.refine(source(), out="run")
    assert not Path("run").exists()
