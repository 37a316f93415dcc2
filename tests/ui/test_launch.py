import os
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

import jdrl_gui
from jdrl_gui.runs.resuming import reopen
from jdrl_gui.runs.storage.lock import read_status

ROOT = str(Path(__file__).parents[2])
# The wait for the screenshot begins when the views fill, so they are filled only after a step.
AFTER_ONE_STEP = """
from jdrl_gui.cli import main
from jdrl_gui.ui.workers.trainer import Trainer
usual = Trainer._keep_going
Trainer._keep_going = lambda self, training: not training.progress.step or usual(self, training)
main()
"""
TELLING = """
import os
from jdrl_gui.cli import main
from jdrl_gui.ui.window import Window
usual, out = Window.grab, open(os.dup(1), "w")
def grab(self):
    print(self.pointer.focus.truth is not None, file=out, flush=True)
    return usual(self)
Window.grab = grab
main()
"""


def test_a_screenshot_during_training_closes_the_window_and_saves_the_run(tmp_path):
    flags = "app --env bandit --agent joint-gmm --steps 1000000000 --start --screenshot window.png"
    command = [sys.executable, "-c", AFTER_ONE_STEP, *flags.split(), "--after", "0.2"]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert imread("window.png")[..., :3].std() > 0.05
    if sys.platform == "linux":  # elsewhere the runs' folder does not follow XDG_DATA_HOME
        [run] = tmp_path.glob("data/jdrl/runs/*")
        assert read_status(run) == "stopped"
        assert reopen(run, {}).snapshot.step == jdrl_gui.load(run).step > 0


def test_a_screenshot_waits_for_the_true_law():
    flags = "app example:windy-gridworld --screenshot window.png --after 0"
    done = subprocess.run([sys.executable, "-c", TELLING, *flags.split()], capture_output=True)
    assert (done.returncode, done.stdout.strip()) == (0, b"True"), done.stderr


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("", "True explore gusty-cartpole 0.95"),
        ("--env Bandit", "False explore bandit None"),
        ("--workspace Check", "False check windy-gridworld None"),
    ],
)
def test_with_no_path_the_flags_choose_what_is_shown(flags, shown):
    telling = TELLING.replace(
        "self.pointer.focus.truth is not None",
        "self.start_screen.isVisible(), self.arranging.workspace, "
        "*map(self.sidebar.form.request.get, ('env', 'gamma'))",
    )
    flags = f"app {flags} --screenshot window.png --after 0"
    done = subprocess.run([sys.executable, "-c", telling, *flags.split()], capture_output=True)
    assert (done.returncode, done.stdout.decode().strip()) == (0, shown), done.stderr


def test_the_flags_set_the_state_and_the_branches():
    telling = TELLING.replace(
        "self.pointer.focus.truth is not None",
        "(f := self.pointer.focus).episode_index, f.first_actions[1:], f.problem.hold",
    )
    flags = "app tests.cases.continuous:damping --env Pendulum-v1 --state @190 --action=-1 --hold 4"
    command = [
        sys.executable,
        "-c",
        telling,
        *flags.split(),
        "--screenshot",
        "w.png",
        "--after",
        "0",
    ]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONPATH": ROOT})
    assert (done.returncode, done.stdout.strip()) == (0, b"190 [[-1.]] 4"), done.stderr
