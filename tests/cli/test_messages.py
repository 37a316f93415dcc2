"""Warnings, exit statuses and advice, which every command gives in the same way."""

import subprocess
import sys
from pathlib import Path

import pytest

import jdrl_gui
from jdrl_gui.base.machine.processes import Worker
from jdrl_gui.envs.gym import user_modules

TASK = "tests.troubled_tasks:Troubled"


def test_a_warning_is_a_message_in_the_command_and_in_its_workers():
    Path("trouble").write_text("warn")
    flags = "--env", TASK, "--agent", "monte-carlo", "--processes", "1", "--out", "run"
    command = [sys.executable, "-m", "jdrl_gui", "train", *flags]
    errors = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert errors.splitlines().count("Warning: The oven is cold.") >= 2
    assert "UserWarning" not in errors
    assert "warnings.warn" not in errors


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    jdrl_gui.train(TASK, "monte-carlo", processes=1, out=folder)
    return folder


@pytest.mark.parametrize(
    "words",
    [
        f"train --env {TASK} --agent c51 --processes 1 --out new",
        "inspect RUN --rollouts 10",
    ],
)
def test_a_workers_crash_has_one_exit_status(jdrl, run, monkeypatch, words):
    send = Worker.send

    def crashing(worker, calls):
        if not worker._preamble:  # after its trial
            worker._process.kill()
        send(worker, calls)

    monkeypatch.setattr(Worker, "send", crashing)
    code, _, errors = jdrl(*(run if each == "RUN" else each for each in words.split()))
    assert (code, "worker process died" in errors) == (1, True)
    assert "`jdrl train --processes 0`" in errors


@pytest.mark.parametrize(
    "words",
    [
        "train --env finite.csv --agent monte-carlo --policy coded.jdrl --out new",
        "versus --env finite.csv --policy coded.jdrl --policy uniform --rollouts 10",
        "sweep grid.toml --out new --workers 1",
    ],
)
def test_a_command_that_advises_trust_has_that_flag(jdrl, monkeypatch, words):
    Path("finite.csv").write_text(
        "state,action,next_state,probability,reward\ns,a,s,1,1\ns,b,s,1,0"
    )
    Path("first_choice.py").write_text("def act(observation):\n    return 0\n")
    Path("grid.toml").write_text('env = "finite.csv"\nagent = "jipe"\npolicy = "coded.jdrl"')
    monkeypatch.syspath_prepend(Path.cwd())
    jdrl_gui.train("finite.csv", "jipe", policy="first_choice:act").save("coded.jdrl")
    monkeypatch.setattr(user_modules, "_trusted", set())
    code, _, errors = jdrl(*words.split())
    assert (code, "add --trust" in errors) == (2, True)
    assert jdrl(*words.split(), "--trust")[0] == 0


def test_a_sweep_asks_for_a_line_of_its_file_and_not_for_a_flag(jdrl):
    Path("grid.toml").write_text('env = "bandit"')
    code, _, errors = jdrl("sweep", "grid.toml", "--out", "new")
    assert (code, "no line agent =" in errors, "--" in errors) == (2, True, False)
