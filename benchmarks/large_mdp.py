"""The time and memory of `inspect` by Monte Carlo on large random MDPs.

    python benchmarks/large_mdp.py [NAME]...

Each command runs in a process of its own. Its means and standard deviations are checked against
dense linear algebra that shares no code with the package, and its correlations against plain
numpy rollouts. docs/results.md holds the figures.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

CHECKING_ROLLOUTS = 2000


class Shape(NamedTuple):
    states: int = 10_000
    actions: int = 4
    outcomes: int = 3
    gamma: float = 0.95
    horizon: int | None = None
    policy: str = "optimal"
    reach: int | None = None
    """How far around a ring of states one step can go. None is anywhere."""


# A CSV file may have 200,000 rows, so the denser ones have fewer states.
SHAPES = {
    "well-mixed": Shape(),
    "uniform-policy": Shape(policy="uniform"),
    "ring": Shape(reach=5),
    "20-outcomes": Shape(2500, outcomes=20),
    "10-actions": Shape(actions=10, outcomes=2),
    "64-actions": Shape(1000, actions=64),
    "300-outcomes": Shape(160, outcomes=300),
    "discount-0.999": Shape(gamma=0.999),
    "horizon-1000": Shape(gamma=1, horizon=1000, policy="uniform"),
    "horizon-80": Shape(horizon=80),
    "3000-states": Shape(3000),
    "3000-states-0.999": Shape(3000, gamma=0.999),
    "1000-states": Shape(1000),
    "300-states": Shape(300),
    "300-states-0.999": Shape(300, gamma=0.999),
    "150-states-0.999": Shape(150, gamma=0.999),
    "30-states-0.999": Shape(30, gamma=0.999),
}


def random_mdp(shape):
    """The probability, next state and reward of each outcome: [states, actions, outcomes]."""
    rng, size = np.random.default_rng(0), shape[:3]
    counts = rng.multinomial(1000 - shape.outcomes, rng.dirichlet(np.ones(size[2]), size[:2]))
    probability = (1 + counts) / 1000
    after = rng.integers(shape.states, size=size)
    if shape.reach:
        steps = rng.integers(-shape.reach, shape.reach + 1, size)
        after = (np.arange(shape.states)[:, None, None] + steps) % shape.states
    return probability, after, rng.normal(size=size).round(2)


def write_csv(path, probability, after, reward):
    columns = *np.indices(after.shape)[:2], probability, after, reward
    rows = zip(*(each.ravel().tolist() for each in columns), strict=True)
    lines = (f"s{s},a{a},{p!r},s{t},{r}\n" for s, a, p, t, r in rows)
    path.write_text("state,action,probability,next_state,reward\n" + "".join(lines))


def run(*arguments):
    """The command's output, and its wall seconds, CPU seconds and peak megabytes."""
    # A child inherits its parent's peak memory, so a small process in between starts it.
    measure = (
        "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True); "
        "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024)"
    )
    command = [sys.executable, "-c", measure, sys.executable, "-m", "jdrl_gui", *arguments]
    started = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - started
    if done.returncode:
        sys.exit(done.stderr)
    *output, usage = done.stdout.splitlines()
    return os.linesep.join(output), np.array([seconds, *map(float, usage.split())])


def solve(shape, probability, after, reward):
    """Each action's mean and SD at state 0, and the policy [steps, states, actions]."""
    gamma, states = shape.gamma, np.arange(shape.states)

    def backup(first, second):
        later = gamma * first[after]
        squares = reward**2 + 2 * reward * later + gamma**2 * second[after]
        return (probability * (reward + later)).sum(-1), (probability * squares).sum(-1)

    def policy_for(values):
        if shape.policy == "uniform":
            return np.full(values.shape, 1 / shape.actions)
        return np.eye(shape.actions, dtype=bool)[values.argmax(1)]

    first, second, policies = np.zeros(shape.states), np.zeros(shape.states), []
    for _ in range(shape.horizon or 2000):  # with no horizon, this only finds the policy
        means, squares = backup(first, second)
        policies = [policy_for(means), *(policies if shape.horizon else [])]
        first, second = (policies[0] * means).sum(1), (policies[0] * squares).sum(1)
    if not shape.horizon:
        weights = (policies[0][..., None] * probability).ravel()
        places = states.repeat(after[0].size), after.ravel()
        chain = sparse.coo_array((weights, places), (shape.states,) * 2)

        def total(gains, discount):
            system = (sparse.eye_array(shape.states) - discount * chain).toarray()
            return linalg.solve(system, (policies[0] * gains).sum(1), overwrite_a=True)

        first = total(backup(0 * first, 0 * first)[0], gamma)
        means, squares = backup(first, total(backup(first, 0 * first)[1], gamma**2))
    return means[0], np.sqrt(squares[0] - means[0] ** 2), policies


def plain_correlation(shape, policies, probability, after, reward):
    """Of the first two actions' returns from state 0, with common random numbers."""
    rng, ends = np.random.default_rng(1), probability.cumsum(-1)[..., :-1]
    states, returns = np.zeros((CHECKING_ROLLOUTS, 2), int), np.zeros((CHECKING_ROLLOUTS, 2))
    for step in range(shape.horizon or int(np.log(1e-4) / np.log(shape.gamma))):
        draws, policy = rng.random((2, len(states), 1, 1)), policies[step % len(policies)]
        chosen = (draws[0] >= policy[states].cumsum(-1)[..., :-1]).sum(-1)
        actions = chosen if step else states + np.arange(2)
        taken = states, actions, (draws[1] >= ends[states, actions]).sum(-1)
        states, returns = after[taken], returns + shape.gamma**step * reward[taken]
    return np.corrcoef(returns.T)[0, 1]


def measure(shape):
    mdp = random_mdp(shape)
    with tempfile.TemporaryDirectory() as folder:
        write_csv(path := Path(folder, "random.csv"), *mdp)
        flags = ["--env", path, "--agent", "monte-carlo", "--policy", shape.policy]
        flags += ["--gamma", shape.gamma, *(["--horizon", shape.horizon] if shape.horizon else [])]
        training = run("train", *flags, "--out", Path(folder, "run"))[1]
        output, inspecting = run("inspect", Path(folder, "run"), "--json")
    report, (means, deviations, policies) = json.loads(output), solve(shape, *mdp)
    errors = np.abs([report["mean"] - means, np.sqrt(report["variance"]) - deviations])
    low, high = report["correlation_interval"][0][1]
    return (
        "train {:.1f} s ({:.1f} s of CPU) {:.0f} MB; inspect {:.1f} s ({:.1f} s of CPU) {:.0f} MB; "
    ).format(*training, *inspecting) + (
        f"means and SDs within {(errors / deviations).max():.0e} SD; "
        f"{report['source']} correlation {low:.3f} to {high:.3f}, "
        f"against {plain_correlation(shape, policies, *mdp):.3f} from a plain loop"
    )


if __name__ == "__main__":
    if set(sys.argv[1:]) - set(SHAPES):
        sys.exit(f"{__doc__}\nThe names are {', '.join(SHAPES)}.")
    for name in sys.argv[1:] or SHAPES:
        print(f"{name}: {measure(SHAPES[name])}", flush=True)
