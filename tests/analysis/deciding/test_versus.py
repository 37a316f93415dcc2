"""Whole policies on shared luck, and the coupling that they share it by."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.evaluation import true_law
from jdrl_gui.runs.storage.locations import EXAMPLES
from tests.oracles import COUPLINGS

STALL = "tests.own_tasks:Stall"


@pytest.fixture
def coins(tmp_path):
    """Two tosses. `a` stays on the main line and `b` leaves it, and heads pays 1 either way."""
    rows = ["state,action,probability,next_state,reward"]
    for state, (left, right) in {
        "first": ("main", "side"),
        "main": ("end",) * 2,
        "side": ("end",) * 2,
    }.items():
        rows += [
            f"{state},{x},0.5,{after},{r}"
            for x, after in zip("ab", (left, right), strict=True)
            for r in (0, 1)
        ]
    (tmp_path / "coins.csv").write_text("\n".join(rows))
    for action in "ab":
        (tmp_path / f"{action}.csv").write_text(
            "state,action\n" + "".join(f"{x},{action}\n" for x in ("first", "main", "side"))
        )


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize(
    ("rival", "coupling", "correlation"),
    [
        ("b.csv", "shared", 1),
        ("b.csv", "same-state", 0.5),
        ("a.csv", "same-state", 1),
        ("a.csv", "first-step", 0.5),
    ],
)
def test_each_coupling_shares_the_tosses_that_it_should(
    coins, rival, coupling, correlation, sampled, monkeypatch
):
    if sampled:
        monkeypatch.setattr(true_law.Truth, "_enumerated", lambda *_: None)
    law = jdrl_gui.versus("coins.csv", ["a.csv", rival], gamma=1, coupling=coupling).law()
    assert law.shape == ("samples" if sampled else "atoms")
    assert_allclose([*law.mean, *law.variance], [1, 1, 0.5, 0.5])
    assert_allclose(law.correlation[0, 1], correlation, atol=0.01 * sampled + 1e-12)


@pytest.mark.parametrize(
    ("env", "policy"),
    [
        ("FrozenLake-v1", "uniform"),
        ("FrozenLake8x8-v1", "cvar:0.3"),
        ("Taxi-v4", "uniform"),
        ("bandit", "uniform"),
        ("gusty-cartpole", "uniform"),
        (STALL, "uniform"),
    ],
)
def test_a_policy_always_ties_with_itself(jdrl, env, policy):
    arguments = "--env", env, "--policy", policy, "--policy", policy, "--gamma", 0.8
    found = json.loads(jdrl("versus", *arguments, "--set", "rollouts=20", "--json")[1])
    assert found["actions"] == [policy, f"{policy} (2)"]
    assert found["ties"] == [[1, 1], [1, 1]]
    assert min(found["variance"]) > 0


def test_a_drawn_start_is_shared_and_a_given_one_is_kept(tmp_path):
    """The start pays 0 or 10, and the second action adds 1."""
    chances, rewards = np.zeros((2, 3, 3)), np.array([[0, 1], [10, 11], [0, 0]])
    chances[:, :, 2] = 1
    np.savez(tmp_path / "mdp.npz", P=chances, R=rewards, start=[0.75, 0.25, 0])
    np.save(tmp_path / "first.npy", np.zeros(3, int))
    jdrl_gui.versus("mdp.npz", ["optimal", "first.npy"], gamma=1, out="saved.jdrl")
    (tmp_path / "first.npy").unlink()
    run = jdrl_gui.load("saved.jdrl")
    assert_allclose([*run.law().mean, *run.law().variance], [3.5, 2.5, 18.75, 18.75])
    assert run.law().wins[0, 1] == 1
    assert_allclose(run.rollouts(count=4000).mean, [3.5, 2.5], atol=0.3)
    assert_allclose([*run.law(1).mean, *run.law(1).variance], [11, 10, 0, 0])
    assert (run.inspect()["state"], run.inspect(1)["state"]) == (None, "1")


def test_the_mean_gap_has_the_interval_of_paired_samples(cartpole):
    from scipy import stats

    run = jdrl_gui.versus(
        "gusty-cartpole", ["default", cartpole], gamma=0.9, settings={"rollouts": 1000}
    )
    found, returns = run.inspect(), run.rollouts(count=1000).returns
    assert_allclose(
        found["mean_gap_interval"][0][1], stats.ttest_rel(*returns.T).confidence_interval()
    )
    gain = returns.var(0).sum() / np.diff(returns).var()
    assert_allclose(found["independent_episodes"][0][1], 1000 * gain)
    alone = jdrl_gui.versus("gusty-cartpole", [cartpole, "default"], gamma=0.9, seed=1).law()
    assert_allclose(alone.mean[::-1], found["mean"], atol=0.4)


def test_each_policy_may_end_in_its_own_way_at_discount_1(tmp_path):
    rows = "state,action,probability,next_state,reward", "t,wait,1,t,0", "t,go,1,end,2"
    (tmp_path / "mdp.csv").write_text("\n".join(rows))
    (tmp_path / "idle.csv").write_text("state,action\nt,wait")
    law = jdrl_gui.versus("mdp.csv", ["idle.csv", "uniform"], gamma=1).law()
    assert_allclose(law.mean, [0, 2])


def test_a_rival_that_is_code_needs_trust(tmp_path, monkeypatch):
    (tmp_path / "rival_rule.py").write_text("def act(observation):\n    return 0\n")
    jdrl_gui.versus("gusty-cartpole", ["default", "rival_rule:act"], out="saved.jdrl")
    monkeypatch.setattr("jdrl_gui.envs.gym.user_modules._trusted", set())
    with pytest.raises(JdrlError, match="rival_rule"):
        jdrl_gui.load("saved.jdrl")


@pytest.mark.parametrize(
    ("policies", "cause"),
    [
        (["optimal"], "from 2 to 16"),
        (["optimal", "greedy"], "exists only while an agent learns it"),
        (["optimal", "example:cartpole"], "differ"),
    ],
)
def test_a_contest_that_cannot_be_held_is_refused(policies, cause):
    with pytest.raises(JdrlError, match=cause):
        jdrl_gui.versus("FrozenLake-v1", policies)


@pytest.mark.parametrize("coupling", COUPLINGS)
def test_another_coupling_is_what_training_under_it_gives(jdrl, gridworld, coupling):
    wanted = jdrl_gui.train("windy-gridworld", "jipe", coupling=coupling).law()
    found = json.loads(
        jdrl("inspect", "example:windy-gridworld", "--coupling", coupling, "--json")[1]
    )
    assert found["coupling"] == coupling
    assert_allclose(found["correlation"], wanted.correlation, atol=1e-9)
    assert_allclose(found["wins_range"], gridworld.law().wins_range, atol=1e-3)


def test_a_learner_has_another_coupling_only_for_its_true_law():
    learned = jdrl_gui.load("example:frozenlake")
    with pytest.raises(JdrlError, match="trained again"):
        learned.inspect(coupling="first-step")
    wanted = jdrl_gui.train("FrozenLake-v1", "jipe", coupling="first-step").law()
    found = learned.inspect(coupling="first-step", show="true")
    assert_allclose(found["correlation"], wanted.correlation, atol=1e-9)


def test_a_table_without_noise_is_warned_of_once(jdrl, tmp_path):
    drugs = (EXAMPLES / "two-drugs.csv").read_text().split()
    (tmp_path / "named.csv").write_text(
        "\n".join(f"{x},{y}" for x, y in zip(drugs, ["noise", *"abab"], strict=True))
    )
    assert (
        "order of the rows"
        not in jdrl("train", "--env", "named.csv", "--agent", "jipe", "--out", "a")[2]
    )
    errors = jdrl("train", "--env", EXAMPLES / "two-drugs.csv", "--agent", "jipe", "--out", "b")[2]
    assert errors.count("order of the rows") == 1
    assert not jdrl("inspect", "b")[2]
    with pytest.warns(UserWarning, match="order of the rows"):
        jdrl_gui.train(EXAMPLES / "two-drugs.csv", "jipe")


def test_advice_differs_by_its_measure(tmp_path):
    """Safe pays 1. Often pays 2 or, one time in four, −4. Long pays 0 or, as rarely, 20."""
    rows = (
        "s,safe,1,end,1",
        "s,often,0.25,end,-4",
        "s,often,0.75,end,2",
        "s,long,0.75,end,0",
        "s,long,0.25,end,20",
    )
    (tmp_path / "mdp.csv").write_text(
        "\n".join(["state,action,probability,next_state,reward", *rows])
    )
    advice = jdrl_gui.train("mdp.csv", "jipe").inspect()["advice"]
    assert advice == {"mean": ["long"], "cvar": ["safe"], "winning": ["often"]}


def test_advice_does_not_choose_between_what_rollouts_cannot_tell_apart():
    run = jdrl_gui.train("gusty-cartpole", "monte-carlo", gamma=0.9)
    assert {len(best) for best in run.inspect("0,0,0,0")["advice"].values()} == {2}  # by symmetry
    assert run.inspect("0,0,0.1,1")["advice"]["mean"] == ["RIGHT"]
