"""The start screen, and how the form, the headline and the views stay on one run."""

import sys
import threading
from collections import Counter
from pathlib import Path

import pytest
from matplotlib.image import imread
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QAbstractButton

import jdrl_gui
from jdrl_gui.runs import preparing
from jdrl_gui.runs.storage.locations import example_names, thumbnail_path
from jdrl_gui.ui.commands import WORKSPACES
from jdrl_gui.ui.dialogs.python_agent import PythonAgentDialog

Key = Qt.Key
AGENT = """
import gymnasium
open("imported", "w").close()

class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 1, 3.0 * action, True, False, {}

def bold(observation):
    return 1
"""


def env_on_screen(user):
    return user.focus.snapshot.setup.settings.env


def relation(user):
    sidebar = user.window.sidebar
    return sidebar.heading.text(), sidebar.difference.isVisible()


def test_one_click_trains_where_the_returns_are_random(launch):
    user = launch(None, env="bandit", agent="jipe")
    user.click(user.window.start_screen.watch)
    user.wait(lambda: user.focus or user.banner)
    assert (user.window.arranging.workspace, user.views.joint.isVisible()) == ("train", True)
    assert user.focus.snapshot.setup is user.window.session.trainer.setup
    assert not user.focus.snapshot.problem.is_certain
    assert (user.field("env").currentText(), relation(user)) == (
        "gusty-cartpole",
        ("This run", False),
    )


def test_an_episode_beside_training_is_slow_and_never_rests_on_its_end(launch):
    user = launch("example:gusty-cartpole")
    pointer, steps = user.window.pointer, len(user.focus.snapshot.episode.actions)
    pointer.cursor.position, shown = 0.0, []
    pointer.playback.set_playing(True, sparingly=True)
    for _ in range(round(12 * max(steps / 50, 5))):
        pointer.playback.ticked.emit(0.1)
        shown.append(int(pointer.cursor.position))
    assert (shown[:40] == sorted(shown[:40]), shown != sorted(shown)) == (True, True)
    assert max(shown) < steps


def test_the_keyboard_reaches_an_example_and_comes_back(launch):
    user = launch(None)
    start = user.window.start_screen
    assert not user.window.sidebar.isVisible()
    for key in (*[Key.Key_Tab] * 5, Key.Key_Down, Key.Key_Up, Key.Key_Right):
        user.key(key)
    assert "cliff" in start.gallery.about.text()
    user.key(Key.Key_Return)
    user.wait(lambda: user.focus)
    assert env_on_screen(user) == user.field("env").currentText() == "CliffWalkingSlippery-v1"
    user.key(Key.Key_G, Qt.KeyboardModifier.ControlModifier)
    user.key(Key.Key_Right)  # which would otherwise pin a step of the run behind
    assert (start.isVisible(), user.window.pointer.cursor.pinned) == (True, None)
    user.key(Key.Key_Escape)
    assert (start.isVisible(), user.window.headline.isVisible()) == (False, True)


def test_every_example_has_a_picture_in_each_theme():
    for name in example_names():
        light, dark = (imread(thumbnail_path(name, each))[..., :3] for each in (False, True))
        assert (light.mean() > dark.mean(), dark.std() > 0.02) == (True, True), name


def test_recent_files_open_and_a_missing_one_is_dropped(launch, tmp_path):
    user = launch()
    for name in ("cliff", "two-drugs"):
        jdrl_gui.load(f"example:{name}").save(f"{name}.jdrl")
        user.window.open(f"{name}.jdrl")
        user.wait(lambda name=name: user.news.startswith(f"Opened {name}"))
    Path("two-drugs.jdrl").unlink()
    user = launch(None)
    recent = user.window.start_screen.recent
    assert [recent.item(n).text().splitlines() for n in range(recent.count())] == [
        ["two-drugs.jdrl", "Moved or deleted"],
        ["cliff.jdrl", str(tmp_path)],
    ]
    user.click(recent.viewport(), recent.visualItemRect(recent.item(0)).center())
    assert ("moved or deleted" in user.banner, recent.count()) == (True, 1)
    user.click(recent.viewport(), recent.visualItemRect(recent.item(0)).center())
    user.wait(lambda: user.focus)
    assert (env_on_screen(user), user.banner) == ("CliffWalkingSlippery-v1", "")


def test_a_dropped_python_file_runs_only_once_it_is_opened(launch, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "elsewhere").mkdir()
    for name in ("dropped_coin", "json"):
        (tmp_path / f"elsewhere/{name}.py").write_text(AGENT)
    user = launch(None)
    user.drop("elsewhere/json.py")
    dialog = user.window.findChild(PythonAgentDialog)
    dialog.open_button.click()
    user.wait(lambda: "another module named 'json'" in dialog.problem.text())
    dialog.offer_file(tmp_path / "elsewhere/dropped_coin.py")
    typed = dialog.policy.currentText(), dialog.env.currentText()
    assert (typed, Path("imported").exists()) == (("dropped_coin:bold", "dropped_coin:Coin"), False)
    dialog.open_button.click()
    user.wait_for_truth()
    assert user.focus.law.mean.tolist() == [0, 3]
    assert (user.commands.train.text(), relation(user)) == ("Evaluate", ("This run", False))


def test_the_form_says_when_it_is_for_another_run(launch):
    user = launch()  # which leaves CartPole in the form
    assert relation(user) == ("Next run", True)
    user.click(user.window.sidebar.restore)
    assert (user.field("env").currentText(), relation(user)[1]) == ("windy-gridworld", False)
    user.type(user.field("steps"), 7)
    assert relation(user) == ("Next run", True)
    user.type(user.field("steps"), "100000")
    assert relation(user) == ("This run", False)
    user.type(user.field("steps"), "many")
    assert relation(user) == ("Next run", True)
    user.window.open("example:cliff")
    user.wait(lambda: env_on_screen(user) == user.field("env").currentText() != "windy-gridworld")
    assert relation(user) == ("This run", False)


@pytest.mark.parametrize("ending", ["trained", "stopped"])
def test_the_old_run_is_out_of_sight_while_a_new_one_is_prepared(launch, monkeypatch, ending):
    user, allowed = launch(env="bandit", agent="jipe", steps=2), threading.Event()
    window = user.window
    window.workspaces.panes["joint"].setFloating(True)
    user.wait(user.views.joint.isVisible)
    monkeypatch.setattr(
        "jdrl_gui.ui.session.training.prepare", lambda *x: allowed.wait() and preparing.prepare(*x)
    )
    try:
        user.commands.train.trigger()
        window.pointer.hover(None)
        window.pointer._publish()  # as a late answer about the old run would
        old = window.headline, window.workspaces, window.timeline, user.views.joint
        assert not any(each.isVisible() for each in old)
        assert window.main_area.title.text() == "Starting JIPE on bandit…"
        assert (relation(user), user.commands.export.isEnabled()) == (("This run", False), False)
        if ending == "stopped":
            user.commands.stop.trigger()
    finally:
        allowed.set()
    user.wait(lambda: window.headline.isVisible() and user.views.joint.isVisible())
    assert (user.provenance.split()[0], relation(user)) == {
        "trained": ("bandit", ("This run", False)),
        "stopped": ("windy-gridworld", ("Next run", True)),
    }[ending]


def test_no_two_buttons_on_screen_have_one_name(launch):
    user = launch()
    for workspace in (*WORKSPACES, None):
        user.turn_to(workspace) if workspace else user.commands.start_screen.trigger()
        buttons = filter(QAbstractButton.isVisible, user.window.findChildren(QAbstractButton))
        commands = {(x.text(), *(x.actions() or [x])) for x in buttons}  # each plot has the one 2D
        names = Counter(name for name, *_ in commands if any(map(str.isalpha, name)))
        assert [name for name, count in names.items() if count > 1] == [], workspace
