"""The time and memory of JIPE and of rollouts. docs/results.md holds the figures."""

import os
import subprocess
import sys
import tempfile
import time

import jdrl_gui

SOLVED = [
    "--env Taxi-v4",
    "--env Taxi-v4 --env-arg is_rainy=true",
    *(
        f"--env windy-gridworld --env-arg size=45 --coupling {coupling}"
        for coupling in ("shared", "same-state", "first-step")
    ),
    "--env windy-gridworld --env-arg size=45 --policy uniform",
    "--env windy-gridworld --env-arg size=72",
]

if __name__ == "__main__":
    for flags in SOLVED:
        with tempfile.TemporaryDirectory() as folder:
            command = [
                sys.executable,
                "-m",
                "jdrl_gui",
                "train",
                "--agent",
                "jipe",
                "--out",
                folder,
            ]
            started = time.perf_counter()
            process = subprocess.Popen([*command, *flags.split()], stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds = time.perf_counter() - started
        print(f"jipe {flags}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB", flush=True)

    checkpoints = [jdrl_gui.train(env, "jipe") for env in ("bandit", "windy-gridworld")]
    checkpoints.append(jdrl_gui.train("Taxi-v4", "jipe", env_args={"is_rainy": True}))
    checkpoints += map(
        jdrl_gui.load, ("example:frozenlake", "example:cartpole", "example:gusty-cartpole")
    )
    for checkpoint in checkpoints:
        started = time.perf_counter()
        checkpoint.rollouts(count=1000)
        print(
            f"1,000 rollouts on {checkpoint.settings['env']}: {time.perf_counter() - started:.3f} s"
        )
