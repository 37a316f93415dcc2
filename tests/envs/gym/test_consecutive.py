"""Environments whose episodes depend on earlier ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui

DAYS = "tests.cases.recorded_days:"
KINDS = ["Tariffs", "SavedTariffs", "Rewinds", "ByTheHour"]


def selling(env, **request):
    return jdrl_gui.train(DAYS + env, "monte-carlo", policy=DAYS + "sell", **request)


@pytest.mark.parametrize("env", KINDS)
def test_evaluate_and_rollouts_meet_every_recorded_day(env):
    checkpoint = selling(env)
    assert checkpoint.evaluate(8).tolist() == [2, 6, 10, 14] * 2
    law = checkpoint.rollouts(count=400)
    assert_allclose(law.mean, [3.96, 7.96], rtol=0.1)
    assert_allclose(law.variance, [4.90, 19.80], rtol=0.15)
    assert checkpoint.rollouts("@1", 20).mean.tolist() == [0, 1]  # the first day's price has shown


def test_versus_moves_through_the_days_and_can_show_any_of_them():
    found = jdrl_gui.versus(DAYS + "ByTheHour", [DAYS + "sell", lambda _: 0], gamma=1)
    law = found.rollouts(count=12)
    assert law.returns[:, 0].tolist() == [2, 6, 10, 14] * 3
    assert law.sources.replay(6)[0].rewards.tolist() == [5, 5]


@pytest.mark.parametrize("agent", ["c51", "joint-gmm"])
def test_a_learner_trains_on_every_day(agent):
    checkpoint = jdrl_gui.train(DAYS + "ByTheHour", agent, policy=DAYS + "sell", steps=2000)
    assert checkpoint.law("1, 7").mean[1] == pytest.approx(7, abs=1.5)


def test_the_commands_say_that_the_count_of_episodes_matters(jdrl):
    selling("Tariffs", out="run")
    assert "depends on earlier ones" in jdrl("evaluate", "run")[1]
    policies = "--policy", DAYS + "sell", "--policy", "uniform"
    assert "depends on earlier ones" in jdrl("versus", "--env", DAYS + "Tariffs", *policies)[1]


def test_a_day_that_no_other_looks_like_is_hindsight():
    found = selling("Dated", settings={"rollouts": 4}).inspect()
    assert (found["hindsight"], found["advice"], found["variance"]) == (True, None, [None] * 2)
    assert_allclose(found["mean"], [0.99, 1.99])


def test_a_reset_that_omits_super_is_seeded_for_it(jdrl):
    code, output, _ = jdrl("check-env", DAYS + "Unseeded", "--steps", 100)
    assert (code, "does not call super().reset(seed=seed)" in output) == (0, True)
    first, second = (selling("Unseeded").rollouts(count=300) for _ in range(2))
    assert np.array_equal(first.returns, second.returns)
    assert_allclose([first.mean[1], first.variance[1]], [1, 0.5], atol=0.15)
