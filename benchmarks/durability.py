"""What survives, and how it scales. docs/results.md holds the figures.

python benchmarks/durability.py kills [N]  SIGKILL deep agents 300 times, or N, resuming after each
python benchmarks/durability.py scale      ten times the usual steps and checkpoints
python benchmarks/durability.py sweep      one worker against two
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from killing import kills

import jdrl_gui
from jdrl_gui.runs.storage.locations import checkpoint_path, saved_steps


def start(arguments):
    command = [sys.executable, "-m", "jdrl_gui", *arguments.split()]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def timed(arguments, expected=0):
    started, process = time.perf_counter(), start(arguments)
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) == expected, errors
    return time.perf_counter() - started, usage.ru_maxrss / 1024, errors


def scale():
    def opening(run):
        started = time.perf_counter()
        jdrl_gui.load(run).law()
        return f"opens in {time.perf_counter() - started:.3f} s"

    jdrl_gui.load("example:cartpole")  # torch loads once, however large the run
    for env, agent, usual in (("tamar-chain", "dvtd", 10**7), ("CartPole-v1", "joint-gmm", 50_000)):
        for steps in (usual, 10 * usual):
            run = f"{agent}-{steps}"
            seconds = timed(f"train --env {env} --agent {agent} --steps {steps} --out {run}")[0]
            print(f"{agent}, {steps:,} steps: {seconds:.1f} s, and it {opening(run)}", flush=True)
    steps = saved_steps(Path(run))
    for step in range(1, 401 - len(steps)):
        shutil.copy(checkpoint_path(Path(run), steps[-2]), checkpoint_path(Path(run), step))
    print(f"With {len(saved_steps(Path(run)))} checkpoints it {opening(run)}")
    print(f"The whole of `jdrl inspect`: {timed(f'inspect {run}')[0]:.2f} s")


def sweep():
    Path("grid.toml").write_text('env = "CartPole-v1"\nagent = "c51"\nseeds = 6')
    one, two = (timed(f"sweep grid.toml --out {n} --workers {n}")[0] for n in (1, 2))
    print(f"Six runs: {one:.0f} s on one worker and {two:.0f} s on two, {one / two:.2f} times")


if __name__ == "__main__":
    cases = {case.__name__: case for case in (kills, scale, sweep)}
    if len(sys.argv) < 2 or sys.argv[1] not in cases:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        cases[sys.argv[1]](*sys.argv[2:])
