"""Which rewards count, wherever the time limit is declared."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.analysis.comparison import compare
from jdrl_gui.plots.colouring import Colouring
from jdrl_gui.plots.focus import Focus

LEASE, FEW = "tests.cases.lease:", {"rollouts": 4}
POLICIES = [LEASE + "rent", LEASE + "buy"]


def annuity(days, gamma=0.99):
    return sum(gamma**day for day in range(days))


def renting(env, **request):
    return jdrl_gui.train(LEASE + env, "monte-carlo", policy=POLICIES[0], settings=FEW, **request)


@pytest.mark.parametrize("env", ["Lease-v0", "logged"])
@pytest.mark.parametrize(
    ("gamma", "horizon", "days"), [(0.99, None, 30), (1, None, 30), (0.99, 60, 60)]
)
def test_policies_are_compared_over_the_episode(env, gamma, horizon, days):
    found = jdrl_gui.versus(LEASE + env, POLICIES, gamma=gamma, horizon=horizon, settings=FEW)
    total = annuity(days, gamma)
    assert_allclose(found.law().mean, [total, 2 * total - 40])
    assert found.inspect()["horizon"] == days


@pytest.mark.parametrize("env", ["Lease-v0", "logged"])
def test_the_limit_is_counted_from_the_episodes_start(env, jdrl):
    renting(env, out="run")
    found = json.loads(jdrl("inspect", "run", "--state", "@25", "--json")[1])
    assert_allclose(found["mean"], [annuity(5), 2 * annuity(5) - 40])
    assert (found["horizon"], found["cut_share"]) == (5, 0)
    assert "with 5 steps left" in jdrl("inspect", "run", "--state", "@25")[1]
    last = json.loads(jdrl("inspect", "run", "--state", "@30", "--json")[1])
    assert (last["terminal"], last["mean"], last["advice"]) == (True, [0, 0], None)


@pytest.mark.parametrize("env", ["Lease-v0", "logged"])
def test_an_unlimited_horizon_goes_past_the_limit(env):
    found = renting(env, gamma=0.9).inspect("@25", horizon="unlimited")
    assert_allclose(found["mean"], [10, 20 - 40], atol=1e-5)
    assert (found["horizon"], found["cut_share"]) == (None, 0)


def test_a_learner_is_checked_against_the_unlimited_return():
    learner = jdrl_gui.train(LEASE + "logged", "c51", policy=POLICIES[0], gamma=0.9, steps=40)
    assert_allclose(learner.rollouts("@25", 4).mean, [10, -20], atol=1e-5)
    episodic = learner.rollouts("@25", 4, horizon="episode")
    assert episodic.mean[0] == pytest.approx(annuity(5, 0.9))
    with pytest.raises(jdrl_gui.JdrlError, match="bootstraps through time limits"):
        jdrl_gui.train(LEASE + "logged", "c51", horizon="episode")


@pytest.mark.parametrize(
    ("env", "total", "last"),
    [("repeated", 30, 3), ("with_deposit", 130, 101), ("with_loyalty", 130, 101)],
)
def test_a_wrapper_around_the_limit_still_sees_it(env, total, last):
    checkpoint = renting(env, gamma=1)
    assert checkpoint.evaluate(2).tolist() == [total] * 2
    assert checkpoint.law().mean[0] == total
    assert checkpoint.law(f"@{len(checkpoint._snapshot.episode.actions) - 1}").mean[0] == last


def test_the_fallback_limit_is_no_horizon(jdrl):
    long = renting("LongLease", gamma=1)
    assert long.evaluate(1).tolist() == [1500]
    assert long.law("@1400").mean[0] == 100
    assert renting("Lease", gamma=0.999, horizon=2000).evaluate(1).tolist() == [2000]


def test_an_endless_episode_is_scored_over_a_stated_number_of_steps(jdrl, monkeypatch):
    monkeypatch.setattr("jdrl_gui.evaluation.episodes.LONGEST_EPISODE", 1200)
    renting("Lease", out="run")
    found = json.loads(jdrl("evaluate", "run", "--episodes", 1, "--json")[1])
    assert (found["returns"], found["horizon"]) == ([1000], 1000)
    assert "first 1,000 steps" in jdrl("evaluate", "run", "--episodes", 1)[1]
    assert "need a finite horizon" in jdrl("evaluate", "run", "--horizon", "unlimited")[2]


def test_evaluate_starts_from_a_state(jdrl):
    renting("Lease-v0", out="run")
    found = json.loads(jdrl("evaluate", "run", "--state", "@25", "--json")[1])
    assert (found["returns"], found["horizon"]) == ([5] * 10, 5)
    cliff = jdrl_gui.train("CliffWalking-v1", "jipe")
    assert cliff.evaluate(2, state=34).tolist() == [-2, -2]


def test_a_late_reward_is_not_dropped():
    assert renting("Jackpot").law().mean[0] == pytest.approx(1e6 * 0.99**799)


def test_what_is_dropped_is_small_beside_the_standard_error():
    sales = "examples.lost_sales:"
    request = {"policy": sales + "base_stock", "gamma": 0.9}
    checkpoint = jdrl_gui.train(sales + "LostSales", "monte-carlo", **request)
    stopped = checkpoint.rollouts(count=100)
    lengths = [len(stopped.sources.replay(row)[0].actions) for row in (0, 99)]
    assert lengths[0] == 175  # at which the discount is 1e-8
    assert 30 < lengths[1] < 130
    dropped = 0.9 ** lengths[1] * np.abs(stopped.returns).max()
    assert dropped < 0.1 * stopped.mean_error.min()


def test_a_finite_environment_counts_the_steps_of_its_stored_episode(jdrl):
    Path("rent.csv").write_text(
        "state,action,probability,next_state,reward\nflat,rent,1,flat,1\nflat,go,1,end,0\n"
    )
    checkpoint = jdrl_gui.train("rent.csv", "monte-carlo", gamma=1, env_args={"time_limit": 30})
    assert [checkpoint.law(each).mean[0] for each in ("flat", "@10", "@29")] == [30, 20, 1]
    assert checkpoint.rollouts("@10", 5).mean[0] == 20
    assert checkpoint.inspect("@10")["source"] == "exact"
    unlimited = jdrl_gui.train("rent.csv", "monte-carlo", gamma=0.999)
    assert unlimited.law().mean[0] == pytest.approx(1000)


def test_two_runs_are_compared_at_one_horizon():
    request = {"policy": "optimal", "env_args": {"max_episode_steps": 12}}
    sampled = jdrl_gui.train("FrozenLake-v1", "monte-carlo", out="sampled", **request)._snapshot
    solved = jdrl_gui.train("FrozenLake-v1", "jipe", out="solved", **request)._snapshot
    other, start = compare(solved, "sampled").snapshot, np.asarray(0)
    assert_allclose(other.law(start).mean, solved.law(start).mean, atol=1e-7)
    with pytest.raises(jdrl_gui.JdrlError, match="only one has an unlimited horizon"):
        compare(sampled, "solved")


def test_cartpole_ends_at_500_steps():
    checkpoint = jdrl_gui.train("CartPole-v1", "monte-carlo", gamma=1)
    steps = len(checkpoint._snapshot.episode.actions)
    assert checkpoint.law("@3").mean.max() <= 497
    assert checkpoint.law(f"@{steps - 1}").mean.tolist() == [1, 1]


def test_own_values_are_set_only_against_returns_that_are_as_good_as_unlimited():
    """These are the true unlimited values of renting."""
    np.save("q.npy", [[10.0, -20.0], [20.0, 20.0]])
    request = {"policy": "q.npy", "likeliest": True, "gamma": 0.9, "settings": FEW}
    checkpoint = jdrl_gui.train(LEASE + "Lease-v0", "monte-carlo", **request)
    assert checkpoint.calibrate(2, 4)["mean_error"] < 1e-5
    snapshot = checkpoint._snapshot
    assert Focus.at(snapshot, "@25").critic is None
    longer = jdrl_gui.train(LEASE + "Lease-v0", "monte-carlo", horizon=50, **request)
    assert Focus.at(longer._snapshot, "@25").critic.mean.tolist() == [10, -20]
    assert checkpoint.inspect("@25")["own"]["mean"] == [10, -20]


def test_the_map_leaves_out_an_overestimate_that_is_only_the_time_limit():
    np.save("q.npy", np.full((16, 4), 0.5) + np.eye(4)[1])
    for limit, shown in ((3, False), (100, True)):
        request = {"policy": "q.npy", "likeliest": True, "env_args": {"max_episode_steps": limit}}
        snapshot = jdrl_gui.train("FrozenLake-v1", "monte-carlo", **request)._snapshot
        assert np.isfinite(Colouring("overestimate").values(snapshot, np.array([0]))[0]) == shown


def test_a_critic_is_not_scored_where_the_environment_truncates_itself():
    learner = jdrl_gui.train("tests.own_tasks:Truncates", "c51", steps=40)
    with pytest.raises(jdrl_gui.JdrlError, match="itself truncates"):
        learner.calibrate(2, 4)


@pytest.mark.parametrize("horizon", ["0", "-3", "2.5", "forever", "1000000"])
def test_a_bad_horizon_is_named(horizon, jdrl):
    code, _, errors = jdrl("inspect", "example:windy-gridworld", f"--horizon={horizon}")
    assert (code, "give episode, unlimited, or a number" in errors) == (2, True)
