"""`optimal`, `cvar:L` and the frontier under a finite horizon, against trying every policy."""

import itertools
import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from safetensors.numpy import load_file

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.agents.tabular.jipe import exact_moments
from jdrl_gui.envs.policies import Memory, Policy
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular import cvar, needs, schedule, timed_needs
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.policies.augmented import augmented
from jdrl_gui.runs.preparing import prepare
from tests.agents.tabular.test_finite_horizon import written_out
from tests.envs.tabular.test_cvar import planned, tail_mean
from tests.oracles import COUPLINGS, solve_moments

HEADER = "state,action,probability,next_state,reward,noise"
LEVELS = (0.05, 0.3, 0.7, 1)
STORED = Path(__file__).parents[2] / "data" / "format-2-planned"


@pytest.fixture
def lease(tmp_path):
    """Renting pays 1 a day. Buying costs 38 and then pays 2, which takes 39 days to catch up."""
    rows = "renting,rent,1,renting,1,x", "renting,buy,1,owning,-38,x", "owning,rent,1,owning,2,x"
    (path := tmp_path / "lease.csv").write_text("\n".join([HEADER, *rows]))
    return path


def cyclic(seed, size=3):
    """Two actions of two outcomes, a few of which end the episode. Odd seeds' rewards are whole."""
    rng = np.random.default_rng(seed)

    def outcome(chance):
        reward = float(rng.integers(-3, 4) if seed % 2 else rng.normal())
        return Entry(chance, int(rng.integers(size)), reward, bool(rng.random() < 0.1))

    chances = rng.uniform(0.05, 0.95, (size, 2)).tolist()
    return [[[outcome(p), outcome(1 - p)] for p in row] for row in chances]


def as_csv(table, path):
    rows = [
        f"s{state},a{action},{p!r},{'end' if ends else f's{after}'},{reward!r}"
        for state, row in enumerate(table)
        for action, outcomes in enumerate(row)
        for p, after, reward, ends in outcomes
    ]
    path.write_text("\n".join([HEADER.removesuffix(",noise"), *rows]))
    return path


def every_law(table, state, gamma, steps):
    """One for each way of choosing an action after each history."""
    if not steps:
        return [[(0.0, 1.0)]]
    return [
        [
            (r + gamma * x, p * q)
            for (p, _, r, _), law in zip(outcomes, laws, strict=True)
            for x, q in law
        ]
        for outcomes in table[state]
        for laws in itertools.product(
            *(every_law(table, s, gamma, 0 if ends else steps - 1) for _, s, _, ends in outcomes)
        )
    ]


def played(plans, state, gamma, steps):
    """The atoms of the return that the policy really earns."""
    if not steps:
        return [(0.0, 1.0)]
    table, taken = plans[0].table, (state, plans[1].probabilities(state).argmax())
    parts = table.probability, table.next_state, table.reward, table.terminal
    return [
        (r + gamma * x, p * q)
        for p, after, r, ends in zip(*(each[taken] for each in parts), strict=True)
        for x, q in played(plans, after, gamma, 0 if ends else steps - 1)
    ]


def task_of(table, start=None):
    return FiniteSimulator(table, ["a0", "a1"], start or np.eye(len(table))[0])


@pytest.mark.parametrize(("days", "best"), [(30, 30), (39, 39), (50, 60)])
def test_the_optimal_policy_buys_only_if_the_lease_is_long_enough(jdrl, lease, days, best):
    given = "--env", lease, "--env-arg", f"time_limit={days}", "--gamma", 1, "--json"
    code, output, _ = jdrl("versus", *given, "--policy", "optimal", "--policy", "cvar:0.1")
    assert code == 0
    assert_allclose(json.loads(output)["mean"], best)


def test_a_rival_takes_over_with_the_steps_that_are_left(lease):
    """With 50 days it would buy. With 25 of them left it rents."""
    rivals = {"rivals": ["optimal", "cvar:0.5"]}
    (policy := lease.with_name("rent.csv")).write_text("state,action\nrenting,rent\nowning,rent")
    request = {"env": str(lease), "agent": "versus", "policy": str(policy), "settings": rivals}
    problem = prepare(request | {"gamma": 1, "env_args": {"time_limit": 50}}).problem
    assert_allclose(action_moments(problem, np.array([0]))[0], [[50, 60, 60]])
    assert_allclose(action_moments(problem.after(25), np.array([0]))[0], [[25, 25, 25]])


def test_jipe_keeps_the_stationary_policy_and_refuses_a_timed_one(lease):
    given = {"env_args": {"time_limit": 30}, "gamma": 0.99}
    assert jdrl_gui.train(lease, "jipe", policy="optimal", **given).policy().argmax() == 1
    jdrl_gui.train(lease, "monte-carlo", policy="optimal", **given).save("timed.jdrl")
    with pytest.raises(JdrlError, match="depends on the steps left"):
        jdrl_gui.train(lease, "jipe", policy="timed.jdrl", **given)
    # As a policy for 40 days it rents for its own 30, and then buys as the stationary one does.
    longer = jdrl_gui.versus(lease, ["timed.jdrl", "optimal"], gamma=1, horizon=40)
    assert_allclose(longer.law().mean, [30 - 38 + 18, 40])


@pytest.mark.parametrize("gamma", [1, 0.8])
@pytest.mark.parametrize("seed", range(6))
def test_no_policy_does_better_from_any_state(seed, gamma):
    table, levels = cyclic(seed), list(map(float, LEVELS))
    plans = planned(task_of(table), gamma, levels, 3)
    for state in range(3):
        laws = every_law(table, state, gamma, 3)
        for branch, level in enumerate(levels):
            earned = tail_mean(played(plans, 3 * branch + state, gamma, 3), level)
            assert earned == pytest.approx(max(tail_mean(law, level) for law in laws), abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_a_rival_that_joins_late_is_no_worse_than_optimal(seed):
    plans = planned(task_of(cyclic(seed)), 0.9, [1.0, 0.3, 1.0], 4)
    for state in range(3):
        cautious, neutral = (
            tail_mean(played(plans, plans[1].memory.joining(branch, 1)[state], 0.9, 3), 0.3)
            for branch in (1, 2)
        )
        assert cautious >= neutral - 1e-9


@pytest.mark.filterwarnings("ignore:The table has no noise column")
@pytest.mark.parametrize("seed", [0, 3])
def test_a_frontier_from_a_state_is_the_best_for_its_horizon(jdrl, seed, tmp_path):
    path = as_csv(table := cyclic(seed), tmp_path / "mdp.csv")
    report = jdrl_gui.frontier(path, LEVELS, state="s1", gamma=0.9, env_args={"time_limit": 3})
    assert (report["horizon"], report["state"], report["grid_error"]) == (3, "s1", 0)
    laws = every_law(table, 1, 0.9, 3)
    for point in report["points"]:
        best = max(tail_mean(law, point["level"]) for law in laws)
        assert point["cvar"] == pytest.approx(best, abs=1e-9)
    code, output, _ = jdrl("frontier", "--env", path, "--state", "s1", "--horizon", 2)
    assert code == 0
    assert "from state s1" in output
    assert "horizon 2" in output


def test_a_frontier_from_where_the_episode_is_over_is_refused():
    with pytest.raises(JdrlError, match="episode is over at state 15"):
        jdrl_gui.frontier("FrozenLake-v1", state=15)


@cache
def frozen_lake_values(gamma):
    """By plain backward induction on Gymnasium's own table: [steps left, states, actions]."""
    model, found = gymnasium.make("FrozenLake-v1").unwrapped.P, np.zeros((101, 16, 4))
    for left, state, action in itertools.product(range(1, 101), range(16), range(4)):
        found[left, state, action] = sum(
            p * (r + gamma * (not ends) * found[left - 1, after].max())
            for p, after, r, ends in model[state][action]
        )
    return found


def test_frozen_lake_is_played_for_its_100_steps_and_a_checkpoint_keeps_the_clock():
    jdrl_gui.train("FrozenLake-v1", "monte-carlo", policy="optimal", gamma=1).save("run.jdrl")
    snapshot = jdrl_gui.load("run.jdrl")._snapshot
    for step, state in enumerate(snapshot.episode.states[:-1]):
        law = exact_moments(snapshot.problem.at(state)).laws(state[None])[0]
        expected = frozen_lake_values(1)[100 - step, snapshot.simulator.places(state)]
        assert_allclose(law.mean, expected, atol=1e-8)
        assert_allclose(law.variance, expected * (1 - expected), atol=1e-8)


@pytest.mark.parametrize("policy", ["optimal", "cvar:0.1"])
def test_a_limit_that_is_never_reached_needs_no_clock(policy):
    setup = prepare({"env": "Taxi-v4", "agent": "monte-carlo", "policy": policy})
    assert setup.problem.horizon == 200
    assert not setup.simulator.table.steps_left.any()


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_a_policy_with_a_clock_has_exact_covariances(coupling):
    task = task_of(table := cyclic(4))
    best = schedule.optimal_for(task.table, 0.9, 4)
    env, policy = augmented(task, 0.9, [Policy.from_memory(Memory(schedule=best))])
    problem = replace(
        prepare({"env": "bandit", "agent": "monte-carlo", "coupling": coupling}).problem,
        simulator=env,
        policy=policy,
        gamma=0.9,
    )
    for horizon in (4, 2, 6):  # the last outlasts the clock
        rows = best.actions[np.maximum(4 - np.arange(horizon), 0)].ravel()
        mean, covariance = solve_moments(
            written_out(table, horizon), np.eye(2)[rows], 0.9, coupling
        )
        law = exact_moments(replace(problem, horizon=horizon)).laws(np.arange(3))
        assert_allclose(law.mean, mean[:3], atol=1e-10)
        assert_allclose(law.covariance, covariance[:3], atol=1e-10)


def test_a_horizon_too_long_to_unroll_is_refused_unless_it_costs_nothing(lease, monkeypatch):
    monkeypatch.setattr(schedule, "MOST_UNROLLED", 10)
    request = {"env": str(lease), "agent": "monte-carlo", "gamma": 0.99}
    with pytest.raises(JdrlError, match="--horizon unlimited"):
        prepare(request | {"horizon": 30})
    problem = prepare(request | {"horizon": 2000}).problem
    assert problem.policy.probabilities(0).argmax() == 1


def too_many(self):
    raise needs.TooMany


@pytest.mark.parametrize("nodes", [200, 1000])
@pytest.mark.parametrize("seed", [0, 2, 4])
def test_a_timed_grid_is_within_its_error_and_never_below_optimal(seed, nodes, monkeypatch):
    monkeypatch.setattr(cvar, "_latest", {})
    monkeypatch.setattr(timed_needs.TimedNeeds, "_returns", too_many)
    monkeypatch.setattr(timed_needs, "_MOST_ON_A_GRID", 4 * nodes)
    table, levels = cyclic(seed), list(map(float, LEVELS))
    plans = planned(task_of(table), 0.9, levels, 3)
    assert 0 < plans[1].memory.grid_error < 100 / nodes
    laws = every_law(table, 0, 0.9, 3)
    for (branch, level), state in itertools.product(enumerate(levels), range(3)):
        earned, neutral = (
            tail_mean(played(plans, 3 * each + state, 0.9, 3), level) for each in (branch, 3)
        )
        assert earned >= neutral - 1e-12
        if state == 0:
            assert (
                earned
                >= max(tail_mean(law, level) for law in laws) - 2 * plans[1].memory.grid_error
            )


def test_an_episode_of_format_2_is_followed_with_a_clock():
    snapshot = jdrl_gui.load(STORED / "optimal.jdrl")._snapshot
    stored = load_file(STORED / "optimal.jdrl")["episode/states"]
    assert np.array_equal(snapshot.simulator.places(snapshot.episode.states), stored)
    assert snapshot.simulator.space.label(snapshot.episode.states[2]).endswith("98 steps left")
    assert_allclose(snapshot.law(np.array(0)).mean, frozen_lake_values(0.95)[100, 0], atol=1e-9)


def test_a_run_of_format_2_that_is_too_long_to_plan_keeps_its_unlimited_horizon(monkeypatch):
    monkeypatch.setattr(schedule, "MOST_UNROLLED", 10)
    solved = jdrl_gui.train("FrozenLake-v1", "jipe", policy="optimal")
    assert_allclose(jdrl_gui.load(STORED / "optimal.jdrl").law().mean, solved.law().mean)


@pytest.mark.filterwarnings("ignore:The table has no noise column")
def test_moments_of_format_2_open_though_the_plan_has_other_nodes_now():
    """Each first action's mean, and then the better of 0.72 and 0.53."""
    assert_allclose(jdrl_gui.load(STORED / "jipe-cvar.jdrl").law().mean, [1.24, 1.8])
