"""The linear learners' speed and accuracy. docs/results.md holds the figures."""

import resource
import sys
import tempfile
import time
from functools import partial

import numpy as np
from learning import write_random_mdp

import jdrl_gui


def best_time(work, repeats=5):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def numpy_dvtd(steps, alpha=0.01, decay=0.9):
    """The chain with Tamar features, one step at a time."""
    rng, powers = np.random.default_rng(0), (np.arange(1, 12)[:, None] / 11) ** np.arange(3)
    theta, z, w, z_bar, state, carried = np.zeros(2), np.zeros(2), np.zeros(3), np.zeros(3), 0, 0.0
    for _ in range(steps):
        after = state + 1 if rng.random() < 0.7 else max(state - 1, 0)
        gamma = float(after < 10)
        x, x2, y, y2 = powers[state, :2], powers[after, :2], powers[state], powers[after]
        delta = -gamma + gamma * (theta @ x2) - theta @ x
        z, z_bar = x + carried * decay * z, y + carried * decay * z_bar
        w += alpha * (delta**2 + gamma * (w @ y2) - w @ y) * z_bar
        theta += alpha * delta * z
        state, carried = after % 10, gamma


def speed():
    settings = {
        "features": "tamar",
        "lambda": 0.9,
        "lambda_bar": 0.9,
        "alpha": 0.01,
        "alpha_bar": 0.01,
    }
    steps = 20_000_000
    train = partial(jdrl_gui.train, "tamar-chain", "dvtd", steps=steps, settings=settings)
    train()  # compiles
    # In turns, so that a change in the machine's pace touches both alike.
    turns = [(best_time(train, 1), best_time(partial(numpy_dvtd, 80_000), 1)) for _ in range(7)]
    ours, plain = np.array([steps, 80_000]) / np.median(turns, axis=0)
    print(f"DVTD: {ours / 1e6:.1f} million steps/s, {ours / plain:.0f} times numpy's {plain:,.0f}")
    for decay in (0, 0.9):
        study = {"learners": "td,dvtd,vtd", "lambda": decay, "lambda_bar": decay}
        seconds = best_time(
            lambda s=study: jdrl_gui.train("tamar-chain", "side-by-side", settings=s)
        )
        print(f"12 runs of 125,000 steps of TD, DVTD and VTD at λ = λ̄ = {decay}: {seconds:.3f} s")


def accuracy(seed):
    with tempfile.TemporaryDirectory() as folder:
        tasks = {"chain": {"env": "tamar-chain"}, "MDP": write_random_mdp(folder, 1.0, seed)}
        for name, task in tasks.items():
            law = jdrl_gui.train(agent="dvtd", seed=seed, **task).law()
            exact = jdrl_gui.solve(**task, settings={"learners": "td"})
            mean = abs(law.mean[0] - exact["value"][0]) / np.sqrt(exact["variance"][0])
            variance = abs(law.variance[0] / exact["variance"][0] - 1)
            print(f"dvtd, {name}, seed {seed}: mean {mean:.2%} of spread, variance {variance:.2%}")
    for env in ("windy-gridworld", "FrozenLake-v1"):
        learned, exact = (jdrl_gui.train(env, agent, seed=seed) for agent in ("joint-dvtd", "jipe"))
        states = range(9 if env == "windy-gridworld" else 16)
        worst = np.nanmax(
            [abs(learned.law(s).correlation - exact.law(s).correlation) for s in states]
        )
        print(f"joint-dvtd, {env}, seed {seed}: largest correlation error at any state {worst:.4f}")


def short_runs(seeds=100):
    """DVTD's variance error on the chain at each fifth of a run, and a constant step size's."""

    def errors(steps, **settings):
        request = {"steps": steps, "settings": {"runs": seeds, **settings}}
        curves = jdrl_gui.train("tamar-chain", "dvtd", **request).curves
        return curves["dvtd_variance_error"][np.isin(curves["step"], steps // 5 * np.arange(6))]

    for steps in (5000, 50_000):
        sizes = np.array([300, 400, 500, 600, 700, 850, 1000, 1500]) / steps
        constant = {
            x: errors(steps, alpha=x, alpha_bar=x, step_decay=1)[-1] for x in sizes.tolist()
        }
        best = min(constant, key=constant.get)
        print(f"{steps:,} steps: {errors(steps).round(1)}; constant {best:g}: {constant[best]:.1f}")


def mountain_car(seed):
    started = time.perf_counter()
    curves = jdrl_gui.train("MountainCar-v0", "side-by-side", seed=seed).curves
    found = ", ".join(
        f"{name} {curves[f'{name}_variance_correlation'][-1]:.3f}"
        for name in ("dvtd", "vtd", "linear-c51")
    )
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    seconds = time.perf_counter() - started
    print(f"Mountain Car, seed {seed}: {found}; {seconds:.0f} s, {memory:.0f} MB")


if __name__ == "__main__":
    short_runs()
    if sys.argv[1:] == ["short"]:
        sys.exit()
    speed()
    for seed in range(3):
        accuracy(seed)
        mountain_car(seed)
