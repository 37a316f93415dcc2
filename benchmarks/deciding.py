"""How quickly a frontier is planned and a pair is replayed. docs/results.md holds the figures.

python benchmarks/deciding.py [frontier] [replay]
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from driver import APP, close_window, open_window, rest, wait_for

import jdrl_gui

CLICKS = 10
# A run, and its state and pair.
REPLAYED = {
    "windy-gridworld": ("example:windy-gridworld", "6", (0, 1)),
    "slippery cliff": ("example:cliff", "36", (0, 3)),
    "gusty-cartpole": ("example:gusty-cartpole", "0, 0, 0.05, 1", (0, 1)),
    "Blackjack-v1": (None, "@0", (0, 1)),
    "LunarLander-v3": (None, "@20", (0, 2)),
    "pong": ("example:pong", "@120", (2, 3)),
}


def command(*arguments):
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", "jdrl_gui", *arguments], capture_output=True, check=True
    )
    return done.stdout, time.perf_counter() - started


def frontier():
    """The whole command, beside one that only opens a checkpoint."""
    for env in ("CliffWalkingSlippery-v1", "FrozenLake8x8-v1"):
        runs = [command("frontier", "--env", env, "--gamma", "0.95", "--json") for _ in range(3)]
        report = json.loads(runs[0][0])
        apart = [
            abs(point[name] - point["rollouts"][name]) / error
            for point in report["points"]
            for name in ("mean", "cvar")
            if (error := point["rollouts"][f"{name}_standard_error"])
        ]
        yield {
            "env": env,
            "levels": len(report["points"]),
            "seconds": [round(seconds, 2) for _, seconds in runs],
            "inspect_seconds": round(command("inspect", "example:cartpole")[1], 2),
            "grid_error": report["grid_error"],
            "most_standard_errors_from_rollouts": round(max(apart), 2),
        }


def replay():
    """From the choice of a point until its first frame is painted."""
    window, rng = open_window(), np.random.default_rng(0)
    pointer, deciding, folder = window.pointer, window.deciding, tempfile.TemporaryDirectory()
    window.commands.see_why.trigger()
    for name, (location, state, pair) in REPLAYED.items():
        if (path := location) is None:
            jdrl_gui.train(name, "monte-carlo").save(path := Path(folder.name, "run.jdrl"))
        before = pointer.focus.snapshot.setup
        window.open(path)
        wait_for(lambda before=before: pointer.focus.snapshot.setup is not before)
        pointer.cursor.pin_text(state)
        pointer.cursor.set_pair(pair)
        rest(0.5)
        busy = (pointer.answers,)
        wait_for(lambda busy=busy: pointer.focus.truth and not any(each.busy for each in busy))
        points, seconds, errors = pointer.focus.truth.outcomes.pair(*pair)[0], [], []
        for point in rng.choice(points, CLICKS):
            shown, started = pointer.explainer.episodes, time.perf_counter()
            deciding.watch(tuple(point))
            while pointer.explainer.episodes is shown:
                rest(0.002)
            APP.processEvents()
            seconds.append(time.perf_counter() - started)
            found = pointer.explainer.episodes
            earned = [np.polyval(each.rewards[::-1], found.gamma) for each in found.episodes]
            errors.append(np.abs(earned - point).max())
        yield {
            "task": name,
            "median_seconds": round(np.median(seconds), 3),
            "longest": round(max(seconds), 3),
            "largest_error": max(errors),
        }
    close_window(window)


if __name__ == "__main__":
    parts = {"frontier": frontier, "replay": replay}
    for part in sys.argv[1:] or parts:
        for row in parts[part]():
            print(json.dumps(row), flush=True)
