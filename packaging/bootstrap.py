#!/usr/bin/env python3
"""Sets up .venv with pinned versions, skipping whatever is already done, and then:

python3 packaging/bootstrap.py run [ARGS]    runs `jdrl ARGS`, which by default opens the window
python3 packaging/bootstrap.py test          checks lint, types, layers, the tests and the wheel
python3 packaging/bootstrap.py test ARGS     checks the first three, then runs `pytest ARGS`
python3 packaging/bootstrap.py bundle        builds dist/jdrl, which runs without Python
"""

from __future__ import annotations

import ctypes
import hashlib
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
COMPILED = VENV / "jdrl-compiled"
CONSTRAINTS = ROOT / "packaging" / "constraints.txt"

# Debian's packages, each with a library that shows whether it is installed.
QT_LIBRARIES = {
    "libglib2.0-0": "libglib-2.0.so.0",
    "libgl1": "libGL.so.1",
    "libegl1": "libEGL.so.1",
    "libfontconfig1": "libfontconfig.so.1",
    "libxkbcommon0": "libxkbcommon.so.0",
    "libdbus-1-3": "libdbus-1.so.3",
    "libxcb-cursor0": "libxcb-cursor.so.0",
    "libxcb-icccm4": "libxcb-icccm.so.4",
    "libxcb-keysyms1": "libxcb-keysyms.so.1",
    "libxcb-shape0": "libxcb-shape.so.0",
    "libxkbcommon-x11-0": "libxkbcommon-x11.so.0",
}
# What the versions in constraints.txt have wheels for. PySide6 asks the most of the system.
NEWEST_PYTHON = (3, 14)
OLDEST_SYSTEM = {
    "linux-x86_64": ("glibc", "2.34"),
    "linux-aarch64": ("glibc", "2.39"),
    "macosx-arm64": ("macOS", "14"),
    "win-amd64": ("Windows", "0"),
}
# For each task: the extras of pyproject.toml, and Debian's packages with a program from each.
EXTRAS = {"run": [], "test": ["dev"], "bundle": ["bundle"]}
TOOLS = {
    "run": {},
    "test": {"xvfb": "Xvfb", "xdotool": "xdotool", "chromium": "chromium"},
    "bundle": {"binutils": "objdump"},
}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def set_up(*command: object) -> None:
    """Standard output is kept for jdrl's own, which may be JSON."""
    words = [str(word) for word in command]
    if subprocess.call(words, stdout=sys.stderr):
        sys.exit(f"Set-up failed at: {shlex.join(words)}")


def loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def install_system_packages(tools: dict[str, str], draws_mujoco: bool) -> None:
    if sys.platform != "linux":
        return
    missing = [package for package, library in QT_LIBRARIES.items() if not loads(library)]
    if not any(Path("/usr/share/fonts").rglob("*.[ot]t[fc]")):
        missing.append("fonts-dejavu-core")
    if draws_mujoco and not any(Path("/usr/lib").glob("*/dri/swrast_dri.so")):
        missing.append("libgl1-mesa-dri")  # with which EGL draws where there is no GPU
    missing += [package for package, name in tools.items() if not shutil.which(name)]
    if not missing:
        return
    install = ["apt-get", "install", "-y", "--no-install-recommends", *missing]
    if not shutil.which("apt-get"):
        say(f"The window needs your system's equivalents of Debian's {', '.join(missing)}.")
    elif os.geteuid() != 0:
        say(f"The window needs some system packages. Run:\n    sudo {shlex.join(install)}")
    else:
        os.environ["DEBIAN_FRONTEND"] = "noninteractive"
        subprocess.call(["apt-get", "update"], stdout=sys.stderr)  # one dead source is no obstacle
        set_up(*install)


def this_system() -> tuple[str, str]:
    """A key such as those of `OLDEST_SYSTEM`, and its version, which is empty without glibc."""
    if sys.platform == "darwin":
        return f"macosx-{platform.machine()}", platform.mac_ver()[0]
    if sys.platform == "linux":
        library, version = platform.libc_ver()
        return f"linux-{platform.machine()}", version if library == "glibc" else ""
    return sysconfig.get_platform(), "0"


def lack_of_wheels(python: tuple[int, int], system: str, version: str) -> str:
    """Why pip would fail, and a way out. Empty if it would not."""
    elsewhere = "Use Linux with glibc on x86-64 or ARM64, as in a virtual machine or a container."
    if system == "macosx-x86_64":
        return (
            "torch, numba and ale-py have no wheels for Intel Macs. On Apple silicon, run this "
            f"with an arm64 Python. Otherwise: {elsewhere}"
        )
    if system.startswith("win") and system not in OLDEST_SYSTEM:
        return f"torch and ale-py have no wheels for {system}. Run this with an x86-64 Python."
    if system not in OLDEST_SYSTEM or not version:
        lacking = system if version else f"{system} without glibc"
        return f"torch, PySide6 and ale-py have no wheels for {lacking}. {elsewhere}"
    if python > NEWEST_PYTHON:
        newest = "{}.{}".format(*NEWEST_PYTHON)
        return (
            f"The pinned torch and ale-py have no wheels for Python {python[0]}.{python[1]}. Run "
            f"this with Python 3.11 to {newest}, as in: python{newest} packaging/bootstrap.py run"
        )
    name, oldest = OLDEST_SYSTEM[system]
    found, needed = ([int(part) for part in each.split(".")[:2]] for each in (version, oldest))
    if found < needed:
        return (
            f"The pinned versions need {name} {oldest} or later, and this is {version}. Without "
            "the pins, pip looks for older ones that suit. In the checkout, run:\n"
            "    python3 -m venv env && env/bin/pip install . && env/bin/jdrl"
        )
    return ""


def install_python_packages(extras: list[str]) -> None:
    pins = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes() + bytes(ROOT)
    wanted = hashlib.sha256(pins).hexdigest()
    stamp = VENV / "jdrl-installed"
    done = stamp.read_text().split() if stamp.exists() else []
    done = done if done[:1] == [wanted] else []
    if {wanted, *extras} <= set(done):
        return
    if cause := lack_of_wheels(sys.version_info[:2], *this_system()):
        sys.exit(cause)
    say("Installing into .venv. The first time takes a few minutes.")
    set_up(sys.executable, "-m", "venv", VENV)
    project = f"{ROOT}[{','.join(extras)}]" if extras else ROOT
    pip = [PROGRAMS / "python", "-m", "pip", "--disable-pip-version-check"]
    set_up(*pip, "install", "--quiet", "--constraint", CONSTRAINTS, "--editable", project)
    set_up(PROGRAMS / "python", "-m", "compileall", "-q", ROOT / "jdrl_gui")  # as pip would
    COMPILED.unlink(missing_ok=True)  # another numba needs other code
    stamp.write_text(" ".join([wanted, *done[1:], *extras]))


def test(arguments: list[str]) -> int:
    checks = [
        ["ruff", "check", "."],
        ["ruff", "format", "--check", "."],
        ["mypy"],
        ["lint-imports"],
        ["pytest", *(arguments or ["-n", "2", "--dist", "loadfile"])],
    ]
    # Installing the wheel keeps one core busy, and so does each check before the tests.
    wheel = [str(PROGRAMS / "python"), "packaging/check_install.py", "wheel"]
    installing = None if arguments else subprocess.Popen(wheel, cwd=ROOT)
    failed = []
    for program, *options in checks:
        say(f"== {shlex.join([program, *options])}")
        if subprocess.call([str(PROGRAMS / program), *options], cwd=ROOT):
            failed.append(shlex.join([program, *options]))
    if installing and installing.wait():
        failed.append(shlex.join(["python", *wheel[1:]]))
    if failed:
        say(f"Failed: {', '.join(failed)}")
    return int(bool(failed))


def run_to_its_end(command: list[str]) -> int:
    """Ctrl-C reaches jdrl too, which then saves. Were it raised here, `call` would kill jdrl."""
    signal.signal(signal.SIGINT, lambda *_: None)  # not SIG_IGN, which the child would inherit
    return subprocess.call(command)


def opens_window(arguments: list[str]) -> bool:
    """Whether `jdrl ARGUMENTS` opens a window in which somebody may start training."""
    options = {word.partition("=")[0] for word in arguments}
    return arguments[:1] in ([], ["app"]) and not options & {"--help", "--screenshot"}


def compile_once(jdrl: list[str]) -> None:
    """If this fails, the window still opens, and compiles what it needs."""
    if COMPILED.exists() or os.environ.get("JDRL_COMPILE_AHEAD") == "0":
        return
    say("Compiling for this computer, so that training starts at once. Ctrl-C skips this.")
    if not run_to_its_end([*jdrl, "compile", "--default-only"]):
        COMPILED.touch()


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in EXTRAS:
        say(str(__doc__))
        return 2
    if sys.version_info < (3, 11):  # noqa: UP036
        say(f"jdrl needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
        return 2
    task, arguments = sys.argv[1], sys.argv[2:]
    install_system_packages(TOOLS[task], draws_mujoco=task == "test")
    install_python_packages(EXTRAS[task])
    if task == "test":
        return test(arguments)
    if task == "bundle":
        build = [str(PROGRAMS / "pyinstaller"), "--noconfirm", "--log-level=WARN", *arguments]
        return subprocess.call([*build, "packaging/jdrl.spec"], cwd=ROOT)
    jdrl = [str(PROGRAMS / "python"), "-m", "jdrl_gui"]
    if opens_window(arguments):
        compile_once(jdrl)
    command = [*jdrl, *arguments]
    if os.name != "nt":
        os.execv(command[0], command)  # so that signals reach jdrl itself
    return run_to_its_end(command)


if __name__ == "__main__":
    sys.exit(main())
