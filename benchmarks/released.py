"""This checkout's speed and results, beside those of another, such as the last release.

    python benchmarks/released.py OTHER_CHECKOUT [--repeats N] [--only TEXT]

Each checkout has a process of its own, and the two take turns. A first turn loads the compiled
code and is not timed. Times are the least CPU time over the other turns. The cases use only the
public API.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from functools import cache, partial
from pathlib import Path

import numpy as np


def train(env, agent, **options):
    import jdrl_gui  # from the checkout that the worker was given

    return jdrl_gui.train(env, agent, **options)


def moments(env, agent, **options):
    law = train(env, agent, **options).law()
    return np.append(law.mean, law.covariance)


@cache
def solved(env, **options):
    return train(env, "jipe", **options)


@cache
def cartpole():
    return train("gusty-cartpole", "c51", policy="default", gamma=0.95, steps=1)


def rollouts(checkpoint, count):
    return checkpoint().rollouts(count=count).returns.mean(0)


def distribution(env):
    law = train(env, "jipe").law()
    return [*law.gap(0, 1).odds, law.marginal(0).cvar(0.1)]


def command(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        line = [sys.executable, "-m", "jdrl_gui", *arguments]
        subprocess.run(line, cwd=folder, capture_output=True, check=True)
    return []


CASES = {
    "rollouts, FrozenLake": partial(rollouts, partial(solved, "FrozenLake-v1"), 200_000),
    "rollouts, Taxi": partial(rollouts, partial(solved, "Taxi-v4", policy="uniform"), 20_000),
    "rollouts, gusty CartPole": partial(rollouts, cartpole, 50_000),
    "distribution, gridworld": partial(distribution, "windy-gridworld"),
    "distribution, cliff": partial(distribution, "CliffWalkingSlippery-v1"),
    "JIPE, rainy Taxi": partial(moments, "Taxi-v4", "jipe", env_args={"is_rainy": True}),
    "JIPE, gridworld of 45 × 45": partial(
        moments, "windy-gridworld", "jipe", env_args={"size": 45}, policy="uniform"
    ),
    "JIPE, CVaR policy": partial(moments, "FrozenLake-v1", "jipe", policy="cvar:1"),
    "JIPE, whole command": partial(
        command, "train", "--env", "Taxi-v4", "--agent", "jipe", "--out", "run"
    ),
    "tabular, joint DVTD": partial(moments, "FrozenLake-v1", "joint-dvtd", steps=5_000_000),
    "linear, chain": partial(moments, "tamar-chain", "side-by-side"),
    "linear, Mountain Car": partial(moments, "MountainCar-v0", "dvtd", steps=500_000),
    "C51, CartPole": partial(moments, "CartPole-v1", "c51", steps=30_000),
    "joint-GMM, CartPole": partial(moments, "CartPole-v1", "joint-gmm", steps=30_000),
    "joint-GMM, FrozenLake": partial(
        moments, "FrozenLake-v1", "joint-gmm", policy="optimal", steps=30_000
    ),
}


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def work():
    """Run each case that is named on standard input."""
    for name in sys.stdin:
        started = cpu_seconds()
        result = CASES[name.strip()]()
        print(json.dumps([cpu_seconds() - started, np.ravel(result).tolist()]), flush=True)


def worker(checkout, bytecode):
    """Both keep compiled bytecode, as an installed package does, and neither in its checkout."""
    variables = {"PYTHONPATH": str(checkout.resolve()), "OMP_NUM_THREADS": "1"}
    variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}
    return subprocess.Popen(
        [sys.executable, "-c", "import released; released.work()"],
        cwd=Path(__file__).parent,
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def turn(process, name):
    print(name, file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", type=Path)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--only", default="", help="Only the cases whose names contain this.")
    arguments = parser.parse_args()
    if not (arguments.other / "jdrl_gui").is_dir():
        parser.error(f"{arguments.other} is not a checkout of jdrl.")
    print(f"{'':28}{'this, s':>9}{'other, s':>10}{'ratio':>7}  largest relative difference")
    with (
        tempfile.TemporaryDirectory() as bytecode,
        worker(Path(__file__).parents[1], bytecode) as ours,
        worker(arguments.other, bytecode) as theirs,
    ):
        for name in (each for each in CASES if arguments.only in each):
            mine, other = (np.array(turn(each, name)[1]) for each in (ours, theirs))
            turns = [[turn(x, name)[0] for x in (ours, theirs)] for _ in range(arguments.repeats)]
            this, that = np.min(turns, axis=0)
            size = np.nanmax(np.abs(other), initial=1e-300)
            difference = np.nanmax(np.abs(mine - other), initial=0) / size
            times = f"{this:9.3f}{that:10.3f}{this / that:7.2f}"
            print(f"{name:28}{times}  {difference:.0e}", flush=True)


if __name__ == "__main__":
    main()
