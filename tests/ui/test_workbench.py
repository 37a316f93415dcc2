"""Travel, comparison, bookmarks, the ways to open, and the export dialog."""

import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QApplication, QInputDialog

import jdrl_gui
from jdrl_gui.figures import export
from jdrl_gui.runs.storage.locations import checkpoint_path, saved_steps
from tests.ui.user import ENDLESS, HUNG_MS

CTRL, ALT = Qt.KeyboardModifier.ControlModifier, Qt.KeyboardModifier.AltModifier


@pytest.fixture
def run(tmp_path):
    jdrl_gui.train("windy-gridworld", "joint-dvtd", steps=100_000, out="run")
    return tmp_path / "run"


def wait_for_step(user, step):
    user.wait(lambda: user.focus.snapshot.step == step)


def test_travelling_shows_each_saved_steps_own_law(launch, run):
    user = launch(run)
    user.turn_to("train")
    user.pin(user.views.map, 4)
    curve = user.views.curves.cards[0]
    user.pin(curve, (40_000, np.log10(curve.plot.body.y.limits).mean()))
    user.wait(lambda: user.focus.latest)
    step = user.focus.snapshot.step
    assert abs(step - 40_000) <= 4000
    assert_array_equal(user.focus.law.mean, jdrl_gui.load(checkpoint_path(run, step)).law(4).mean)
    user.key(Qt.Key.Key_PageUp)
    wait_for_step(user, step - 4000)
    user.type(user.window.timeline.entry, "7,900")
    wait_for_step(user, 8000)
    user.key(Qt.Key.Key_End, CTRL)
    assert (user.focus.snapshot.step, user.focus.state, user.focus.latest) == (100_000, 4, None)


def test_an_earlier_step_stays_on_screen_while_training_goes_on(launch):
    user = launch(agent="c51", **ENDLESS)
    user.press(user.commands.train)
    user.wait(lambda: user.focus.snapshot.step > 500)
    user.key(Qt.Key.Key_Home, CTRL)
    wait_for_step(user, 0)
    reached = user.focus.latest.step
    user.wait(lambda: user.focus.latest.step > reached)
    assert user.focus.snapshot.step == 0


def test_a_run_that_another_process_trains_is_followed(launch, run, tmp_path):
    last = saved_steps(run)[-1]
    shutil.move(checkpoint_path(run, last), tmp_path / "later")
    user = launch(run)
    assert user.focus.snapshot.step < last
    shutil.move(tmp_path / "later", checkpoint_path(run, last))
    wait_for_step(user, last)


def test_comparing(launch, run, gridworld):
    user = launch(run)
    user.key(Qt.Key.Key_X)
    user.wait(lambda: user.focus.comparison)
    user.pick_pair("RIGHT", "LEFT")
    user.hover(user.views.map, 3)
    sides = user.window.workspaces.panes["joint"].sides
    user.wait(lambda: sides.twin.focus.truth)
    assert sides.twin.isVisible()
    assert f"correlation is {gridworld.law(3).correlation[0, 1]:.3f}." in sides.twin.caption.note
    assert sides.twin.focus.framing == user.focus.framing
    user.hover(user.window.workspaces.panes["map"].sides.twin, 4)
    assert user.focus.state == 4

    user.key(Qt.Key.Key_H)
    user.key(Qt.Key.Key_Home, CTRL)
    wait_for_step(user, 0)
    assert [each.text() for each in sides.names] == ["step 0", "kept at step 100,000"]
    assert user.focus.law.mean[0] == 0

    user.window.comparing.compare_with("example:frozenlake")
    user.wait(lambda: "cannot be compared" in user.banner)
    user.commands.compare_off.trigger()
    user.settle()
    assert not sides.twin.isVisible()


def test_bookmarks_are_kept_with_the_run_and_in_a_saved_file(launch, run):
    user = launch(run)
    user.key(Qt.Key.Key_Up, ALT)
    user.key(Qt.Key.Key_Right, ALT)
    user.key(Qt.Key.Key_B, CTRL)
    dialog = user.window.findChild(QInputDialog)
    dialog.setTextValue("the <middle> & more")
    dialog.accept()
    user.press(user.commands.save)
    user.answer_dialog("kept.jdrl")
    user.wait(lambda: user.news.startswith("Saved"))
    for location in (run, "kept.jdrl"):
        user = launch(location)
        user.commands.bookmarks.actions()[0].trigger()
        user.settle()
        assert user.focus.state == 4
        assert_allclose(
            jdrl_gui.load(location).law("the <middle> & more").mean, user.focus.law.mean
        )


def test_opening_by_drop_and_recent_file(launch, run):
    user = launch()
    user.drop(run)
    wait_for_step(user, 100_000)

    user = launch()
    user.commands.recent.aboutToShow.emit()
    user.commands.recent.actions()[0].trigger()
    wait_for_step(user, 100_000)


def test_the_copied_command_remakes_the_previewed_figure(launch, run, jdrl):
    user = launch(run)
    user.pin(user.views.map, 7)
    user.pin(user.views.correlation, (2, 0))
    user.drag(user.views.joint.body, QPoint(100, 100), QPoint(160, 110))
    user.scroll(user.views.joint.body, 1)
    user.key(Qt.Key.Key_PageUp)
    user.key(Qt.Key.Key_X)
    user.press(user.commands.rollouts)
    user.wait(
        lambda: (
            user.focus.comparison
            and user.focus.check
            and user.focus.exact
            and user.focus.check.rollouts.count == 1000
        )
    )
    user.press(user.commands.export)
    dialog = user.export_dialog()
    user.choose(dialog.choices.size, "Two columns, 7 inches")
    user.click(user.export_dialog().copy)
    assert QApplication.clipboard().image().width() == 7 * 200
    command = user.copied_command(dialog)
    user.click(dialog.save)
    user.answer_dialog("saved.png")
    user.wait(lambda: user.news.startswith("Exported"))
    assert jdrl(*command[1:-1], "--out=remade.png")[0] == 0
    assert_array_equal(np.asarray(Image.open("remade.png")), np.asarray(Image.open("saved.png")))


def test_an_export_shows_progress_and_can_be_cancelled(launch, tmp_path, monkeypatch):
    user, drawn, cancelled = launch("example:cartpole"), [], threading.Event()
    draw = export._Subject.encoded

    def held_at_the_third_frame(*arguments):
        if len(drawn) == 2:
            cancelled.wait(HUNG_MS / 1000)
        drawn.append(draw(*arguments))
        return drawn[-1]

    monkeypatch.setattr(export._Subject, "encoded", held_at_the_third_frame)
    user.window.session.files.export(user.focus, "gap", tmp_path / "long.gif")
    status = user.window.status
    user.wait(lambda: status.job_bar.value() > 1)
    user.click(status.cancel)
    cancelled.set()
    user.window.session.files.jobs.shut_down(wait=True)
    assert (user.news, Path("long.gif").exists()) == ("Cancelled.", False)
    assert len(drawn) <= 3


def test_every_command_has_a_tooltip_and_its_own_shortcut(launch):
    actions = [each for each in vars(launch().commands).values() if isinstance(each, QAction)]
    keys = [each.shortcut().toString() for each in actions]
    assert len(set(keys)) == len(keys) > 40
    assert all(key and key in each.toolTip() for key, each in zip(keys, actions, strict=True))


def test_closing_ends_the_windows_threads(launch):
    before = set(threading.enumerate())
    user = launch()
    user.turn_to("decide")
    user.wait_for_truth()
    own = {each for each in set(threading.enumerate()) - before if each.name.startswith("jdrl")}
    assert {each.name.split("_")[0] for each in own} == {"jdrl-background", "jdrl-evaluation"}
    user.window.close()
    user.wait(lambda: not any(each.is_alive() for each in own))
