"""The CPU time of whole commands that solve CartPole-v1. It needs the `benchmark` extra.

python benchmarks/versus_qrdqn.py [--rejax PYTHON]

PYTHON is an interpreter that has rejax 0.1.3, whose PQN is then timed too. QR-DQN has the RL Zoo's
recipe. Every command gets one core, and is scored on at least 100 fresh episodes.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

SEEDS = range(5)


def qrdqn(seed, folder):
    from sb3_contrib import QRDQN

    recipe = {
        "learning_rate": 2.3e-3,
        "batch_size": 64,
        "buffer_size": 100_000,
        "learning_starts": 1000,
        "gamma": 0.99,
        "target_update_interval": 10,
        "train_freq": 256,
        "gradient_steps": 128,
        "exploration_fraction": 0.16,
        "exploration_final_eps": 0.04,
        "policy_kwargs": {"net_arch": [256, 256], "n_quantiles": 10},
    }
    QRDQN("MlpPolicy", "CartPole-v1", seed=seed, device="cpu", **recipe).learn(50_000).save(
        f"{folder}/model"
    )


def score(agent, folder):
    if agent != "qrdqn":
        import jdrl_gui

        return jdrl_gui.load(folder).evaluate(100, seed=12345).mean()
    from sb3_contrib import QRDQN
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.evaluation import evaluate_policy

    return evaluate_policy(
        QRDQN.load(f"{folder}/model"), make_vec_env("CartPole-v1", 100, seed=12345), 100
    )[0]


def timed(agent, seed, rejax):
    """The CPU seconds of the whole command, and of PQN's training alone."""
    with tempfile.TemporaryDirectory() as folder:
        flags = f"-m jdrl_gui train --env CartPole-v1 --agent {agent} --seed {seed} --device cpu"
        command = {
            "qrdqn": [sys.executable, __file__, "--qrdqn", str(seed), folder],
            "pqn": [rejax, Path(__file__).with_name("pqn.py"), str(seed)],
        }.get(agent, [sys.executable, *flags.split(), "--out", folder])
        process = subprocess.Popen(
            command,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds = {agent: usage.ru_utime + usage.ru_stime}
        if agent == "pqn":
            seconds["pqn without compiling"] = json.loads(output)["seconds"]
        mean = json.loads(output)["return"] if agent == "pqn" else score(agent, folder)
    print(f"{agent}, seed {seed}: {seconds[agent]:.1f} CPU s, return {mean:.0f}", flush=True)
    return seconds


def compare(rejax):
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])  # or JAX's threads would spin
    agents, times = ["qrdqn", "joint-gmm", "c51", *["pqn"] * bool(rejax)], {}
    print("To warm the cache:")
    for agent in ("joint-gmm", "c51"):
        timed(agent, len(SEEDS), rejax)
    print("Timed:")
    for seed in SEEDS:
        for agent in agents:
            for name, seconds in timed(agent, seed, rejax).items():
                times.setdefault(name, []).append(seconds)
    means = {name: statistics.mean(each) for name, each in times.items()}
    for name, mean in means.items():
        print(
            f"{name}: {mean:.1f} CPU s on average. Joint-GMM takes {means['joint-gmm'] / mean:.2f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rejax", metavar="PYTHON")
    parser.add_argument("--qrdqn", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.qrdqn:
        qrdqn(int(arguments.qrdqn[0]), arguments.qrdqn[1])
    else:
        compare(arguments.rejax)
