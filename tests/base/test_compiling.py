"""Compiled code is kept between processes, but never at the price of a wrong answer."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HEADER = "from jdrl_gui.base.compiling import compiled\n"
SCRIPT = """
from caller import twice
from jdrl_gui.base.waiting import watched
notes = []
with watched(say=lambda news, _: notes.append(news)):
    print(twice(), len(notes))
"""


def write_callee(value):
    Path("callee.py").write_text(f"{HEADER}@compiled()\ndef number():\n    return {value}\n")


def answer_and_compiles(**variables):
    own = {name: each for name, each in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-B", "-c", SCRIPT]
    return subprocess.check_output(command, env=own | variables, text=True).strip()


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_callee(1)
    caller = "from callee import number\n@compiled()\ndef twice():\n    return 2 * number()\n"
    Path("caller.py").write_text(HEADER + caller)


def test_it_is_compiled_once_and_again_when_a_callee_changes():
    assert [answer_and_compiles(), answer_and_compiles()] == ["2 2", "2 0"]
    write_callee(21)
    assert answer_and_compiles() == "42 2"


def test_it_is_compiled_again_when_an_imported_constant_changes():
    write_callee("VALUE\nfrom constants import VALUE")
    for value in (1, 21):
        Path("constants.py").write_text(f"VALUE = {value}")
        assert answer_and_compiles() == f"{2 * value} 2"


def test_it_runs_where_no_cache_can_be_written():
    Path("__pycache__").touch()  # a file in the folder's place stops even root
    blocked = str(Path("__pycache__").absolute())
    assert answer_and_compiles(XDG_CACHE_HOME=blocked, HOME=blocked) == "2 2"
