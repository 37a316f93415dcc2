"""The `kills` of durability.py, on Linux.

A run is killed and resumed until it finishes, and is then compared with an undisturbed one. Any
kill that changed it would show there, in the weights, the optimiser, the replay or the metrics.

Imports are most of a start, so the command is forked from this program, and reads all else from
the run's folder. Its workers start as they always do, and so does each run's last resume.
"""

import multiprocessing
import operator
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil

import jdrl_gui
from jdrl_gui.base.files import PARTIAL
from jdrl_gui.cli import main
from jdrl_gui.runs.resuming import RESUME_FILE
from jdrl_gui.runs.storage.container import checksum, read_container
from jdrl_gui.runs.storage.lock import read_status

DEEP_AGENTS = ("c51", "joint-gmm", "joint-particles")
STEPS, WORKERS, AUTOSAVE = 6000, 2, 0.1
LOG = Path("log.txt")
TASK = """
import gymnasium, numpy as np

class Walk(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(-1, 1, (1,))
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = 0.0
        return np.float32([self.x]), {}

    def step(self, action):
        self.x = float(np.clip(self.x + self.np_random.normal(0.3 * action - 0.15, 0.3), -1, 1))
        return np.float32([self.x]), self.x, abs(self.x) == 1, False, {}
"""


def kills(count="300"):
    Path("walk.py").write_text(TASK)
    chance, began = random.Random(0), time.perf_counter()
    seconds, losses, lingering, mid_write, identical = [], [], [], Counter(), []
    for number, agent in enumerate(DEEP_AGENTS, 1):
        jdrl_gui.train("walk:Walk", agent, steps=STEPS, processes=0, out=(whole := Path(agent)))
        train = f"train --env walk:Walk --agent {agent} --steps {STEPS} --processes {WORKERS}"
        share = int(count) * number // len(DEEP_AGENTS)
        while len(losses) < share:
            folder, steps = Path(f"{agent}-{len(identical)}"), []
            command = f"{train} --set autosave={AUTOSAVE} --out {folder}"
            while len(losses) < share:
                started, process, command = time.time(), fork(command), f"resume {folder} --trust"
                try:
                    pause = chance.uniform(0, 3 * AUTOSAVE)
                    workers = freeze(process, folder, pause, writing=len(losses) % 3 == 0)
                    frozen_at = time.time()
                finally:
                    process.kill()
                lingering.append(seconds_until_all_are_gone(process, workers))
                process.join()
                assert process.exitcode == (-signal.SIGKILL if workers else 0), LOG.read_text()
                assert "runs on one core" not in LOG.read_text(), LOG.read_text()
                if not workers:
                    break
                losses.append(frozen_at - (folder / RESUME_FILE).stat().st_mtime)
                mid_write[agent] += bool(half_written(folder))
                (opened := jdrl_gui.load(folder, trust=True)).law()
                steps.append(opened.step)
                seconds.append(time.time() - started)
            afresh = [sys.executable, "-m", "jdrl_gui", "resume", folder, "--trust"]
            last = subprocess.run(afresh, capture_output=True, text=True, check=False)
            assert last.returncode == 0, last.stderr
            identical.append(outcome(folder) == outcome(whole) and not half_written(folder))
            print(
                f"{folder}, killed after steps {steps}, is identical: {identical[-1]}", flush=True
            )
    print(
        f"{len(losses)} kills, {mid_write.total()} of them in mid-write {dict(mid_write)}.\n"
        f"{sum(identical)} of the {len(identical)} killed runs ended as the undisturbed one did.\n"
        f"At most {max(losses):.2f} s was lost, with autosave={AUTOSAVE}.\n"
        f"{WORKERS} workers were at work at each kill, and no process outlived one by more than "
        f"{max(lingering):.2f} s.\nThis took {time.perf_counter() - began:.0f} s, and a kill "
        f"{sum(seconds) / len(seconds):.1f} s."
    )
    sys.exit(int(not all(identical)))


def fork(arguments):
    def command():
        os.setsid()  # so that whatever it starts can be found
        with LOG.open("w") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        sys.argv = ["jdrl", *arguments.split()]
        main()

    process = multiprocessing.get_context("fork").Process(target=command)
    process.start()
    return process


def freeze(process, folder, pause, writing):
    """Halts a run in mid-training, and gives its workers. There are none if it finished first."""
    run, state = psutil.Process(process.pid), folder / RESUME_FILE

    def until(condition, interval=0.01):
        while not condition():
            if not process.is_alive():
                raise psutil.NoSuchProcess(process.pid)
            time.sleep(interval)

    def halted():
        if writing and not half_written(folder):
            return False
        run.suspend()
        until(lambda: run.status() == psutil.STATUS_STOPPED, 0.0002)
        if missed := writing and not half_written(folder):
            run.resume()
        return not missed

    def saved_since(moment):
        return state.exists() and state.stat().st_mtime > moment

    def replies():
        return [worker.io_counters().write_count for worker in workers]

    try:
        until(lambda: len(run.children()) == WORKERS, 0.05)
        workers = run.children()
        until(lambda: min(replies()) > 3)  # more than their trial
        until(partial(saved_since, time.time()))  # as training begins
        before = replies()
        until(lambda: all(map(operator.gt, replies(), before)))
        until(partial(saved_since, time.time()))  # so that the next kill comes later in the run
        time.sleep(pause)
        until(halted, 0.0005)
        if read_status(folder) == "running" and all(map(is_alive, workers)):
            return workers
        run.resume()
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        pass
    process.join()
    return []


def half_written(folder):
    return [*folder.glob(f".*{PARTIAL}"), *folder.glob(f"checkpoints/.*{PARTIAL}")]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def seconds_until_all_are_gone(process, workers):
    """The workers, and whatever else is in the run's session."""
    started, left = time.perf_counter(), set(workers)
    for each in psutil.process_iter():
        with suppress(ProcessLookupError):
            left |= {each} if os.getsid(each.pid) == process.pid else set()
    while left := set(filter(is_alive, left)):
        assert time.perf_counter() < started + 10, f"left behind: {left}"
        time.sleep(0.01)
    return time.perf_counter() - started


def outcome(folder):
    state = read_container(folder / RESUME_FILE)[1]
    del state["checkpoint"]  # which holds the number of workers
    arrays = state | jdrl_gui.load(folder, trust=True)._snapshot.arrays
    return checksum({}, arrays), (folder / "metrics.csv").read_bytes()
