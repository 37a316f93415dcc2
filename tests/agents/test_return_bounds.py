from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.return_bounds import implied_bounds, known_bounds
from jdrl_gui.runs.preparing import prepare

INF = np.inf


@pytest.mark.parametrize(
    ("ongoing", "final", "gamma", "bounds"),
    [
        ([1], [1], 0.95, (1, 20)),
        ([-1], [], 0.99, (-100, -1)),
        ([0], [-5, 100], 0.9, (-5, 100)),
        ([-2, 3], [100], 0.9, (-20, 100)),
        ([0, 1], [-4], 1, (-4, INF)),
        ([0], [0, 1], 1, (0, 1)),
    ],
)
def test_only_a_reward_that_does_not_end_the_episode_can_be_repeated(ongoing, final, gamma, bounds):
    assert_allclose(implied_bounds(np.array(ongoing), np.array(final), gamma), bounds)


@pytest.mark.parametrize(
    ("env", "bounds"),
    [("FrozenLake-v1", (0, 1)), ("CliffWalkingSlippery-v1", (-2000, -1)), ("bandit", (-INF, INF))],
)
def test_a_table_gives_its_bounds_before_any_play(env, bounds):
    problem = prepare({"env": env, "agent": "c51", "gamma": 0.95}).problem
    assert_allclose(known_bounds(problem), bounds)


@pytest.mark.parametrize("agent", ["joint-particles", "joint-gmm"])
@pytest.mark.parametrize(
    ("env", "bounds"), [("gusty-cartpole", (1, 20)), ("FrozenLake-v1", (0, 1))]
)
def test_no_learned_return_is_impossible(few_evaluations, agent, env, bounds):
    run = {"gamma": 0.95, "steps": 4000, "settings": {"environments": 16, "batch_size": 32}}
    jdrl_gui.train(env, agent, **run).save("run.jdrl")
    snapshot = jdrl_gui.load("run.jdrl")._snapshot
    states = snapshot.episode.states[:-1]
    laws, reached = snapshot.model.laws(states), False
    assert_allclose(laws.mean, snapshot.model.means(states), atol=1e-5)
    for row in range(len(states)):
        one = laws[row].marginal(0)
        assert (one.probability_below(bounds[0]), one.cdf(float(bounds[1]))) == (0, 1)
        reached |= np.isclose(one.steps.values[[0, -1]], bounds).any()
    assert reached


def test_bounds_from_play_widen_with_a_new_reward_and_outlast_a_restart():
    request = {"env": "tests.cases.return_ranges:Corridor", "agent": "joint-particles"}
    request |= {"gamma": 0.5, "processes": 0, "env_args": {"length": 3, "wage": 1, "prize": 50}}
    setup = prepare(request | {"settings": {"batch_size": 16, "particles": 8}})
    agent, again = (setup.new_agent(Budget(2000)) for _ in range(2))

    def bounds(of):
        return of.model(setup.problem, setup.agent_settings, of.arrays()).bounds

    assert bounds(agent) == (-INF, INF)
    agent.advance()
    assert bounds(agent) == (0, 2)
    while agent.step < 800:
        agent.advance()
    again.restart(agent.step, agent.arrays())
    again.advance()
    assert bounds(agent) == bounds(again) == (0, 51)


def test_an_infinite_bound_survives_a_checkpoint(few_evaluations):
    rows = "s,a,0.5,s,1\ns,a,0.5,end,0\ns,b,1,end,2\n"
    Path("on.csv").write_text("state,action,probability,next_state,reward\n" + rows)
    jdrl_gui.train("on.csv", "joint-gmm", policy="uniform", gamma=1, steps=64).save("run.jdrl")
    assert jdrl_gui.load("run.jdrl").law().bounds == (0, INF)
