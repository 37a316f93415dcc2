"""What a rollout of a Python environment costs, beside a plain loop. docs/results.md has figures.

python benchmarks/rollouts.py light                a step of a light environment, in one process
python benchmarks/rollouts.py merging              the steps that merged branches save
python benchmarks/rollouts.py deep                 `jdrl inspect` at step 1,980 of an episode
python benchmarks/rollouts.py lander POLICY.zip    a PPO on LunarLander-v3, from step 100
python benchmarks/rollouts.py workers POLICY.zip   the same in 1 and 2 workers, on a quiet machine
python benchmarks/rollouts.py evaluate POLICY.zip  100 episodes of it, beside Stable-Baselines3

The last three need the `benchmark` extra.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest import mock

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1]))

import gymnasium
import numpy as np
import psutil
from gymnasium import spaces

import jdrl_gui
from examples.lost_sales import LostSales, base_stock


class Drift(gymnasium.Env):
    """Branches that take different actions stay apart for ever."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = 0.0, 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self.place = 0.999 * self.place + 0.1 * action - 0.05 + self.np_random.normal(0, 0.1)
        self.steps += 1
        seen = np.array([self.place, self.steps], np.float32)
        return seen, -abs(self.place), self.steps == 2000, False, {}


class SavedDrift(Drift):
    def save_state(self):
        return self.place, self.steps

    def restore_state(self, saved):
        self.place, self.steps = saved


def steer(observation):
    return int(observation[0] < 0)


def timed(work, clock=time.process_time):
    started = clock()
    return work(), clock() - started


def plain_loop(env, act, steps):
    seen = env.reset(seed=0)[0]
    for _ in range(steps):
        seen, _, terminated, truncated, _ = env.step(act(seen))
        if terminated or truncated:
            seen = env.reset()[0]


@contextmanager
def counting(kind):
    """Counts every call of the class's `step`, including the replays and the checks."""
    calls, usual = [0], kind.step

    def step(env, action):
        calls[0] += 1
        return usual(env, action)

    with mock.patch.object(kind, "step", step):
        yield calls


def light():
    """The replays that check the branches take time, but are not counted as steps."""
    for kind in (Drift, SavedDrift):
        checkpoint = jdrl_gui.train(kind, "monte-carlo", policy=steer, horizon=500, processes=0)
        checkpoint.rollouts(count=4)  # which checks that it can branch
        pairs = []
        for seed in range(9):
            law, own = timed(partial(checkpoint.rollouts, "@10", 300, seed=seed))
            pairs.append((own, timed(partial(plain_loop, kind(), steer, law.effort))[1]))
        own, plain = (1e6 * statistics.median(x) / law.effort for x in zip(*pairs, strict=True))
        ratios = sorted(x / y for x, y in pairs)
        print(
            f"{kind.__name__}: {ratios[4]:.2f} times a plain loop, from {ratios[0]:.2f} to "
            f"{ratios[-1]:.2f} ({own:.1f} µs against {plain:.1f} µs)"
        )


def merging(count=300):
    start = partial(jdrl_gui.train, LostSales, "monte-carlo", policy=base_stock, processes=0)
    checkpoint = start()
    checkpoint.rollouts(count=2)

    def played(work):
        with counting(LostSales) as calls:
            return work(count=count), calls[0]

    (merged, merged_steps), (gaps, gap_steps) = map(played, (checkpoint.rollouts, checkpoint.gaps))
    with mock.patch("jdrl_gui.envs.gym.lockstep.Lockstep._merge", return_value=0):
        apart = start().rollouts(count=count)
    own = apart.returns[:, [checkpoint.policy().argmax()]]
    print(f"Without merging, {count} rollouts of 11 actions take {apart.effort:,} steps.")
    for name, steps, errors in (
        ("returns", merged_steps, merged.returns - apart.returns),
        ("gaps", gap_steps, gaps - (apart.returns - own)),
    ):
        print(
            f"The {name} take {steps:,}, or 1 in {apart.effort / steps:.1f}, and differ by at "
            f"most {np.abs(errors).max():.2g}."
        )


def deep():
    """The whole command, with its workers' memory."""
    jdrl, options = [sys.executable, "-m", "jdrl_gui"], {"cwd": Path(__file__).parent}
    options["env"] = os.environ | {"PYTHONPATH": str(Path(__file__).resolve().parents[1])}
    with tempfile.TemporaryDirectory() as folder:
        run = ["--env", "rollouts:Drift", "--policy", "rollouts:steer", "--out", f"{folder}/run"]
        made = [*jdrl, "train", "--agent", "monte-carlo", *run]
        subprocess.run(made, check=True, capture_output=True, **options)
        asked = [*jdrl, "inspect", f"{folder}/run", "--state", "@1980", "--json", "--trust"]
        started, peak, answer = time.monotonic(), 0, Path(folder, "answer.json")
        with answer.open("w") as file:
            process = psutil.Popen(asked, stdout=file, **options)
            while process.poll() is None:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                time.sleep(0.05)
        seconds, found = time.monotonic() - started, json.loads(answer.read_text())
    print(f"{seconds:.1f} s and {peak / 1e9:.2f} GB")
    print({name: value for name, value in found.items() if name.startswith("mean")})


def landing(policy, processes):
    request = {"policy": policy, "likeliest": True, "processes": processes}
    return jdrl_gui.train("LunarLander-v3", "monte-carlo", **request)


def peer(policy):
    from stable_baselines3 import PPO

    env = gymnasium.make("LunarLander-v3")
    old = {"observation_space": env.observation_space, "action_space": env.action_space}
    old |= dict.fromkeys(["clip_range", "lr_schedule"], 0.1)
    return env, PPO.load(policy, custom_objects=old)


def lander(policy):
    from gymnasium.envs.box2d import LunarLander

    (env, model), checkpoint = peer(policy), landing(policy, 0)
    checkpoint.rollouts("@100", 2)
    with counting(LunarLander) as calls:
        _, own = timed(partial(checkpoint.rollouts, "@100", 100))
    print(f"100 rollouts take {calls[0]:,} steps, at {1e6 * own / calls[0]:.0f} µs each.")
    actions = []

    def predict(seen):
        actions.append(int(model.predict(seen, deterministic=True)[0]))
        return actions[-1]

    recorded = iter(actions)
    for name, act in (
        ("predict()", predict),
        ("the same actions, recorded", lambda _: next(recorded)),
    ):
        _, plain = timed(partial(plain_loop, env, act, calls[0]))
        print(f"That is {own / plain:.2f} times a plain loop with {name}.")


def workers(policy):
    seconds = []
    for processes in (0, 1, 2):
        checkpoint = landing(policy, processes)
        checkpoint.rollouts("@100", 16)  # which starts the workers
        seconds.append(timed(partial(checkpoint.rollouts, "@100", 200), time.monotonic)[1])
    none, one, two = seconds
    print(
        f"200 rollouts take {none:.1f} s with no worker, {one:.1f} s with one, "
        f"{two:.1f} s with two."
    )
    print(f"Two workers are {one / two:.2f} times as fast as one.")


def evaluate(policy):
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor

    (env, model), checkpoint = peer(policy), landing(policy, 0)
    returns, own = timed(partial(checkpoint.evaluate, 100))
    (mean, _), theirs = timed(partial(evaluate_policy, model, Monitor(env), 100))
    print(
        f"jdrl: {returns.mean():.0f} in {own:.1f} s. evaluate_policy: {mean:.0f} in {theirs:.1f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument(
        "name", choices=["light", "merging", "deep", "lander", "workers", "evaluate"]
    )
    parser.add_argument("policy", nargs="*")
    arguments = parser.parse_args()
    globals()[arguments.name](*arguments.policy)
