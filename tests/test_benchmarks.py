"""The benchmarks drive the window's internals, and so can fall behind them. Nothing is timed."""

import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"
TIMED_RUN = """
import driver, window_speed
window = driver.open_window(agent="jipe", env="windy-gridworld")
window_speed.seconds_with(window)
print(window.session.run.folder is not None, window.pointer.newest.setup.settings.agent)
driver.close_window(window)
print(window.isVisible())
"""


def test_the_time_of_a_run_in_the_window_lasts_until_it_is_saved():
    command = [sys.executable, "-c", TIMED_RUN]
    ended = subprocess.run(command, cwd=BENCHMARKS, capture_output=True, text=True, timeout=300)
    assert (ended.returncode, ended.stdout.split()) == (0, ["True", "jipe", "False"]), ended.stderr
