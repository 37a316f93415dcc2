from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.deep.reprojecting import reprojected
from jdrl_gui.agents.deep.widening import rounds_since_growth
from jdrl_gui.agents.support import choose_atoms, support_warning
from jdrl_gui.base.arrays import softmax
from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.runs.preparing import prepare
from tests.cases.return_ranges import Raise

PAYOUT, RANGES = "tests.cases.reward_scale:Payout", "tests.cases.return_ranges:"
CORRIDOR, WAGES, ONWARD = (RANGES + name for name in ("Corridor", "Wages", "onward"))
CLIMB = {"length": 14, "wage": 1.0, "prize": 100.0}


def setup_of(env, policy="greedy", settings=None, gamma=0.99, **env_args):
    request = {"env": env, "agent": "c51", "policy": policy, "env_args": env_args, "gamma": gamma}
    return prepare(request | {"settings": settings, "processes": 0})


def total(steps):
    return (1 - 0.99**steps) / 0.01


@pytest.mark.parametrize(
    ("env", "policy", "env_args", "least", "most"),
    [
        (PAYOUT, "greedy", {}, -1, 2),
        (PAYOUT, "uniform", {"base": 1000}, 999, 1002),
        (PAYOUT, "greedy", {"base": -1e9}, -1e9 - 1, -1e9 + 2),
        (PAYOUT, "greedy", {"unit": 1e-9}, -1e-9, 2e-9),
        (PAYOUT, "uniform", {"unit": 1e9}, -1e9, 2e9),
        ("Blackjack-v1", "greedy", {}, -1, 1),
        (WAGES, "greedy", {"days": 3, "base": 5}, 4, 6 * total(3)),
        (WAGES, "greedy", {"days": 40, "base": 5}, 4, 6 * total(40)),
        (WAGES, "greedy", {"base": 1000}, 99_900, 100_100),
        (CORRIDOR, ONWARD, {"prize": 500}, 0, 501),
        ("CartPole-v1", "greedy", {}, 1, 100),
        ("MountainCar-v0", "greedy", {}, -100, -1),
        ("Acrobot-v1", "greedy", {}, -100, 0),
    ],
)
def test_the_atoms_hold_the_returns_and_little_else(env, policy, env_args, least, most):
    setup = setup_of(env, policy, **env_args)
    low, high = choose_atoms(setup.problem, setup.agent_settings)[[0, -1]]
    assert low < least < most < high
    assert high - low < 1.2 * (most - least)


def test_a_fixed_policy_that_never_ends_gets_a_few_spreads_around_its_mean():
    setup, spread = setup_of(WAGES, "uniform", base=1000), (1 - 0.99**2) ** -0.5
    low, high = (choose_atoms(setup.problem, setup.agent_settings)[[0, -1]] - 1e5) / spread
    assert -6 < low < -2.5
    assert 2.5 < high < 6


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    ("base", "unit", "backend"), [(1000, 1, "auto"), (1e9, 1, "torch"), (0, 1e-9, "auto")]
)
def test_a_short_task_is_learned_at_any_offset_and_unit(few_evaluations, base, unit, backend):
    run = {"env_args": {"base": base, "unit": unit}, "settings": {"backend": backend}}
    law = jdrl_gui.train(PAYOUT, "c51", steps=4000, **run).law()
    assert_allclose((law.mean - base) / unit, [0, 1], atol=0.15)
    assert_allclose(law.std / unit, 1, atol=0.05)


def test_the_compiled_loop_keeps_rewards_that_float32_cannot_tell_apart(few_evaluations):
    rows = (f"s,{name},0.5,s,{1e9 + n + coin}\n" for n, name in enumerate("ab") for coin in (-1, 1))
    Path("far.csv").write_text("state,action,probability,next_state,reward\n" + "".join(rows))
    law = jdrl_gui.train("far.csv", "c51", policy="optimal", gamma=0.5, steps=20_000).law()
    assert_allclose(law.mean - 2e9, [1, 2], atol=0.1)
    assert_allclose(law.std, (4 / 3) ** 0.5, atol=0.05)


def agent_of(setup, steps=6000):
    return setup.new_agent(Budget(steps))


def run_until(agent, step):
    while agent.step < step:
        agent.advance_towards(step)
    return agent.arrays()


def test_the_atoms_widen_to_a_prize_that_only_a_good_policy_finds():
    agent = agent_of(setup := setup_of(CORRIDOR, **CLIMB), 12_000)
    assert agent.arrays()["atoms"][-1] < 20
    arrays = run_until(agent, 12_000)
    model = agent.model(setup.problem, setup.agent_settings, arrays)
    start = setup.problem.simulator.start(1, np.random.default_rng(0))
    assert model.means(start)[0, 1] == pytest.approx(total(13) + 0.99**13 * 100, rel=0.05)
    assert arrays["atoms"][-1] < 200


@pytest.mark.parametrize(
    ("env", "policy", "ends"),
    [("FrozenLake-v1", "optimal", (0, 1)), ("gusty-cartpole", "default", (1, 100))],
)
def test_no_atom_is_impossible_and_mass_on_a_bound_is_no_cause_to_warn(env, policy, ends):
    setup = prepare({"env": env, "agent": "c51", "policy": policy, "gamma": 0.99})
    atoms = agent_of(setup).arrays()["atoms"]
    assert atoms[0] == ends[0]
    assert 0.9 * ends[1] < atoms[-1] <= ends[1]
    mass = np.full((1, 1, 51), 0.01) + np.eye(1, 51) * 0.49
    assert "Lower v_min" in support_warning(setup.problem, CategoricalLaw(atoms, mass))
    assert not support_warning(setup.problem, CategoricalLaw(atoms, mass, ends))


@pytest.mark.parametrize("top", [13, 1000])
def test_reprojecting_keeps_each_mean_and_the_shapes_that_the_new_atoms_can_hold(top):
    rng, old, new = np.random.default_rng(0), np.linspace(0, 10, 21), np.linspace(0, top, 21)
    features = rng.normal(size=(12, 16)).clip(0).repeat(10, 0)
    before = softmax(rng.normal(size=(12, 2, 21)) - (old - rng.uniform(2, 8, (12, 2, 1))) ** 2)
    head = reprojected(features, before := before.repeat(10, 0), old, new)
    after = softmax((features @ head["head.weight"] + head["head.bias"]).reshape(before.shape))
    assert_allclose(after @ new, before @ old, atol=0.1)
    for atom in new[1:3]:  # projection keeps the expected shortfall below each new atom
        assert_allclose(after @ (atom - new).clip(0), before @ (atom - old).clip(0), atol=0.1)


@pytest.mark.parametrize("wage", [1, -1])
def test_the_means_follow_rewards_that_grow_a_hundredfold_late(wage, monkeypatch):
    monkeypatch.setattr(Raise, "steps", -(10**9))
    setup = setup_of(RANGES + "Raise", gamma=0.9, after=12_000, wage=wage)
    agent, resumed = agent_of(setup, 16_000), agent_of(setup, 16_000)
    start, Raise.steps = setup.problem.simulator.start(1, np.random.default_rng(0)), 0

    def model_at(step):
        return agent.model(setup.problem, setup.agent_settings, run_until(agent, step))

    means = wage * np.array([2, 3]) + 9 * max(2 * wage, 3 * wage)
    assert_allclose(model_at(11_000).means(start)[0], means, rtol=0.05)
    assert "Train for longer" in model_at(13_000).warning(start)
    resumed.load_state_dict(agent.step, {k: x.copy() for k, x in agent.state_dict().items()})
    model = model_at(16_000)
    assert_allclose(model.means(start)[0], 100 * means, rtol=0.05)
    assert not model.warning(start)
    np.testing.assert_equal(run_until(resumed, 16_000), agent.arrays())


def test_a_rare_jackpot_is_not_taken_for_a_change_in_the_rewards():
    rewards = np.random.default_rng(0).normal(size=(1000, 16))
    rewards[900:950, 3] = 100
    assert rounds_since_growth(rewards) == 0
    rewards[900:] *= 100
    assert rounds_since_growth(rewards) == 100


def test_mass_that_piles_up_on_an_edge_moves_it():
    """Under control, the losses that were played say nothing of the best policy's."""
    setup = setup_of(WAGES, settings={"n_step": 4}, base=-5)
    agent = agent_of(setup)
    agent.restart(0, agent.arrays() | {"atoms": np.linspace(-100, 0, 51)})
    assert run_until(agent, 6000)["atoms"][0] < -200


def test_a_run_that_widens_resumes_to_the_same_result():
    setup = setup_of(CORRIDOR, **CLIMB)
    whole, first, second = (agent_of(setup) for _ in range(3))
    early = run_until(first, 250)["atoms"]
    second.load_state_dict(first.step, first.state_dict())
    expected, found = run_until(whole, 3000), run_until(second, 3000)
    assert found["atoms"][-1] > early[-1]
    for name in expected:
        assert_array_equal(found[name], expected[name])


def test_atoms_that_were_set_stay():
    agent = agent_of(setup_of(CORRIDOR, settings={"v_max": 3}, **CLIMB))
    assert run_until(agent, 3000)["atoms"][-1] == 3


def test_atoms_still_widen_after_a_restart_from_a_lone_checkpoint():
    agent = agent_of(setup_of(CORRIDOR, **CLIMB))
    agent.restart(16, stored := run_until(agent, 16))
    assert run_until(agent, 3000)["atoms"][-1] > stored["atoms"][-1]


def test_a_trace_of_far_mass_does_not_hide_that_a_law_spans_few_atoms():
    problem, atoms = setup_of(PAYOUT).problem, np.linspace(0, 50, 51)
    chances = np.full(51, 0.02 / 49)
    chances[[3, 4]] = 0.49
    assert (law := CategoricalLaw(atoms, chances[None, None])).std > 2
    assert "span only a few atoms, 1 apart" in support_warning(problem, law)
    chances[[4, 30]] = chances[[30, 4]]
    assert not support_warning(problem, CategoricalLaw(atoms, chances[None, None]))


@pytest.mark.parametrize("agent", ["c51", "linear-c51"])
def test_a_range_that_is_far_too_wide_is_reported(few_evaluations, agent):
    wide = {"v_min": -1000, "v_max": 1000}
    with pytest.warns(UserWarning, match="span only a few atoms, 40 apart"):
        jdrl_gui.train("windy-gridworld", agent, policy="default", steps=20_000, settings=wide)


def test_a_linear_run_goes_on_with_its_stored_atoms_and_their_fixed_point():
    request = {"env": "windy-gridworld", "agent": "linear-c51"}
    stored, resumed, restarted = (
        agent_of(prepare(request | {"settings": each})) for each in ({"v_max": 3}, {}, {})
    )
    resumed.load_state_dict(0, stored.state_dict())
    restarted.restart(0, stored.arrays())
    for agent in (resumed, restarted):
        for name in ("atoms", "reference/linear-c51_variance"):
            assert_array_equal(agent.arrays()[name], stored.arrays()[name])
