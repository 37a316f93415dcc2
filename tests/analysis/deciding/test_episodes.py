"""The episodes behind a point of a law, and what those of a region have in common."""

import csv
from collections import deque
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.analysis.deciding.paired_episodes import PairedEpisodes
from jdrl_gui.analysis.deciding.traits import Region, arriving_traits
from jdrl_gui.envs.policies import Policy
from jdrl_gui.evaluation.rollouts import roll_out
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.plots.focus import Focus
from tests.oracles import COUPLINGS, DATA


def behind(focus, outcome):
    return PairedEpisodes.behind(
        focus.returns_query.source, focus.truth, focus.state, focus.pair, outcome
    )


def earned(episode, gamma):
    return sum(gamma**step * reward for step, reward in enumerate(episode.rewards))


def check_some_points(focus, count=6):
    """Each earns its point, by moves that the environment and the policy allow."""
    points, task = focus.truth.outcomes.pair(*focus.pair)[0], focus.snapshot.simulator
    for point in np.random.default_rng(0).choice(points, count):
        found = behind(focus, tuple(point))
        returns = [earned(each, focus.problem.gamma) for each in found.episodes]
        assert_allclose(returns, point, rtol=1e-11, atol=1e-11 * np.abs(points).max())
        first, second = (task.places(each.states[:1]) for each in found.episodes)
        assert_array_equal(first, second)
        for entry, episode in zip(focus.pair, found.episodes, strict=True):
            forced = int(focus.problem.per_action)
            assert not forced or episode.actions[0] == entry
            if table := task.table:
                taken = episode.states[:-1], episode.actions
                leads = (table.next_state[taken] == episode.states[1:, None]) & (
                    table.probability[taken] > 0
                )
                assert leads.any(1).all()
                chances = focus.snapshot.policy.probabilities(episode.states[:-1])
                assert chances[np.arange(len(chances)), episode.actions][forced:].all()


@pytest.mark.parametrize("coupling", COUPLINGS)
@pytest.mark.parametrize(
    ("env", "policy", "shape"),
    [
        ("windy-gridworld", "default", "atoms"),
        ("windy-gridworld", "cvar:0.2", "atoms"),
        (DATA / "ferry.csv", "uniform", "samples"),
        ("bandit", "uniform", "samples"),
        ("gusty-cartpole", "default", "samples"),
        ("gusty-cartpole", "uniform", "samples"),
        ("tests.own_tasks:Stall", "uniform", "samples"),
    ],
)
def test_a_pair_earns_the_point_that_it_stands_for(env, policy, shape, coupling, monkeypatch):
    monkeypatch.setattr("jdrl_gui.evaluation.true_law._BATCHES", ((9000, 2e7), (30_000, 2e7)))
    settings = {"rollouts": 150}
    run = jdrl_gui.train(
        env, "monte-carlo", policy=policy, coupling=coupling, gamma=0.8, settings=settings
    )
    focus = Focus.at(run._snapshot, actions=run.actions[1::-1])
    assert focus.truth.shape == shape or coupling != "shared"
    check_some_points(focus)


@pytest.mark.parametrize(
    ("env", "first"),
    [("Taxi-v4", "optimal"), ("FrozenLake8x8-v1", "cvar:0.2"), ("gusty-cartpole", "default")],
)
def test_so_does_a_pair_of_policies_from_a_drawn_start(env, first):
    check_some_points(Focus.at(jdrl_gui.versus(env, [first, "uniform"], gamma=0.8)._snapshot))


def test_so_does_a_pair_of_pong_rallies(pong):
    setup = replace(pong._snapshot.setup, problem=replace(pong._snapshot.setup.problem, rollouts=4))
    check_some_points(
        Focus.at(replace(pong._snapshot, setup=setup), "@120", (2, 3), show="true"), 1
    )


def test_so_does_a_pair_after_three_sweeps():
    focus = Focus.at(jdrl_gui.train("CliffWalkingSlippery-v1", "jipe", steps=3)._snapshot)
    check_some_points(focus)
    assert behind(focus, "worst").length == 3


def test_both_meet_the_same_gusts():
    """Each step's push, found from the change in speed by the environment's own physics."""
    focus = Focus.at(jdrl_gui.train("gusty-cartpole", "monte-carlo", gamma=0.8)._snapshot)
    found, task, gusts = behind(focus, "best"), focus.snapshot.simulator, []
    steps = min(len(each.actions) for each in found.episodes)
    for each in found.episodes:
        calm, strong = (
            task.step(each.states[:steps], each.actions[:steps], np.full((steps, 1), draw)).states[
                :, 1
            ]
            for draw in (0.5, 0.9)
        )
        gusts.append((each.states[1 : steps + 1, 1] - calm) / (strong - calm))
    assert np.std(gusts[0]) > 0.1
    assert_allclose(*gusts, atol=1e-9)


def test_a_policy_that_rounds_by_its_batch_is_replayed_in_that_batch():
    problem = jdrl_gui.train("gusty-cartpole", "monte-carlo", gamma=0.9)._snapshot.problem
    fickle = Policy.from_rule(lambda states: (states[:, 2] > 0) * (len(states) > 2) * 1, 2)
    sampled = roll_out(replace(problem, policy=fickle), np.zeros(4), 30, np.random.default_rng(0))
    for row in range(5):
        episodes = sampled.sources.replay(row)
        assert_allclose([earned(each, 0.9) for each in episodes], sampled.returns[row])


def test_a_policy_with_chance_of_its_own_is_not_passed_off_as_the_point():
    problem, rng = (
        jdrl_gui.train("gusty-cartpole", "monte-carlo")._snapshot.problem,
        np.random.default_rng(0),
    )
    wild = Policy.from_rule(lambda states: rng.integers(2, size=len(states)), 2)
    truth = Truth(replace(problem, policy=wild, rollouts=50))
    with pytest.raises(JdrlError, match="randomness of its own"):
        PairedEpisodes.behind(truth, truth.at(np.zeros(4)), np.zeros(4), (0, 1), "best")


def test_the_worst_typical_and_best_go_by_the_gap():
    """The old drug less the new is −1 for the tenth whom only the new saves, and otherwise 0."""
    focus = Focus.at(jdrl_gui.load("example:two-drugs")._snapshot, actions=[0, 1])
    found = [behind(focus, each) for each in ("worst", "typical", "best")]
    assert_allclose([(*x.point, x.chance) for x in found], [(0, 1, 0.1), (1, 1, 0.8), (1, 1, 0.8)])


def test_the_marks_are_where_they_part_and_meet(jdrl, tmp_path):
    rows = "s,a,1,left,1", "s,b,1,right,2", "left,a,1,gate,0", "right,a,1,gate,0", "gate,a,1,end,4"
    (tmp_path / "mdp.csv").write_text(
        "\n".join(["state,action,probability,next_state,reward", *rows])
    )
    jdrl_gui.train("mdp.csv", "jipe", gamma=0.5).save("run.jdrl")
    for name in ("pair.csv", "pair.gif"):
        assert jdrl("export", "run.jdrl", "--view", "pair", "--out", name)[0] == 0
    table = list(csv.DictReader((tmp_path / "pair.csv").read_text().splitlines()))
    assert [x["state"] for x in table if x["parted"] == "1"] == ["left", "right"]
    assert [x["state"] for x in table if x["met"] == "1"] == ["gate", "gate"]
    assert [float(x["return_so_far"]) for x in table] == [0, 1, 1, 2, 0, 2, 2, 3]
    with Image.open("pair.gif") as animation:
        assert animation.n_frames == 4


def traits_of(focus, region):
    asked = focus.problem, focus.truth, focus.state, focus.pair, Region(*region)
    return deque(arriving_traits(*asked), maxlen=1)[0]


def test_a_region_is_told_by_the_state_that_causes_it_and_not_by_one_that_does_not(tmp_path):
    rows = [
        "s,b,1,end,0",
        "s,a,0.3,swamp,0",
        "s,a,0.7,road,0",
        "north,a,1,end,0",
        "south,a,1,end,0",
    ]
    rows += [
        f"{x},a,0.5,{y},{r}" for x, r in (("swamp", -9), ("road", 1)) for y in ("north", "south")
    ]
    (tmp_path / "mdp.csv").write_text(
        "\n".join(["state,action,probability,next_state,reward", *rows])
    )
    focus = Focus.at(jdrl_gui.train("mdp.csv", "jipe", gamma=1)._snapshot, actions=("a", "b"))
    traits = traits_of(focus, (-10, -5, 0, 0))
    assert traits.chance == pytest.approx(0.3)
    found = {(x.branch, x.words, x.inside, x.outside) for x in traits.found}
    assert found == {(0, "passes through swamp", 1, 0), (0, "passes through road", 0, 1)}
    assert traits_of(focus, (50, 60, 0, 0)).counts == (0, 0)


def test_a_stepped_tasks_region_is_read_from_the_laws_own_rollouts():
    run = jdrl_gui.train(
        "gusty-cartpole", "monte-carlo", policy="uniform", settings={"rollouts": 200}
    )
    traits = traits_of(Focus.at(run._snapshot), (0, 8, 0, 100))
    steps = next(x for x in traits.found if (x.branch, x.words) == (0, "steps"))
    assert steps.inside <= 8 < steps.outside
