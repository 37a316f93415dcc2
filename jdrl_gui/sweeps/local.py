"""Workers on this machine, which write straight into the sweep's folder."""

import multiprocessing
import os
import signal
import threading
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from jdrl_gui.base.messages import show_warnings_as_messages
from jdrl_gui.sweeps.grid import Job
from jdrl_gui.sweeps.work import MOST_LOSSES, Result, Tally, Workers, attempt

_SPAWN = multiprocessing.get_context("spawn")  # the one way that every system has
_shared: dict[str, Any] = {}
"""In a worker: the sweep's `stop` flag, and the `fraction` of its own run that is done."""
_busy = threading.Lock()


class _Process:
    """A pool of one, because a pool gives up all of its jobs when any of its processes dies."""

    def __init__(self, stop: Any) -> None:
        self.fraction = _SPAWN.RawValue("d")
        self.pool = ProcessPoolExecutor(1, _SPAWN, _begin, (stop, self.fraction))
        self.job: Job
        self.future: Future[Result]


class LocalWorkers(Workers):
    most_losses = MOST_LOSSES

    def __init__(self, count: int) -> None:
        self._count, self._stop = count, _SPAWN.RawValue("b")
        self._processes: list[_Process] = []

    def submit(self, job: Job, folder: Path) -> Future[Result] | None:
        process = next((each for each in self._processes if each.future.done()), None)
        if process is None and len(self._processes) == self._count:
            return None
        if process is None:
            self._processes.append(process := _Process(self._stop))
        with suppress(BrokenExecutor):
            process.job, process.fraction.value = job, 0
            process.future = process.pool.submit(_train, job, folder)
            return process.future
        self._processes.remove(process)
        process.pool.shutdown()
        return self.submit(job, folder)

    def report(self, tally: Tally) -> None:
        tally.workers = len(self._processes)
        tally.running = {x.job: x.fraction.value for x in self._processes if not x.future.done()}

    def close(self) -> None:
        self._stop.value = True
        for process in self._processes:
            process.pool.shutdown()

    def stop(self, futures: dict[Future[Result], Job]) -> None:
        self._stop.value = True


def _begin(stop: Any, fraction: Any) -> None:
    """A worker leaves signals to the sweep. If that dies, the worker saves its run and exits."""
    _shared.update(stop=stop, fraction=fraction)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    show_warnings_as_messages()

    def end_with_the_sweep() -> None:
        if sweep := multiprocessing.parent_process():
            sweep.join()
        stop.value = True
        with _busy:
            os._exit(0)

    threading.Thread(target=end_with_the_sweep, daemon=True).start()


def _train(job: Job, folder: Path) -> Result:
    def report(fraction: float) -> None:
        _shared["fraction"].value = fraction

    with _busy:
        return attempt(job, folder, lambda: bool(_shared["stop"].value), report)
