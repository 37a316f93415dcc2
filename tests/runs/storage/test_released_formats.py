"""Runs that were written in a released format. They are never made again, and must always open."""

import json
import math
import shutil

import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.migrations import current_arrays
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.storage.container import read_container
from jdrl_gui.runs.storage.locations import locate
from jdrl_gui.runs.training import Training, resume_training
from tests.oracles import DATA

FORMAT_1 = DATA / "format-1"
NEWER = {"improve", "joint-particles", "monte-carlo", "refine", "versus"}
LAWS = json.loads((FORMAT_1 / "laws.json").read_text())


def test_there_is_one_for_each_agent_of_that_release():
    assert {jdrl_gui.load(FORMAT_1 / name).settings["agent"] for name in LAWS} == set(
        RUN_KINDS
    ) - NEWER


@pytest.mark.parametrize("name", LAWS)
def test_format_1_opens_with_the_law_that_it_was_saved_with_and_resumes(name):
    checkpoint, expected = jdrl_gui.load(FORMAT_1 / name), LAWS[name]
    law = checkpoint.law()
    assert checkpoint.step == expected["step"]
    assert sorted(checkpoint.curves) == expected["curves"]
    for moment in ("mean", "covariance"):
        assert_allclose(getattr(law, moment), json.loads(expected[moment]), rtol=1e-4, atol=1e-6)
    training = resume_training(shutil.copytree(FORMAT_1 / name, name), {})
    assert training.note == ""
    assert training.run().step == checkpoint.settings["steps"]


def test_an_old_mixture_keeps_its_one_covariance_and_has_no_bounds():
    resumed = jdrl_gui.resume(shutil.copytree(FORMAT_1 / "joint-gmm", "run"))
    for each in (jdrl_gui.load(FORMAT_1 / "joint-gmm"), resumed, jdrl_gui.load("run")):
        law = each.law()
        assert each.settings["settings"]["covariance"] == "shared"
        assert (law.within[0] == law.within[1]).all()
        assert law.bounds == (-math.inf, math.inf)


def test_jipe_goes_on_from_format_1s_raw_moments_as_if_it_had_never_stopped():
    stored = jdrl_gui.load(FORMAT_1 / "jipe")
    assert stored.source == "learned"
    steps = stored.step + 2
    resumed = jdrl_gui.resume(shutil.copytree(FORMAT_1 / "jipe", "run"), steps=steps)
    unbroken = Training(
        prepare(resumed.settings, Inputs(dict(stored._snapshot.setup.inputs))), None
    ).run()
    for name in ("mean", "covariance"):
        assert_allclose(resumed._snapshot.arrays[name], unbroken.arrays[name], atol=1e-12)


PLAYED = DATA / "format-1-gymnasium"
PLAYED_MEANS = json.loads((PLAYED / "means.json").read_text())


@pytest.mark.parametrize("name", PLAYED_MEANS)
def test_a_gymnasium_run_of_that_release_keeps_its_scaling_and_its_episode(name):
    """Each is now played otherwise: standardised, reseeded deeper, as a table, or masked."""
    checkpoint = jdrl_gui.load(PLAYED / name, trust=True)
    assert_allclose(checkpoint.law().mean[:2], PLAYED_MEANS[name][:2], rtol=1e-4, atol=1e-6)
    checkpoint.save("again.jdrl")
    for each in (checkpoint, jdrl_gui.load("again.jdrl")):
        last = len(each._snapshot.episode.actions) - 1
        assert (
            each.rollouts(f"@{last}", 4).available.tolist()
            == [True, True, False][: len(each.actions)]
        )
    training = resume_training(shutil.copytree(PLAYED / name, name), {})
    assert "input.centre" not in training.run().arrays


def test_only_an_episode_that_cannot_be_reached_is_played_again_and_a_warning_says_so():
    with pytest.warns(UserWarning, match="played again with the same actions"):
        episode = jdrl_gui.load(PLAYED / "nested", trust=True)._snapshot.episode
    stored = read_container(locate(PLAYED / "nested"))[1]
    assert episode.actions.tolist() == episode.rewards.tolist() == list(stored["episode/actions"])
    masked = jdrl_gui.load(PLAYED / "masked", trust=True)._snapshot
    stored = read_container(locate(PLAYED / "masked"))[1]
    packed = masked.simulator.codec.pack(masked.episode.states)
    assert_allclose(packed["observations"], stored["episode/observations"])


def test_an_episode_of_format_1_that_format_2_saved_again_can_still_be_reached():
    """That release marked such an episode with negative draws."""
    stored = read_container(locate(PLAYED / "scaled"))[1]
    setup = jdrl_gui.load(PLAYED / "scaled", trust=True)._snapshot.setup
    converted = current_arrays(1, stored, setup)
    again = converted | {"episode/draws": stored["episode/draws"] - 1}
    assert (current_arrays(2, again, setup)["episode/draws"] == stored["episode/draws"]).all()


def test_a_run_that_played_a_task_with_a_table_is_still_a_policy_for_it():
    played = jdrl_gui.load(PLAYED / "tabled", trust=True)
    solved = jdrl_gui.train(played.settings["env"], "jipe", policy=PLAYED / "tabled")
    assert solved.policy("5").tolist() == played.policy("@0").tolist()
    assert solved.policy("6").tolist() == [0, 1]  # which is all that it has


# The means that the release which wrote them gave. Each file is read otherwise today.
OLD_READINGS = {
    "done_column": 110,
    "float_names": 1,
    "mixed_fraction": 5.5,
    "commented_row": 100,
    "by_index": 0.95,
}


@pytest.mark.parametrize("name", OLD_READINGS)
def test_a_csv_in_format_1_stays_the_task_that_was_trained_on_and_says_so(name):
    with pytest.warns(UserWarning, match="is read as it was by the older version"):
        stored = jdrl_gui.load(DATA / "format-1-csv" / f"{name}.jdrl")
        stored.save("again.jdrl")
        again = jdrl_gui.load("again.jdrl")
        resumed = jdrl_gui.resume("again.jdrl", out="run")
    for each in (stored, again, resumed):
        assert each.law().mean[0] == pytest.approx(OLD_READINGS[name])
        assert each.rollouts().mean[0] == pytest.approx(OLD_READINGS[name], rel=0.02)
        assert "older version of jdrl" in each.inspect()["caveat"]


# The mean and covariance that format 2's release gave. Today each is refused or read otherwise.
REVERSED = [0.5, 0.5], [[0.25, -0.25], [-0.25, 0.25]]
FORMAT_2_READINGS = {
    "noise_typo": REVERSED,
    "noise_order": REVERSED,
    "state_typo": ([1], [[0]]),
    "merged_names": ([10.5], [[0]]),
    "unused_cost": ([10], [[0]]),
    "commented_start": ([1], [[0]]),
    "lost_percent": ([1], [[10]]),
    "policy": ([0, 11], [[0, 0], [0, 0]]),
}


@pytest.mark.parametrize("name", FORMAT_2_READINGS)
def test_a_csv_in_format_2_keeps_its_reading_when_it_is_saved_again_and_solved_anew(name):
    with pytest.warns(UserWarning, match="is read as it was by the older version"):
        stored = jdrl_gui.load(DATA / "format-2-csv" / f"{name}.jdrl")
        stored.save("again.jdrl")
        jdrl_gui.resume("again.jdrl", out="run")
        repeated = jdrl_gui.train(config="run/settings.toml")
    mean, covariance = FORMAT_2_READINGS[name]
    for each in (stored, repeated):
        assert_allclose(each.law().mean, mean, atol=1e-9)
        assert_allclose(each.law().covariance, covariance, atol=1e-9)
    if name == "policy":
        assert_allclose(repeated.policy("a"), [10 / 11, 1 / 11])


@pytest.mark.filterwarnings("error")
def test_a_csv_that_means_the_same_today_has_no_note():
    assert jdrl_gui.load("example:two-drugs").inspect()["caveat"] is None
    stored = jdrl_gui.load(DATA / "format-2" / "done_column.jdrl")
    assert stored.rollouts().mean[0] == pytest.approx(5.5 / (1 - 0.95 / 2), rel=0.02)
    assert stored.inspect()["caveat"] is None


@pytest.mark.parametrize(
    ("name", "state", "steps", "means"),
    [
        ("logged", "@25", 30, [4.901, -30.198]),
        ("market", "@2", 5, [0, 0]),
        ("tariffs", "@1", 2, [0, 1]),
        ("edited", "@0", 1, [0, -0.08]),
        ("rent", "@150", 200, [1000, 0]),  # whose limit of 200 was only jdrl's fallback
    ],
)
def test_a_monte_carlo_run_of_format_2_keeps_its_episode_and_gets_todays_answer(
    name, state, steps, means
):
    checkpoint = jdrl_gui.load(DATA / "format-2-gymnasium" / f"{name}.jdrl", trust=True)
    assert len(checkpoint._snapshot.episode.actions) == steps
    law = checkpoint.rollouts(state, 300) if name == "market" else checkpoint.law(state)
    assert_allclose(law.mean, means, atol=0.2 if name == "market" else 0.05)
