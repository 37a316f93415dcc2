import os
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGING = Path(__file__).parents[1] / "packaging"
BOOTSTRAP = runpy.run_path(str(PACKAGING / "bootstrap.py"))
SAVES_WHEN_TOLD = """
import signal, sys
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("training", flush=True)
signal.sigwait([signal.SIGINT])
print("saving", flush=True)
sys.stdin.readline()
sys.exit(130)
"""
# `call` gives a child a quarter of a second after Ctrl-C, and here gives it none.
AS_ON_WINDOWS = """
import signal, subprocess, sys, bootstrap
signal.signal(signal.SIGINT, signal.default_int_handler)
subprocess.Popen._sigint_wait_secs = property(lambda _: 0, lambda *_: None)
sys.exit(bootstrap.run_to_its_end([sys.executable, "-c", sys.argv[1]]))
"""


@pytest.mark.parametrize(
    ("python", "system", "version", "said"),
    [
        ((3, 11), "linux-x86_64", "2.34", ""),
        ((3, 14), "linux-aarch64", "2.39", ""),
        ((3, 12), "macosx-arm64", "26.0.1", ""),
        ((3, 13), "win-amd64", "0", ""),
        ((3, 15), "linux-x86_64", "2.41", "python3.14 packaging/bootstrap.py"),
        ((3, 11), "linux-x86_64", "2.31", "glibc 2.34 or later, and this is 2.31"),
        ((3, 11), "linux-x86_64", "2.9", "pip install ."),
        ((3, 11), "linux-aarch64", "2.36", "glibc 2.39"),
        ((3, 11), "linux-x86_64", "", "without glibc"),
        ((3, 11), "macosx-x86_64", "15.1", "Intel Macs"),
        ((3, 11), "macosx-arm64", "13.6", "macOS 14"),
        ((3, 12), "win-arm64", "0", "x86-64 Python"),
    ],
)
def test_a_system_without_wheels_is_told_why(python, system, version, said):
    cause = BOOTSTRAP["lack_of_wheels"](python, system, version)
    assert said in cause
    assert bool(said) == bool(cause)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
def test_ctrl_c_lets_the_child_save():
    command = [sys.executable, "-B", "-c", AS_ON_WINDOWS, SAVES_WHEN_TOLD]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=PACKAGING, process_group=0, **pipes) as process:
        assert process.stdout.readline() == "training\n"
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "saving\n"
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("arguments", "waits"),
    [
        ("", True),
        ("app example:cliff --workspace decide", True),
        ("--help", False),
        ("app --help", False),
        ("app --screenshot=window.png", False),
        ("list", False),
    ],
)
def test_only_a_window_for_a_user_waits_for_the_compiler(arguments, waits):
    assert BOOTSTRAP["opens_window"](arguments.split()) == waits
