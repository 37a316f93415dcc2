"""What a rollout of a Python environment costs, beside a plain loop. docs/results.md has figures.

python benchmarks/rollouts.py light                a step of a light environment, in one process
python benchmarks/rollouts.py merging              the steps that merged branches save
python benchmarks/rollouts.py deep                 rollouts from step 1,980 of an episode
python benchmarks/rollouts.py lander POLICY.zip    a network on LunarLander-v3, which needs box2d
"""

import argparse
import os
import sys
import time
from pathlib import Path
from unittest import mock

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
sys.path.append(str(Path(__file__).parents[1]))

import gymnasium
import numpy as np
from gymnasium import spaces

import jdrl_gui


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


def light():
    for kind in (Drift, SavedDrift):
        checkpoint = jdrl_gui.train(kind, "monte-carlo", policy=steer, horizon=500, processes=0)
        checkpoint.rollouts(count=4)  # which checks that it can branch
        law, own = timed(lambda checkpoint=checkpoint: checkpoint.rollouts("@10", 300))
        _, plain = timed(lambda kind=kind, law=law: plain_loop(kind(), steer, law.effort))
        each = (f"{1e6 * x / law.effort:.1f} µs" for x in (own, plain))
        print(f"{kind.__name__}: {own / plain:.2f} times a plain loop ({' against '.join(each)})")


def merging():
    sales = "tests.cases.lost_sales:"

    def played():
        checkpoint = jdrl_gui.train(
            sales + "LostSales", "monte-carlo", policy=sales + "base_stock", processes=0
        )
        return checkpoint.rollouts(count=100)

    merged = played()
    with mock.patch("jdrl_gui.envs.gym.lockstep.Lockstep._merge", return_value=0):
        apart = played()
    print(
        f"{merged.effort:,} steps against {apart.effort:,}, or 1 in "
        f"{apart.effort / merged.effort:.1f}. The returns differ by at most "
        f"{np.abs(merged.returns - apart.returns).max():g}."
    )


def deep():
    def work():
        return jdrl_gui.train(Drift, "monte-carlo", policy=steer).law("@1980").outcomes.count

    count, seconds = timed(work, time.monotonic)
    print(f"{count:,} rollouts in {seconds:.1f} s, with the run's start")


def lander(policy):
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.monitor import Monitor

    request = {"policy": policy, "likeliest": True}
    env = gymnasium.make("LunarLander-v3")
    old = {"observation_space": env.observation_space, "action_space": env.action_space}
    model = PPO.load(policy, custom_objects=old | dict.fromkeys(["clip_range", "lr_schedule"], 0.1))
    for processes in (0, 1, 2):
        checkpoint = jdrl_gui.train("LunarLander-v3", "monte-carlo", processes=processes, **request)
        checkpoint.rollouts("@100", 16)  # which starts the workers
        _, seconds = timed(lambda own=checkpoint: own.rollouts("@100", 60), time.monotonic)
        print(f"60 rollouts from step 100 with {processes} workers: {seconds:.1f} s")
    returns, own = timed(lambda: checkpoint.evaluate(100))
    (mean, _), peer = timed(lambda: evaluate_policy(model, Monitor(env), 100))
    print(f"evaluate: {returns.mean():.0f} in {own:.1f} s. Its peer: {mean:.0f} in {peer:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("name", choices=["light", "merging", "deep", "lander"])
    parser.add_argument("policy", nargs="*")
    arguments = parser.parse_args()
    globals()[arguments.name](*arguments.policy)
