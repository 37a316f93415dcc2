"""Runs whatever a sweep's folder still lacks."""

from collections import Counter, deque
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing
from pathlib import Path

from jdrl_gui.base.errors import JdrlError, TrainingError, describe
from jdrl_gui.base.machine.processes import usable_cores
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.runs.storage.lock import lock, read_status, require_empty
from jdrl_gui.sweeps.cluster import DISCONNECTED, ClusterWorkers, deliver
from jdrl_gui.sweeps.grid import GRID, Job, copy_grid, read_grid
from jdrl_gui.sweeps.local import LocalWorkers
from jdrl_gui.sweeps.summary import write_summary
from jdrl_gui.sweeps.work import LOST, Result, Tally, Watch, Workers

_POLL_SECONDS = 0.2


def run_sweep(
    path: Path,
    out: Path,
    workers: int | None,
    scheduler: str | None,
    watch: Watch,
    trust: bool = False,
) -> Tally:
    if workers and scheduler:
        raise JdrlError("Give --workers or --scheduler, but not both.")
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
                _run(tally, LocalWorkers(workers or usable_cores()), watch)
            elif tally.left:
                _run_on_cluster(tally, scheduler, watch)
        finally:
            write_summary(tally, out)
    return tally


def _run_on_cluster(tally: Tally, address: str, watch: Watch) -> None:
    try:
        _run(tally, ClusterWorkers(address), watch)
    except DISCONNECTED as error:
        raise TrainingError(
            f"The connection to the scheduler at {address} was lost ({describe(error)}). The "
            "finished runs are kept. Repeat the command to finish the rest."
        ) from None


def _run(tally: Tally, workers: Workers, watch: Watch) -> None:
    waiting, losses = deque(tally.left), Counter[Job]()
    futures: dict[Future[Result], Job] = {}

    def collect() -> None:
        for future in wait(futures, _POLL_SECONDS, FIRST_COMPLETED).done:
            job = futures.pop(future)
            if not _was_lost(future.exception()):
                _record(tally, job, future)
            elif losses[job] + 1 < workers.most_losses:
                losses[job] += 1
                waiting.appendleft(job)
            else:
                tally.errors[job] = LOST
        workers.report(tally)

    with closing(workers):
        while (waiting or futures) and watch(tally):
            while waiting and (future := workers.submit(waiting[0], tally.folders[waiting[0]])):
                futures[future] = waiting.popleft()
            collect()
        workers.stop(futures)
        hint = ". Press Ctrl-C again to abandon them" if isinstance(workers, ClusterWorkers) else ""
        while futures and tally.workers:
            check_cancelled(f"Runs still to be saved: {len(futures):,}{hint}")
            collect()


def _was_lost(error: BaseException | None) -> bool:
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _record(tally: Tally, job: Job, future: Future[Result]) -> None:
    if error := future.exception():
        advice = ". Install the same jdrl on the workers." if isinstance(error, ImportError) else ""
        tally.errors[job] = describe(error) + advice
        return
    if (result := future.result()).files:
        deliver(job, result, tally.folders[job])
    if result.error:
        tally.errors[job] = result.error
    elif result.finished:
        tally.finished.add(job)
