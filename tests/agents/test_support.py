from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.agents.support import choose_atoms, support_warning
from jdrl_gui.laws.categorical import CategoricalLaw
from jdrl_gui.runs.preparing import prepare

PAYOUT, RANGES = "tests.cases.reward_scale:Payout", "tests.cases.return_ranges:"
CORRIDOR, WAGES, ONWARD = (RANGES + name for name in ("Corridor", "Wages", "onward"))
CLIMB = {"length": 14, "wage": 1.0, "prize": 100.0}


def setup_of(env, policy="greedy", settings=None, **env_args):
    request = {"env": env, "agent": "c51", "policy": policy, "env_args": env_args, "gamma": 0.99}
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
