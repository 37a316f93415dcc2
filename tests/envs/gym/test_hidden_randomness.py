"""Rollouts must meet all the chance that the agent does, or say that they do not."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jdrl_gui
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.labels import shape_label
from jdrl_gui.plots.views.returns.accuracy import shape_warning
from jdrl_gui.runs.preparing import prepare
from tests.cases.chance import PLACES
from tests.exported import rows_of

CASES = "tests.cases."


def sampled(env, state=None, count=600, **request):
    return jdrl_gui.train(env, "monte-carlo", **request).rollouts(state, count)


def assert_a_fair_coin(law):
    assert_allclose(law.mean, 0, atol=4 / law.count**0.5)
    assert_allclose(law.std, 1, atol=0.03)
    assert law.correlation[0, 1] == pytest.approx(-1)
    assert law.given == "observation"


@pytest.mark.parametrize("place", [*PLACES, "class"])
def test_a_generator_is_found_wherever_it_is_kept(place, monkeypatch):
    """Drawing hidden chance afresh would cover for one that was missed."""
    for name in ("_EPISODES", "_CHEAP_TRIES"):
        monkeypatch.setattr(f"jdrl_gui.envs.stateful.hidden_randomness.{name}", 0)
    law = sampled(CASES + "chance:Tucked", env_args={"place": place}, count=300)
    assert_allclose(law.std, 1, atol=0.03)
    assert law.correlation[0, 1] == pytest.approx(-1)


@pytest.mark.parametrize("name", ["Stall", "SeededOnce"])
def test_an_inner_generator_gives_the_law_worked_out_by_hand(name, jdrl):
    """Demands 0 to 3 pay (−1, 1, 1, 1) for a stock of 1, and (−3, −1, 1, 3) for 3."""
    assert jdrl("check-env", f"{CASES}inner_generator:{name}", "--steps", 100)[0] == 0
    law = sampled(f"{CASES}inner_generator:{name}", count=1500)
    assert_allclose(law.mean, [0.5, 0], atol=0.2)
    assert_allclose(law.std, [0.75**0.5, 5**0.5], rtol=0.08)
    assert law.correlation[0, 1] == pytest.approx(0.6**0.5, abs=0.04)


def test_a_coin_that_was_tossed_at_the_reset_is_tossed_again():
    assert_a_fair_coin(sampled(CASES + "hidden_coin:HiddenCoin"))


@pytest.mark.parametrize("hint", [0, 1])
def test_chance_from_an_earlier_step_is_drawn_given_what_was_seen(hint):
    law = sampled(CASES + "chance:Hinted", str(hint))
    assert_allclose(law.mean[[hint, 1 - hint]], [0.6, -0.6], atol=4 * law.mean_error[0])


def test_chance_that_the_search_misses_is_drawn_afresh_all_the_same():
    law = sampled(CASES + "chance:Late", "@31", 60, gamma=1)
    assert (law.given, set(law.returns[:, 0])) == ("observation", {-10, 10})


def test_steps_that_look_the_same_keep_their_own_laws(jdrl):
    checkpoint = jdrl_gui.train(
        CASES + "chance:Clock", "monte-carlo", gamma=1, out="run", settings={"rollouts": 4}
    )
    assert [checkpoint.law(f"@{step}").mean[0] for step in range(5)] == [5, 4, 3, 2, 1]
    jdrl("export", "run", "--view", "episode", "--out", "steps.csv")
    rows = rows_of("steps.csv")[:5]
    assert [float(row["mean of 0"]) for row in rows] == [5, 4, 3, 2, 1]
    assert "given the steps that led here" in rows[0]["caveat"]


def test_rollouts_that_were_cut_short_say_so_to_a_program_too(jdrl):
    jdrl_gui.train("tests.own_tasks:Truncates", "monte-carlo", out="run", settings={"rollouts": 4})
    assert json.loads(jdrl("inspect", "run", "--json")[1])["cut_share"] == 0
    found = json.loads(jdrl("inspect", "run", "--horizon", "unlimited", "--json")[1])
    assert (found["cut_share"], "100% cut short" in found["caveat"]) == (1, True)


def test_sticking_on_a_hard_17_against_a_ten():
    """By recursion on an infinite deck, the dealer busts 21.2% of the time and ties 11.1%."""
    checkpoint = jdrl_gui.train("Blackjack-v1", "monte-carlo", gamma=1)
    law = checkpoint.rollouts("17, 10, 0", 500)
    assert law.mean[0] == pytest.approx(-0.4644, abs=3.5 * law.mean_error[0])
    assert law.std[0] == pytest.approx(0.8203, abs=0.06)


def test_where_too_few_episodes_look_alike_it_is_said_and_nothing_is_scored(jdrl):
    runs = (
        jdrl_gui.train(CASES + "chance:Ticketed", "c51", steps=64, seed=seed) for seed in range(20)
    )
    rare = next(run for run in runs if run._snapshot.episode.states[0, 0].result.observation[0])
    focus = Focus.at(rare._snapshot, rollouts=20, show="both")
    assert focus.check.rollouts.given == "state"
    for label in (focus.check.label(0), shape_label(focus)):
        assert "future that the agent cannot see" in label
    assert "True" not in shape_label(focus)
    assert shape_warning(focus) == ""
    report = rare.calibrate(4, 20)
    assert report["states"] == 1  # the common observation
    assert report["unscored"] > 0


def test_a_coin_is_tossed_again_even_where_no_two_episodes_look_alike():
    assert_a_fair_coin(sampled(CASES + "chance:AlwaysTicketed"))


@pytest.mark.parametrize("name", ["Stacked", "Timed", "Sticky", "Skipping"])
def test_a_wrappers_state_is_saved(name, jdrl):
    code, output, _ = jdrl("check-env", f"{CASES}stateful_wrappers:{name}-v0", "--steps", 200)
    assert (code, "by saving and restoring" in output) == (0, True)


def test_a_wrapper_that_remembers_other_episodes_is_played_in_order(jdrl):
    code, output, _ = jdrl("check-env", f"{CASES}stateful_wrappers:Normalized-v0", "--steps", 200)
    assert (code, "depend on earlier ones" in output) == (0, True)


@pytest.mark.parametrize("name", ["minatar.gym:BaseEnv", "minatar:MinAtar/Asterix-v1"])
def test_minatar_branches_though_its_last_action_carries_over(name, jdrl):
    game = ["--env-arg", "game=asterix"] * ("BaseEnv" in name)
    code, output, _ = jdrl("check-env", name, *game, "--steps", 150)
    assert (code, "depend on earlier ones" in output) == (0, True)
    frame = jdrl_gui.figure(jdrl_gui.train("MinAtar/Breakout-v1", "c51", steps=32), "frame")
    assert np.ptp(frame.axes[0].images[0].get_array()[..., :3]) > 100


def test_a_reset_that_is_random_unless_seeded_is_never_taken_for_carried_state():
    """Two unseeded episodes of it often agree by luck."""
    for _ in range(40):
        env = prepare({"env": CASES + "chance:Ticketed", "agent": "c51"}).simulator
        assert (env.resets.reseeds, env.resets.carries) == (True, False)
