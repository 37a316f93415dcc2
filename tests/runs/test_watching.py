"""What a run keeps of its early steps, and what is said of a step that is not the last."""

import itertools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.plots.findings import accuracy, finding, progress
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.views.badges import badges
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.training import Training


def raw_moments(env, policy, gamma):
    """E[Z(s, a)] and E[Z(s, a) Z(t, b)] after each iteration, under one shared uniform a step."""
    table = env.table
    states, actions, _ = table.probability.shape
    cuts = np.unique(np.r_[0, table.probability.cumsum(2).ravel()].round(12))
    every = np.arange(states).repeat(actions), np.tile(np.arange(actions), states)
    ways = [
        (high - low, *env.step(*every, np.full((states * actions, 1), (low + high) / 2)))
        for low, high in itertools.pairwise(cuts)
    ]
    mean, product = np.zeros(states * actions), np.zeros((states * actions,) * 2)
    while True:
        yield mean, product
        after = [(p, r, gamma * ~ended, to * actions + policy[to]) for p, to, r, ended in ways]
        product = sum(
            p * np.outer(r, r + g * mean[to])
            + p * np.outer(g * mean[to], r)
            + p * np.outer(g, g) * product[np.ix_(to, to)]
            for p, r, g, to in after
        )
        mean = sum(p * (r + g * mean[to]) for p, r, g, to in after)


def test_every_iteration_on_the_gridworld_is_kept_and_equals_a_plain_recursion():
    run = jdrl_gui.train("windy-gridworld", "jipe", out="run")._snapshot
    assert saved_steps(Path("run")) == list(range(run.step + 1))
    env = run.simulator
    policy, live = (
        run.policy.probabilities(env.table.states).argmax(1),
        ~env.is_terminal(env.table.states),
    )
    expected = raw_moments(env, policy, run.problem.gamma)
    for step, (mean, product) in zip(range(run.step + 1), expected, strict=False):
        law = jdrl_gui.load("run", checkpoint=step)._snapshot.laws(env.table.states)
        covariance = np.einsum(
            "sasb->sab", (product - np.outer(mean, mean)).reshape(law.mean.shape * 2)
        )
        assert_allclose(law.mean[live], mean.reshape(law.mean.shape)[live], atol=1e-12)
        assert_allclose(law.covariance[live], covariance[live], atol=1e-12)


@pytest.mark.parametrize("agent", ["jipe", "dvtd", "joint-dvtd"])
def test_a_run_stops_at_each_visible_step_and_they_begin_close_together(agent):
    training, seen = Training(prepare({"env": "windy-gridworld", "agent": agent}), None), []

    def look():
        seen.append((training.progress.step, training.next_visible_step))
        return len(seen) < 6

    training.run(look)
    steps, promised = np.transpose(seen)
    assert (steps[1:] == promised[:-1]).all()
    assert steps[-1] <= 500


def test_an_unconverged_iteration_is_never_called_exact(jdrl):
    focus = Focus.at(jdrl_gui.train("windy-gridworld", "jipe", steps=5, out="run")._snapshot)
    said = [finding(focus), accuracy(focus), progress(focus), jdrl("inspect", "run")[1]]
    said += [" ".join(each.label + each.explanation for each in badges(focus))]
    assert all("not converged" in each.lower() for each in said)
    assert "over the first 5 rewards only" in said[0]
    for name in ("surface", "density", "marginals", "cdf", "correlation", "gap", "risk", "advice"):
        [plot] = VIEWS[name].plots(focus, Canvas(400, 300, detail=0.1))
        said += [plot.note, *(key.label for key in plot.keys), str(list(plot.table().rows)[:9])]
        assert "has not converged" in " ".join(VIEWS[name].footer(focus))
    assert [each for each in said if "exact" in each.lower()] == []
    report = json.loads(jdrl("inspect", "run", "--json")[1])
    assert (report["source"], report["converged"], report["exact"]) == ("learned", False, None)


@pytest.mark.usefixtures("few_evaluations")
def test_the_greedy_return_has_an_interval_that_covers_and_names_its_own_step():
    run = jdrl_gui.train("FrozenLake-v1", "c51", steps=1600, env_args={"desc": ["SFG", "FHF"]})
    low, mean, high = (run.curves[f"greedy_return{x}"][-1] for x in ("_low", "", "_high"))
    assert low < run.evaluate(20_000).mean() < high < low + 0.16
    assert low < mean < high
    now, later = (progress(Focus.at(replace(run._snapshot, step=x))) for x in (run.step, 1700))
    assert now.startswith(f"After {run.step:,} steps, the greedy return is")
    assert later.startswith(f"At step {run.step:,}, when last measured, the greedy return was")
    assert later.endswith(") over 200 episodes.")
