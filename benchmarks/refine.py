"""A refined checkpoint beside the run whose policy it froze, on the same states and rollouts.

python benchmarks/refine.py PATH [--states 20] [--rollouts 150] [--seed 0]

Each line covers the states so far. A rollout stops once the discount has fallen to 0.01.
"""

import argparse
import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from jdrl_gui.evaluation.rollouts import roll_out_each
from jdrl_gui.evaluation.shape_error import Shapes, mean_errors
from jdrl_gui.evaluation.visits import visited_states
from jdrl_gui.laws.moments import Moments, defined_mean
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.preparing import decode_checkpoint


def errors(laws, sampled):
    true = Moments(*map(np.concatenate, zip(*map(Moments.of, sampled), strict=True)))
    learned = Moments(*(each[: len(sampled)] for each in Moments.of(laws)))
    shapes = [Shapes.of(each).errors(laws[row]) for row, each in enumerate(sampled)]
    found = learned.errors(true) | mean_errors(*map(np.array, zip(*shapes, strict=True)))
    constant = defined_mean(np.abs(true.correlation - np.nanmedian(true.correlation)))
    return {name: round(x, 3) for name, x in (found | {"constant_error": constant}).items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--states", type=int, default=20)
    parser.add_argument("--rollouts", type=int, default=150)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    refined, rng = open_snapshot(arguments.path), np.random.default_rng(arguments.seed)
    name, problem = refined.setup.settings.policy, refined.problem
    source = decode_checkpoint(refined.setup.inputs[name], Path(name))
    problem.simulator.processes = 0
    states = visited_states(problem, arguments.states, rng)
    laws, sampled = {"source": source.laws(states), "refined": refined.laws(states)}, []
    problem = replace(problem, horizon=math.ceil(math.log(0.01, problem.gamma)))
    for law in roll_out_each(problem, states, arguments.rollouts, rng):
        sampled.append(law)
        found = {whose: errors(each, sampled) for whose, each in laws.items()}
        print(json.dumps({"states": len(sampled)} | found), flush=True)


if __name__ == "__main__":
    main()
