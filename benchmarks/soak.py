"""Trains under a moving pointer, then opens run after run: python benchmarks/soak.py [MINUTES]"""

import gc
import sys
import time

import psutil
from driver import APP, Hand, close_window, open_window, rest, start_training, wait_for

from jdrl_gui.runs.storage.locations import example_names


def report(label):
    gc.collect()
    rest(0.3)
    process = psutil.Process()
    megabytes, widgets = process.memory_info().rss / 1e6, len(APP.allWidgets())
    print(
        f"{label}: {megabytes:.0f} MB, {process.num_threads()} threads, {widgets} widgets",
        flush=True,
    )


if __name__ == "__main__":
    minutes = float(sys.argv[1]) if sys.argv[1:] else 30
    settings = {"replay_size": 20_000, "warm_up_share": 1e-5}  # full within the first minute
    window = open_window(steps=100_000_000, settings=settings)
    hand, started = Hand(window), time.monotonic()
    start_training(window)
    for part in range(1, 11):
        while time.monotonic() - started < 6 * minutes * part:
            hand.sweep(20)
        report(f"{minutes * part / 10:g} min, step {window.pointer.focus.snapshot.step:,}")
    window.session.training.stop()
    wait_for(lambda: window.session.trainer is None)

    locations = [window.session.run.folder, *(f"example:{name}" for name in example_names())]
    for count in range(1, 8 * len(locations) + 1):
        shown = window.pointer.newest
        window.open(locations[count % len(locations)])
        wait_for(lambda shown=shown: window.pointer.newest is not shown)
        if count % len(locations) == 0:
            report(f"{count} runs opened")
    close_window(window)
    window.deleteLater()
    del window, hand
    report("closed")
