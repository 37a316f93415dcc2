"""Training in a terminal. All that it prints goes to standard error."""

import gc
import math
import time
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from jdrl_gui.base.signals import on_interrupt
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training


def train_with_progress(setup: Setup, folder: Path, resumed: Snapshot | None = None) -> bool:
    """Whether the run reached its end."""
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    training = Training(setup, folder, resumed)
    gc.freeze()  # the libraries are loaded for good, so no collection need look through them
    bar = Progress(
        BarColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    )
    task = bar.add_task("", total=1.0)
    interruptions: list[bool] = []
    shown_at = -math.inf

    def keep_going() -> bool:
        nonlocal shown_at
        if time.monotonic() - shown_at > (0.2 if console.is_terminal else 5.0):
            shown_at, now = time.monotonic(), training.progress
            bar.update(task, completed=now.fraction, description=str(now), refresh=True)
            if not console.is_terminal:
                console.print(str(now))
        return not interruptions

    with bar, on_interrupt(lambda: interruptions.append(True)):
        snapshot = training.run(keep_going)
    console.print(f"{training.ending} at {setup.kind.unit} {snapshot.step:,}. Saved in {folder}")
    if snapshot.warning:
        console.print(f"Warning: {snapshot.warning}")
    return training.finished
