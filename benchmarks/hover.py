"""Pointer move to painted, at 1600 × 900: python benchmarks/hover.py [--json]"""

import json
import sys

import numpy as np
from driver import Hand, open_window, wait_for

if __name__ == "__main__":
    window = open_window(steps=1_000_000)
    hand = Hand(window)
    hand.sweep(30)
    idle = hand.sweep(400)
    window.train()
    wait_for(lambda: 25_000 < window.pointer.focus.snapshot.step != 50_000)  # past the warm-up
    first = window.pointer.focus.snapshot.step
    busy = hand.sweep(400)
    figures = {
        "p95_ms": np.percentile(busy, 95),
        "median_ms": np.median(busy),
        "idle_p95_ms": np.percentile(idle, 95),
        "idle_median_ms": np.median(idle),
        "steps_trained_meanwhile": window.pointer.focus.snapshot.step - first,
    }
    window.close()
    figures = {name: round(float(each), 1) for name, each in figures.items()}
    print(
        json.dumps(figures)
        if "--json" in sys.argv
        else "\n".join(f"{k}: {v}" for k, v in figures.items())
    )
