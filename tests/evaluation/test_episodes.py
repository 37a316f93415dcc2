"""Whole episodes, as `evaluate` plays them."""

import json

import gymnasium
import pytest

import jdrl_gui
from examples.lost_sales import LostSales, base_stock
from jdrl_gui.base.waiting import watched


def test_each_seed_gives_its_episode_in_gymnasiums_own_environment(jdrl):
    checkpoint = jdrl_gui.train("CartPole-v1", "monte-carlo", policy=f"{__name__}:lean", out="run")
    found = json.loads(jdrl("evaluate", "run", "--episodes", 8, "--json", "--trust")[1])
    env, lengths = gymnasium.make("CartPole-v1"), []
    for seed in found["seeds"]:
        seen, over, length = env.reset(seed=seed)[0], False, 0
        while not over:
            (seen, _, over, *_), length = env.step(lean(seen)), length + 1
        lengths.append(length)
    assert len(set(lengths)) > 1
    assert found["lengths"] == lengths == checkpoint.evaluate(8).tolist()


def lean(observation):
    return int(observation[2] > 0)


def test_it_reports_each_episode_and_needs_no_branching_check(monkeypatch):
    monkeypatch.setattr("jdrl_gui.envs.stateful.branching.BranchingCheck.verdict", pytest.fail)
    checkpoint, said = jdrl_gui.train(LostSales, "monte-carlo", policy=base_stock, horizon=5), []
    with watched(say=lambda news, fraction: said.append((news, fraction))):
        checkpoint.evaluate(70)  # which is more than one batch
    fractions = {fraction for news, fraction in said if news.startswith("Playing episodes")}
    assert fractions == {done / 70 for done in range(70)}
