"""Remakes the examples: python -m jdrl_gui.experiments.examples [--thumbnails] [NAME]..."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from jdrl_gui.analysis.reviewing.review import Review, ReviewQuery
from jdrl_gui.base.files import write_atomically
from jdrl_gui.figures.page import thumbnail
from jdrl_gui.plots.choices import Reviewing, Why
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.plot import Canvas
from jdrl_gui.plots.theme import DARK, LIGHT
from jdrl_gui.plots.views.registry import VIEWS
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.folders import open_snapshot
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import read_toml
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, EXAMPLES, SUFFIX, thumbnail_path
from jdrl_gui.runs.training import Training, completed, resume_training
from jdrl_gui.runs.variants import for_refining

RECIPES: dict[str, dict[str, Any]] = {
    "windy-gridworld": {"env": "windy-gridworld", "agent": "jipe"},
    "cliff": {"env": "CliffWalkingSlippery-v1", "agent": "jipe"},
    "two-drugs": {"env": "two-drugs.csv", "agent": "jipe", "gamma": 1},
    "ventures": {"env": "ventures.csv", "agent": "jipe", "policy": "cvar:0.5", "gamma": 1},
    "ledge": {
        "env": "FrozenLake-v1",
        "agent": "monte-carlo",
        "policy": "cvar:1",
        "gamma": 0.88,
        "env_args": {
            "desc": "FFFFFFFF,FFFFFFFF,SFFFFFFG,FFHHHHFF",
            "success_rate": 0.92,
            "reward_schedule": "10,0,0",
        },
    },
    "shortcut": {
        "env": "FrozenLake-v1",
        "agent": "monte-carlo",
        "policy": "shortest-path.csv",
        "env_args": {"desc": "FFFFFFFF,FFFFFFFF,SFFFFFFG,FFHHHHFF", "success_rate": 0.8},
    },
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
    "gusty-particles": {
        "env": "gusty-cartpole",
        "agent": "joint-particles",
        "policy": "default",
        "gamma": 0.95,
    },
    "pong": {
        "env": "pong-objects",
        "agent": "joint-gmm",
        "steps": 480_000,
        "settings": {
            "covariance": "shared",
            "environments": 12,
            "batch_size": 128,
            "exploration_share": 0.1,
        },
    },
    "pong-pixels": {
        "env": "ALE/Pong-v5",
        "agent": "joint-gmm",
        "env_args": {"screen": "small"},
        "settings": {"covariance": "shared"},
    },
}

REVIEWED = {"shortcut"}
REFINED = {"pong", "pong-pixels"}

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
    return completed(for_refining(trained(name), {})) if name in REFINED else trained(name)


def trained(name: str) -> Snapshot:
    if name not in SECOND_STAGES:
        tables = Inputs({path.name: path.read_bytes() for path in EXAMPLES.glob("*.csv")})
        made = completed(prepare(RECIPES[name], tables))
        return ReviewQuery(Review.begin(made)).final().as_snapshot if name in REVIEWED else made
    with tempfile.TemporaryDirectory() as folder:
        Training(prepare(RECIPES[name]), Path(folder)).run()
        return resume_training(folder, SECOND_STAGES[name]).run()


def write_thumbnail(name: str) -> None:
    """The body of one view, with no title or footer."""
    entry = read_toml(EXAMPLES / "gallery.toml")[name]
    focus = Focus.at(open_snapshot(EXAMPLE_PREFIX + name), entry.get("state"))
    if review := Review.saved_in(focus.snapshot):
        focus = replace(focus, reviewing=Reviewing(review, review.mistakes[0].episode, 0))
        focus = replace(focus, why=Why(step=review.snapshot.problem.horizon))
    view = VIEWS[entry["view"]]
    focus = view.prepared(focus)
    for theme in (LIGHT, DARK):
        canvas = Canvas(336, 252, theme, detail=2)
        picture = thumbnail(view.plots(focus, canvas)[0].body, canvas)
        write_atomically(thumbnail_path(name, theme is DARK), picture)


if __name__ == "__main__":
    names = [each for each in sys.argv[1:] if each != "--thumbnails"]
    for name in names or RECIPES:
        if "--thumbnails" not in sys.argv:
            write_checkpoint(make(name), EXAMPLES / f"{name}{SUFFIX}")
        write_thumbnail(name)
        print(f"Wrote {EXAMPLES / name}")
