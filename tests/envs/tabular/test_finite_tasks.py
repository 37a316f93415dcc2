"""Gymnasium's toy-text environments, and the ways to name a policy."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.preparing import prepare
from tests.oracles import COUPLINGS, EXACT


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_frozen_lake_under_its_optimal_policy(coupling):
    law = jdrl_gui.train("FrozenLake-v1", "jipe", coupling=coupling).law()
    for name, expected in EXACT["FrozenLake-v1"][coupling].items():
        assert_allclose(getattr(law, name), expected, rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("env", "options"),
    [
        ("FrozenLake8x8-v1", {}),
        (
            "FrozenLake-v1",
            {"desc": ["SFF", "FHG"], "success_rate": 0.6, "reward_schedule": (5, -1, 0)},
        ),
        ("CliffWalking-v1", {}),
        ("CliffWalkingSlippery-v1", {}),
        ("Taxi-v4", {"is_rainy": True}),
    ],
)
def test_the_same_uniform_gives_gymnasiums_step(env, options):
    ours = prepare({"env": env, "agent": "c51", "env_args": options}).simulator
    theirs = gymnasium.make(env, **options).unwrapped
    state, _ = theirs.reset(seed=0)
    for step, action in enumerate(np.random.default_rng(0).integers(len(ours.actions), size=1500)):
        theirs.np_random, twin = np.random.default_rng(step), np.random.default_rng(step)
        outcome = ours.step(
            np.array([state]), np.array([action]), twin.random((1, ours.draw_count))
        )
        state, reward, ended, *_ = theirs.step(action)
        assert tuple(part[0] for part in outcome) == (state, reward, ended)
        assert ours.is_terminal(outcome.states)[0] == ended
        state = theirs.reset()[0] if ended else state


def test_the_cliffs_optimal_walk_takes_13_steps():
    checkpoint = jdrl_gui.train("CliffWalking-v1", "jipe", gamma=1)
    assert checkpoint.law().mean.tolist() == [-13, -113, -14, -14]


def test_the_uniform_policy_on_the_bandit():
    law = jdrl_gui.train("bandit", "jipe", policy="uniform").law()
    # A later reward has mean 0.1 and variance 0.9 + 0.1², and both branches get the same one.
    later = 0.91 * 0.81 / (1 - 0.81)
    assert_allclose(law.mean, [0.9, 1.1])
    assert_allclose(law.covariance, np.array([[0.8, 0.6], [0.6, 1.0]]) + later)


def test_a_checkpoint_as_the_policy_travels_with_the_run():
    source = jdrl_gui.train("FrozenLake-v1", "jipe", out="source")
    jdrl_gui.train("FrozenLake-v1", "jipe", policy="source", out="run")
    Path("source").rename("gone")
    assert_allclose(jdrl_gui.load("run").law(9).covariance, source.law(9).covariance)
    with pytest.raises(JdrlError, match="made on FrozenLake-v1, whose states or actions differ"):
        jdrl_gui.train("bandit", "jipe", policy="gone")


def test_a_learned_controller_as_the_policy(cartpole):
    evaluated = jdrl_gui.train("CartPole-v1", "c51", policy="example:cartpole", steps=8)
    assert_allclose(evaluated.rollouts([0, 0, 0.1, 1]).mean, cartpole.rollouts([0, 0, 0.1, 1]).mean)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (
            "windy-gridworld",
            {"size": 101},
            r"10,201 states.*10,000\. Use the monte-carlo or joint-gmm agent",
        ),
        ("Taxi-v4", {"fickle_passenger": "true"}, "Taxi's transition table leaves out"),
        ("FrozenLake-v1", {"desc": "SF,G"}, "rows of equal length"),
        ("FrozenLake-v1", {"slippery": "false"}, "Did you mean 'is_slippery'"),
        ("nowhere.csv", {}, "Cannot read nowhere.csv"),
    ],
)
def test_refusals(env, options, message):
    with pytest.raises(JdrlError, match=message):
        jdrl_gui.train(env, "jipe", env_args=options)


@pytest.mark.parametrize("actions", [["stay"], ["stay", "wait"]])
@pytest.mark.parametrize("agent", RUN_KINDS)
def test_a_time_limit_does_not_end_an_unlimited_return(agent, actions):
    rows = "".join(f"here,{action},1,here,1\n" for action in actions)
    Path("loop.csv").write_text("state,action,probability,next_state,reward\n" + rows)
    run = {
        "gamma": 0.9,
        "horizon": "unlimited",
        "env_args": {"time_limit": 5},
        "steps": 8000 if RUN_KINDS[agent].is_deep else 100_000,
    } | ({"steps": 500} if agent == "improve" else {})
    checkpoint = jdrl_gui.train("loop.csv", agent, **run)
    assert_allclose(checkpoint.law().mean, 10, rtol=0.01)
    assert_allclose(checkpoint.rollouts().mean, 10, rtol=1e-4)
    assert checkpoint.evaluate(1, horizon="episode").tolist() == [5]


def test_a_lake_of_one_column():
    lake = {"desc": "S,F,G", "is_slippery": False}
    law = jdrl_gui.train("FrozenLake-v1", "jipe", gamma=0.5, env_args=lake).law()
    assert_allclose(law.mean, [0.25, 0.5, 0.25, 0.25])
