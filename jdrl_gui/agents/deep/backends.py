"""Chooses what computes a run's updates, and where."""

import math
from functools import partial
from pkgutil import resolve_name
from typing import NamedTuple

from jdrl_gui.agents.deep.head import Head
from jdrl_gui.base.errors import JdrlError

# Weights × rows of a batch. A CPU takes about 5 ms over these, and a GPU can save little of that.
_SMALL = 3e7


class Backend(NamedTuple):
    package: str
    device: str
    note: str = ""
    """Why a GPU that is there is not used."""


def choose_backend(head: Head, device: str, learner: str) -> Backend:
    """`learner` is `module:Class` within a backend. torch, which is slow, loads only if needed."""
    wanted, images = head.settings.backend, head.problem.simulator.space.has_images
    nature = images and head.settings.convolutions == "nature"
    if wanted == "compiled" and (nature or device not in ("auto", "cpu")):
        refused = "learn from images with the Nature CNN" if nature else f"run on {device}"
        raise JdrlError(f"The compiled backend cannot {refused}. Set backend to auto or torch.")
    rows = head.settings.batch_size * (2 if head.forks else 1)
    small = not images and rows * sum(map(math.prod, head.shapes.values())) <= _SMALL
    note = ""
    if device == "cpu" or (device == "auto" and (small or wanted == "compiled")):
        device = "cpu"
    else:
        package = f"{__package__}.autograd"
        verify = resolve_name(f"{package}.verifying:error_on")
        error_on = partial(verify, resolve_name(f"{package}.{learner}"), head)
        device, note = resolve_name(f"{package}.devices:pick_device")(device, error_on)
    by_torch = wanted == "torch" or nature or device != "cpu"
    return Backend("autograd" if by_torch else "compiled", device, note)
