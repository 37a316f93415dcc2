"""The dynamics of the environments that are written here, and how their branches share draws."""

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.deep.experience.collector import Collector
from jdrl_gui.envs.classic.cartpole import CartPole
from jdrl_gui.envs.draws import choose, coupled_draws
from jdrl_gui.runs.preparing import prepare
from tests.oracles import COUPLINGS

OURS = [
    "bandit",
    "windy-gridworld",
    "CartPole-v1",
    "gusty-cartpole",
    "tamar-chain",
    "MountainCar-v0",
]


def simulator_of(env, **env_args):
    return prepare({"env": env, "agent": "joint-gmm", "env_args": env_args}).simulator


@pytest.mark.parametrize("env", OURS)
def test_a_branch_at_every_step_leaves_2000_steps_bit_identical(env):
    simulator = simulator_of(env)
    actions = np.random.default_rng(0).integers(len(simulator.actions), size=(2000, 1))

    def trajectory(branching):
        rng, aside = np.random.default_rng(1), np.random.default_rng(2)
        state, record = simulator.start(1, rng), []
        for action in actions:
            draws = rng.random((1, simulator.draw_count))
            branch = state
            for _ in range(3 * branching):
                other = aside.integers(len(simulator.actions), size=1)
                branch = simulator.step(branch, other, aside.random(draws.shape)).states
            outcome = simulator.step(state, action, draws)
            record.append([part.tobytes() for part in outcome])
            state = simulator.start(1, rng) if outcome.terminated[0] else outcome.states
        return record

    assert trajectory(branching=True) == trajectory(branching=False)


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize("env", OURS)
def test_the_shadow_branch_never_changes_the_main_one(env, coupling):
    simulator = simulator_of(env)
    policy = simulator.uniform_policy

    def main_branch(continuation):
        problem = Problem(simulator, None, coupling, 0.9)
        collector = Collector(problem, 1, continuation, 0.5, np.random.default_rng(3))
        steps = [collector.step(policy, 0.2) for _ in range(2000)]
        return [[part[:, 0].tobytes() for part in step[:5]] for step in steps]

    assert main_branch(0.0) == main_branch(None)


@pytest.mark.parametrize("env", OURS)
def test_a_batch_steps_as_its_rows_do(env):
    simulator, rng = simulator_of(env), np.random.default_rng(4)
    states, draws = simulator.start(20, rng), rng.random((20, simulator.draw_count))
    actions = rng.integers(len(simulator.actions), size=20)
    together = simulator.step(states, actions, draws)
    for row in range(20):
        alone = simulator.step(states[[row]], actions[[row]], draws[[row]])
        for whole, part in zip(together, alone, strict=True):
            assert_allclose(whole[row], part[0], rtol=1e-13)


@pytest.mark.parametrize("env", ["CartPole-v1", "MountainCar-v0"])
def test_the_physics_are_gymnasiums(env):
    theirs, ours = gymnasium.make(env).unwrapped, simulator_of(env)
    theirs.reset(seed=0)
    endings = 0
    for action in np.random.default_rng(5).integers(len(ours.actions), size=4000):
        if env == "MountainCar-v0":  # random pushes would never reach the goal or the wall
            action = 2 * int(theirs.state[1] > 0)
        outcome = ours.step(np.array([theirs.state]), np.array([action]), np.zeros((1, 0)))
        _, reward, terminated, *_ = theirs.step(action)
        assert_allclose(outcome.states[0], theirs.state, atol=1e-13)
        assert (outcome.rewards[0], outcome.terminated[0]) == (reward, terminated)
        if terminated:
            endings += 1
            theirs.reset()
    assert endings > 20


def test_the_gust_is_a_gaussian_force_of_20_newtons():
    draws = np.random.default_rng(6).random((50_000, 1))
    upright, right = np.zeros((len(draws), 4)), np.ones(len(draws), dtype=int)
    speed_per_newton = CartPole().step(upright, right, draws).states[0, 1] / 10
    forces = simulator_of("gusty-cartpole").step(upright, right, draws).states[:, 1]
    assert_allclose(np.array([forces.mean(), forces.std()]) / speed_per_newton, [10, 20], atol=0.3)


def test_the_bang_bang_policy_balances_the_plain_pole():
    checkpoint = jdrl_gui.train("CartPole-v1", "joint-gmm", policy="default", steps=8)
    assert checkpoint.evaluate(20).min() == 500


def test_gridworld_options():
    env = jdrl_gui.make_env("windy-gridworld", size=4, wind=0, goal=13)
    assert env.reset(seed=0)[0] == 12
    assert env.step(0)[:3] == (13, 1.0, True)
    gale = jdrl_gui.make_env("windy-gridworld", wind=1)
    gale.reset(seed=0)
    assert gale.step(0)[0] == 6


def test_a_draw_passes_through_the_outcomes_in_listed_order():
    uniforms = np.array([0.0, 0.19, 0.2, 0.69, 0.71, 0.999999])
    assert_array_equal(choose(np.array([0.2, 0.0, 0.5, 0.3]), uniforms), [0, 0, 2, 2, 3, 3])


@pytest.mark.parametrize(
    ("coupling", "distinct"), [("shared", 1), ("same-state", 2), ("first-step", 3)]
)
def test_which_branches_share_a_draw(coupling, distinct):
    draws = coupled_draws(coupling, np.array([[4, 7, 4]]), 1, np.random.default_rng(7)).ravel()
    assert len(set(draws)) == distinct
    assert (draws[0] == draws[2]) == (coupling != "first-step")
