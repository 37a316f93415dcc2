"""Long work in a terminal. All that it prints goes to standard error."""

import gc
import math
import shlex
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from jdrl_gui.base.signals import on_interrupt
from jdrl_gui.base.waiting import Wait
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.training import Training

T = TypeVar("T")
_PATIENCE_SECONDS = 3.0


def terminal() -> Console:
    return Console(stderr=True, markup=False, highlight=False, soft_wrap=True)


@contextmanager
def progress_line(console: Console) -> Iterator[Callable[[Callable[[], tuple[float, str]]], None]]:
    """Gives a function to call often, which now and then asks its argument what to show."""
    bar = Progress(
        BarColumn(),
        TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    )
    task, shown_at = bar.add_task("", total=1.0), -math.inf
    interval = 0.2 if console.is_terminal else 5.0

    def show(state: Callable[[], tuple[float, str]]) -> None:
        nonlocal shown_at
        if time.monotonic() - shown_at > interval:
            shown_at, (fraction, text) = time.monotonic(), state()
            bar.update(task, completed=fraction, description=text, refresh=True)
            if not console.is_terminal:
                console.print(text)

    with bar:
        yield show


def last_of(arriving: Iterable[T], counts: Callable[[T], tuple[int, int]], unit: str) -> T:
    """Shows the wait meanwhile, if it is long. `counts` gives those done, and the total."""
    wait, started = Wait(), time.monotonic()
    with progress_line(terminal()) as show:
        for latest in arriving:
            done, total = counts(latest)
            state = done / total, f"{unit}: {wait.describe(done, total)}"
            if done < total and time.monotonic() > started + _PATIENCE_SECONDS:
                show(lambda: state)  # noqa: B023 - it is called at once
    return latest


def announce(setup: Setup) -> None:
    if setup.assumption:
        terminal().print(f"Warning: {setup.assumption}")
    if setup.simulator.slow:  # whose checks and first episodes take a while
        terminal().print(f"Starting {setup.settings.agent} on {setup.settings.env}…")


def train_with_progress(training: Training, until: int | None) -> None:
    """Exits with 130 if it is interrupted."""
    console = terminal()
    interruptions: list[int] = []
    if training.note:
        console.print(training.note)
    training.limit = until or training.limit
    gc.freeze()  # the libraries are loaded for good, so no collection need look through them

    def keep_going() -> bool:
        now = training.progress
        show(lambda: (now.fraction, str(now)))
        return not interruptions and (until is None or now.step < until)

    with progress_line(console) as show, on_interrupt(interruptions.append):
        snapshot = training.run(keep_going)
    console.print(f"{training.ending}{snapshot.reached}. Saved in {training.folder}")
    if snapshot.warning:
        console.print(f"Warning: {snapshot.warning}")
    if not training.finished:
        console.print(f"To go on: jdrl resume {shlex.quote(str(training.folder))}")
        if interruptions:
            sys.exit(130)
