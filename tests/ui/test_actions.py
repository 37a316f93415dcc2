"""Candidate actions, their hold and noise, and a critic's check, in the window."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

import jdrl_gui
from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.ui.controllers.questioning import Question
from tests.analysis.test_critics import sac  # noqa: F401
from tests.cases import continuous
from tests.cases.continuous import EFFORT, GAIN, START, STEPS, A, B
from tests.ui.legibility import faults, is_busy
from tests.ui.user import LEFT, place_of

CASES, GAMMA = continuous.__name__, 0.9
SHIFT = Qt.KeyboardModifier.ShiftModifier


def opened(launch, policy, env, **env_args):
    env, few = env if "-" in env else f"{CASES}:{env}", {"rollouts": 4}
    checkpoint = jdrl_gui.load(
        f"{CASES}:{policy}", env=env, gamma=GAMMA, env_args=env_args, settings=few, processes=0
    )
    user = launch()
    user.window.session.run.show(checkpoint._snapshot)
    at_rest(user)
    return user


def at_rest(user):
    user.settle()
    user.wait(lambda: not is_busy(user.window))


@pytest.fixture
def linear(launch):
    return opened(launch, "regulator", "Linear", noise=0, max_episode_steps=STEPS)


def earned(first, hold=1):
    x, total = START, 0.0
    for step in range(STEPS):
        action = np.array(first) if step < hold else -GAIN @ x
        total -= GAMMA**step * (x @ x + EFFORT * action @ action)
        x = A @ x + B @ action
    return total


def candidate(user):
    """The action that is set against the policy's, checked against the return that is drawn."""
    user.wait(lambda: user.focus.truth and not user.focus.is_outdated)
    focus = user.focus
    assert focus.pair[0] == 0
    action = focus.first_actions[focus.pair[1]]
    assert focus.law.mean[focus.pair[1]] == pytest.approx(earned(action, focus.branches.hold))
    return action


def on(slider, value):
    return QPoint(round(slider.place_of(value)), slider.height() // 2)


def test_a_candidate_is_dragged_typed_and_picked_on_the_sweep(linear):
    user, panel, own = linear, linear.views.actions, -GAIN @ START
    assert {"actions", "sweep", "joint"} <= user.on_screen
    assert [each.own for each in panel.sliders] == pytest.approx(own)
    before, slider = candidate(user), panel.sliders[1]
    user.drag(slider, on(slider, 0), on(slider, 2))
    assert candidate(user) == pytest.approx([before[0], 2], abs=0.04)
    assert user.views.sweep.dimension.currentText() == "a1"
    assert len(user.focus.actions) == 2

    before, step = candidate(user), user.focus.episode_index
    user.key(Qt.Key.Key_Left)
    assert 0 < before[1] - candidate(user)[1] < 0.06
    assert user.focus.episode_index == step

    user.drag(panel.pad, QPoint(20, 20), panel.pad.place_of(np.array([1.0, -1.0])).toPoint())
    assert candidate(user) == pytest.approx([1, -1], abs=0.06)
    user.type(panel.entries[0], "12.345")  # beyond the slider, as the action has no bounds
    assert candidate(user)[0] == 12.345
    user.type(panel.entries[0], "x")
    assert "one number" in panel.note.text()

    at_rest(user)
    card = user.views.sweep.cards[0]
    user.click(card.body, place_of(card, np.array([-1.0, np.mean(card.chart.y.limits)])))
    assert candidate(user) == pytest.approx([-1, own[1]], abs=0.05)
    assert user.window.state_bar.pair.boxes[1].currentText() == user.focus.pair_names[1]


def test_candidates_are_added_removed_and_reset(linear):
    user, panel = linear, linear.views.actions
    usual = user.focus.first_actions
    user.click(panel.buttons[panel.add])
    assert candidate(user) == pytest.approx(usual[0])
    assert user.focus.pair == (0, len(usual))
    for _ in range(len(usual)):
        user.click(panel.buttons[panel.remove])
    assert candidate(user) == pytest.approx(usual[1])
    assert len(user.focus.actions) == 2
    user.click(panel.buttons[panel.reset])
    candidate(user)
    assert user.focus.first_actions == pytest.approx(usual)


def test_old_numbers_keep_their_labels_and_a_drag_is_followed(linear, monkeypatch):
    user, slider = linear, linear.views.actions.sliders[0]
    usual, turns, asked = ReturnsQuery.estimates, threading.Semaphore(0), []

    def slowly(query):
        asked.append(query)
        turns.acquire(timeout=60)
        yield from usual(query)

    monkeypatch.setattr(ReturnsQuery, "estimates", slowly)
    before = user.focus
    QTest.mousePress(slider, LEFT, pos=on(slider, -2))
    user.wait(lambda: asked)
    for value in (-1, 0, 1):
        QTest.mouseMove(slider, on(slider, value))
        user.settle()
    assert (user.focus.labels, user.focus.law) == (before.labels, before.law)
    assert "Out of date" in user.badges
    assert user.views.joint.outdated.isVisible()
    assert not user.views.sweep.cards[0].outdated.isVisible()

    turns.release()
    user.wait(lambda: user.focus.law is not before.law and len(asked) == 2)
    shown = user.focus.first_actions[1]
    assert user.focus.is_outdated
    assert shown[0] == pytest.approx(-2, abs=0.04)
    assert user.focus.law.mean[1] == pytest.approx(earned(shown))
    turns.release(9)
    QTest.mouseRelease(slider, LEFT, pos=on(slider, 1))
    user.settle()
    assert candidate(user)[0] == pytest.approx(1, abs=0.04)
    assert len(asked) == 2
    assert not user.views.joint.outdated.isVisible()


def test_whole_numbers_masks_and_many_dimensions(launch):
    user = opened(launch, "seven_ones", "Switches", kind="discrete", size=7, masked=True)
    panel = user.views.actions
    user.click(panel.buttons[panel.add])
    user.key(Qt.Key.Key_D)
    user.key(Qt.Key.Key_Right)
    user.key(Qt.Key.Key_Right)
    user.wait(lambda: not user.focus.is_outdated)
    assert user.focus.pair_names == ("policy", "a0=3")
    assert user.focus.law.gap(*user.focus.pair).mean == pytest.approx(-2)
    user.type(panel.entries[0], "2.5")
    assert "whole number from 0 to 8" in panel.note.text()
    user.type(panel.entries[0], "8")
    user.type(user.window.state_bar.entry, "@1")
    user.wait_for_truth()
    assert "does not allow" in panel.note.text()


def click_badge(user, label):
    badges = user.window.headline.badges
    user.click(badges, badges._boxes()[list(user.badges).index(label)].center().toPoint())


def test_hold_and_noise_reach_the_views_and_the_command(linear):
    user, popup = linear, linear.window.state_bar.hold_and_noise
    user.key(Qt.Key.Key_N)
    user.type(popup.boxes["hold"], 3)
    QTest.keyClick(popup.boxes["hold"], Qt.Key.Key_Tab)
    assert popup.focusWidget() is popup.boxes["action_noise"]
    popup.close()
    user.window.activateWindow()
    user.type(user.views.actions.entries[0], "0.25")
    assert candidate(user)[0] == 0.25
    assert user.focus.branches.hold == 3
    user.key(Qt.Key.Key_N, SHIFT)
    user.wait(lambda: user.focus.truth and user.focus.law.std[0] > 0)
    user.window.exporting.export("gap")
    command = user.copied_command(user.export_dialog())
    assert {"--hold=3", "--action-noise=0.1"} <= set(command)
    assert sum(each.startswith("--action=0.25,") for each in command) == 1

    user.export_dialog().reject()
    user.window.open("example:windy-gridworld")
    user.wait(lambda: user.focus.snapshot.simulator.table)
    assert not user.focus.branches.changes_returns
    user.click(user.window.state_bar.options)
    assert [each.isEnabled() for each in popup.boxes.values()] == [True, False, False]
    assert "finite environment" in popup.notes["action_noise"].text()
    popup.close()
    user.window.questioning.ask(Question(action_noise=0.1))
    assert "finite environment" in user.banner


@pytest.mark.parametrize("badge", ["No randomness from here", "Deterministic environment"])
def test_one_click_adds_noise_where_nothing_is_random(launch, badge):
    if badge == "No randomness from here":
        user = opened(launch, "damping", "Pendulum-v1", max_episode_steps=5)
    else:
        user = launch("example:cartpole")
        user.type(user.window.state_bar.entry, "0, 0, 0.1, 1")  # where one slip drops the pole
    click_badge(user, badge)
    user.wait(lambda: user.focus.truth and not user.focus.is_outdated)
    assert user.focus.law.std.min() > 0
    assert badge not in user.badges
    assert "Action noise 0.1" in user.badges


def test_a_learner_with_a_hold_shows_only_the_estimate_for_that_hold(launch):
    user = launch("example:cartpole")
    user.turn_to("check")
    user.wait(lambda: user.focus.truth)
    user.window.questioning.ask(Question(hold=30))
    user.settle()
    assert user.focus.is_outdated or user.focus.law.mean[0] < 10
    user.wait(lambda: user.focus.truth and not user.focus.is_outdated)
    assert user.focus.law.mean.max() < 10  # and not 100, as the pole falls meanwhile
    assert user.focus.overlay is None
    assert "learned" not in user.on_screen


def test_steering_plays_the_candidates_and_every_workspace_is_filled(linear):
    user = linear
    for workspace in ("train", "check", "decide", "explore"):
        user.turn_to(workspace)
        at_rest(user)
        assert faults(user.window) == []
    action = user.focus.first_actions[2]
    user.key(Qt.Key.Key_T)
    assert f"3: {user.focus.labels[2]}" in user.window.state_bar.keys.text()
    user.key(Qt.Key.Key_3)
    user.key(Qt.Key.Key_Space)
    seen = user.focus.snapshot.simulator.raw.observations(user.focus.state[None])[0]
    assert seen == pytest.approx((A - B @ GAIN) @ (A @ START + B @ action))


def test_one_click_says_that_a_sac_overestimates_and_where(launch, sac):  # noqa: F811
    user, checkpoint = launch(), sac[1]
    user.window.session.run.show(checkpoint._snapshot)
    user.wait(lambda: "Critic not shown" in user.badges)
    click_badge(user, "Critic not shown")
    user.wait(lambda: "the critic overestimates by" in user.headline and user.focus.critic)
    assert "entropy bonus" in user.provenance
    assert user.focus.snapshot.episode is checkpoint._snapshot.episode
    user.wait(lambda: "the first" not in user.headline)
    user.wait(lambda: "critic's value" in [key.label for key in user.views.episode.plot.keys])
    rows = user.views.worst.rows
    user.click(rows.viewport(), rows.visualItemRect(rows.topLevelItem(0)).center())
    assert user.headline.endswith(f"Its worst state is {user.focus.state_label}.")

    user.key(Qt.Key.Key_F8)  # a variant is of the run itself, and not of its critic's return
    user.wait(lambda: "first-step" in user.provenance)
    user.turn_to("explore")
    assert "4-step episodes" in user.provenance
    user.key(Qt.Key.Key_C, SHIFT)
    assert "unlimited horizon" in user.provenance
    user.key(Qt.Key.Key_H)
    assert "4-step episodes" in user.provenance
    assert "Stop comparing" in user.commands.for_critic.toolTip()
