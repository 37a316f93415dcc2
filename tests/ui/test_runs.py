"""The list of runs, several seeds at once, and undoing what-if edits."""

import sys
import tomllib

import pytest
from numpy.testing import assert_array_equal
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMessageBox

import jdrl_gui
from jdrl_gui.runs.folders import recent_runs, user_runs
from jdrl_gui.runs.storage.locations import runs_within
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.runs.storage.notes import write_notes
from tests.ui.user import ENDLESS

CTRL, SHIFT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.ShiftModifier


@pytest.fixture
def run():
    folder = user_runs() / "2020-01-01_00-00-00_windy-gridworld_jipe"
    jdrl_gui.train("windy-gridworld", "jipe", policy="uniform", out=folder)
    return folder


def from_the_list(user, words, answer=None):
    runs = user.window.sidebar.runs
    user.right_click(runs.viewport(), runs.visualItemRect(runs.item(0)).center())
    user.choose_from_menu(words)
    for dialog in user.window.findChildren(QInputDialog):
        if dialog.isVisible():
            dialog.setTextValue(answer)
            dialog.accept()
    for box in user.window.findChildren(QMessageBox):
        if box.isVisible():
            next(each for each in box.buttons() if answer in each.text()).click()
    user.settle()


def test_a_run_is_named_annotated_and_compared_from_the_list(launch, run, jdrl):
    user = launch()
    from_the_list(user, "Compare with the run on screen")
    names = user.window.workspaces.panes["joint"].sides.names
    user.wait(names[1].isVisible)
    assert [each.text() for each in names] == ["policy default", "policy uniform"]
    from_the_list(user, "Rename…", "<b>aimless</b> & 漫步")
    from_the_list(user, "Edit the note…", "for the talk")
    name, _, note = user.window.sidebar.runs.item(0).text().splitlines()
    assert (name, note) == ("<b>aimless</b> & 漫步", "for the talk")
    assert jdrl("note", run, "--name", "idle")[1] == "idle\nfor the talk\n"
    from_the_list(user, "Compare with the run on screen")
    user.wait(lambda: names[1].text() == "idle")


@pytest.mark.skipif(sys.platform != "linux", reason="only there can the trash be a temporary one")
def test_a_run_goes_to_the_trash_only_when_confirmed(launch, run, trash):
    user = launch(run)
    from_the_list(user, "Move to the trash…", "Cancel")
    assert run.exists()
    from_the_list(user, "Move to the trash…", "Move")
    assert (run.exists(), user.window.session.run.folder) == (False, None)
    assert (trash / run.name / "settings.toml").exists()
    assert user.window.sidebar.runs.item(0).text() == "cartpole"


def test_several_seeds_give_what_each_gives_alone_and_are_laid_over_one_another(launch):
    user = launch(env="windy-gridworld", agent="joint-dvtd", steps=20_000, seed=4)
    user.window.sidebar.seeds.setValue(2)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.comparison or user.banner)
    [group] = user.focus.comparison.sweep.groups
    assert (group.label, user.banner) == ("joint DVTD (2 seeds)", "")
    alone = jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=20_000, seed=5)
    assert_array_equal(
        jdrl_gui.load(runs_within(recent_runs(1)[0])[1]).law().mean, alone.law().mean
    )
    assert "2 runs" in user.window.sidebar.runs.item(0).text()
    assert user.field("seed").text() == "4"


def test_stop_saves_the_seeds(launch):
    user = launch(env="windy-gridworld", agent="joint-dvtd", steps=10**11)
    user.window.sidebar.seeds.setValue(2)
    user.press(user.commands.train)
    user.wait(lambda: user.window.session.run.followed)
    user.press(user.commands.stop)
    user.wait(lambda: not user.window.seeds.running)
    folder = recent_runs(1)[0]
    assert {read_status(each) for each in runs_within(folder)} == {"stopped"}
    assert (tomllib.loads((folder / "grid.toml").read_text())["seed"], user.banner) == ([0, 1], "")


def edit(user, state, action):
    user.pin(user.views.map, state)
    before = user.focus.snapshot
    user.choose(user.views.map.what_if.action, action)
    user.wait(lambda: user.focus.snapshot is not before)
    return user.focus.law.mean


def test_edits_are_undone_and_redone(launch, gridworld):
    user = launch()
    assert not user.commands.undo.isEnabled()
    edit(user, 4, "DOWN")
    once, twice = user.focus.snapshot, (edit(user, 7, "LEFT"), user.focus.snapshot)[1]
    user.key(Qt.Key.Key_Z, CTRL)
    assert user.focus.snapshot is once
    user.key(Qt.Key.Key_Z, CTRL)
    assert_array_equal(user.focus.learned.mean, gridworld.law(7).mean)
    assert user.window.session.run.location_of(user.focus.snapshot) == "example:windy-gridworld"
    for _ in range(2):
        user.key(Qt.Key.Key_Z, CTRL | SHIFT)
    assert user.focus.snapshot is twice
    user.window.open("example:cliff")
    user.wait(lambda: not user.commands.undo.isEnabled())


def test_an_edit_just_after_step_has_started_another_task_is_ignored(launch):
    user = launch(**ENDLESS)
    setup, what_if = user.focus.snapshot.setup, user.views.map.what_if
    user.commands.step.trigger()
    what_if.choose(setup, 7, 1)
    user.wait(
        lambda: (
            user.focus.snapshot.setup is not setup and not user.window.session.solving.solver.busy
        )
    )
    assert (user.window.session.trainer.setup, user.banner) == (user.focus.snapshot.setup, "")


def test_new_after_an_edit_lists_no_missing_file_and_trains(launch):
    user = launch()
    edit(user, 4, "DOWN")
    assert user.field("policy").currentText() == "edited-policy.csv"
    user.press(user.commands.new)
    assert user.field("policy").findText("edited-policy.csv") == -1
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.setup.settings.env == "gusty-cartpole")
    assert not user.banner


def test_a_contest_uses_the_runs_name_and_is_steered_by_the_tasks_actions(launch, run):
    write_notes(run, name="idle/aimless")
    user = launch()
    from_the_list(user, "Play against the run on screen")
    user.wait(lambda: user.focus.actions == ("default", "idle-aimless"))
    user.key(Qt.Key.Key_T)
    assert "4/↓: DOWN" in user.window.state_bar.keys.text()


def test_a_state_with_a_memory_that_a_bookmark_would_lose_is_refused(launch):
    user = launch("example:ventures")
    for key in (Qt.Key.Key_T, Qt.Key.Key_1, Qt.Key.Key_1):
        user.key(key)
    user.key(Qt.Key.Key_B, CTRL)
    assert ("return target" in user.focus.state_label, "could not bring" in user.banner) == (
        True,
        True,
    )
