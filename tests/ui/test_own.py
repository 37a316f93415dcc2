"""Someone arrives with an environment and an agent of their own."""

import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog

import jdrl_gui
from jdrl_gui.analysis import survey
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.runs.states import find_state
from tests.oracles import DATA


def test_a_dropped_table_of_values_is_looked_into_and_its_worst_state_is_a_click_away(launch):
    exact = jdrl_gui.train("FrozenLake-v1", "jipe")
    values = np.array([exact.law(state).mean for state in range(16)])
    values[9, 3] -= 0.7  # which is not the best action there
    np.save("q.npy", values)
    user = launch(env="FrozenLake-v1", agent="monte-carlo", likeliest=True)
    user.drop("q.npy")
    user.wait(lambda: user.focus.critic and user.focus.truth)
    assert "its own Q" in [key.label for key in user.views.marginals.plot.keys]
    assert not user.views.curves.isVisible()
    user.turn_to("check")
    worst = user.views.worst.rows
    user.wait(worst.topLevelItemCount)
    user.click(worst.viewport(), worst.visualItemRect(worst.topLevelItem(0)).center())
    assert (user.focus.state, user.focus.pair[0]) == (9, 3)
    user.show("map")
    user.choose(user.views.map.colour, "overestimate")
    assert not user.banner


def test_a_dropped_sheet_is_told_for_a_policy_and_needs_no_training(launch):
    Path("left.csv").write_text("\n".join(["state,action", *(f"{n},LEFT" for n in range(16))]))
    user = launch(env="FrozenLake-v1", agent="c51")
    user.drop("left.csv")
    user.wait(lambda: user.focus.snapshot.setup.settings.agent == "monte-carlo")
    user.wait_for_truth()
    assert user.focus.law.mean[0] == 0


def test_monte_carlo_fills_the_map_and_the_episode_in_the_background(launch):
    """With k days left, each day's mean profit is 1."""
    user = launch(env="tests.own_tasks:Stall", agent="monte-carlo", gamma=1)
    user.press(user.commands.train)
    answers = user.window.pointer.answers
    user.wait(lambda: user.focus.snapshot.is_evaluation and not answers.busy)
    assert_allclose([row[1] for row in user.views.map.plot.table().rows], [3, 2, 1], atol=0.5)
    means = next(line for line in user.views.episode.plot.body.lines if not line.fill)
    assert_allclose(means.y, [3, 2, 1], atol=0.5)
    user.pin(user.views.map, find_state(user.focus.snapshot, "2"))
    assert user.window.state_bar.entry.text() == "2"
    user.wait_for_truth()
    assert user.focus.law.marginal(0).steps.values.tolist() == [-1, 2]
    assert not user.banner


def test_the_form_has_a_constructors_arguments_and_takes_a_function(launch):
    user = launch(env="tests.own_tasks:Stall", agent="monte-carlo", gamma=1)
    assert user.field("price", "env_args").placeholderText() == "3"
    user.type(user.field("price", "env_args"), 0)
    user.choose(user.field("policy"), "Python function…")
    dialog = user.window.findChild(QInputDialog)
    dialog.setTextValue("tests.own_tasks:two_loaves")
    dialog.accept()
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.is_evaluation and user.focus.truth)
    assert user.focus.law.mean.tolist() == pytest.approx([-5, -6])


def test_the_pair_and_the_keys_keep_to_the_actions_that_a_state_has(launch):
    user = launch(DATA / "gambler.csv")
    user.window.pointer.cursor.set_pair((4, 1))
    pairs = {}
    for capital in "215":
        user.type(user.window.state_bar.entry, capital)
        user.wait_for_truth()
        pairs[capital] = user.focus.pair_names
    assert pairs == {"2": ("stake1", "stake2"), "1": ("stake1",) * 2, "5": ("stake5", "stake2")}
    user.type(user.window.state_bar.entry, "1")
    assert user.views.joint.body.notice.text() == "This state has only one action."
    user.press(user.commands.steer)
    user.key(Qt.Key.Key_2)
    assert user.focus.state_label == "1"
    user.key(Qt.Key.Key_1)
    assert user.focus.state_label in "02"


def test_the_state_at_the_cursor_interrupts_the_survey_of_a_slow_environment(launch, monkeypatch):
    surveying, may_survey, may_finish = (threading.Event() for _ in range(3))
    roll_out_each, estimates = survey.roll_out_each, ReturnsQuery.estimates

    def held(event):
        while not event.wait(0.005):
            check_cancelled()

    def slow_survey(*asked):
        surveying.set()
        try:
            held(may_survey)
        finally:
            surveying.clear()
        return roll_out_each(*asked)

    def slow_estimates(query):
        yield from estimates(query)
        held(may_finish)

    monkeypatch.setattr(survey, "roll_out_each", slow_survey)
    user = launch(env="tests.own_tasks:Stall", agent="monte-carlo", gamma=1)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.is_evaluation and surveying.is_set())
    monkeypatch.setattr(ReturnsQuery, "estimates", slow_estimates)
    user.window.pointer.cursor.pin_text("@1")
    user.wait(lambda: user.focus.episode_index == 1 and user.focus.truth and not surveying.is_set())
    may_survey.set()
    may_finish.set()
    user.wait(lambda: not user.window.pointer.answers.busy)
    assert_allclose([row[1] for row in user.views.map.plot.table().rows], [3, 2, 1], atol=0.5)
