"""What reaches standard output, and what a person who waits is told."""

import json
import os
import queue
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

import jdrl_gui
from jdrl_gui.base.compile_progress import CompileStatus
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.cli import output

ROOT = Path(__file__).parents[2]
NOISY = """
import atexit, ctypes, os, sys
from tests.cases.unruly import Chatty

print("imported")
atexit.register(print, "leaving")

class Noisy(Chatty):
    def misbehave(self):
        print("from Python", file=sys.__stdout__)
        os.write(1, b"from the descriptor\\n")
        if os.name != "nt":
            ctypes.CDLL(None).printf(b"from C\\n")
"""


def run(*arguments, **variables):
    command = [sys.executable, "-m", "jdrl_gui", *arguments]
    own = {"PYTHONPATH": str(ROOT), **variables}
    return subprocess.run(command, env=os.environ | own, capture_output=True, check=False)


def test_nothing_that_a_task_prints_gets_into_the_json():
    Path("noisy.py").write_text(NOISY)
    run("train", "--env", "noisy:Noisy", "--agent", "monte-carlo", "--out", "run")
    done = run("evaluate", "run", "--trust", "--json")
    assert len(json.loads(done.stdout)["returns"]) == 10
    assert all(each in done.stderr for each in (b"imported", b"from Python", b"the descriptor"))


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_a_narrow_encoding_keeps_every_sign(encoding):
    done = run("inspect", "example:cliff", PYTHONIOENCODING=encoding)
    text = done.stdout.decode(encoding)
    assert done.returncode == 0
    assert "gamma = 0.95" in text
    assert f"{jdrl_gui.load('example:cliff').law().mean[0]:.6g}" in text  # which is negative


def test_a_task_that_exits_fails_its_run(jdrl):
    flags = "--env tests.cases.unruly:Quitter --agent c51 --steps 9000 --processes 0 --out run"
    code, _, errors = jdrl("train", *flags.split())
    assert code == 1
    assert "failed in step(). The code called sys.exit()" in errors
    assert "unruly.py, line" in errors


def test_a_policy_or_a_module_that_exits_is_named(jdrl):
    Path("leaving.py").write_text("import sys\ndef act(observation):\n    sys.exit(0)\n")
    Path("script.py").write_text("raise SystemExit\n")
    for policy in ("leaving:act", "script:act"):
        code, _, errors = jdrl(
            "versus", "--env", "bandit", "--policy", policy, "--policy", "uniform"
        )
        assert code in (1, 2)
        assert "called sys.exit(" in errors


def test_piped_tables_are_whole(jdrl):
    names = [f"a bid with a very long name, that goes on for a while: {n}" for n in range(16)]
    rows = (
        f's,"{name}",0.5,end,{1234567.25 + sign * (-1) ** n}'
        for n, name in enumerate(names)
        for sign in (1, -1)
    )
    Path("m.csv").write_text("\n".join(["state,action,probability,next_state,reward", *rows]))
    jdrl("train", "--env", "m.csv", "--agent", "jipe", "--out", "run")
    text = jdrl("inspect", "run")[1]
    assert "…" not in text
    assert text.count("1234567.25") == 16
    last = text.splitlines()[-1].removeprefix(names[-1]).split()
    assert last == ["−1.000", "1.000"] * 8


def test_compiling_is_shown_with_the_share_that_is_done(monkeypatch):
    monkeypatch.setattr(output, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(output, "PROGRESS", SimpleNamespace(status=CompileStatus(0.4, 11.5)))
    lines = queue.Queue()
    monkeypatch.setattr(output._Output, "write", lambda _, text, stream: lines.put(text))
    with output.command_output():
        assert lines.get(timeout=300).endswith("once: 40% done, about 12 s left")


def test_silent_work_shows_life_again_and_again(monkeypatch):
    monkeypatch.setattr(output, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(output, "_LOG_SECONDS", 0)
    lines, enough = [], threading.Event()

    def write(_, text, stream):
        lines.append((text, stream))
        if sum("Counting" in text for text, _ in lines) > 1:
            enough.set()

    monkeypatch.setattr(output._Output, "write", write)
    with output.command_output():
        check_cancelled("Counting")
        assert enough.wait(300)
    assert {stream for _, stream in lines} == {sys.stderr}
