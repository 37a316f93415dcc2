"""Workers of a Dask cluster. Each trains in a folder of its own, and sends back the files."""

import logging
import math
import pickle
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Executor, Future
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained, write_atomically
from jdrl_gui.base.private_paths import hidden
from jdrl_gui.runs.resuming import RESUME_FILE
from jdrl_gui.runs.storage.locations import checkpoint_path, saved_steps
from jdrl_gui.runs.storage.lock import STATUS, lock, set_status
from jdrl_gui.sweeps.grid import Job
from jdrl_gui.sweeps.work import LOST, MOST_LOSSES, Result, Tally, Workers, attempt

_CONNECT_SECONDS = 10
_ASK_SECONDS = 0.5  # how often a run asks the scheduler whether to stop
DISCONNECTED = OSError, RuntimeError, CancelledError

Files = Mapping[str, bytes]


Work = Callable[[Job, Files, Callable[[], bool]], Result]


@dataclass(frozen=True)
class _Order:
    """Unpickling it runs the job, so the scheduler sees only bytes and does not need jdrl."""

    work: Work
    job: Job
    begun: Files
    sweep: str
    """The key of the scheduler's metadata: `stop`, and the `tries` of each run that has started."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _attempt, (self.work, self.job, self.begun, self.sweep)


class ClusterWorkers(Workers):
    most_losses = 10  # for workers that die before they can start any run. `_attempt` counts others

    def __init__(self, address: str) -> None:
        import distributed  # slow to import

        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say it more plainly
        try:
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise JdrlError(f"Cannot reach a Dask scheduler at {address}: {error}.") from None
        self._client, self._sweep = client, f"jdrl-{uuid.uuid4().hex}"
        self._executor: Executor = client.get_executor(pure=False)

    def submit(self, job: Job, folder: Path) -> Future[Result]:
        order = pickle.dumps(_Order(train_remotely, job, _files(folder), self._sweep))
        return self._executor.submit(pickle.loads, order)

    def report(self, tally: Tally) -> None:
        tally.workers = len(self._client.nthreads())

    def stop(self, futures: dict[Future[Result], Job]) -> None:
        """Dask cannot cancel a task that has started, so each is asked to save and send its run."""
        self._client.set_metadata([self._sweep, "stop"], True)
        started = self._client.get_metadata([self._sweep]).get("tries", {})
        for future in [each for each, job in futures.items() if job.digest not in started]:
            future.cancel()
            del futures[future]

    def close(self) -> None:
        with self._client, suppress(*DISCONNECTED):
            self._client.set_metadata([self._sweep, "stop"], True)


def _attempt(work: Work, job: Job, begun: Files, sweep: str) -> Result:
    """Dask's own count allows four tries, and blames a death on runs that were only waiting."""
    import distributed

    scheduler, key = distributed.get_client(), [sweep, "tries", job.digest]
    if (tries := scheduler.get_metadata(key, 0)) >= MOST_LOSSES:
        return Result(error=LOST)
    scheduler.set_metadata(key, tries + 1)
    asked_at, stop = -math.inf, False

    def stopping() -> bool:
        nonlocal asked_at, stop
        if not stop and time.monotonic() > asked_at + _ASK_SECONDS:
            asked_at = time.monotonic()
            try:
                stop = scheduler.get_metadata([sweep, "stop"], False)
            except DISCONNECTED:  # nobody could receive the run
                stop = True
        return stop

    return Result() if stopping() else work(job, begun, stopping)


def train_remotely(job: Job, begun: Files, stopping: Callable[[], bool]) -> Result:
    """The replay is large, and is sent only if it is needed."""
    import distributed

    scratch = distributed.get_worker().local_directory  # which Dask clears after a worker's death
    with tempfile.TemporaryDirectory("", "jdrl-", scratch, ignore_cleanup_errors=True) as name:
        _write(begun, folder := Path(name))
        result = attempt(job, folder, stopping, lambda _: None)
        if result.error:
            return Result(error=result.error.partition(" The last good checkpoint")[0])
        if result.finished:
            (folder / RESUME_FILE).unlink(missing_ok=True)
        return result._replace(files=_files(folder))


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


def deliver(job: Job, result: Result, folder: Path) -> None:
    """Write a run's files over those of any unfinished attempt. The status is written last."""
    hidden(job.settings)  # which tells this machine the folders that the worker left out
    with lock(folder):
        _write(result.files, folder)
        own = [folder / RESUME_FILE, *(checkpoint_path(folder, x) for x in saved_steps(folder))]
        for path in own:
            if path.relative_to(folder).as_posix() not in result.files:
                with explained("remove", path):
                    path.unlink(missing_ok=True)
        set_status(folder, "finished" if result.finished else "stopped")
