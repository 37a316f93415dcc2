"""A sweep in a terminal. All that it prints goes to standard error."""

from itertools import islice
from pathlib import Path

import typer

from jdrl_gui.base.errors import TrainingError
from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.base.messages import command_line
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.cli.output import remark
from jdrl_gui.runs.groups import RUNS
from jdrl_gui.sweeps.summary import SUMMARY
from jdrl_gui.sweeps.sweep import run_sweep
from jdrl_gui.sweeps.work import Tally


def sweep_with_progress(
    path: Path, out: Path, workers: int | None, scheduler: str | None, trust: bool
) -> None:
    reported = 0
    interruptions: list[int] = []

    def report_failures(tally: Tally) -> None:
        nonlocal reported
        for job, error in islice(tally.errors.items(), reported, None):
            remark(f"{tally.folders[job].name} failed. {error}")
        reported = len(tally.errors)

    def watch(tally: Tally) -> bool:
        report_failures(tally)
        check_cancelled(str(tally), tally.fraction)
        return not interruptions

    def stop(number: int) -> None:
        if interruptions and scheduler:
            raise KeyboardInterrupt
        interruptions.append(number)

    with on_interrupt(stop):
        tally = run_sweep(path, out, workers, scheduler, watch, trust)
    report_failures(tally)
    remark(
        f"{len(tally.finished):,} of {len(tally.folders):,} runs have finished. The summary is "
        f"{out / SUMMARY}, and `{command_line(['jdrl', 'app', out])}` compares them."
    )
    if tally.left:
        remark("Repeat the command to finish the rest.")
        raise typer.Exit(130)
    if tally.errors:
        raise TrainingError(
            f"{len(tally.errors):,} of the runs failed. {out / RUNS} lists the causes."
        )
