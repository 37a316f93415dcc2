"""The true distribution, against brute force, closed forms and exact moments."""

import itertools
import json
import pickle
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import jdrl_gui
from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.tabular import pair_table
from jdrl_gui.base.waiting import Cancelled, watched
from jdrl_gui.envs.playing import Rules, Stop
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.stepping import SteppedPlayer
from jdrl_gui.envs.table import Entry
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.evaluation.rollouts import sample
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.runs.preparing import prepare
from tests.agents.tabular.test_jipe import problem_of
from tests.oracles import COUPLINGS, EXACT, paired

HEADER = "state,action,probability,next_state,reward\n"
STATES, GAMMA = 4, 0.5


def acyclic(seed, actions, coupling):
    """Rewards and a discount that floats hold exactly, so that ties are common and certain."""
    rng = np.random.default_rng(seed)

    def outcomes(state):
        chances = rng.dirichlet(np.ones(rng.integers(1, 4)))
        after = rng.integers(state + 1, STATES + 1, len(chances))
        return [
            Entry(p, int(s), float(rng.integers(-1, 2)), s == STATES)
            for p, s in zip(chances, after, strict=True)
        ]

    table = [[outcomes(state) for _ in range(actions)] for state in range(STATES)] + [[]]
    policy = rng.dirichlet(np.ones(actions), STATES + 1)
    task = FiniteSimulator(table, "abc"[:actions], np.eye(STATES + 1)[0])
    return table, policy, Problem(task, Policy.from_table(policy), coupling, GAMMA)


def brute_force(table, policy, coupling, first, horizon=STATES):
    """{(return, return): chance}, by walking the whole tree."""
    found = defaultdict(float)

    def walk(states, returns, chance, step):
        if step == horizon or states == (STATES, STATES):
            found[returns] += chance
            return
        shared = (
            not step or coupling == "shared" or (coupling == "same-state" and len({*states}) == 1)
        )
        for a, b, p in paired(*policy[list(states)], shared) if step else [(*first, 1.0)]:
            lists = [
                table[s][action] if s < STATES else [Entry(1.0, s, 0.0, True)]
                for s, action in zip(states, (a, b), strict=True)
            ]
            for i, j, q in paired(*([each[0] for each in own] for own in lists), shared):
                one, two = lists[0][i], lists[1][j]
                paid = returns[0] + GAMMA**step * one.reward, returns[1] + GAMMA**step * two.reward
                walk((one.next_state, two.next_state), paid, chance * p * q, step + 1)

    walk((0, 0), (0.0, 0.0), 1.0, 0)
    return np.array(list(found)), np.array(list(found.values()))


@pytest.mark.parametrize("coupling", COUPLINGS)
@given(seed=st.integers(0, 10**6), actions=st.integers(2, 3), horizon=st.sampled_from([None, 1, 2]))
def test_small_acyclic_tasks_against_brute_force(coupling, seed, actions, horizon):
    table, policy, problem = acyclic(seed, actions, coupling)
    law = Truth(problem, horizon=horizon).at(np.array(0))
    assert (law.shape, law.shape_error) == ("atoms", 0)
    for a, b in itertools.permutations(range(actions), 2):
        points, chances = brute_force(table, policy, coupling, (a, b), horizon or STATES)
        (x, y), atoms = points.T, law.pair_atoms(a, b)
        found = [atoms.weights[(atoms.points == each).all(1)].sum() for each in points]
        assert_allclose(found, chances, rtol=0, atol=1e-9)
        assert_allclose(
            [law.wins[a, b], law.ties[a, b]], [chances @ (x > y), chances @ (x == y)], atol=1e-9
        )
        assert_allclose(law.marginal(a).cdf(x), (x <= x[:, None]) @ chances, atol=1e-9)
        # Rockafellar and Uryasev: the greatest t − E[(t − Z)⁺] / level.
        cvar = (x - np.maximum(x[:, None] - x, 0) @ chances / 0.3).max()
        assert law.marginal(a).cvar(0.3) == pytest.approx(cvar, abs=1e-9)


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_compiled_rollouts_of_three_branches_under_a_stochastic_policy(coupling):
    table, policy, problem = acyclic(11, 3, coupling)
    played = sample(problem, np.array(0), 40_000).returns
    for pair in itertools.combinations(range(3), 2):
        points, chances = brute_force(table, policy, coupling, pair)
        found = np.array([(played[:, pair] == each).all(1).mean() for each in points])
        assert (abs(found - chances) < 4.5 * np.sqrt(chances / 40_000) + 1e-4).all()


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_gusty_cartpoles_compiled_rollouts_have_the_law_of_its_steps(coupling):
    run = {"policy": "default", "gamma": 0.9, "steps": 1, "coupling": coupling}
    problem = jdrl_gui.train("gusty-cartpole", "c51", **run)._snapshot.problem
    state, rng = np.array([2.0, 1.0, 0.1, 0.5]), np.random.default_rng(1)
    rules = Rules([problem.policy], per_action=True, coupling=coupling, gamma=0.9)
    stop = Stop(negligible=problem.simulator.negligible_discount)
    stepped = SteppedPlayer(problem.simulator, rules).play(np.tile(state, (5000, 1)), rng, stop)
    compiled = sample(problem, state, 5000).returns
    for way in ([1, 0], [0, 1], [1, -1]):
        found, expected = ((each @ way).round(6) for each in (compiled, stepped.returns))
        assert stats.ks_2samp(found, expected, method="asymp").pvalue > 0.001


# Enumerated independently of this project, at discount 0.95 under the shared coupling.
@pytest.mark.parametrize(
    ("env", "state", "pair", "odds", "cvar"),
    [
        ("windy-gridworld", 6, (0, 1), (0.65, 0.35, 0), (0.631, 0.5995)),
        ("FrozenLake-v1", 0, (0, 1), (0.09369, 0.85299, 0.05332), (0, 0)),
        ("CliffWalkingSlippery-v1", 36, (0, 3), (0.06781, 0.58427, 0.34791), (-118.7922, -19.9323)),
    ],
)
def test_inspect_gives_known_odds_and_tails_with_exact_moments(jdrl, env, state, pair, odds, cvar):
    jdrl("train", "--env", env, "--agent", "jipe", "--out", "run")
    report = json.loads(jdrl("inspect", "run", "--state", state, "--json")[1])
    wins, ties, spread = (
        np.array(report["wins"]),
        np.array(report["ties"]),
        np.sqrt(report["variance"]),
    )
    assert_allclose([wins[pair], ties[pair], wins[pair[::-1]]], odds, atol=0.002)
    assert_allclose((np.take(report["cvar"], pair) - cvar) / spread[list(pair)], 0, atol=0.002)
    assert_allclose(report["superiority"], wins + ties / 2)
    assert (report["shape"] == "atoms") == (report["shape_error"] == 0) == (state == 6)
    if env in EXACT:
        assert_allclose(report["correlation"], EXACT[env]["shared"]["correlation"], atol=1e-8)


@pytest.mark.parametrize("env", ["windy-gridworld", "bandit"])
def test_after_k_sweeps_the_shape_has_the_moments_of_k_sweeps(env):
    checkpoint = jdrl_gui.train(env, "jipe", policy="uniform", steps=6)
    law, whole = checkpoint.law(), checkpoint.truth()
    atol = 0.03 if env == "bandit" else 1e-12
    assert_allclose([law.marginal(a).mean for a in (0, 1)], law.mean[:2], atol=atol)
    assert_allclose([law.marginal(a).std for a in (0, 1)], law.std[:2], atol=atol)
    assert whole.marginal(1).mean > law.marginal(1).mean + 0.05


def test_a_learners_truth_and_its_json(jdrl):
    checkpoint = jdrl_gui.load("example:frozenlake")
    truth = pickle.loads(pickle.dumps(checkpoint.truth(14)))
    report = json.loads(
        jdrl(
            "inspect",
            "example:frozenlake",
            "--state",
            14,
            "--rollouts",
            900,
            "--level",
            0.25,
            "--json",
        )[1]
    )
    assert [each["shape"] for each in (report, report["rollouts"])] == ["mixture", "samples"]
    assert [each["shape_error"] for each in (report, report["rollouts"])] == [None, 0.5 / 30]
    assert report["exact"]["level"] == 0.25
    assert report["exact"]["cvar"] == [truth.marginal(action).cvar(0.25) for action in range(4)]
    assert truth.marginal(1).cdf(0.99) == pytest.approx(2 / 3, abs=0.003)  # or it slips to the goal


@pytest.mark.parametrize("after", ["end", "s"])
def test_a_spread_a_billionth_of_the_mean(after):
    rows = (
        f"s,{a},0.5,{after},{10**9 + way * sign}\n"
        for a, way in (("a", 1), ("b", -1))
        for sign in (1, -1)
    )
    Path("large.csv").write_text(HEADER + "".join(rows))
    checkpoint = jdrl_gui.train("large.csv", "jipe", gamma=0.6)
    later = 0.36 / (1 - 0.36) * (after == "s")  # the variance of what both actions earn after
    std, correlation = (1 + later) ** 0.5, (later - 1) / (later + 1)
    law, sampled = checkpoint.law(), checkpoint.rollouts(count=10_000)
    assert_allclose([*law.std, law.correlation[0, 1]], [std, std, correlation], rtol=1e-4)
    assert_allclose([*sampled.std, sampled.correlation[0, 1]], [std, std, correlation], atol=0.03)
    assert_allclose([sampled.mean[0], law.marginal(0).mean], law.mean[0], rtol=0, atol=0.05)
    assert (law.wins[0, 1], law.ties[0, 1]) == pytest.approx((0.5, 0), abs=0.005)
    learned = jdrl_gui.train("large.csv", "joint-dvtd", gamma=0.6, steps=200_000)
    assert_allclose(learned.law().std, std, rtol=0.03)
    for agent, steps in (("vtd", 20_000), ("joint-particles", 100)):
        with pytest.warns(
            UserWarning, match="differ by only 2, which this agent has not learned to tell apart"
        ):
            jdrl_gui.train("large.csv", agent, policy="optimal", gamma=0.6, steps=steps)
    fitted = jdrl_gui.train("large.csv", "c51", policy="optimal", gamma=0.6, steps=20_000)
    assert_allclose(fitted.law().std, std, rtol=0.1)


def test_a_return_that_is_certain_only_in_the_limit_has_no_spread():
    law = jdrl_gui.train("windy-gridworld", "jipe", gamma=1).law()
    assert (law.std.tolist(), law.ties.min()) == ([0] * 4, pytest.approx(1))


def well_mixed(states, gamma):
    """With 2 actions of 3 outcomes, under the policy that always takes the first."""
    rng, entries = np.random.default_rng(0), np.zeros((states, 2, 3, 4))
    entries[..., 0] = rng.dirichlet(np.ones(3), (states, 2))
    entries[..., 1] = rng.integers(states, size=(states, 2, 3))
    entries[..., 2] = rng.normal(size=(states, 2, 3))
    return problem_of(entries, np.eye(2)[np.zeros(states, int)], gamma, "shared")


@pytest.fixture
def few_rollouts(monkeypatch):
    batches = (200, 2e7), (300, 2e7), (500, 2e7)
    monkeypatch.setattr("jdrl_gui.evaluation.true_law._BATCHES", batches)


def test_costly_covariances_are_sampled_beside_exact_means_and_variances(monkeypatch, few_rollouts):
    monkeypatch.delattr(pair_table, "PairTable")
    problem = well_mixed(1500, 0.9)
    law, table = Truth(problem).at(np.array(0)), problem.table
    chain = np.zeros((2, table.size, table.size))
    np.add.at(
        chain,
        (np.arange(2)[:, None], table.states[:, None, None], table.next_state),
        table.probability,
    )

    def backup(gains, discount):
        now = (table.probability * gains).sum(-1)
        later = np.linalg.solve(np.eye(table.size) - discount * chain[0], now[:, 0])
        return now + discount * (chain @ later).T

    means = backup(table.reward, 0.9)
    squares = backup(table.reward * (table.reward + 1.8 * means[table.next_state, 0]), 0.81)
    assert_allclose([law.mean, law.variance], [means[0], squares[0] - means[0] ** 2], rtol=1e-9)
    assert (law.exact, law.outcomes.count) == (None, 1000)


@pytest.mark.parametrize(
    ("states", "gamma", "horizon", "exact"),
    [
        (40, 0.9, None, True),
        (450, 0.3, None, True),
        (450, 0.999, None, False),
        (450, 0.999, 5, True),
        (450, 1, 4000, False),
    ],
)
def test_the_choice_weighs_the_iterations_as_well_as_the_states(states, gamma, horizon, exact):
    problem = replace(well_mixed(states, gamma), horizon=horizon)
    assert (Truth(problem).moments is not None) == exact


def test_many_states_stay_exact_where_few_pairs_of_them_can_be_reached():
    problem = prepare({"env": "windy-gridworld", "agent": "jipe", "env_args": {"size": 40}}).problem
    assert Truth(problem).moments.exact


@pytest.mark.parametrize("compiled", [True, False])
def test_interrupted_estimates_go_on_to_the_same_end(compiled, few_rollouts, monkeypatch):
    monkeypatch.setattr("jdrl_gui.evaluation.compiled._STEPS_AT_ONCE", 4000)
    truth, state = Truth(replace(well_mixed(20, 0.5), rollouts=1000)), np.array(0)
    if not compiled:
        truth._kernel = None
    whole = truth.at(state).outcomes
    estimates, counts = truth.arriving(state), []
    for allowed in itertools.count(0, 3):  # each try may go a little further
        with suppress(Cancelled), watched(iter([True] * allowed + [False]).__next__):
            for law in estimates:
                counts.append(law.outcomes.count)
            break
    assert counts == sorted(counts)
    assert len(counts) > len(set(counts)) >= 3
    assert np.array_equal(law.outcomes.points, whole.points)
    assert [each.outcomes.count for each in estimates] == [1000]
