"""Stand-ins for Windows, which replaces no open file, and for a file system without locks."""

import errno
import subprocess
import sys
from pathlib import Path

import pytest

from jdrl_gui import JdrlError
from jdrl_gui.base import files
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.resuming import RESUME_FILE
from jdrl_gui.runs.training import Training, resume_training

REQUEST = {"env": "bandit", "agent": "td", "steps": 5000}
WITHOUT_LOCKS = """
import errno, fcntl, os, pathlib
from jdrl_gui.runs.storage.lock import has_crashed, lock, set_status
def flock(*_):
    raise OSError(errno.ENOSYS, "no locks")
fcntl.flock, run = flock, pathlib.Path("run")
"""
DIE_IN_THE_LOCK = """
with lock(run):
    set_status(run, "running")
    os._exit(0)
"""
LOCK_TWICE = """
print(has_crashed(run))
with lock(run), lock(run, 0):
    pass
"""


@pytest.fixture
def held(monkeypatch):
    """The names of the files that are open, each with how many more attempts it will refuse."""
    names, replace = {}, Path.replace

    def as_on_windows(partial, path):
        if path.exists() and names.get(path.name, 0) > 0:
            names[path.name] -= 1
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(partial, path)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(files, "_ATTEMPTS", 5)
    return names


def train(folder, keep_going=lambda _: True):
    training = Training(prepare(REQUEST), Path(folder))
    training.run(lambda: keep_going(training.progress.step))


def listing(folder):
    return sorted(path.relative_to(folder) for path in Path(folder).rglob("*"))


def test_a_file_that_is_open_for_a_moment_is_waited_for(held):
    Path("a.pdf").write_bytes(b"old")
    held["a.pdf"] = 3
    files.write_atomically(Path("a.pdf"), b"new")
    assert Path("a.pdf").read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_with_the_cause(held):
    Path("a.pdf").write_bytes(b"old")
    held["a.pdf"] = 10**9
    with pytest.raises(JdrlError, match=r"Cannot write a\.pdf: another program has it open"):
        files.write_atomically(Path("a.pdf"), b"new")
    assert (listing("."), Path("a.pdf").read_bytes()) == ([Path("a.pdf")], b"old")


@pytest.mark.parametrize("name", ["metrics.csv", RESUME_FILE])
def test_a_run_stops_at_an_open_file_and_goes_on_once_it_is_closed(held, name):
    train("whole")
    held[name] = 10**9
    with pytest.raises(JdrlError, match=f"{name}: another program has it open"):
        train("run")
    held.clear()
    resume_training("run", {}).run()
    assert not list(Path("run").rglob("*.partial"))
    assert Path("run/metrics.csv").read_bytes() == Path("whole/metrics.csv").read_bytes()


def test_without_locks_a_dead_writer_is_replaced_and_a_live_one_is_not():
    pytest.importorskip("fcntl")
    subprocess.run([sys.executable, "-c", WITHOUT_LOCKS + DIE_IN_THE_LOCK], check=True)
    done = subprocess.run([sys.executable, "-c", WITHOUT_LOCKS + LOCK_TWICE], capture_output=True)
    assert (done.stdout.strip(), b"another run" in done.stderr) == (b"True", True)
