"""Compiles ahead of need, by training each algorithm for a moment.

Compiled code depends on the types of arrays, and not on their sizes, so it serves other
environments and settings too.
"""

import os
import platform
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

from jdrl_gui.agents.registry import AGENTS, REFINE
from jdrl_gui.base.compile_cache import cache_folder, short_hash
from jdrl_gui.base.waiting import check_cancelled, watched
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.training import Training

Request = Mapping[str, Any]

_STEPS = 4000
_SHARE_PLAYED = 0.3  # which is past the warm-up, and past a first evaluation
_FINITE_ENV = "windy-gridworld"
_CONTINUOUS_ROLLOUTS = {"env": "gusty-cartpole", "agent": "c51", "policy": "default", "gamma": 0.9}


def compile_ahead(default: Request, everything: bool = True) -> Iterator[str]:
    """Yield the name of each run as it becomes ready, beginning with the window's `default`."""
    for request in (default, *(_common_runs() if everything else ())):
        setup = prepare({**request, "steps": _STEPS, "device": "cpu"})
        name = f"{setup.kind.label} on {setup.settings.env}"
        check_cancelled(f"Preparing {name}")
        _train_briefly(setup)
        yield name
    if everything:
        with suppress(OSError):
            _stamp(default).mkdir(parents=True, exist_ok=True)


def should_compile_ahead(default: Request) -> bool:
    """False if that has been done, or has been turned off, or its results could not be kept."""
    if os.environ.get("JDRL_COMPILE_AHEAD") == "0" or _stamp(default).exists():
        return False
    with suppress(OSError):
        cache_folder().mkdir(parents=True, exist_ok=True)
    return cache_folder().is_dir() and os.access(cache_folder(), os.W_OK)


def compile_in_worker(default: Request) -> None:
    """The whole job of a background process, which then exits to free its memory."""
    try:
        if sys.platform != "win32":  # where every worker already has a low priority
            os.nice(10)
        list(compile_ahead(default))
    finally:
        os._exit(0)  # any error is reported when the user starts a run that meets it


def _common_runs() -> list[Request]:
    """A deep learner is scored against Monte Carlo rollouts, so those are compiled as well."""
    learners = (kind for kind in AGENTS.values() if not kind.iterates and kind is not REFINE)
    return [*({"env": _FINITE_ENV, "agent": kind.name} for kind in learners), _CONTINUOUS_ROLLOUTS]


def _train_briefly(setup: Setup) -> None:
    with watched(say=lambda *_: None):  # its steps are of no interest
        training = Training(setup, None)
        training.run(lambda: training.progress.fraction < _SHARE_PLAYED)


def _stamp(default: Request) -> Path:
    """An empty folder in the cache. It only spares later launches a process with nothing to do."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    versions = sys.version, metadata.version("numba"), metadata.version("numpy")
    setting = repr((dict(default), versions, platform.node())).encode()
    return cache_folder() / f"done-{short_hash(setting + b''.join(map(Path.read_bytes, sources)))}"
