"""Agents and their folders, dropped on the window."""

import subprocess
import sys
import threading
from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from jdrl_gui.envs.gym import user_modules
from jdrl_gui.runs import shortfall
from jdrl_gui.ui.dialogs.choosing_env import EnvDialog
from tests.zoo_folders import trained, write_evaluations, zoo_folder


def asked(user):
    def dialogs():
        return [each for each in user.window.findChildren(EnvDialog) if each.isVisible()]

    user.wait(lambda: dialogs() and not dialogs()[0].search.busy)
    return dialogs()[0]


def test_a_dropped_zip_asks_for_its_environment_until_one_fits(launch):
    trained(gymnasium.make("Acrobot-v1")).save("agent.zip")
    user = launch()
    user.drop("agent.zip")
    dialog = asked(user)
    assert (dialog.matches.count(), dialog.name.text()) == (1, "Acrobot-v1")
    dialog.name.setText("CartPole-v1")
    dialog.accept()
    dialog = asked(user)
    assert "does not fit" in dialog.problem.text()
    QTest.keyClick(dialog.name, Qt.Key.Key_Return)
    user.wait(lambda: "Acrobot-v1" in user.provenance)
    assert not user.banner
    assert not Path("data").exists()

    user.choose(user.field("env"), "MountainCar-v0")
    trained(gymnasium.make("MountainCar-v0")).save("car.zip")
    user.drop("car.zip")
    user.wait(lambda: "car.zip" in user.provenance)
    Path("car.zip").write_bytes(b"PK")
    user.drop("car.zip")
    user.wait(lambda: "Cannot read" in user.banner)


def test_the_log_is_checked_behind_the_first_estimate(launch, monkeypatch):
    zoo_folder()
    write_evaluations(500, 500)
    allowed, usual = threading.Event(), shortfall.evaluate
    monkeypatch.setattr(shortfall, "evaluate", lambda *x: allowed.wait() and usual(*x))
    user = launch()
    user.drop("logs")
    try:
        user.wait(lambda: "CartPole-v1.zip" in user.provenance and user.focus.truth)
        assert not user.banner
    finally:
        allowed.set()
    user.wait(lambda: "far below its training log" in user.banner)
    user.wait(lambda: "Scores below its training log" in user.badges)
    assert sorted(each.name for each in Path("logs").iterdir()) == [
        "CartPole-v1",
        "CartPole-v1.zip",
        "evaluations.npz",
    ]


def test_a_folders_models_fill_the_timeline_and_a_command_animates_them(launch, jdrl):
    model = zoo_folder(rollouts=3)
    for each in model.policy.action_net.parameters():
        each.data *= -1
    model.save("logs/rl_model_31_steps.zip")
    user = launch("logs")
    user.type(user.window.state_bar.entry, "@2")
    user.wait_for_truth()
    state, last = user.focus.state, user.focus.law.mean
    user.type(user.window.timeline.entry, 40)
    user.wait(lambda: user.focus.snapshot.step == 31)
    user.wait_for_truth()
    assert "rl_model_31_steps.zip" in user.provenance
    assert np.array_equal(user.focus.state, state)
    assert not np.allclose(user.focus.law.mean, last)

    user.window.exporting.export("marginals")
    dialog = user.export_dialog()
    dialog.choices.motion.setCurrentIndex(dialog.choices.motion.findData("training"))
    command = user.copied_command(dialog)
    assert jdrl(*command[1:])[0] == 0
    with Image.open(command[-1].removeprefix("--out=")) as animation:
        assert animation.n_frames == 4


def test_the_command_for_a_figure_of_a_function_carries_the_trust(launch, jdrl, monkeypatch):
    user = launch()
    user.choose(user.field("env"), "FrozenLake-v1")
    user.window.open("tests.runs.test_opening:by_turns")
    user.wait(lambda: "by_turns" in user.provenance)
    user.window.exporting.export("marginals")
    command = user.copied_command(user.export_dialog())
    monkeypatch.setattr(user_modules, "_trusted", set())
    assert jdrl(*command[1:-1], "--out=figure.csv")[0] == 0


def test_the_command_shows_a_zoo_folder_at_once_and_leaves_no_run():
    zoo_folder(rollouts=2)
    flags = "app logs --checkpoint 31 --screenshot window.png --after 0"
    done = subprocess.run([sys.executable, "-m", "jdrl_gui", *flags.split()], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert Path("window.png").exists()
    assert not Path("data/jdrl/runs").exists()
