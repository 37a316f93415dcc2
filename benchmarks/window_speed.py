"""The time from launch to a filled window, and training's speed with the window open."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from driver import close_window, open_window, start_training, wait_for

import jdrl_gui


def launch_seconds():
    """Until the screenshot of the filled window has been written."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "window.png")
        started = time.time()
        flags = "example:windy-gridworld", "--screenshot", path, "--after", "0"
        subprocess.run(
            [sys.executable, "-m", "jdrl_gui", "app", *flags],
            check=True,
            env=os.environ,
        )
        return path.stat().st_mtime - started


def seconds_without():
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        jdrl_gui.train("CartPole-v1", "joint-gmm", out=folder)
        return time.perf_counter() - started


def seconds_with(window):
    started = time.perf_counter()
    start_training(window)
    wait_for(lambda: window.session.trainer is None)
    return time.perf_counter() - started


if __name__ == "__main__":
    print(
        f"Launch to a filled window: {statistics.median(launch_seconds() for _ in range(5)):.2f} s"
    )
    window = open_window()
    jdrl_gui.train("CartPole-v1", "joint-gmm", steps=500)
    without, with_window = map(
        sum, zip(*((seconds_without(), seconds_with(window)) for _ in range(4)), strict=True)
    )
    print(f"Training: {without / 4:.1f} s alone and {with_window / 4:.1f} s in the window")
    print(f"In the window it has {without / with_window:.0%} of its speed")
    close_window(window)
