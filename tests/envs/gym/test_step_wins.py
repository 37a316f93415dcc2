"""A user's table P, action mask or saved state is believed only as far as step() bears it out."""

import itertools

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from examples.lost_sales import LostSales, base_stock
from jdrl_gui.analysis.deciding.traits import Region, arriving_traits
from jdrl_gui.envs.gym.rollouts import BranchPlayer
from tests.cases.stale_table import Faithful

TABLE, DEEP = "tests.cases.stale_table:", "tests.cases.deep_faults:"
POLICIES = [TABLE + "first", TABLE + "second"]


def test_a_stale_probability_loses_to_step(monkeypatch):
    monkeypatch.setattr(
        "jdrl_gui.evaluation.rollouts._MOST_IN_A_BUDGET", 6000
    )  # six standard errors
    with pytest.warns(UserWarning, match="table P .* disagrees with its step"):
        found = jdrl_gui.versus(TABLE + "Edited", POLICIES).inspect()
    assert_allclose(found["mean"], [0, -0.08], atol=0.05)
    assert (found["source"], found["advice"]["mean"]) == ("sampled", POLICIES[:1])
    with pytest.raises(jdrl_gui.JdrlError, match=r"disagrees with its step\(\).*Correct the table"):
        jdrl_gui.train(TABLE + "Edited", "jipe")


def test_a_truncation_that_the_table_lacks_ends_the_episode():
    request = {"policy": POLICIES[0], "settings": {"rollouts": 8}}
    with pytest.warns(UserWarning, match="disagrees"):
        checkpoint = jdrl_gui.train(TABLE + "Shift", "monte-carlo", **request)
    assert checkpoint.evaluate(2).tolist() == [30, 30]
    assert_allclose(checkpoint.law().mean, [26.03, 25.03], atol=0.005)


def test_a_faithful_table_is_exact_and_step_is_what_is_played(monkeypatch):
    checkpoint = jdrl_gui.train(TABLE + "Faithful", "monte-carlo", settings={"rollouts": 200})
    found = checkpoint.inspect()
    assert (found["source"], found["mean"]) == ("exact", pytest.approx([0, 0.08]))
    monkeypatch.setattr(Faithful, "step", lambda *_: (1, 7.0, True, False, {}))
    assert checkpoint.evaluate(3).tolist() == [7] * 3
    assert checkpoint.rollouts(count=5).mean.tolist() == [7, 7]


def test_each_states_answer_is_checked_for_itself():
    checkpoint = jdrl_gui.train(TABLE + "RarelyReached", "monte-carlo", settings={"rollouts": 300})
    assert checkpoint.inspect(0)["source"] == "exact"
    found = checkpoint.inspect(1)
    assert (found["source"], found["mean"][1]) == ("sampled", pytest.approx(-0.4, abs=0.2))
    assert "table P disagrees" in found["caveat"]
    law, state = checkpoint.truth(1), np.asarray(1)
    asked = checkpoint._snapshot.problem, law, state, (0, 1), Region(0, 0, -1, 1)
    assert list(arriving_traits(*asked))[-1].counts[0] == 12  # of step()'s, and not the table's 400
    unreached = checkpoint.inspect(3)
    assert (unreached["source"], "no episode reached" in unreached["caveat"]) == ("table", True)


def test_gymnasiums_own_tables_keep_the_fast_path(monkeypatch):
    monkeypatch.delattr(BranchPlayer, "play")
    checkpoint = jdrl_gui.train(lambda: gymnasium.make("FrozenLake-v1"), "jipe")
    assert checkpoint.rollouts(count=100).count == 100
    assert checkpoint.inspect()["source"] == "exact"


def taxi():
    return gymnasium.wrappers.TransformReward(gymnasium.make("Taxi-v4"), float)


@pytest.mark.filterwarnings("ignore:.*because its transition table")
def test_a_mask_that_is_only_advice_changes_no_agent():
    values = np.random.default_rng(0).normal(size=(500, 6))
    np.save("q.npy", values)
    request = {"policy": "q.npy", "likeliest": True}
    free = jdrl_gui.train(taxi, "monte-carlo", **request)._snapshot
    applied = jdrl_gui.train(taxi, "monte-carlo", env_args={"apply_action_mask": True}, **request)
    starts = free.simulator.start(60, np.random.default_rng(0))
    own = values[free.simulator.raw.observations(starts)].argmax(1)
    assert np.array_equal(free.policy.probabilities(starts).argmax(1), own)
    assert free.problem.available(starts).all()
    masked = applied._snapshot.policy.probabilities(starts).argmax(1)
    assert free.simulator.masks(starts)[np.arange(60), masked].all()
    assert (masked != own).any()
    wall = jdrl_gui.train(taxi, "monte-carlo", policy=lambda _: 5)  # which is rarely advised
    assert wall.evaluate(1).tolist() == [-2000]


@pytest.mark.parametrize("env", ["Unsaved", "InAClosure"])
def test_where_a_restored_branch_goes_wrong_the_episode_is_replayed_instead(env, jdrl):
    assert jdrl("check-env", DEEP + env, "--steps", 250)[0] == 0
    checkpoint = jdrl_gui.train(DEEP + env, "monte-carlo", policy=DEEP + "right", gamma=1)
    assert checkpoint.rollouts("@2", 40).returns.tolist() == [[12, 15]] * 40
    assert checkpoint.rollouts("@17", 40).returns.tolist() == [[0, 3]] * 40
    assert checkpoint.evaluate(40, state="@17").tolist() == [3] * 40


def test_training_stops_at_a_restored_branch_that_goes_wrong(monkeypatch):
    """As if the check beforehand had missed it."""
    monkeypatch.setattr("jdrl_gui.envs.stateful.branching.CheckedBranching.fault", "")
    with pytest.raises(jdrl_gui.JdrlError, match=r"uninterrupted replay.*missing from save_state"):
        jdrl_gui.train("tests.own_tasks:Forgetful", "joint-gmm", steps=5000, processes=0)


@pytest.mark.parametrize("coupling", ["shared", "same-state"])
def test_branches_that_meet_share_their_tail_and_earn_the_same(monkeypatch, coupling):
    sales = "examples.lost_sales:"
    request = {"policy": sales + "base_stock", "horizon": 120, "coupling": coupling}
    merged = jdrl_gui.train(sales + "LostSales", "monte-carlo", **request).rollouts(count=8)
    episodes = merged.sources.replay(7)
    assert_allclose([x.rewards @ 0.99 ** np.arange(120) for x in episodes], merged.returns[7])
    monkeypatch.setattr("jdrl_gui.envs.gym.lockstep.Lockstep._merge", lambda *_: 0)
    apart = jdrl_gui.train(sales + "LostSales", "monte-carlo", **request).rollouts(count=8)
    assert np.array_equal(merged.returns, apart.returns)
    assert merged.effort < apart.effort / 3


def test_gaps_skip_the_shared_tail(monkeypatch):
    checkpoint = jdrl_gui.train(
        LostSales, "monte-carlo", policy=base_stock, horizon=400, processes=0
    )
    whole, calls, step = checkpoint.rollouts(count=40), itertools.count(), LostSales.step
    monkeypatch.setattr(LostSales, "step", lambda *given: (next(calls), step(*given))[1])
    gaps = checkpoint.gaps(count=40)
    assert_allclose(gaps, whole.returns - whole.returns[:, [6]], atol=1e-10)  # it orders 6
    assert next(calls) < whole.effort / 2


def test_a_branch_that_ends_alone_leaves_the_others_gaps_whole():
    class Quitting(LostSales):
        def step(self, order):
            seen, reward, *_ = super().step(order)
            return seen, reward, order == 0, False, {}

    checkpoint = jdrl_gui.train(
        Quitting, "monte-carlo", policy=lambda _: 4, horizon=60, processes=0
    )
    whole = checkpoint.rollouts(count=8).returns
    assert_allclose(checkpoint.gaps(count=8), whole - whole[:, [4]], atol=1e-10)


def test_a_frontier_is_checked_against_step():
    request = {"env": TABLE + "RarelyReached", "levels": [0.5, 1]}
    assert jdrl_gui.frontier(TABLE + "Faithful", [0.5, 1])["points"][1]["mean"] == pytest.approx(
        0.08
    )
    with pytest.raises(jdrl_gui.JdrlError, match="disagrees with step"):
        jdrl_gui.frontier(**request, state=1)


@pytest.mark.filterwarnings("ignore:.*because its transition table")
def test_a_maskable_agent_gets_its_masks_or_is_refused():
    from sb3_contrib import MaskablePPO  # slow to import

    MaskablePPO("MlpPolicy", gymnasium.make("Taxi-v4"), seed=0).save("masked")
    with pytest.raises(jdrl_gui.JdrlError, match=r"trained with action masks.*gymnasium:ID"):
        jdrl_gui.train("Taxi-v4", "monte-carlo", policy="masked.zip")
    snapshot = jdrl_gui.train("gymnasium:Taxi-v4", "monte-carlo", policy="masked.zip")._snapshot
    states = snapshot.episode.states[:-1]
    assert np.array_equal(
        snapshot.policy.probabilities(states) > 0, snapshot.simulator.masks(states)
    )
