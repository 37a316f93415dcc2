"""A future that reset() drew is redrawn for each rollout, or else is shown as hindsight."""

import json

import gymnasium
import numpy as np
import pytest

import jdrl_gui

MARKET = "tests.cases.drawn_at_reset:"


def staying_out(env, **request):
    return jdrl_gui.train(
        MARKET + env, "monte-carlo", policy=MARKET + "stay_out", gamma=1, **request
    )


@pytest.mark.parametrize("env", ["Market", "OwnGenerator", "InALoop", "Backwards", "TwoShares"])
def test_tonights_change_is_standard_normal(env):
    checkpoint = staying_out(env)
    law = checkpoint.rollouts("@2", 400)
    assert law.mean[1] == pytest.approx(0, abs=0.2)
    assert law.std[1] == pytest.approx(1, abs=0.15)
    assert law.marginal(1).cvar(0.1) == pytest.approx(-1.755, abs=0.4)
    assert law.wins[1, 0] == pytest.approx(0.5, abs=0.1)
    assert law.given == "observation"
    start = law.sources.replay(7)[1].states[0]
    assert start[0] == checkpoint._snapshot.episode.states[2, 0]


def test_a_card_that_has_been_seen_is_not_dealt_again():
    checkpoint = staying_out("Deck")
    prices = [each.result.observation[0] for each in checkpoint._snapshot.episode.states[:5, 0]]
    dealt = set(checkpoint.rollouts("@4", 300).returns[:, 1])
    assert dealt == set(range(-10, 11)) - set(np.diff(prices))


@pytest.mark.parametrize("env", ["Legacy", "Centred", "Drift", "Backtest"])
def test_what_cannot_be_redrawn_has_no_probabilities_and_no_advice(env, jdrl):
    checkpoint = staying_out(env, out="run", settings={"rollouts": 8})
    found = json.loads(jdrl("inspect", "run", "--state", "@2", "--rollouts", 4, "--json")[1])
    assert (found["hindsight"], found["advice"], found["given"]) == (True, None, "state")
    for figures in (found, found["rollouts"]):
        assert figures["wins"] == figures["correlation"] == [[None] * 2] * 2
        assert figures["cvar"] == figures["variance"] == [None] * 2
    text = jdrl("inspect", "run", "--state", "@2")[1]
    assert ("hindsight" in text, "beats" in text, "advice" in text) == (True, False, False)
    code, _, errors = jdrl("export", "run", "--state", "@2", "--view", "advice", "--out", "a.png")
    assert (code, "hindsight" in errors) == (2, True)
    with pytest.raises(jdrl_gui.JdrlError, match="hindsight"):
        checkpoint.law("@2").gap(0, 1)
    with pytest.raises(jdrl_gui.JdrlError, match="cannot resample it"):
        checkpoint.evaluate(state="@2")


def test_a_start_that_the_observation_shows_is_no_hindsight():
    assert staying_out("Field").rollouts("@2", 4).wins[1, 0] == 1
    checkpoint = jdrl_gui.train(lambda: gymnasium.make("CartPole-v1"), "monte-carlo")
    law = checkpoint.rollouts("@2", 20)
    assert (law.is_hindsight, bool(law.std.min() > 0)) == (False, True)
