"""How right and how quick the true distribution is. docs/results.md holds the figures.

python benchmarks/true_laws.py [odds] [pointing] [rollouts] [drawing]
"""

import json
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from driver import APP, close_window, open_window, rest, wait_for

import jdrl_gui
from jdrl_gui.ui.state.cursor import Target

TASKS = "FrozenLake-v1", "CliffWalkingSlippery-v1", "Taxi-v4"
# State, pair, their wins, ties and losses, and each one's CVaR at 0.1, by independent enumeration.
KNOWN = {
    "windy-gridworld": (6, (0, 1), (0.65, 0.35, 0), (0.631, 0.5995)),
    "FrozenLake-v1": (0, (0, 1), (0.09369, 0.85299, 0.05332), (0, 0)),
    "CliffWalkingSlippery-v1": (36, (0, 3), (0.06781, 0.58427, 0.34791), (-118.7922, -19.9323)),
}


def odds():
    for env, (state, pair, chances, cvars) in KNOWN.items():
        law = jdrl_gui.train(env, "jipe").law(state)
        tails = [
            (law.marginal(a).cvar(0.1) - cvar) / law.std[a]
            for a, cvar in zip(pair, cvars, strict=True)
        ]
        errors = np.subtract(law.gap(*pair).odds, chances)
        yield {
            "env": env,
            "shape": law.shape,
            "odds": abs(errors).max(),
            "cvar": np.abs(tails).max(),
        }


def opened(window, env):
    with tempfile.TemporaryDirectory() as folder:
        checkpoint = jdrl_gui.train(env, "jipe")
        checkpoint.save(path := Path(folder, "run.jdrl"))
        window.open(path)
        wait_for(lambda: window.pointer.focus.snapshot.setup.settings.env == env)
    wait_for(
        lambda: window.pointer.focus.truth and not window.pointer.answers.watchers["returns"].busy
    )
    return checkpoint


def pointing():
    """At 10 states not seen before. The odds at 0.5 s are held against a million rollouts."""
    window = open_window()
    pointer = window.pointer
    for env in TASKS:
        checkpoint, times, errors = opened(window, env), [], []
        reachable = pointer.focus.snapshot.simulator.table.reachable_states
        for state in np.random.default_rng(0).permutation(
            reachable[reachable != pointer.focus.state]
        )[:10]:
            started = time.perf_counter()
            pointer.hover(Target(np.asarray(state)))
            while not (pointer.focus.state == state and pointer.focus.truth):
                APP.processEvents()
            APP.processEvents()  # which paints
            times.append(1000 * (time.perf_counter() - started))
            rest(max(started + 0.5 - time.perf_counter(), 0))
            shown, pair = pointer.focus.law, pointer.focus.pair
            wait_for(lambda: not pointer.answers.watchers["returns"].busy)
            true = checkpoint.rollouts(int(state), 10**6, seed=7).gap(*pair).odds
            errors.append(abs(np.subtract(shown.gap(*pair).odds, true)).max())
        yield {
            "env": env,
            "median_ms": np.median(times),
            "most_ms": max(times),
            "odds": max(errors),
        }
    close_window(window)


def rollouts():
    checkpoints = [jdrl_gui.train(env, "jipe") for env in TASKS]
    for checkpoint in [*checkpoints, jdrl_gui.load("example:gusty-cartpole")]:
        checkpoint.rollouts(count=2)  # which loads the compiled code
        started = time.perf_counter()
        checkpoint.rollouts(count=100_000)
        yield {"env": checkpoint.settings["env"], "seconds": time.perf_counter() - started}


def drawing():
    """Every view of a law, computed and painted on new axes so that no picture is reused."""
    window = open_window()
    mixture = window.pointer.focus
    opened(window, "bandit")
    atoms, views, times = window.pointer.focus, window.views, {}
    cards = views.joint, views.marginals, views.cdf, views.gap, views.correlation, views.risk
    for card in cards:  # no workspace shows them all
        card.resize(500, 350)
        card.grab()
    for turn in range(60):
        for name, focus in (("mixture_ms", mixture), ("atoms_ms", atoms)):
            low, high = focus.framing.returns
            moved = focus.framing._replace(
                returns=(low, high + 1e-6 * turn),
                gap=(focus.framing.gap[0], focus.framing.gap[1] + 1e-6 * turn),
            )
            started = time.perf_counter()
            for card in cards:
                card.show_focus(replace(focus, framing=moved), window.theme)
                card.grab()
            times.setdefault(name, []).append(1000 * (time.perf_counter() - started))
    yield {"atoms": atoms.truth.outcomes.size} | {
        name: np.median(each) for name, each in times.items()
    }
    close_window(window)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (odds, pointing, rollouts, drawing)}
    if set(sys.argv[1:]) - set(cases):
        sys.exit(__doc__)
    for name in sys.argv[1:] or cases:
        for figures in cases[name]():
            print(json.dumps({"case": name, **figures}), flush=True)
