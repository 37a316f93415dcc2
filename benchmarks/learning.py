"""How well the deep agents learn with default settings. docs/results.md holds the figures.

python benchmarks/learning.py [CASE]... [--seeds 0 1 2 3 4] [--agent joint-gmm] [--device cpu]
"""

import argparse
import json
import tempfile
import time
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np

import jdrl_gui
from jdrl_gui.agents.agent import Budget
from jdrl_gui.runs.preparing import prepare


def start_state_errors(env, agent, **run):
    """The largest errors at the start state, against JIPE."""
    exact = jdrl_gui.train(env, "jipe", coupling=run.get("coupling")).law()
    learned = jdrl_gui.train(env, agent, policy="default", **run).law()
    return {
        "correlation_error": np.abs(learned.correlation - exact.correlation).max(),
        "relative_mean_error": np.abs(learned.mean / exact.mean - 1).max(),
        "correlation": learned.correlation[0, 1],
    }


def greedy_return(agent, env="CartPole-v1", **run):
    """The final policy's mean return over 100 fresh episodes."""
    checkpoint = jdrl_gui.train(env, agent, **run)
    return {"steps": checkpoint.step, "return": checkpoint.evaluate(100, seed=12345).mean()}


def calibration(env, agent, rollouts=None, bounds=None, **run):
    """As `jdrl calibrate`: at every state of a finite environment, or else at 100."""
    started = time.process_time()
    checkpoint = jdrl_gui.train(env, agent, gamma=0.95, **run)
    seconds, report = time.process_time() - started, checkpoint.calibrate(rollouts=rollouts)
    errors = {name: value for name, value in report.items() if name.endswith("_error")}
    errors["impossible_mass"] = bounds and impossible_mass(checkpoint, *bounds)
    return errors | {"training_seconds": seconds}


def impossible_mass(checkpoint, low, high):
    """The most that any action has beyond those bounds, along the stored episode."""
    laws = (checkpoint.law(f"@{step}") for step in range(len(checkpoint._snapshot.episode.actions)))
    marginals = [law.marginal(each) for law in laws for each in range(len(law.mean))]
    return max(each.probability_below(low) + 1 - each.cdf(high) for each in marginals)


class Raise(gymnasium.Env):
    """Action a pays 2 + a, give or take 1. That grows 100-fold after 80,000 steps in all."""

    action_space, observation_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(3)
    steps = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        Raise.steps += 1
        paid = (100 if Raise.steps > 80_000 else 1) * (2 + action + self.np_random.choice([-1, 1]))
        return int(self.np_random.integers(3)), paid, False, False, {}


def growing_rewards(agent, seed, device):
    """C51's default 100,000 steps, with no evaluations, which would count among those steps."""
    Raise.steps = -(10**9)
    setup = prepare({"env": f"{__name__}:Raise", "agent": "c51", "gamma": 0.99, "processes": 0})
    c51, Raise.steps = setup.new_agent(Budget(setup.settings.steps, seed, device)), 0
    while c51.progress < 1:
        c51.advance_towards(c51.total_steps)
    model = c51.model(setup.problem, setup.agent_settings, c51.arrays())
    means = model.means(setup.simulator.start(1, np.random.default_rng(0)))[0]
    return {"relative_mean_error": np.abs(means / [29_900, 30_000] - 1).max()}


def write_random_mdp(folder, reward_size, seed):
    """Each seed has its own MDP, of 12 states and 3 actions, and its own stochastic policy."""
    rng = np.random.default_rng([seed, 2])
    mdp, policy = ["state,action,probability,next_state,reward"], ["state,action,probability"]
    for state in range(12):
        for action, share in enumerate(rng.dirichlet(np.ones(3))):
            policy.append(f"s{state},a{action},{share}")
            for chance in rng.dirichlet(np.ones(3)):
                after, reward = rng.integers(13), reward_size * rng.normal(0.5)
                mdp.append(f"s{state},a{action},{chance},s{after},{reward}")
    Path(folder, "mdp.csv").write_text("\n".join(mdp))
    Path(folder, "policy.csv").write_text("\n".join(policy))
    return {"env": Path(folder, "mdp.csv"), "policy": Path(folder, "policy.csv")}


def random_mdp(reward_size, seed, **run):
    with tempfile.TemporaryDirectory() as folder:
        return calibration(**write_random_mdp(folder, reward_size, seed), seed=seed, **run)


def time_limit(agent, **run):
    """One state that pays 1, cut off every 5 steps. At discount 0.9 its value is 10."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "loop.csv")
        path.write_text("state,action,probability,next_state,reward\ns,a,1,s,1\ns,b,1,s,1")
        run |= {"gamma": 0.9, "env_args": {"time_limit": 5}}
        agents = (
            "jipe",
            "joint-gmm",
            "joint-particles",
            "c51",
            "joint-dvtd",
            "td",
            "dvtd",
            "vtd",
            "moment-td",
            "linear-c51",
        )
        return {each: jdrl_gui.train(path, each, **run).law().mean[0] for each in agents}


CASES = {
    "bandit": partial(start_state_errors, "bandit"),
    "gridworld": partial(start_state_errors, "windy-gridworld"),
    "cartpole": greedy_return,
    "cartpole-c51": lambda agent, **run: greedy_return("c51", **run),
    "acrobot": partial(greedy_return, env="Acrobot-v1"),
    "mountain-car": partial(greedy_return, env="MountainCar-v0"),
    "bandit-first-step": partial(start_state_errors, "bandit", coupling="first-step"),
    "frozenlake": partial(calibration, "FrozenLake-v1", policy="optimal", bounds=(0, 1)),
    "gridworld-all": partial(calibration, "windy-gridworld", policy="default"),
    "gridworld-same-state": partial(
        calibration, "windy-gridworld", policy="default", coupling="same-state"
    ),
    "gridworld-first-step": partial(
        calibration, "windy-gridworld", policy="default", coupling="first-step"
    ),
    "cliff": partial(calibration, "CliffWalkingSlippery-v1", policy="optimal", bounds=(-2000, -1)),
    "gusty": partial(
        calibration, "gusty-cartpole", policy="default", rollouts=10_000, bounds=(1, 20)
    ),
    "gusty-control": partial(calibration, "gusty-cartpole"),
    "growing-rewards": growing_rewards,
    "mdp": partial(random_mdp, 1),
    "mdp-hundredths": partial(random_mdp, 0.01),
    "mdp-hundreds": partial(random_mdp, 100),
    "time-limit": time_limit,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--agent", default="joint-gmm")
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for name in set(arguments.cases) - set(CASES):
        parser.error(f"there is no case '{name}'. Choose from: {', '.join(CASES)}")
    for name in arguments.cases or CASES:
        for seed in arguments.seeds:
            started = time.process_time()
            figures = CASES[name](agent=arguments.agent, seed=seed, device=arguments.device)
            figures["cpu_seconds"] = time.process_time() - started
            rounded = {
                key: round(float(value), 4) for key, value in figures.items() if value is not None
            }
            print(
                json.dumps({"case": name, "agent": arguments.agent, "seed": seed, **rounded}),
                flush=True,
            )


if __name__ == "__main__":
    main()
