import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

import jdrl_gui
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.evaluation.rollouts import arriving_rollouts
from jdrl_gui.laws.distribution import Steps
from tests import answers
from tests.oracles import DATA


def count_of(user):
    return user.focus.check.rollouts.count if user.focus.check else 0


def test_rollouts_fill_in_follow_the_pointer_and_can_be_cancelled(launch, monkeypatch):
    user = launch("example:frozenlake")
    user.pick_pair("LEFT", "DOWN")
    user.press(user.commands.rollouts)
    user.wait(lambda: count_of(user) == 1000 and user.focus.exact)
    assert "The exact one is 0.712" in user.views.joint.caption.note
    user.hover(user.views.map, 14)
    user.wait(lambda: count_of(user) == 1000)
    assert_allclose(user.focus.check.rollouts.mean, user.focus.law.mean, atol=0.05)

    def held_part_way(problem, *asked):
        for so_far in arriving_rollouts(problem, *asked):
            yield so_far
            while so_far.count > 1000:
                check_cancelled()
                time.sleep(0.01)

    monkeypatch.setattr("jdrl_gui.evaluation.returns.arriving_rollouts", held_part_way)
    next(
        each for each in user.commands.rollout_counts.actions() if each.data() == 100_000
    ).trigger()
    user.wait(lambda: count_of(user) > 1000)
    assert count_of(user) < 100_000
    user.press(user.commands.rollouts)
    assert user.focus.check is None
    assert not user.window.pointer.answers.watchers["rollouts"].busy


def test_rollouts_are_sorted_before_they_reach_the_window(launch, monkeypatch):
    user, sort, sorted_here = launch("example:gusty-cartpole"), Steps.of, []

    def noted(values, weights):
        if threading.current_thread() is threading.main_thread():
            sorted_here.append(len(values))
        return sort(values, weights)

    monkeypatch.setattr(Steps, "of", noted)
    user.window.pointer.set_rollouts(1234)
    user.wait(lambda: count_of(user) == 1234)
    user.settle()
    assert user.views.marginals.focus.check.rollouts.count == 1234
    assert 1234 not in sorted_here


def test_a_click_on_the_worst_point_moves_the_cursor_there(launch):
    user = launch("example:gusty-cartpole")
    user.key(Qt.Key.Key_K)
    user.wait(lambda: (scores := answers.found(user.focus, "calibration")) and not scores.remaining)
    found = answers.found(user.focus, "calibration")
    worst = np.nanargmax(np.abs(found.true.correlation - found.learned.correlation))
    point = found.true.correlation[worst, 0], found.learned.correlation[worst, 0]
    user.pin(user.views.calibration.cards[0], point)
    assert user.focus.learned.correlation[0, 1] == pytest.approx(point[1], abs=0.005)
    assert user.window.pointer.cursor.pinned


def test_dragging_the_threshold_changes_the_table(launch):
    user = launch()
    user.wait_for_truth()
    user.show("risk")
    user.pin(user.views.marginals, (0.835, 0.1))
    first_row = next(iter(user.views.risk.plot.table().rows))
    assert first_row[6] == pytest.approx(1 - 0.65**4)  # RIGHT earns more only if no gust hinders it


def test_the_exact_answer_follows_the_wind_and_a_cells_action(launch):
    user = launch()
    user.pin(user.views.map, 7)
    what_if = user.views.map.what_if
    QTest.keyClick(what_if.slider, Qt.Key.Key_Home)
    user.wait(lambda: user.focus.snapshot.setup.settings.env_args["wind"] == 0)
    assert user.focus.state == 7
    assert_allclose(user.focus.law.mean[[0, 3]], [0.95**2, 0.95**3])
    user.choose(what_if.action, "LEFT")  # 6 and 7 now send the agent back and forth for ever
    user.wait(lambda: user.focus.law.mean[3] == 0)
    user.press(user.commands.save)
    user.answer_dialog("edited.jdrl")
    user.wait(lambda: user.news.startswith("Saved"))
    assert jdrl_gui.load("edited.jdrl").law(6).mean[0] == 0


def test_a_users_mdp_and_policy_open_and_their_states_can_be_pointed_at(launch):
    user = launch()
    user.choose(user.field("env"), "From a file…")
    user.answer_dialog(DATA / "ferry.csv")
    user.wait(lambda: "ferry.csv" in user.provenance)
    user.commands.open_policy.trigger()
    user.answer_dialog(DATA / "ferry-policy.csv")
    user.wait(lambda: "ferry-policy.csv" in user.provenance)
    user.hover(user.views.map, 2)
    assert user.window.state_bar.entry.text() == "reef"
    expected = jdrl_gui.train(DATA / "ferry.csv", "jipe", policy=DATA / "ferry-policy.csv")
    assert_allclose(user.focus.law.covariance, expected.law("reef").covariance)
    user.choose(user.field("agent"), "c51")
    user.press(user.commands.train)
    user.wait(lambda: "assumed independent" in user.views.joint.caption.note)
    assert user.focus.snapshot.setup.settings.policy.endswith("ferry-policy.csv")
