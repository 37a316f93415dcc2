"""Workers of a Dask cluster. Each trains in a folder of its own, and sends back the files."""

import logging
import pickle
import tempfile
import time
import uuid
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jdrl_gui.base.errors import FAULTS, JdrlError, describe
from jdrl_gui.base.files import explained, write_atomically
from jdrl_gui.runs.resuming import RESUME_FILE
from jdrl_gui.runs.storage.lock import STATUS, lock, set_status
from jdrl_gui.sweeps.grid import Job
from jdrl_gui.sweeps.work import LOST, MOST_LOSSES, Tally, Watch, train

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.1
_MOST_SUBMISSIONS = 10  # for workers that die before they can start any run

Files = dict[str, bytes]


@dataclass(frozen=True)
class _Order:
    """To unpickle it is to carry it out. So the scheduler sees only bytes, and needs no jdrl."""

    work: Callable[[Job], Files | str]
    job: Job
    key: str

    def __reduce__(self) -> tuple[Any, ...]:
        return _attempt, (self.work, self.job, self.key)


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
        sweep, submissions = uuid.uuid4().hex, Counter[Job]()

        def submit(job: Job) -> Any:
            submissions[job] += 1
            key = f"jdrl-{sweep}-{job.digest}"
            order = pickle.dumps(_Order(train_remotely, job, key))
            return client.submit(pickle.loads, order, key=f"{key}-{submissions[job]}")

        futures = {job: submit(job) for job in tally.left}
        while futures and watch(tally):
            time.sleep(_POLL_SECONDS)
            try:
                tally.workers = len(client.nthreads())
                for job in [job for job, future in futures.items() if future.done()]:
                    future = futures.pop(job)
                    if _was_lost(future) and submissions[job] < _MOST_SUBMISSIONS:
                        futures[job] = submit(job)
                    else:
                        _collect(tally, job, future)
            except (OSError, RuntimeError, CancelledError) as error:
                raise JdrlError(
                    f"The scheduler at {address} was lost ({describe(error)}). The finished runs "
                    "are kept, and the same command does the rest."
                ) from None


def _attempt(work: Callable[[Job], Files | str], job: Job, key: str) -> Files | str:
    """Dask's own count allows four tries, and blames a death on runs that were only waiting."""
    import distributed

    scheduler = distributed.get_client()
    if (tries := scheduler.get_metadata(key, 0)) >= MOST_LOSSES:
        return LOST
    scheduler.set_metadata(key, tries + 1)
    return work(job)


def train_remotely(job: Job) -> Files | str:
    """The run's files, or its error. The replay is large, and stays behind."""
    import distributed

    scratch = distributed.get_worker().local_directory  # which Dask clears after a worker's death
    with tempfile.TemporaryDirectory(prefix="jdrl-", dir=scratch) as name:
        try:
            train(job, folder := Path(name))
        except FAULTS as error:
            return describe(error).partition(" The last good checkpoint")[0]
        return {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in folder.rglob("[!.]*")
            if path.is_file() and path.name not in (RESUME_FILE, STATUS)
        }


def _was_lost(future: Any) -> bool:
    return future.status == "error" and type(future.exception()).__name__ == "KilledWorker"


def _collect(tally: Tally, job: Job, future: Any) -> None:
    if future.status == "error":
        error = future.exception()
        advice = ". Install the same jdrl on the workers." * isinstance(error, ImportError)
        tally.end(job, describe(error) + advice)
    elif isinstance(result := future.result(), str):
        tally.end(job, result)
    else:
        _deliver(result, tally.folders[job])
        tally.end(job, "")


def _deliver(files: Files, folder: Path) -> None:
    """Over whatever an unfinished attempt left. The status comes last."""
    if any(not (folder / name).resolve().is_relative_to(folder.resolve()) for name in files):
        raise JdrlError(f"A worker sent a file that lies outside {folder}.")
    with lock(folder):
        with explained("remove", folder / RESUME_FILE):
            (folder / RESUME_FILE).unlink(missing_ok=True)
        for name, content in files.items():
            write_atomically(folder / name, content)
        set_status(folder, "finished")
