"""Sweeps, on local processes and on a real Dask scheduler."""

import asyncio
import csv
import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import distributed
import numpy as np
import pytest
from scipy import stats

import jdrl_gui
from jdrl_gui import JdrlError
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.sweeps import cluster, local, work
from jdrl_gui.sweeps.grid import read_grid
from jdrl_gui.sweeps.sweep import run_sweep
from tests.oracles import DATA
from tests.sweeps import faults

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")

GRID = """
env = "ferry.csv"
agent = "dvtd"
steps = 500_000
seeds = 3
[settings]
alpha = [0.05, 0.2]
"""


SCHEDULER_WITHOUT_JDRL = """
import asyncio, sys, distributed
sys.modules["jdrl_gui"] = sys.modules["tests"] = None
async def serve():
    async with distributed.Scheduler(
        host="127.0.0.1", port=0, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as scheduler:
        print(scheduler.address, flush=True)
        await asyncio.to_thread(sys.stdin.read)
asyncio.run(serve())
"""


def write(text, folder=Path()):
    (folder / "ferry.csv").write_bytes((DATA / "ferry.csv").read_bytes())
    (folder / "sweep.toml").write_text(text)
    return folder / "sweep.toml"


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def results(out):
    files = [*out.glob("*.csv"), *out.glob("*/metrics.csv")]
    return {path.relative_to(out): path.read_text() for path in files}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    home = tmp_path_factory.mktemp("sweep")
    tally = run_sweep(write(GRID, home), home / "out", 2, None, lambda _: True)
    assert len(tally.finished) == 6
    return home / "out"


def test_the_summary_has_students_interval_over_runs_made_one_by_one(undisturbed):
    write(GRID)
    request = {"steps": 500_000, "settings": {"alpha": 0.2}}
    runs = [jdrl_gui.train("ferry.csv", "dvtd", seed=seed, **request) for seed in range(3)]
    errors = [run.curves["dvtd_variance_error"][-1] for run in runs]
    found = {(row["alpha"], row["metric"]): row for row in rows(undisturbed / "summary.csv")}
    row = found["0.2", "dvtd_variance_error"]
    interval = stats.ttest_1samp(errors, 0).confidence_interval()
    numbers = [float(row[name]) for name in ("seeds", "mean", "ci95_low", "ci95_high")]
    assert numbers == pytest.approx([3, np.mean(errors), *interval], rel=1e-9)


def test_a_killed_worker_and_an_interruption_change_no_result(undisturbed, monkeypatch, tmp_path):
    monkeypatch.setattr(
        local, "_train", partial(faults.train_locally, killed := tmp_path / "killed")
    )
    first = run_sweep(write(GRID), Path("out"), 2, None, lambda tally: len(tally.finished) < 3)
    assert killed.exists()
    assert first.left
    assert "unfinished" in {row["status"] for row in rows("out/runs.csv")}
    written = {
        job: (first.folders[job] / "metrics.csv").stat().st_mtime_ns for job in first.finished
    }
    assert not run_sweep(write(GRID), Path("out"), 1, None, lambda _: True).left
    for job, when in written.items():
        assert (first.folders[job] / "metrics.csv").stat().st_mtime_ns == when
    assert results(Path("out")) == results(undisturbed)


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(
    undisturbed, monkeypatch, tmp_path
):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 300)
    killed = tmp_path / "killed"
    monkeypatch.setattr(cluster, "train_remotely", partial(faults.train_remotely, killed))
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, **loopback, **quiet
    ) as machines:

        def watch(tally):
            Path("ferry.csv").unlink(missing_ok=True)  # so no worker can be reading this disk
            return True

        tally = run_sweep(write(GRID), Path("out"), None, machines.scheduler_address, watch)
    assert killed.exists()
    assert {read_status(folder) for folder in tally.folders.values()} == {"finished"}
    assert results(Path("out")) == results(undisturbed)


def test_ctrl_c_stops_a_clusters_runs_which_are_saved_and_go_on_later(
    undisturbed, jdrl, monkeypatch, tmp_path
):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 300)
    starts = tmp_path / "starts"
    monkeypatch.setattr(cluster, "train_remotely", partial(faults.waiting_to_be_stopped, starts))

    def press_ctrl_c():
        while not Path(f"{starts}.waiting").exists():
            time.sleep(0.02)
        os.kill(os.getpid(), signal.SIGINT)

    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    quiet = {"scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, **loopback, **quiet
    ) as machines:
        command = "sweep", write(GRID), "--out", "out", "--scheduler", machines.scheduler_address
        threading.Thread(target=press_ctrl_c, daemon=True).start()
        assert jdrl(*command)[0] == 130
        (stopped,) = (each.parent for each in Path("out").glob("*/resume.safetensors"))
        assert read_status(stopped) == "stopped"
        assert 250_000 < jdrl_gui.load(stopped).step < 500_000
        Path(f"{starts}.again").touch()
        assert jdrl(*command)[0] == 0
    begun_at = sorted(map(float, starts.read_text().split()))
    assert (begun_at[:-1], begun_at[-1] > 0.5) == ([0] * 6, True)
    assert results(Path("out")) == results(undisturbed)


def test_a_local_worker_whose_task_hangs_leaves_when_the_sweep_is_stopped(monkeypatch):
    monkeypatch.setattr(local, "_train", faults.train_impatiently)
    grid = write('env = "tests.troubled_tasks:Troubled"\nagent = "monte-carlo"')

    def watch(_):
        Path("trouble").write_text("sleep")
        return not Path("hanging").exists()

    assert len(run_sweep(grid, Path("out"), 1, None, watch).left) == 1
    assert not multiprocessing.active_children()


def test_a_cluster_tries_a_fatal_run_three_times_and_keeps_nothing_of_it(monkeypatch, tmp_path):
    """The other run waits on the same worker meanwhile, and the scheduler cannot import jdrl."""
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 300)
    tries = tmp_path / "tries"
    monkeypatch.setattr(cluster, "train_remotely", partial(faults.fatal_for_seed_0, tries))
    grid = write('env = "bandit"\nagent = "jipe"\nseeds = 2')
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", SCHEDULER_WITHOUT_JDRL], **pipes) as scheduler:
        address = scheduler.stdout.readline().strip()

        async def sweep():
            own = {"host": "127.0.0.1", "nthreads": 1, "local_directory": str(tmp_path)}
            async with distributed.Nanny(address, dashboard_address="127.0.0.1:0", **own):
                return await asyncio.to_thread(run_sweep, grid, Path("out"), None, address, bool)

        tally = asyncio.run(sweep())
    assert (list(tally.errors.values()), len(tally.finished)) == ([work.LOST], 1)
    assert [Path(each).exists() for each in tries.read_text().splitlines()] == [False] * 3


def test_a_local_run_that_kills_three_workers_fails_alone(monkeypatch, tmp_path):
    monkeypatch.setattr(local, "_train", partial(faults.always_dying, tries := tmp_path / "tries"))
    grid = write('env = "bandit"\nagent = "jipe"\nseeds = 2')
    tally = run_sweep(grid, Path("out"), 2, None, bool)
    assert (list(tally.errors.values()), len(tally.finished)) == ([work.LOST], 1)
    assert sorted(tries.read_text().split()) == ["0", "0", "0", "1"]


def test_a_worker_saves_its_run_and_leaves_when_the_sweep_is_killed():
    grid = write('env = "bandit"\nagent = "td"\nsteps = 1_000_000_000_000')
    command = [sys.executable, "-m", "jdrl_gui", "sweep", grid, "--out", "out"]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as sweep:
        while sweep.poll() is None and not list(Path("out").glob("*/resume.safetensors")):
            time.sleep(0.02)
        sweep.kill()
        sweep.stderr.read()  # which ends when the workers have gone too
    assert [read_status(each) for each in Path("out").glob("*/")] == ["stopped"]


def test_a_task_that_exits_fails_its_run_and_no_other(jdrl):
    grid = (
        'env = "tests.sweeps.faults:Quitter"\nagent = "monte-carlo"\nenv_args.quits = [true, false]'
    )
    assert jdrl("sweep", write(grid), "--out", "out", "--workers", 1)[0] == 1
    failed, finished = rows("out/runs.csv")
    assert (failed["status"], finished["status"]) == ("failed", "finished")
    assert "exit" in failed["error"].lower()


def test_a_scheduler_that_does_not_answer_is_named(jdrl, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        code, _, errors = jdrl("sweep", write(GRID), "--out", "out", "--scheduler", address)
    assert (code, f"Cannot reach a Dask scheduler at {address}" in errors) == (2, True)


def test_a_failed_run_leaves_the_others_and_a_grown_grid_keeps_what_is_done(jdrl):
    grid = 'env = "tamar-chain"\nagent = "td"\nsteps = 20000\n[settings]\nlambda = 1\nalpha = '
    code, _, errors = jdrl("sweep", write(grid + "[2, 0.01]"), "--out", "out", "--workers", 1)
    assert (code, "td diverged" in errors) == (1, True)
    failed, finished = rows("out/runs.csv")
    assert (failed["status"], finished["status"]) == ("failed", "finished")
    assert "td diverged" in failed["error"]
    assert jdrl("sweep", write(grid + "0.01"), "--out", "out")[0] == 0
    assert [row["run"] for row in rows("out/runs.csv")] == [finished["run"]]


def test_a_setting_goes_only_to_the_agents_that_have_it():
    text = (
        'env = "bandit"\nagent = ["c51", "joint-gmm"]\nseed = [4, 7]\nsettings.components = [1, 3]'
    )
    found = [(job.settings["agent"], job.varied["components"]) for job in read_grid(write(text))]
    assert found == [("c51", None)] * 2 + [("joint-gmm", 1)] * 2 + [("joint-gmm", 3)] * 2


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ("settings.alfa = [1, 2]", "Did you mean 'alpha'"),
        ("settings.alpha = [0.1, 7]", "alpha = 7"),
        ("gamma = []", "list of gamma is empty"),
        ("seeds = 10000\ngamma = [0.1, 0.2]", "20,000 runs"),
        ("seeds = [1, -1]", "seed = -1"),
        ('seeds = "many"', "a list, or a count"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_starts(more, cause):
    with pytest.raises(JdrlError, match=f"sweep.toml.*{cause}"):
        run_sweep(write(f'env = "bandit"\nagent = "td"\n{more}'), Path("out"), 1, None, bool)
    assert not Path("out").exists()


def test_a_sweep_overwrites_nothing(jdrl):
    code, _, errors = jdrl("sweep", write(GRID), "--out", ".")
    assert (code, "not empty" in errors) == (2, True)
