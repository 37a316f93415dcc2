"""Workers of a Dask cluster. Each trains in a folder of its own, and sends back the files."""

import logging
import math
import pickle
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from jdrl_gui.base.errors import FAULTS, JdrlError, NotResponding, TrainingError, describe
from jdrl_gui.base.files import explained, write_atomically
from jdrl_gui.base.machine.hangs import supervised
from jdrl_gui.base.private_paths import hidden
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.runs.resuming import RESUME_FILE
from jdrl_gui.runs.storage.history import checkpoint_path, saved_steps
from jdrl_gui.runs.storage.lock import STATUS, lock, set_status
from jdrl_gui.sweeps.grid import Job
from jdrl_gui.sweeps.work import LOST, MOST_LOSSES, Tally, Watch, train

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_ASK_SECONDS = 0.5  # how often a run asks the scheduler whether to stop
_MOST_SUBMISSIONS = 10  # for workers that die before they can start any run

Files = dict[str, bytes]


class Result(NamedTuple):
    files: Files
    finished: bool


Work = Callable[[Job, Files, Callable[[], bool]], Result | str]


@dataclass(frozen=True)
class _Order:
    """To unpickle it is to carry it out. So the scheduler sees only bytes, and needs no jdrl."""

    work: Work
    job: Job
    begun: Files
    sweep: str
    """The key of the scheduler's metadata: `stop`, and the `tries` of each run that has started."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _attempt, (self.work, self.job, self.begun, self.sweep)


def run_on_cluster(tally: Tally, address: str, watch: Watch) -> None:
    try:
        import distributed
    except ImportError:
        raise JdrlError("--scheduler needs Dask: pip install 'jdrl-gui[cluster]'") from None
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say it more plainly
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise JdrlError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
    with client:
        sweep, submissions = f"jdrl-{uuid.uuid4().hex}", Counter[Job]()

        def submit(job: Job) -> Any:
            submissions[job] += 1
            order = pickle.dumps(_Order(train_remotely, job, _files(tally.folders[job]), sweep))
            key = f"{sweep}-{job.digest}-{submissions[job]}"
            return client.submit(pickle.loads, order, key=key)

        futures = {job: submit(job) for job in tally.left}
        try:
            while futures and watch(tally):
                time.sleep(_POLL_SECONDS)
                tally.workers = len(client.nthreads())
                for job in [job for job, future in futures.items() if future.done()]:
                    future = futures.pop(job)
                    if _was_lost(future) and submissions[job] < _MOST_SUBMISSIONS:
                        futures[job] = submit(job)
                    else:
                        _collect(tally, job, future)
            _stop(client, sweep, futures, tally)
        except (OSError, RuntimeError, CancelledError) as error:
            raise TrainingError(
                f"The scheduler at {address} was lost ({describe(error)}). The finished runs "
                "are kept, and the same command does the rest."
            ) from None
        finally:
            with suppress(OSError, RuntimeError, CancelledError):  # however this process leaves
                client.set_metadata([sweep, "stop"], True)


def _stop(client: Any, sweep: str, futures: dict[Job, Any], tally: Tally) -> None:
    """Dask cannot cancel a task that has started, so each is asked to save and send its run."""
    client.set_metadata([sweep, "stop"], True)
    started = client.get_metadata([sweep]).get("tries", {})
    client.cancel([futures.pop(job) for job in list(futures) if job.digest not in started])
    while futures and client.nthreads():
        check_cancelled(
            f"Runs still to be saved: {len(futures):,}. Press Ctrl-C again to give them up"
        )
        time.sleep(_POLL_SECONDS)
        for job in [job for job, future in futures.items() if future.done()]:
            if not _was_lost(future := futures.pop(job)):
                _collect(tally, job, future)


def _attempt(work: Work, job: Job, begun: Files, sweep: str) -> Result | str:
    """Dask's own count allows four tries, and blames a death on runs that were only waiting."""
    import distributed

    scheduler, key = distributed.get_client(), [sweep, "tries", job.digest]
    if (tries := scheduler.get_metadata(key, 0)) >= MOST_LOSSES:
        return LOST
    scheduler.set_metadata(key, tries + 1)
    asked_at, stop = -math.inf, False

    def stopping() -> bool:
        nonlocal asked_at, stop
        if not stop and time.monotonic() > asked_at + _ASK_SECONDS:
            asked_at = time.monotonic()
            try:
                stop = scheduler.get_metadata([sweep, "stop"], False)
            except (OSError, RuntimeError, CancelledError):  # nobody could receive the run
                stop = True
        return stop

    return Result({}, False) if stopping() else work(job, begun, stopping)


def train_remotely(job: Job, begun: Files, stopping: Callable[[], bool]) -> Result | str:
    """The run's files, or its error. The replay is large, and is sent only if it is needed."""
    import distributed

    scratch = distributed.get_worker().local_directory  # which Dask clears after a worker's death
    with tempfile.TemporaryDirectory("", "jdrl-", scratch, ignore_cleanup_errors=True) as name:
        try:
            _write(begun, folder := Path(name))
            work = partial(train, job, folder, lambda _: not stopping())
            finished = supervised(work, stopping, apart=True)
        except NotResponding:
            finished = False
        except FAULTS as error:
            return describe(error).partition(" The last good checkpoint")[0]
        if finished:
            (folder / RESUME_FILE).unlink(missing_ok=True)
        return Result(_files(folder), finished)


def _files(folder: Path) -> Files:
    with explained("read", folder):
        return {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in folder.rglob("[!.]*")
            if path.is_file() and path.name != STATUS
        }


def _write(files: Files, folder: Path) -> None:
    if any(not (folder / name).resolve().is_relative_to(folder.resolve()) for name in files):
        raise JdrlError(f"A file was sent that lies outside {folder}.")
    for name, content in files.items():
        write_atomically(folder / name, content)


def _was_lost(future: Any) -> bool:
    return future.status == "error" and type(future.exception()).__name__ == "KilledWorker"


def _collect(tally: Tally, job: Job, future: Any) -> None:
    if future.status == "error":
        error = future.exception()
        advice = ". Install the same jdrl on the workers." if isinstance(error, ImportError) else ""
        tally.end(job, describe(error) + advice)
    elif isinstance(result := future.result(), str):
        tally.end(job, result)
    elif result.files:
        hidden(job.settings)  # which tells this machine the folders that the worker left out
        _deliver(result, tally.folders[job])
        if result.finished:
            tally.end(job, "")


def _deliver(result: Result, folder: Path) -> None:
    """Over whatever an unfinished attempt left. The status comes last."""
    with lock(folder):
        _write(result.files, folder)
        own = [folder / RESUME_FILE, *(checkpoint_path(folder, x) for x in saved_steps(folder))]
        for path in own:
            if path.relative_to(folder).as_posix() not in result.files:
                with explained("remove", path):
                    path.unlink(missing_ok=True)
        set_status(folder, "finished" if result.finished else "stopped")
