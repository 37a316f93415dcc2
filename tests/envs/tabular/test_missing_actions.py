"""Finite environments whose states lack actions, at discounts near 1, and as numpy arrays."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import jdrl_gui
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.optimal import optimal_policy
from jdrl_gui.plots.views.registry import VIEWS
from tests.oracles import DATA

GAMBLER = DATA / "gambler.csv"


def test_the_gambler():
    """Bold play is best below even odds, so V(5) = 0.4, V(4) = 0.4 V(8), and so on round."""
    checkpoint = jdrl_gui.train(GAMBLER, "jipe", gamma=1)
    at_five = [0.349066, 0.336842, 0.336842, 0.349066, 0.4]
    assert_allclose(checkpoint.law("5").mean, at_five, atol=1e-6)
    for law in (checkpoint.law("2"), checkpoint.truth("2")):
        assert_allclose(law.mean, [0.100509, 0.108659, *[np.nan] * 3], atol=1e-6)
        assert np.isnan([*law.wins[2], *law.correlation[:, 3], *law.ties[4]]).all()
        with pytest.raises(jdrl_gui.JdrlError, match="Action 2 is not available"):
            law.gap(0, 2)
    assert_array_equal(np.isnan(checkpoint.rollouts("2", 9).returns[0]), [0, 0, 1, 1, 1])
    uniform = jdrl_gui.train(GAMBLER, "jipe", policy="uniform")
    assert uniform.policy("2").tolist() == [0.5, 0.5, 0, 0, 0]


@pytest.mark.parametrize("agent", ["jipe", "monte-carlo", "joint-gmm", "c51", "joint-dvtd"])
def test_every_view_leaves_out_what_a_state_lacks(agent, jdrl):
    jdrl_gui.train(GAMBLER, agent, gamma=1, steps=400, out="run")
    others = {"compare", "calibration", "sweep", "reviewed", "evaluation", "mistake", "replay"}
    others |= {"changes", "improvement"}
    for state, view in itertools.product("12", set(VIEWS) - others):
        options = "--view", view, "--state", state, "--rollouts", 20, "--out", "view.csv"
        code, _, errors = jdrl("export", "run", *options)
        if code:  # state 1 has one action, and only the linear learners have a study
            assert f"There is no {view} view" in errors
            assert view in ("estimates", "fixed-points", "curves", "history") or state == "1"
            continue
        if view in ("marginals", "cdf", "gap", "risk", "surface"):
            assert "stake3" not in Path("view.csv").read_text()
    assert (
        "does not have the action stake3" in jdrl("export", "run", *options, "--actions", "0,2")[2]
    )
    assert "stake3" not in jdrl("inspect", "run", "--state", "2")[1]
    if agent != "monte-carlo":
        for miss in json.loads(jdrl("calibrate", "run", "--json")[1])["worst"]:
            assert int(miss["action"][-1]) <= 5 - abs(5 - int(miss["state"]))


def test_a_policy_may_not_take_what_a_state_lacks():
    rows = (f"{capital},stake2" for capital in range(1, 10))
    Path("rash.csv").write_text("\n".join(["state,action", *rows]))
    with pytest.raises(jdrl_gui.JdrlError, match="row 2: state '1' has no action 'stake2'"):
        jdrl_gui.train(GAMBLER, "jipe", policy="rash.csv")
    with pytest.raises(jdrl_gui.JdrlError, match="gives the illegal action stake2 at"):
        jdrl_gui.train(GAMBLER, "jipe", policy=lambda state: "stake2")


@pytest.mark.parametrize(
    ("policy", "means"), [("uniform", [-23, -21, -21, -23]), ("optimal", [-4, -3, -3, -4])]
)
def test_absorbing_states_end_a_return(policy, means):
    """Sutton and Barto's 4 × 4 grid, in whose corners one stays for ever at no cost."""
    checkpoint = jdrl_gui.train(DATA / "absorbing_grid.csv", "jipe", policy=policy, gamma=1)
    assert_allclose(checkpoint.law("c3").mean, means)
    sampled = checkpoint.rollouts("c3", 2000)
    assert sampled.cut_share == 0
    assert_allclose(sampled.mean, means, atol=2)


def test_the_forest_at_a_discount_of_9999():
    """By a linear solve of the policy that always waits."""
    checkpoint = jdrl_gui.train(DATA / "forest.csv", "jipe", gamma=0.9999)
    assert checkpoint.source == "exact"
    waiting = [checkpoint.law(state).mean[0] for state in ("young", "middle", "old")]
    assert_allclose(waiting, [32393.5203, 32397.1200, 32401.1200], atol=1e-4)
    assert checkpoint.law("young").mean[1] == pytest.approx(32390.2810, abs=1e-4)


def test_solving_for_the_rest_gives_the_covariances_that_sweeps_do():
    swept, solved = (
        jdrl_gui.train(DATA / "forest.csv", "jipe", gamma=0.996, steps=steps)
        for steps in (99_999, None)
    )
    assert solved.step < 5100 < swept.step
    assert_allclose(solved.law("old").covariance, swept.law("old").covariance, rtol=1e-9)


def test_waiting_for_ever_is_not_taken_for_the_best_way_to_win():
    Path("wait.csv").write_text(
        "state,action,probability,next_state,reward\ns,wait,1,s,0\ns,go,1,end,1"
    )
    assert jdrl_gui.train("wait.csv", "jipe", gamma=1).policy().tolist() == [0, 1]


def random_arrays(seed, states=4, actions=3):
    rng = np.random.default_rng(seed)
    chances = rng.dirichlet(np.full(states, 0.5), (actions, states))
    return chances, rng.normal(size=(states, actions))


def values_of(chances, rewards, actions, gamma):
    states = np.arange(len(actions))
    onward = np.eye(len(states)) - gamma * chances[actions, states]
    return np.linalg.solve(onward, rewards[states, actions])


@given(st.integers(0, 999), st.sampled_from([0.5, 0.9999]))
def test_the_optimal_policy_beats_every_other(seed, gamma):
    chances, rewards = random_arrays(seed)
    entries = [
        [[(chances[a, s, t], t, rewards[s, a], False) for t in range(4)] for a in range(3)]
        for s in range(4)
    ]
    found = optimal_policy(OutcomeTable(entries, np.eye(4)[0]), gamma).probabilities(np.arange(4))
    every = [
        values_of(chances, rewards, list(x), gamma) for x in itertools.product(range(3), repeat=4)
    ]
    assert_allclose(
        values_of(chances, rewards, found.argmax(1), gamma), np.max(every, 0), rtol=1e-9
    )


@pytest.mark.parametrize("agent", ["jipe", "monte-carlo"])
@pytest.mark.parametrize("by_outcome", [False, True])
def test_arrays_make_a_task_that_a_checkpoint_carries(agent, by_outcome):
    chances, rewards = random_arrays(0, states=40)
    chances[2, 1] = 0
    paid = rewards.T[..., None] * np.ones(40) if by_outcome else rewards
    np.savez("mdp.npz", P=chances, R=paid, start=np.eye(40)[3], actions=["a", "b", "c"])
    np.save("policy.npy", actions := np.arange(40) % 2)
    jdrl_gui.train("mdp.npz", agent, policy="policy.npy", gamma=0.5).save("run.jdrl")
    Path("mdp.npz").unlink()
    checkpoint, values = jdrl_gui.load("run.jdrl"), values_of(chances, rewards, actions, 0.5)
    assert_allclose(checkpoint.law().mean, expected := rewards[3] + 0.5 * chances[:, 3] @ values)
    assert_allclose((law := checkpoint.rollouts()).mean, expected, atol=4 * law.mean_error.max())
    assert (checkpoint.actions, np.isnan(checkpoint.law(1).mean[2])) == (("a", "b", "c"), True)


def test_with_too_many_pairs_the_means_and_spreads_are_still_exact(monkeypatch):
    np.savez("mdp.npz", **dict(zip("PR", random_arrays(1), strict=True)))
    exact = jdrl_gui.train("mdp.npz", "jipe", policy="uniform").law()
    monkeypatch.setattr("jdrl_gui.agents.tabular.pair_limits._MOST_COMPARISONS", 0)
    with pytest.raises(jdrl_gui.JdrlError, match="monte-carlo"):
        jdrl_gui.train("mdp.npz", "jipe")
    law = jdrl_gui.train("mdp.npz", "monte-carlo", policy="uniform").law()
    assert_allclose([law.mean, law.std], [exact.mean, exact.std], rtol=1e-10)
    assert_allclose(law.correlation, exact.correlation, atol=0.02)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"P": np.ones((4, 3, 4)) / 4}, r"P.transpose\(1, 0, 2\)"),
        ({"P": np.ones((3, 4, 4)) / 5}, r"P\[0, 0\] sums to 0.8"),
        ({"R": np.ones((3, 4))}, r"R has the shape \(3, 4\)"),
        ({"R": np.full((4, 3), np.nan)}, "'R' must hold finite numbers"),
        ({"R": np.array([{}])}, "pickled objects"),
        ({"start": np.ones(4)}, "'start' must be 4 probabilities"),
        ({"states": list("aabc")}, "'states' must be 4 different names"),
    ],
)
def test_bad_arrays_are_refused(changes, message):
    np.savez("mdp.npz", **dict(zip("PR", random_arrays(0), strict=True)) | changes)
    with pytest.raises(jdrl_gui.JdrlError, match=f"mdp.npz.*{message}"):
        jdrl_gui.train("mdp.npz", "jipe")


def test_many_actions_are_printed_in_full(jdrl):
    jdrl_gui.train(DATA / "many_actions.csv", "jipe", out="run")
    output = jdrl("inspect", "run")[1]
    assert "…" not in output
    assert output.splitlines()[-1].split()[1:] == ["−1.000", "1.000"] * 8
