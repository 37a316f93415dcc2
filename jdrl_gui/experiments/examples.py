"""Remakes the shipped examples: python -m jdrl_gui.experiments.examples [NAME]..."""

import sys
from typing import Any

from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.locations import EXAMPLES, SUFFIX
from jdrl_gui.runs.setup import prepare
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

if __name__ == "__main__":
    for name in sys.argv[1:] or RECIPES:
        path = EXAMPLES / f"{name}{SUFFIX}"
        write_checkpoint(Training(prepare(RECIPES[name]), None).run(), path)
        print(f"Wrote {path}")
