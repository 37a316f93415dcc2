import numpy as np
from numpy.testing import assert_array_equal
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QLineEdit, QMessageBox

import jdrl_gui
from jdrl_gui.envs.gym import user_modules

Key = Qt.Key
PADDLE = 5


def test_pong_is_scrubbed_jumped_through_steered_and_rolled_out(launch):
    user = launch("example:pong")
    assert not user.views.map.isVisible()
    before = [user.pixels(card) for card in (user.views.frame, user.views.correlation)]
    user.key(Key.Key_BracketRight)
    marked = user.views.episode.plot.body.markers[-1].x
    assert user.focus.episode_index == marked[0]
    assert user.pixels(user.views.frame) != before[0]
    assert user.pixels(user.views.correlation) != before[1]
    gaps = np.ptp(user.focus.snapshot.model.means(user.focus.snapshot.episode.states[:-1]), axis=1)
    assert gaps.argmax() in marked
    user.key(Key.Key_BracketLeft)
    assert user.focus.episode_index == marked[-1]

    user.type(user.window.state_bar.entry, "@18")
    user.scroll(user.views.episode.body, -2, modifier=Qt.KeyboardModifier.ShiftModifier)
    user.window.pointer.playback.set_playing(True)  # as during training, when Rollouts pins again
    user.key(Key.Key_T)
    heights = []
    for key in (Key.Key_Up, Key.Key_Down):
        for _ in range(6):
            user.key(key)
        heights.append(user.focus.state[0].result.observation[PADDLE])
    assert heights[0] < heights[1]
    assert user.focus.state_label == "step 32 of another episode"
    user.key(Key.Key_R)
    user.wait(lambda: user.focus.check)
    assert user.focus.check.rollouts.returns.shape[1] == 6
    assert "in 12 steps" in user.window.state_bar.keys.text()


def test_any_task_can_be_steered_and_undone(launch):
    user = launch("example:cartpole")
    task, start = user.focus.snapshot.simulator, user.focus.state
    user.press(user.commands.steer)
    user.key(Key.Key_Right)
    pushed = task.step(start[None], np.array([1]), np.empty((1, 0))).states[0]
    assert_array_equal(user.focus.state, pushed)
    for _ in range(15):
        user.key(Key.Key_2)
    assert "The episode is over" in user.window.state_bar.keys.text()
    for _ in range(16):
        user.key(Key.Key_Backspace)
    assert_array_equal(user.focus.state, start)
    user.key(Key.Key_Escape)
    assert not user.commands.steer.isChecked()
    user.key(Key.Key_Right)
    assert user.focus.episode_index == 1


def test_a_module_is_imported_only_after_a_yes_and_its_observation_is_shown(launch, monkeypatch):
    jdrl_gui.train("tests.own_tasks:Nested", "c51", steps=32, out="run")
    monkeypatch.setattr(user_modules, "_trusted", set())
    user = launch()
    user.window.open("run")
    user.wait(lambda: user.window.findChild(QMessageBox))
    assert user.focus.snapshot.setup.settings.env == "windy-gridworld"
    box = user.window.findChild(QMessageBox)
    next(each for each in box.buttons() if each.text() == "Trust and open").click()
    user.wait(lambda: user.views.frame.plot and user.views.frame.plot.title == "Observation")
    texts = {getattr(item, "text", "") for item in user.views.frame.plot.body.items}
    assert {"oven.0[0]", "150"} <= texts


def test_a_task_is_chosen_by_its_id(launch):
    user = launch()
    user.choose(user.field("env"), "Gymnasium id or module…")
    user.type(user.window.findChild(QInputDialog).findChild(QLineEdit), "Blackjack-v1")
    assert user.window.sidebar.form.request["env"] == "Blackjack-v1"
