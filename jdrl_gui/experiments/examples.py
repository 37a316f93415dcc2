"""Remakes the shipped examples: python -m jdrl_gui.experiments.examples [NAME]..."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.locations import EXAMPLES, SUFFIX
from jdrl_gui.runs.resuming import reopen
from jdrl_gui.runs.setup import prepare
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training

RECIPES: dict[str, dict[str, Any]] = {
    "windy-gridworld": {"env": "windy-gridworld", "agent": "jipe"},
    "cartpole": {"env": "CartPole-v1", "agent": "joint-gmm"},
    "tamar-chain": {"env": "tamar-chain", "agent": "side-by-side"},
    "mountain-car": {"env": "MountainCar-v0", "agent": "side-by-side"},
    "frozenlake": {"env": "FrozenLake-v1", "agent": "joint-gmm", "policy": "optimal"},
    "gusty-cartpole": {
        "env": "gusty-cartpole",
        "agent": "joint-gmm",
        "policy": "default",
        "gamma": 0.95,
    },
    "pong": {"env": "pong-objects", "agent": "joint-gmm"},
}

# Changes with which a finished run goes on, as in `jdrl resume`.
SECOND_STAGES: dict[str, dict[str, Any]] = {
    "pong": {
        "steps": 1_100_000,
        "settings": {
            "learning_rate": 4e-4,
            "batch_size": 256,
            "environments": 20,
            "replay_size": 400_000,
            "warm_up_share": 0.02,
        },
    },
}


def make(name: str) -> Snapshot:
    if name not in SECOND_STAGES:
        return Training(prepare(RECIPES[name]), None).run()
    with tempfile.TemporaryDirectory() as folder:
        Training(prepare(RECIPES[name]), Path(folder)).run()
        first = reopen(Path(folder), SECOND_STAGES[name])
        return Training(first.setup, Path(folder), first).run()


if __name__ == "__main__":
    for name in sys.argv[1:] or RECIPES:
        path = EXAMPLES / f"{name}{SUFFIX}"
        write_checkpoint(make(name), path)
        print(f"Wrote {path}")
