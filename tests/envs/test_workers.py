"""Environments that are stepped in worker processes."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

import jdrl_gui
from jdrl_gui.base.errors import JdrlError, TrainingError
from jdrl_gui.envs.stateful import instances, pool
from jdrl_gui.evaluation.rollouts import roll_out
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.training import Training, completed, resume_training
from tests import own_tasks

STALL = "tests.own_tasks:Stall"


def workers():
    alive = (each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE)
    return [each for each in alive if each.cmdline()[-1:] == ["--worker"]]


@pytest.fixture(autouse=True)
def pools(monkeypatch):
    """Those that the test starts, with no others open."""
    for each in workers():
        each.kill()
        each.wait()
    made = []
    monkeypatch.setattr(
        instances, "Pool", lambda *given: made.append(pool.Pool(*given)) or made[-1]
    )
    yield made
    for each in made:
        each.close()


def task_of(env, processes):
    return prepare({"env": env, "agent": "monte-carlo", "processes": processes}).simulator


def scores(task, count=8):
    """Of three days, stepped in a batch as training does."""
    rng, totals = np.random.default_rng(0), np.zeros(count)
    states = task.start(count, rng)
    for _ in range(3):
        states, rewards, _ = task.step(states, rng.integers(2, size=count), rng.random((count, 1)))
        totals += rewards
    return totals


@pytest.mark.parametrize(
    ("env", "more"),
    [
        (STALL, {}),
        ("tests.own_tasks:SavedStall", {}),
        ("ALE/Pong-v5", {"env_args": {"screen": "small", "max_episode_steps": 12}, "gamma": 0.7}),
    ],
)
def test_the_number_of_workers_changes_no_weight_and_no_rollout(env, more, few_evaluations):
    results = []
    for processes in (0, 1, 3):
        request = {"env": env, "agent": "joint-gmm", "steps": 160, "processes": processes}
        settings = {"width": 8, "batch_size": 8, "environments": 4}
        snapshot = completed(prepare(request | more | {"settings": settings}))
        sampled = roll_out(
            snapshot.problem,
            snapshot.episode.states[1],
            6 if more else 60,
            np.random.default_rng(0),
        )
        results.append(snapshot.arrays | {"rollouts": sampled.returns})
    assert len(workers()) == 4
    for name, wanted in results[0].items():
        for other in results[1:]:
            assert_array_equal(other[name], wanted, name)


def test_workers_start_by_themselves_once_they_would_pay_and_leave_when_idle(monkeypatch, pools):
    task = task_of(STALL, None)
    wanted = scores(task)
    assert not pools
    monkeypatch.setattr(instances, "_SECONDS_BEFORE_WORKERS", 0.0)
    monkeypatch.setattr(instances, "usable_cores", lambda: 2)
    assert_array_equal(scores(task), wanted)
    pools[0].started.wait()
    state = task.start(1, np.random.default_rng(0))
    assert isinstance(state[0, 0].lease[0].env, pool.Seat)
    started = workers()
    monkeypatch.setattr(pool, "IDLE_SECONDS", 0.0)
    assert len(psutil.wait_procs(started, 300)[0]) == 2
    task.processes = 0
    assert task.step(state, np.array([0]), np.array([[0.5]])).states[0, 0].result.observation == 1


def test_workers_play_the_task_as_it_is_in_memory_and_not_in_its_file(monkeypatch):
    monkeypatch.setattr(own_tasks.Stall, "demand", lambda self: 2 * (self.price > 0))
    found = scores(task_of(STALL, 1), 30)
    assert len(workers()) == 1
    assert set(found) <= {6, 8, 10, 12}  # every loaf sells, at a profit of 2


class Locked(own_tasks.Stall):
    lock = threading.Lock()


class Homebound(own_tasks.Stall):
    home = os.getpid()

    def demand(self):
        return 2 * (os.getpid() == self.home)


class Sour(own_tasks.Stall):
    def step(self, action):
        if Path("sour").exists():
            raise ValueError("The dough is off")
        print("baking")
        return super().step(action)


@pytest.mark.parametrize(("name", "cause"), [("Locked", "pickle"), ("Homebound", "differently")])
def test_a_task_that_no_worker_can_play_stays_here_with_a_warning(name, cause):
    env = f"{__name__}:{name}"
    with pytest.warns(UserWarning, match=f"runs on one core.*{cause}"):
        assert_array_equal(scores(task_of(env, 1)), scores(task_of(env, 0)))


def test_a_task_that_does_not_branch_faithfully_stays_here(pools):
    jdrl_gui.train("tests.own_tasks:GlobalRandom", "c51", steps=32, processes=2)
    assert not pools


def test_an_error_in_a_worker_names_its_line_and_later_steps_go_on():
    task = task_of(f"{__name__}:Sour", 2)
    wanted = scores(task)
    Path("sour").touch()
    with pytest.raises(JdrlError, match=r"dough is off \(.*test_workers.py, line"):
        scores(task)
    Path("sour").unlink()
    assert_array_equal(scores(task), wanted)


def test_a_worker_that_dies_fails_the_run_which_then_resumes():
    request = {"env": STALL, "agent": "c51", "steps": 2000, "processes": 2}
    training = Training(prepare(request), Path("run"))

    def keep_going():
        if training.progress.step == 480:
            workers()[0].kill()
        return True

    with pytest.raises(TrainingError, match=r"worker process died.*stepping.*last good checkpoint"):
        training.run(keep_going)
    assert not workers()
    assert resume_training("run", {"processes": 0}).run().step == 2000


UNGUARDED = """
import os, time, gymnasium, jdrl_gui
home = os.getpid()
print("ran", flush=True)

class Hanging(gymnasium.Env):
    action_space = observation_space = gymnasium.spaces.Discrete(2)
    steps = 0
    def reset(self, *, seed=None, options=None):
        return 0, {}
    def step(self, action):
        type(self).steps += os.getpid() != home
        if self.steps > 5:
            print("hanging", flush=True)
            time.sleep(1000)
        return 0, 0.0, True, False, {}

jdrl_gui.train(Hanging, "c51", processes=1)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_script_is_not_run_again_and_no_worker_outlives_it_even_in_mid_step():
    Path("script.py").write_text(UNGUARDED)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([sys.executable, "script.py"], **pipes) as script:
        assert [script.stdout.readline(), script.stdout.readline()] == ["ran\n", "hanging\n"]
        assert len(psutil.Process(script.pid).children()) == 1
        script.send_signal(signal.SIGKILL)
        assert script.stdout.read() == ""  # it ends only when the worker has let go of it


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux sizes its pipes")
def test_workers_start_though_the_users_quota_of_pipes_is_spent(monkeypatch):
    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr("fcntl.fcntl", refuse)
    scores(task_of(STALL, 1))
    assert len(workers()) == 1
