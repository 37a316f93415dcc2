"""Copied commands, through each real shell that is here, and against cmd's documented rules."""

import json
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from jdrl_gui.base.machine.shells import command_line
from jdrl_gui.figures.request import FigureRequest

WORDS = [
    *(r"C:\My runs\a", r"C:\runs\a", "C:\\My runs\\", "--actions=LEFT,RIGHT", "--state=@3", "@0"),
    *("--where=x>1 & y<2|z", "--title=Ann's (5%) of 10%", r"--title=$\mu$ `a` it\u2019s", "-a.b"),
    *('--title=a "b c"', "--title=“a” \u2018b\u2019", "--out=C:a.pdf", "1e3", "a;b", "#1", "{a}"),
]


@pytest.mark.parametrize(
    ("program", "shell", "start"),
    [
        ("bash", "bash", ""),
        ("pwsh", "pwsh", "& "),
        ("pwsh", "powershell", "$PSNativeCommandArgumentPassing = 'Legacy'; & "),
    ],
)
def test_a_shell_passes_on_each_word(program, shell, start, tmp_path):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    (tmp_path / "echo.py").write_text("import json, sys; print(json.dumps(sys.argv[1:]))")
    # PowerShell 7 doubles a last backslash even in its legacy mode, unlike the real 5.1.
    words = [each for each in WORDS if shell != "powershell" or not each.endswith("\\")]
    line = start + command_line([sys.executable, "echo.py", *words], shell)
    assert json.loads(subprocess.check_output([program, "-c", line])) == words


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        (r"C:\runs\a", r"C:\runs\a"),
        (r"C:\My runs\a", r'"C:\My runs\a"'),
        ("--where=x>1", '"--where=x>1"'),
        ("C:\\My runs\\", r'^"C:\My runs\\^"'),
        ("%PATH%", "^%PATH^%"),
        ('a "b" & c', r'^"a \^"b\^" ^& c^"'),
    ],
)
def test_cmd(word, typed):
    assert command_line([word], "cmd") == typed


@pytest.mark.parametrize(
    ("parents", "title"),
    [
        (["jdrl.exe", "CMD.EXE", "pwsh.exe"], "--title=$a$"),
        (["explorer.exe"], "'--title=$a$'"),
    ],
)
def test_on_windows_a_figures_command_suits_the_shell_that_ran_jdrl(monkeypatch, parents, title):
    found = [SimpleNamespace(name=each.__str__) for each in parents]
    monkeypatch.setattr("psutil.Process.parents", lambda _: found)
    monkeypatch.setattr("jdrl_gui.base.machine.shells.sys", SimpleNamespace(platform="win32"))
    command = FigureRequest(title="$a$").command(r"C:\My runs\a", "a.pdf")
    assert command == rf'jdrl export "C:\My runs\a" {title} --out=a.pdf'
