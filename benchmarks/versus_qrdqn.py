"""The CPU time of whole commands that solve CartPole-v1. It needs the `benchmark` extra.

QR-DQN has the RL Zoo's recipe. Every command gets one thread, and is scored on 100 fresh episodes.
"""

import os
import statistics
import subprocess
import sys
import tempfile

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


def timed(agent, seed):
    with tempfile.TemporaryDirectory() as folder:
        flags = f"-m jdrl_gui train --env CartPole-v1 --agent {agent} --seed {seed} --device cpu"
        arguments = (
            [__file__, str(seed), folder] if agent == "qrdqn" else [*flags.split(), "--out", folder]
        )
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        process = subprocess.Popen(
            [sys.executable, *arguments], env=environment, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        seconds = usage.ru_utime + usage.ru_stime
        print(
            f"{agent}, seed {seed}: {seconds:.1f} CPU s, return {score(agent, folder):.0f}",
            flush=True,
        )
    return seconds


if __name__ == "__main__":
    if sys.argv[1:]:
        qrdqn(int(sys.argv[1]), sys.argv[2])
    else:
        agents = "qrdqn", "joint-gmm", "c51"
        times = zip(*([timed(agent, seed) for agent in agents] for seed in SEEDS), strict=True)
        means = dict(zip(agents, map(statistics.mean, times), strict=True))
        for agent, mean in means.items():
            print(f"{agent}: {mean:.1f} CPU s on average, {mean / means['qrdqn']:.2f} of QR-DQN's")
