"""An environment whose step() never returns."""

import os
import signal
import sys
import threading
from pathlib import Path

import pytest

import jdrl_gui
from jdrl_gui.base.machine import hangs
from jdrl_gui.base.machine.processes import Call, Worker, recipe_for
from jdrl_gui.runs.storage.lock import read_status
from jdrl_gui.runs.training import Training
from tests.envs.test_workers import workers
from tests.troubled_tasks import Troubled

pytestmark = [
    pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals"),
    pytest.mark.filterwarnings("ignore:.*has stopped responding"),
]

TASK, STEPS, HANGS_AT = "tests.troubled_tasks:Troubled", 96, 48


@pytest.fixture
def hanging(monkeypatch, few_evaluations):
    """Makes a run hang half way, and sends a signal once jdrl has noticed."""
    advance, sent = Training._advance, []

    def arrange(trouble, number):
        def advance_into_trouble(training):
            if training.progress.step >= HANGS_AT and not sent:
                Path("trouble").write_text(trouble)
                monkeypatch.setattr(hangs, "NOTICE_SECONDS", 0.5)
            advance(training)

        def interrupt():
            while not (Path("hanging").exists() and hangs.notice()):
                threading.Event().wait(0.02)
            sent.append(number)
            os.kill(os.getpid(), number)

        monkeypatch.setattr(hangs, "GIVE_UP_SECONDS", 0.8)
        monkeypatch.setattr(Training, "_advance", advance_into_trouble)
        threading.Thread(target=interrupt, daemon=True).start()

    return arrange


@pytest.mark.parametrize(
    ("trouble", "processes", "number"),
    [
        ("sleep", 0, signal.SIGINT),
        ("lock", 0, signal.SIGTERM),
        ("loop", 0, signal.SIGINT),
        ("lock", 1, signal.SIGTERM),
    ],
)
def test_the_command_says_so_and_stops_on_a_signal(
    hanging, jdrl, monkeypatch, trouble, processes, number
):
    before = workers()
    hanging(trouble, number)
    monkeypatch.setattr("jdrl_gui.cli.output._LOG_SECONDS", 0)
    monkeypatch.setattr("jdrl_gui.cli.output.PATIENCE_SECONDS", 0)
    flags = "--env", TASK, "--agent", "c51", "--steps", STEPS, "--processes", processes
    code, _, errors = jdrl("train", *flags, "--out", "run")
    assert code == 130
    assert f"{TASK} has not responded for" in errors
    assert f"{TASK} has stopped responding" in errors
    assert ("troubled_tasks.py, line" in errors) == (processes == 0)
    assert set(workers()) <= set(before)
    assert read_status(Path("run")) == "stopped"
    Path("trouble").unlink()
    assert jdrl_gui.resume("run", processes=0).step == STEPS


def test_the_python_function_warns_and_is_interrupted(hanging):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    hanging("sleep", signal.SIGINT)
    with pytest.warns(UserWarning, match="stopped responding"), pytest.raises(KeyboardInterrupt):
        jdrl_gui.train(TASK, "c51", steps=STEPS, processes=0, out="run")
    Path("trouble").unlink()
    assert jdrl_gui.load("run").step <= HANGS_AT


def many_slow_steps(env):
    env.reset(seed=0)
    for _ in range(30):
        with hangs.Call("slow"):
            env.demand()


def test_a_worker_that_takes_many_steps_is_heard_from_meanwhile(monkeypatch):
    Path("trouble").write_text("slow")
    waits, call = [], hangs.Call
    monkeypatch.setattr(hangs, "Call", lambda *given: waits.append(given) or call(*given))
    worker = Worker(recipe_for(Troubled))
    worker.send([Call(0, many_slow_steps, ())])
    assert worker.receive("slow") == [None]
    worker.close()
    assert len(waits) > 2
