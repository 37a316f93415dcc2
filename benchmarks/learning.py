"""How well the deep agents learn with default settings. docs/results.md holds the figures.

python benchmarks/learning.py [CASE]... [--seeds 0 1 2 3 4] [--device cpu]
"""

import argparse
import json
import time
from functools import partial

import numpy as np

import jdrl_gui


def start_state_errors(env, **run):
    """The largest errors at the start state, against JIPE."""
    exact = jdrl_gui.train(env, "jipe", coupling=run.get("coupling")).law()
    learned = jdrl_gui.train(env, "joint-gmm", policy="default", **run).law()
    return {
        "correlation_error": np.abs(learned.correlation - exact.correlation).max(),
        "relative_mean_error": np.abs(learned.mean / exact.mean - 1).max(),
        "correlation": learned.correlation[0, 1],
    }


def greedy_return(agent, **run):
    """The final policy's mean return over 100 fresh episodes."""
    checkpoint = jdrl_gui.train("CartPole-v1", agent, **run)
    return {"steps": checkpoint.step, "return": checkpoint.evaluate(100, seed=12345).mean()}


CASES = {
    "bandit": partial(start_state_errors, "bandit"),
    "gridworld": partial(start_state_errors, "windy-gridworld"),
    "cartpole": partial(greedy_return, "joint-gmm"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--device", default="cpu")
    arguments = parser.parse_args()
    for name in set(arguments.cases) - set(CASES):
        parser.error(f"there is no case '{name}'. Choose from: {', '.join(CASES)}")
    for name in arguments.cases or CASES:
        for seed in arguments.seeds:
            started = time.process_time()
            figures = CASES[name](seed=seed, device=arguments.device)
            figures["cpu_seconds"] = time.process_time() - started
            rounded = {key: round(float(value), 4) for key, value in figures.items()}
            print(json.dumps({"case": name, "seed": seed, **rounded}), flush=True)


if __name__ == "__main__":
    main()
