"""Installs jdrl as a user would, outside the checkout, and puts it to work.

python packaging/check_install.py wheel    builds the source package, and from that the wheel
python packaging/check_install.py git      pip install git+file://… of the last commit
python packaging/check_install.py bundle   takes what `bootstrap.py bundle` built

Run it with the Python of .venv. The packages that it builds are left in dist/.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bootstrap import CONSTRAINTS, PROGRAMS, ROOT

DIST = ROOT / "dist"
EXAMPLES = sorted(path.stem for path in (ROOT / "resources/examples").glob("*.jdrl"))


def run(*command: object, cwd: Path = ROOT, **variables: str) -> str:
    inherited = {name: each for name, each in os.environ.items() if name != "PYTHONPATH"}
    words = [str(word) for word in command]
    done = subprocess.run(
        words, cwd=cwd, env=inherited | variables, capture_output=True, text=True, check=False
    )
    if done.returncode or "stepped on one core" in done.stderr:
        sys.exit(f"Failed: {' '.join(words)}\n{done.stdout}{done.stderr}")
    return done.stdout


def build_wheel() -> Path:
    for old in DIST.glob("jdrl_gui-*"):
        old.unlink()
    run(sys.executable, "-m", "hatchling", "build", "-t", "sdist", "-d", DIST)
    source = next(DIST.glob("jdrl_gui-*.tar.gz"))
    alone = "--no-deps", "--no-build-isolation", "--no-cache-dir"
    run(sys.executable, "-m", "pip", "wheel", *alone, "-w", DIST, source)
    return next(DIST.glob("jdrl_gui-*.whl"))


def install(requirement: object, home: Path) -> Path:
    run(sys.executable, "-m", "venv", home / "env")
    programs = home / "env" / PROGRAMS.name
    run(programs / "python", "-m", "pip", "install", "--no-compile", "-c", CONSTRAINTS, requirement)
    return programs / "jdrl"


def put_to_work(program: Path, home: Path, thoroughly: bool) -> None:
    own = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(home))
    own["QT_QPA_PLATFORM"] = "xcb" if "DISPLAY" in os.environ else "offscreen"

    def jdrl(arguments: str) -> str:
        print(f"jdrl {arguments}", file=sys.stderr, flush=True)
        return run(program, *arguments.split(), cwd=home, PYTHONDONTWRITEBYTECODE="", **own)

    listed = jdrl("list")
    assert all(name in listed for name in EXAMPLES), listed
    jdrl("app example:windy-gridworld --screenshot window.png --after 0.2")
    assert (home / "window.png").stat().st_size > 50_000, "the window is empty"
    jdrl("train --env CartPole-v1 --agent joint-gmm --steps 800 --out run")
    jdrl("export run --out panel.pdf")
    assert (home / "panel.pdf").read_bytes().startswith(b"%PDF")
    if not thoroughly:
        return
    assert "can open" in jdrl("doctor")
    for name in EXAMPLES:
        jdrl(f"export example:{name} --out {name}.svg")
    jdrl("resume run --steps 1600")
    assert json.loads(jdrl("inspect run --rollouts 10 --json"))["step"] == 1600
    jdrl("train --env Blackjack-v1 --agent c51 --steps 160 --processes 2 --out cards")
    jdrl("app cards --screenshot cards.png")
    (home / "grid.toml").write_text('env = "FrozenLake-v1"\nagent = "dvtd"\nsteps = 999\nseeds = 2')
    jdrl("sweep grid.toml --out sweep")


def main() -> None:
    if sys.argv[1:] not in (["wheel"], ["git"], ["bundle"]):
        sys.exit(__doc__)
    way, started = sys.argv[1], time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        if way == "bundle":
            program = shutil.copytree(DIST / "jdrl", home / "bundle", symlinks=True) / "jdrl"
        else:
            program = install(build_wheel() if way == "wheel" else f"git+{ROOT.as_uri()}", home)
        # A bundle holds only the modules that PyInstaller found, so it is asked for more.
        put_to_work(program, home, thoroughly=way == "bundle")
    print(f"The {way} install works. The check took {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
