"""Compiled code is kept between processes, but never at the price of a wrong answer."""

import errno
import importlib
import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core import event

from jdrl_gui.base import compiling
from jdrl_gui.base.compile_progress import CompileProgress

HEADER = "from jdrl_gui.base.compiling import compiled\n"
CALLER = "from callee import number\n@compiled()\ndef twice():\n    return 2 * number()\n"


def write_callee(value, before=""):
    text = f"{HEADER}{before}\n@compiled()\ndef number():\n    return {value}\n"
    Path("callee.py").write_text(text)


def imported_afresh(name):
    """As a new process would have it."""
    for each in ("caller", "callee", "constants"):
        sys.modules.pop(each, None)
    sys.path_importer_cache.clear()
    return importlib.import_module(name)


def answer_and_compiles():
    with event.install_recorder("numba:compile") as recorder:
        answer = imported_afresh("caller").twice()
    started = (each.data["dispatcher"] for _, each in recorder.buffer if each.is_start)
    return answer, sum(each.py_func.__module__ in ("caller", "callee") for each in started)


def cached_files():
    files = [path for path in Path("cache").rglob("*") if path.is_file()]
    assert files
    return files


@pytest.fixture(autouse=True)
def modules(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    write_callee(1)
    Path("caller.py").write_text(HEADER + CALLER)


def test_it_is_compiled_once_and_again_when_a_callee_changes():
    assert [answer_and_compiles(), answer_and_compiles()] == [(2, 2), (2, 0)]
    write_callee(21)
    assert answer_and_compiles() == (42, 2)


def test_another_process_with_a_copy_of_the_sources_compiles_nothing():
    answer_and_compiles()
    Path("copy").mkdir()
    for name in ("caller.py", "callee.py"):
        shutil.copy(name, "copy")
    script = "from caller import twice; print(twice(), sum(twice.stats.cache_hits.values()))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd="copy").split() == [
        b"2",
        b"1",
    ]


@pytest.mark.parametrize("constant", ["({},)", "np.array([{}])"])
def test_only_the_constants_that_it_uses_have_it_compiled_again(constant):
    write_callee("VALUE[0]", before="from constants import VALUE")
    for value, unrelated, compiles in ((1, 0, 2), (21, 0, 2), (21, 1, 0)):
        text = f"import numpy as np\nVALUE = {constant.format(value)}\nOTHER = {unrelated}"
        Path("constants.py").write_text(text)
        assert answer_and_compiles() == (2 * value, compiles)


def test_it_is_compiled_again_when_the_fields_of_an_argument_change_places():
    Path("callee.py").write_text(f"{HEADER}@compiled()\ndef low(pair):\n    return pair.low\n")
    for fields in ("low high", "high low"):
        text = f"import collections\nPair = collections.namedtuple('Pair', '{fields}')"
        Path("constants.py").write_text(text)
        function = imported_afresh("callee").low
        assert function(importlib.import_module("constants").Pair(low=1, high=2)) == 1


def test_a_file_that_is_edited_after_its_import_is_not_given_the_old_code():
    old = imported_afresh("caller")
    write_callee(21)
    assert old.twice() == 2
    assert answer_and_compiles() == (42, 2)


@pytest.mark.parametrize("share", [0, 0.5])
def test_files_that_a_crash_cut_short_are_replaced(share):
    answer_and_compiles()
    for path in cached_files():
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert [answer_and_compiles()[0], answer_and_compiles()] == [2, (2, 0)]


@pytest.mark.parametrize("suffix", [".nbc", ".nbi"])
def test_a_full_disk_leaves_no_stale_code(suffix, monkeypatch):
    answer_and_compiles()
    write_callee(21)
    replace = os.replace

    def filling_up(source, target):
        if str(target).endswith(suffix):
            raise OSError(errno.ENOSPC, "No space left on device")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr("os.replace", filling_up)
        assert answer_and_compiles() == (42, 2)
    assert answer_and_compiles() == (42, 2)


def test_it_runs_where_nothing_can_be_written():
    Path("cache").touch()  # a file in the folder's place stops even root
    assert answer_and_compiles() == (2, 2)


def test_code_that_has_long_been_unused_is_deleted():
    answer_and_compiles()
    old = list(Path("cache/jdrl-compiled").iterdir())
    for path in old:
        os.utime(path, (0, 0))
    imported_afresh("callee").number()  # so only the caller goes unused
    write_callee(21)
    answer_and_compiles()
    assert sorted(path.exists() for path in old) == [False, True]


@pytest.mark.parametrize("lost", ["callee.number*.nbc", "callees"])
def test_a_new_process_runs_a_cached_caller_whatever_else_is_lost(lost):
    """A call to a symbol that has not been loaded would end the process."""
    answer_and_compiles()
    paths = list(Path("cache").rglob(lost))
    assert paths
    for path in paths:
        path.unlink()
    script = "from caller import twice; print(twice())"
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"2"]


def test_a_caller_holds_no_copy_of_its_callee():
    write_callee("int(1234567.0)")  # a literal would be part of the return type
    caller = imported_afresh("caller")
    assert caller.twice() == 2469134
    [callee_code] = caller.number.inspect_llvm().values()
    [caller_code] = caller.twice.inspect_llvm().values()
    assert "1234567" in callee_code
    assert not any(number in caller_code for number in ("1234567", "2469134"))


def test_a_callee_does_not_inherit_loose_arithmetic_from_its_first_caller():
    Path("callee.py").write_text(
        f"{HEADER}@compiled()\ndef lost(x, y):\n    return (x + y) - y\n"
        "@compiled(fastmath={'reassoc', 'nsz'})\ndef loose(x, y):\n    return lost(x, y)\n"
    )
    callee = imported_afresh("callee")
    assert callee.loose(1.0, 1e30) == callee.lost(1.0, 1e30) == (1.0 + 1e30) - 1e30


def test_python_cannot_call_a_subroutine():
    write_callee(4, before="from jdrl_gui.base.compiling import subroutine as compiled")
    assert answer_and_compiles() == (8, 2)
    with pytest.raises(TypeError, match="not callable"):
        sys.modules["callee"].number()


def test_progress_covers_the_functions_that_are_expected_but_not_those_in_the_cache(monkeypatch):
    monkeypatch.setattr(compiling, "PROGRESS", progress := CompileProgress())
    monkeypatch.setattr("jdrl_gui.base.compile_progress._GAP_SECONDS", math.inf)
    same = (f"@compiled()\ndef {name}():\n    return 1\n" for name in "abcde")
    Path("callee.py").write_text(HEADER + "".join(same))
    imported_afresh("callee").e()
    callee, fractions = imported_afresh("callee"), []
    compiling.expect(*(functions := [getattr(callee, name) for name in "eabcd"]))
    for function in functions:
        function()
        fractions.append(progress.status and progress.status.fraction)
    assert fractions == [None, 0.25, 0.5, 0.75, None]
