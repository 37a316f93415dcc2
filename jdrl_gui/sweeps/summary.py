"""A sweep's last measurements, for each run and over the seeds."""

import math
import os
from collections import defaultdict
from pathlib import Path

import numpy as np

from jdrl_gui.analysis.over_seeds import student_interval
from jdrl_gui.base.files import Cell, csv_bytes, write_atomically
from jdrl_gui.base.private_paths import hidden
from jdrl_gui.runs.groups import RUNS
from jdrl_gui.runs.storage.contents import read_curves
from jdrl_gui.runs.storage.locations import locate
from jdrl_gui.sweeps.grid import Job
from jdrl_gui.sweeps.work import Tally

SUMMARY = "summary.csv"
_NO_MEASURES = "step", "greedy_return_low", "greedy_return_high", "greedy_episodes"


def write_summary(tally: Tally, out: Path) -> None:
    finals = {job: _finals(tally.folders[job]) for job in tally.folders if job in tally.finished}
    metrics = sorted({name for each in finals.values() for name in each})
    axes = list(next(iter(tally.folders)).varied)

    def run_row(job: Job) -> list[Cell]:
        status = "finished" if job in finals else "failed" if job in tally.errors else "unfinished"
        about = tally.folders[job].name, *_cells(job), job.settings["seed"], status
        error = tally.errors.get(job, "").replace(f"{out}{os.sep}", "")
        return [*about, *map(finals.get(job, {}).get, metrics), error]

    header = ["run", *axes, "seed", "status", *metrics, "error"]
    write_atomically(out / RUNS, csv_bytes(header, map(run_row, tally.folders)))

    over_seeds: defaultdict[tuple[Cell, ...], list[float]] = defaultdict(list)
    for job, values in finals.items():
        for name, value in sorted(values.items()):
            over_seeds[*_cells(job), name].append(value)
    header = [*axes, "metric", "seeds", "mean", "std", "ci95_low", "ci95_high"]
    rows = ([*key, len(values), *_statistics(values)] for key, values in over_seeds.items())
    write_atomically(out / SUMMARY, csv_bytes(header, rows))


def _statistics(values: list[float]) -> tuple[float, float, float, float]:
    """The mean, the standard deviation, and Student's 95% interval for the mean."""
    mean, low, high = map(float, student_interval(np.array(values)))
    with np.errstate(over="ignore"):
        return mean, float(np.std(values, ddof=1)) if values[1:] else math.nan, low, high


def _finals(folder: Path) -> dict[str, float]:
    """What was measured at the last step. A learner that diverged has nothing there."""
    curves = read_curves(locate(folder))[1]
    last = {name: float(column[-1]) for name, column in curves.items() if name not in _NO_MEASURES}
    return {name: value for name, value in last.items() if math.isfinite(value)}


def _cells(job: Job) -> list[Cell]:
    plain = (str, int, float, type(None))
    return [each if type(each) in plain else str(each) for each in hidden(job.varied).values()]
