"""The public Python API."""

from jdrl_gui.api.checkpoint import Checkpoint
from jdrl_gui.api.drawing import figure
from jdrl_gui.api.improving import improve
from jdrl_gui.api.loading import load
from jdrl_gui.api.reviewing import review
from jdrl_gui.api.running import frontier, make_env, refine, resume, solve, train, versus

__all__ = [
    "Checkpoint",
    "figure",
    "frontier",
    "improve",
    "load",
    "make_env",
    "refine",
    "resume",
    "review",
    "solve",
    "train",
    "versus",
]
