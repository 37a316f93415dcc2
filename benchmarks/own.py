"""Environments and agents from elsewhere. docs/results.md holds the figures.

python benchmarks/own.py lander [--policy PPO.zip]    the first estimate for a PPO on LunarLander
python benchmarks/own.py blackjack                    a hard 17 against a 10
python benchmarks/own.py sepsis                       ICU-Sepsis, as docs/sepsis.md has it
python benchmarks/own.py scores [--env ENV]...        learning beside random play

They need `pip install .[benchmark]`.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import jdrl_gui
from jdrl_gui.runs.states import find_state

# The agent, its steps, and the episodes that score it.
RUNS = {
    "MiniGrid-Empty-5x5-v0": ("joint-gmm", 20_000, 30),
    "MinAtar/Breakout-v1": ("joint-gmm", 100_000, 30),
    "MinAtar/Asterix-v1": ("joint-gmm", 400_000, 30),
    "highway-fast-v0": ("c51", 6000, 10),
    "LunarLander-v3": ("joint-gmm", 200_000, 30),
}
FIRST_LAW = """
import json, re, sys
from driver import *
window = Window(json.loads(sys.argv[1]))
window.show()
window.train()
wait_for(lambda: window.pointer.focus and window.pointer.focus.truth)
print(int(re.search(r"VmHWM:.*?([0-9]+)", open("/proc/self/status").read())[1]) / 1e6, flush=True)
close_window(window)
"""


def first_law(**request):
    """From the start of a new process to a true distribution in its window."""
    command = [sys.executable, "-c", FIRST_LAW, json.dumps({"agent": "monte-carlo", **request})]
    started = time.monotonic()
    with subprocess.Popen(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE) as window:
        gigabytes = float(window.stdout.readline())
        return {"first_law_seconds": time.monotonic() - started, "peak_gb": gigabytes}


def lander(arguments):
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    path = Path(arguments.policy or "ppo.zip").absolute()
    if not path.exists():
        recipe = {"n_steps": 512, "batch_size": 128, "n_epochs": 6, "gae_lambda": 0.98}
        games = make_vec_env("LunarLander-v3", 16, seed=0)
        PPO("MlpPolicy", games, 1e-3, ent_coef=0.01, seed=0, **recipe).learn(500_000).save(path)
    checkpoint = jdrl_gui.train("LunarLander-v3", "monte-carlo", policy=path)
    score = {"return": checkpoint.evaluate(30).mean()}
    yield first_law(env="LunarLander-v3", policy=str(path)) | score


def blackjack(arguments):
    law = jdrl_gui.train("Blackjack-v1", "monte-carlo", gamma=1).rollouts("17, 10, 0", 10_000)
    yield {"mean": law.mean[0], "standard_error": law.mean_error[0], "spread": law.std[0]}


def sepsis(arguments):
    page = (Path(__file__).parents[1] / "docs/sepsis.md").read_text()
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    start = np.load("sepsis.npz")["start"]
    for policy in ("uniform", "clinicians.npy", "optimal"):
        found = jdrl_gui.train("sepsis.npz", "monte-carlo", policy=policy, gamma=1)
        values = [found.policy(state) @ found.law(state).mean for state in np.flatnonzero(start)]
        named = str(Path(policy).absolute()) if "." in policy else policy
        opening = first_law(env=str(Path("sepsis.npz").absolute()), policy=named, gamma=1)
        yield {"policy": policy, "survival": start[start > 0] @ values} | opening


def scores(arguments):
    for env in arguments.env or RUNS:
        (agent, steps, episodes), started = RUNS[env], time.monotonic()
        learned = jdrl_gui.train(env, agent, steps=steps, out=arguments.out)
        seconds, rollouts = time.monotonic() - started, learned.rollouts(count=4)
        both = learned, jdrl_gui.train(env, "monte-carlo", policy="uniform")
        returns = (each.evaluate(episodes, seed=12345) for each in both)
        snapshot = learned._snapshot
        yield {
            "env": env,
            **{
                name: [each.mean(), each.std(ddof=1) / episodes**0.5]
                for name, each in zip((agent, "random"), returns, strict=True)
            },
            "steps": steps,
            "wall_seconds": seconds,
            "rollouts": rollouts.count,
            "drawn": snapshot.simulator.presentation.draw(find_state(snapshot, "@1")) is not None,
        }


def main():
    cases = {case.__name__: case for case in (lander, blackjack, sepsis, scores)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=cases)
    parser.add_argument("--policy", type=os.path.abspath)
    parser.add_argument("--env", action="append", choices=RUNS)
    parser.add_argument(
        "--out", type=os.path.abspath, help="A folder for the run of one environment."
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for figures in cases[arguments.case](arguments):
            print(json.dumps(figures), flush=True)


if __name__ == "__main__":
    main()
