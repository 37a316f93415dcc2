"""Training in a terminal. Everything but a final result goes to standard error."""

import gc
from pathlib import Path

import typer

from jdrl_gui.base.errors import NotResponding
from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.base.messages import command_line
from jdrl_gui.cli.output import remark, result
from jdrl_gui.envs.gym.user_modules import module_of, without_gymnasium
from jdrl_gui.plots.improvement import claim, details, outcome_of
from jdrl_gui.runs.caveats import warning_of
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import Training


def tell_of_the_end(ending: str, snapshot: Snapshot, folder: Path | None) -> None:
    remark(f"{ending}{snapshot.reached}. Saved in {folder}")
    if warning_of(snapshot):
        remark(f"Warning: {warning_of(snapshot)}")


def train_with_progress(training: Training, until: int | None, tells_result: bool = True) -> None:
    """Exits with 130 if it is interrupted."""
    interruptions: list[int] = []
    if training.note:
        remark(training.note)
    training.limit = until or training.limit
    gc.freeze()  # the libraries are loaded for good, so no collection need look through them

    def stop(number: int) -> None:
        interruptions.append(number)
        training.stop()

    resuming = f"To continue: {command_line(['jdrl', 'resume', training.folder])}"
    try:
        with on_interrupt(stop):
            snapshot = training.run(lambda: until is None or training.progress.step < until)
    except NotResponding as error:
        remark(f"{error}\n{resuming}")
        raise typer.Exit(130) from None
    tell_of_the_end(training.ending, snapshot, training.folder)
    if tells_result and (found := outcome_of(snapshot)):
        result("\n".join([claim(found), *details(found)]))
    if outcome_of(snapshot) and training.finished:
        settings = snapshot.setup.settings
        names = without_gymnasium(settings.env), settings.policy or ""
        trust = ["--trust"] if any(map(module_of, names)) else []
        remark(f"To open the run: {command_line(['jdrl', 'app', training.folder, *trust])}")
    if not training.finished:
        remark(resuming)
        if interruptions:
            raise typer.Exit(130)
