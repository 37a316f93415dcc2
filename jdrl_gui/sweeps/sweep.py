"""Runs whatever a sweep's folder still lacks."""

from pathlib import Path

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.machine.processes import usable_cores
from jdrl_gui.runs.storage.lock import lock, read_status, require_empty
from jdrl_gui.sweeps.cluster import run_on_cluster
from jdrl_gui.sweeps.grid import GRID, copy_grid, read_grid
from jdrl_gui.sweeps.local import run_locally
from jdrl_gui.sweeps.summary import write_summary
from jdrl_gui.sweeps.work import Tally, Watch


def run_sweep(
    path: Path,
    out: Path,
    workers: int | None,
    scheduler: str | None,
    watch: Watch,
    trust: bool = False,
) -> Tally:
    if workers and scheduler:
        raise JdrlError("Give --workers or --scheduler, and not both.")
    jobs = read_grid(path, trust)
    if not (out / GRID).is_file():
        require_empty(out)
    with lock(out):
        copy_grid(path, out)
        # A run's name changes when the grid gains an axis, and its digest does not.
        known = {each.name.rpartition("_")[2]: each for each in out.iterdir()}
        folders = {job: known.get(job.digest, out / job.name) for job in jobs}
        tally = Tally(folders, {job for job in jobs if read_status(folders[job]) == "finished"})
        try:
            if scheduler is None:
                run_locally(tally, workers or usable_cores(), watch)
            elif tally.left:
                run_on_cluster(tally, scheduler, watch)
        finally:
            write_summary(tally, out)
    return tally
