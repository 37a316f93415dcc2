"""What a moving pointer costs, at 1600 × 900.

python benchmarks/hover.py [--json | --profile] [--task cartpole|lander|pong|pong-pixels]
python benchmarks/hover.py --against OTHER_CHECKOUT     the time to paint, in turns with another's
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from driver import Hand, close_window, open_window, rest, start_training, wait_for

from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.painting.chart_widget import ChartWidget
from jdrl_gui.ui.painting.scene_widget import SceneWidget

# A run on CartPole must be long to outlast the benchmark.
TASKS = {
    "cartpole": {"steps": 10_000_000, "settings": {"warm_up_share": 0.002}},
    "lander": {"env": "LunarLander-v3", "steps": 200_000},
    "pong": {"env": "pong-objects"},
    "pong-pixels": {"env": "ALE/Pong-v5", "env_args": {"screen": "small"}},
}
MOVES_A_SECOND, TURNS, SECONDS_IN_A_TURN = 250, 4, 6


def profile():
    """Where the time of an idle move goes."""
    seconds = Counter()

    def time_method(kind, name, label):
        method = getattr(kind, name)

        def timed(widget, *arguments):
            started = time.perf_counter()
            method(widget, *arguments)
            seconds[label(widget)] += time.perf_counter() - started

        setattr(kind, name, timed)

    time_method(Card, "redraw", lambda card: f"compute {card.view}")
    for kind in (ChartWidget, SceneWidget):
        time_method(kind, "paintEvent", lambda widget: f"paint {widget.parent().parent().view}")
    hand = Hand(open_window())
    hand.sweep(30)
    seconds.clear()
    print(f"the whole move: {np.mean(hand.sweep(400)):.1f} ms")
    for label, total in seconds.most_common():
        print(f"{label}: {1000 * total / 400:.1f} ms")
    close_window(hand.window)


def training_speeds(hand):
    """Steps a second under a still pointer and under one that never rests, taken in turns.

    Then the pictures a second that the moving one gets.
    """
    reports, totals, pictures, drawn = [], np.zeros((2, 2)), [], 0
    hand.window.pointer.changed.connect(lambda _: pictures.append(1))
    hand.window.session.training.progressed.connect(
        lambda now: reports.append((now.step, time.monotonic()))
    )
    for moving in (0, 1) * TURNS:
        reports.clear()
        if moving:
            pictures.clear()
            hand.wave(SECONDS_IN_A_TURN, MOVES_A_SECOND)
            drawn += len(pictures)
        else:
            rest(SECONDS_IN_A_TURN)
        totals[moving] += np.subtract(reports[-1], reports[0]) if reports else 0
    return *(totals[:, 0] / totals[:, 1]), drawn / (TURNS * SECONDS_IN_A_TURN)


def begin_learning(window):
    run = start_training(window).setup
    wait_for(lambda: window.pointer.focus.snapshot.setup is run)
    warm_up = run.settings.steps * run.agent_settings.warm_up_share
    wait_for(lambda: window.pointer.focus.snapshot.step > 1.25 * warm_up)


def print_moves(task):
    window = open_window(**TASKS[task])
    hand = Hand(window)
    hand.sweep(30)
    begin_learning(window)
    print(json.dumps(hand.sweep(300)))
    close_window(window)


def against(other, task):
    """Three turns each. A checkout is driven by its own driver.py, which knows its window."""
    here = Path(__file__).parent
    times = {"this": [], "other": []}
    for _ in range(3):
        for name, checkout in zip(times, (here.parent, other.resolve()), strict=True):
            path = os.pathsep.join(map(str, (checkout, checkout / "benchmarks")))
            line = [sys.executable, "-P", __file__, "--task", task, "--moves"]
            said = subprocess.check_output(line, env=os.environ | {"PYTHONPATH": path})
            times[name].append(np.percentile(json.loads(said), [50, 95]))
    figures = {
        f"{name}_{what}_ms": value
        for name, turns in times.items()
        for what, value in zip(("median", "p95"), np.median(turns, axis=0), strict=True)
    }
    return figures | {"p95_ratio": figures["this_p95_ms"] / figures["other_p95_ms"]}


def measure(task):
    window = open_window(**TASKS[task])
    hand = Hand(window)
    hand.sweep(30)
    idle = hand.sweep(400)
    begin_learning(window)
    first = window.pointer.focus.snapshot.step
    busy = hand.sweep(400)
    figures = {
        "p95_ms": np.percentile(busy, 95),
        "median_ms": np.median(busy),
        "idle_p95_ms": np.percentile(idle, 95),
        "idle_median_ms": np.median(idle),
        "steps_trained_meanwhile": window.pointer.focus.snapshot.step - first,
    }
    still, moving, pictures = training_speeds(hand)
    figures |= {"steps_per_second": still, "training_share": moving / still}
    close_window(window)
    return figures | {"pictures_per_second": pictures}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true")
    parser.add_argument("--profile", action="store_true")
    parser.add_argument("--task", choices=TASKS, default="cartpole")
    parser.add_argument("--against", type=Path)
    parser.add_argument("--moves", action="store_true", help="Only print the time of each move.")
    arguments = parser.parse_args()
    if arguments.profile:
        profile()
    elif arguments.moves:
        print_moves(arguments.task)
    else:
        other, task = arguments.against, arguments.task
        figures = against(other, task) if other else measure(task)
        figures = {name: round(float(each), 2) for name, each in figures.items()}
        lines = (f"{name}: {each}" for name, each in figures.items())
        print(json.dumps(figures) if arguments.json else "\n".join(lines))
