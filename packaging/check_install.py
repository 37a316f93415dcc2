"""Installs jdrl as a user would, outside the checkout, and puts it to work.

python packaging/check_install.py wheel    builds the source package, and from that the wheel
python packaging/check_install.py git      pip install git+file://… of the last commit
python packaging/check_install.py bundle   takes what `bootstrap.py bundle` built
python packaging/check_install.py lowest   the wheel, with the lowest versions that it allows

`lowest PYTHON` builds on the packages of that Python, such as one with a torch for the CPU.
Run it with the Python of .venv, once `bootstrap.py test` has installed the development packages.
The packages that it builds are left in dist/.
"""

import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path

from bootstrap import CONSTRAINTS, PROGRAMS, ROOT

DIST = ROOT / "dist"
EXAMPLES = sorted(path.stem for path in (ROOT / "resources/examples").glob("*.jdrl"))
OWN_ENV = """
import os, sys, gymnasium

class Coin(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        if "--worker" in sys.argv:
            with open(f"worker-{os.getpid()}.txt", "a") as steps:
                steps.write(".")
        return 1, float(action == self.np_random.integers(2)), True, False, {}
"""
SHORT_GAMES = "--env-arg screen=small --env-arg max_episode_steps=9"
STATE = "0.1,-0.2,0.05,0.3"
MAKE_ZIP = f"""
import stable_baselines3, torch
model = stable_baselines3.DQN("MlpPolicy", "CartPole-v1", buffer_size=1, seed=0, device="cpu")
model.save("dqn.zip")
print(model.q_net(torch.tensor([[{STATE}]]))[0].tolist())
"""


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


def lowest_versions(home: Path) -> Path:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = project["optional-dependencies"]
    ranges = *project["dependencies"], *extras["onnx"]
    pins = home / "lowest.txt"
    pins.write_text("\n".join(each.split(",")[0].replace(">=", "==") for each in ranges))
    return pins


def install(requirement: object, home: Path, pins: Path = CONSTRAINTS, base: str = "") -> Path:
    run(
        base or sys.executable, "-m", "venv", *["--system-site-packages"] * bool(base), home / "env"
    )
    programs = home / "env" / PROGRAMS.name
    run(programs / "python", "-m", "pip", "install", "--no-compile", "-c", pins, requirement)
    assert "stable_baselines3" not in run(programs / "python", "-m", "pip", "list")
    return programs / "jdrl"


def put_to_work(program: Path, home: Path, thoroughly: bool) -> None:
    own = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"), str(home))
    own["NUMBA_CACHE_DIR"] = str(home)
    own["QT_QPA_PLATFORM"] = "xcb" if "DISPLAY" in os.environ else "offscreen"

    def jdrl(arguments: str) -> str:
        print(f"jdrl {arguments}", file=sys.stderr, flush=True)
        return run(program, *arguments.split(), cwd=home, PYTHONDONTWRITEBYTECODE="", **own)

    jdrl("train --help")
    listed = jdrl("list")
    assert all(name in listed for name in EXAMPLES), listed
    jdrl("app example:windy-gridworld --screenshot window.png --after 0.2")
    assert (home / "window.png").stat().st_size > 50_000, "the window is empty"
    jdrl("compile --default-only")
    cached = set(home.glob("jdrl-compiled/*/*"))
    assert cached, "no compiled code was kept"
    compiled = "--agent joint-gmm --set backend=compiled --steps 800"
    jdrl(f"train --env CartPole-v1 {compiled} --out run")
    assert set(home.glob("jdrl-compiled/*/*")) == cached, "training compiled again"
    (home / "coin.py").write_text(OWN_ENV)
    jdrl(f"train --env coin:Coin {compiled} --processes 2 --out coin-run")
    steps = [path.stat().st_size for path in home.glob("worker-*.txt")]
    assert len(steps) >= 2, "there were not two workers"
    assert sum(steps) >= 800, f"the workers played {steps} steps"
    values = json.loads(run(sys.executable, "-c", MAKE_ZIP, cwd=home))
    jdrl("train --env CartPole-v1 --agent monte-carlo --policy dqn.zip --out imported")
    found = json.loads(jdrl(f"inspect imported --state {STATE} --json"))["own"]["mean"]
    assert math.dist(found, values) < 1e-5, f"the zip's values are {values}, and not {found}"
    jdrl("export run --out panel.pdf")
    assert (home / "panel.pdf").read_bytes().startswith(b"%PDF")
    if not thoroughly:
        return
    assert "can open" in jdrl("doctor")
    for name in EXAMPLES:
        jdrl(f"export example:{name} --out {name}.svg")
    jdrl("resume run --steps 1600")
    jdrl("train --env ALE/Pong-v5 --agent joint-gmm --steps 32 --out pixels " + SHORT_GAMES)
    assert json.loads(jdrl("inspect run --rollouts 10 --json"))["step"] == 1600
    jdrl("train --env Blackjack-v1 --agent c51 --steps 160 --processes 2 --out cards")
    jdrl("app cards --screenshot cards.png")
    (home / "grid.toml").write_text('env = "FrozenLake-v1"\nagent = "dvtd"\nsteps = 999\nseeds = 2')
    jdrl("sweep grid.toml --out sweep")


def main() -> None:
    way, *base = sys.argv[1:] or [""]
    if way not in ("wheel", "git", "bundle", "lowest") or len(base) > (way == "lowest"):
        sys.exit(__doc__)
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        if way == "bundle":
            program = shutil.copytree(DIST / "jdrl", home / "bundle", symlinks=True) / "jdrl"
        elif way == "lowest":
            program = install(f"{build_wheel()}[onnx]", home, lowest_versions(home), *base)
        else:
            program = install(build_wheel() if way == "wheel" else f"git+{ROOT.as_uri()}", home)
        # A bundle holds only the modules that PyInstaller found, so it is asked for more.
        put_to_work(program, home, thoroughly=way in ("bundle", "lowest"))
    print(f"The {way} install works. The check took {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
