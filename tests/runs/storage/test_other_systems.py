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
from jdrl_gui.runs.storage.lock import has_crashed, lock, read_status, require_empty
from jdrl_gui.runs.training import Training, resume_training
from jdrl_gui.sweeps.sweep import run_sweep

REQUEST = {"env": "bandit", "agent": "td", "steps": 5000}
DIE_IN_THE_LOCK = """
import fcntl, os, pathlib, sys
from jdrl_gui.runs.storage.lock import lock, set_status
def flock(*_):
    raise OSError(int(sys.argv[1]), "no locks")
fcntl.flock = flock
with lock(pathlib.Path("run")):
    set_status(pathlib.Path("run"), "running")
    os._exit(0)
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
    monkeypatch.setattr(files, "_PATIENCE_SECONDS", 0)
    return names


def train(folder, keep_going=lambda _: True):
    training = Training(prepare(REQUEST), Path(folder))
    training.run(lambda: keep_going(training.progress.step))


def listing(folder):
    return sorted(path.relative_to(folder) for path in Path(folder).rglob("*"))


def test_a_file_that_is_open_for_a_moment_is_waited_for(held, monkeypatch):
    monkeypatch.setattr(files, "_PATIENCE_SECONDS", 300)
    Path("a.pdf").write_bytes(b"old")
    held["a.pdf"] = 3
    files.write_atomically(Path("a.pdf"), b"new")
    assert Path("a.pdf").read_bytes() == b"new"


def test_a_file_that_stays_open_is_named_with_the_cause(held):
    Path("a.pdf").write_bytes(b"old")
    held["a.pdf"] = 10**9
    files.write_atomically(Path("a.pdf"), b"old")
    with pytest.raises(JdrlError, match=r"Cannot write a\.pdf: another program has it open"):
        files.write_atomically(Path("a.pdf"), b"new")
    assert (listing("."), Path("a.pdf").read_bytes()) == ([Path("a.pdf")], b"old")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["metrics.csv", "status.txt", RESUME_FILE])
def test_a_file_that_is_closed_during_the_run_ends_right(held, name):
    train("whole")
    train("run", lambda step: step < 1000)
    training = resume_training("run", {})
    held[name] = 10**9

    def keep_going():
        if training.progress.step > 4000:
            assert held.pop(name, 0) < 10**9
        return True

    training.run(keep_going)
    assert set(listing("run")) >= set(listing("whole"))
    assert not list(Path("run").rglob("*.partial"))
    assert Path("run/metrics.csv").read_bytes() == Path("whole/metrics.csv").read_bytes()
    assert (read_status(Path("run")), resume_training("run", {}).progress.step) == (
        "finished",
        5000,
    )


def test_a_file_that_is_put_off_is_written_with_the_next(held):
    Path("a").write_bytes(b"old")
    held["a"] = 1
    with files.catching_up(Path()):
        files.write_atomically(Path("a"), b"new")
        assert Path("a").read_bytes() == b"old"
        files.write_atomically(Path("b"), b"")
        assert Path("a").read_bytes() == b"new"


def test_metrics_that_stay_open_are_left_beside_them_with_a_warning(held):
    train("whole")
    held["metrics.csv"] = 10**9
    with pytest.warns(UserWarning, match=r"metrics\.csv is out of date.*metrics\.newer\.csv"):
        train("run")
    assert read_status(Path("run")) == "finished"
    assert Path("run/metrics.newer.csv").read_bytes() == Path("whole/metrics.csv").read_bytes()
    held.clear()
    resume_training("run", {"steps": 6000}).run()
    assert not Path("run/metrics.newer.csv").exists()


def test_an_open_summary_does_not_fail_a_sweep_and_the_same_command_mends_it(held):
    def sweep(seeds):
        Path("a.toml").write_text(f'env = "bandit"\nagent = "jipe"\nseeds = {seeds}')
        return run_sweep(Path("a.toml"), Path("out"), 1, None, lambda _: False)

    sweep(1)
    held["runs.csv"] = 10**9
    with pytest.warns(UserWarning, match=r"runs\.csv is out of date"):
        sweep(2)
    held.clear()
    sweep(2)
    assert len(Path("out/runs.csv").read_text().splitlines()) == 3
    assert not list(Path("out").glob("*.newer.*"))


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def killed_without_locks(request, monkeypatch):
    """In a folder that was once on a disk that has them."""
    fcntl = pytest.importorskip("fcntl")
    with lock(Path("run")):
        require_empty(Path("run"))

    def flock(*_):
        raise OSError(request.param, "no locks")

    monkeypatch.setattr(fcntl, "flock", flock)
    subprocess.run([sys.executable, "-c", DIE_IN_THE_LOCK, str(request.param)], check=True)
    return Path("run")


def test_without_locks_a_dead_writer_is_replaced_and_a_live_one_is_not(killed_without_locks):
    folder = killed_without_locks
    assert has_crashed(folder)
    with lock(folder), pytest.raises(JdrlError, match="another run"), lock(folder, 0):
        pass


def test_without_locks_a_writer_on_another_machine_is_left_to_the_user(killed_without_locks):
    marker = killed_without_locks / ".lock-holder"
    process, _, *rest = marker.read_text().split("\n")
    marker.write_text("\n".join([process, "another-node", *rest]))
    with pytest.raises(JdrlError, match=f"delete {marker}"), lock(marker.parent, 0):
        pass
    (marker.parent / "status.txt").unlink()
    require_empty(marker.parent)
    marker.unlink()
    with lock(marker.parent):
        pass
