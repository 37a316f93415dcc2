"""Workers on this machine, which write straight into the sweep's folder.

The standard pools give up every job when one worker dies, and cannot ask a job to save and stop.
"""

import multiprocessing
import time
from collections import Counter
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from typing import Any

from jdrl_gui.base.errors import FAULTS, NotResponding, describe
from jdrl_gui.base.machine.hangs import supervised
from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.base.messages import show_warnings_as_messages
from jdrl_gui.sweeps.grid import Job
from jdrl_gui.sweeps.work import LOST, MOST_LOSSES, Tally, Watch, train

_REPORT_SECONDS = 0.2
_MOST_IN_A_WAIT = 60  # Windows takes 63 handles, and Python adds its own


class _Worker:
    def __init__(self) -> None:
        context = multiprocessing.get_context("spawn")  # the one way that every system has
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), name="jdrl worker")
        self.process.start()
        theirs.close()
        self.job: Job | None = None


def run_locally(tally: Tally, count: int, watch: Watch) -> None:
    waiting, losses = tally.left[::-1], Counter[Job]()
    workers: list[_Worker] = []
    try:
        while tally.left and watch(tally):
            workers += [_Worker() for _ in range(min(count, len(tally.left)) - len(workers))]
            tally.workers = len(workers)
            for worker in workers:
                if waiting and worker.job is None:
                    worker.job = waiting.pop()
                    with suppress(OSError):  # if it has died, that shows below
                        worker.pipe.send((worker.job, tally.folders[worker.job]))
            ready = _with_news([each.pipe for each in workers])
            for worker in [each for each in workers if each.pipe in ready]:
                if _hear(worker, tally):
                    continue
                workers.remove(worker)
                worker.process.join()
                if job := worker.job:
                    losses[job] += 1
                    if losses[job] < MOST_LOSSES:
                        waiting.append(job)
                    else:
                        tally.end(job, LOST)
    finally:
        for worker in workers:
            worker.pipe.close()
        for worker in workers:
            worker.process.join()


def _with_news(pipes: list[Any]) -> list[Any]:
    starts, ready = range(0, len(pipes), _MOST_IN_A_WAIT), []
    for start in starts:
        with suppress(InterruptedError):  # which is how Ctrl-C ends a wait on Windows
            ready += wait(pipes[start : start + _MOST_IN_A_WAIT], _REPORT_SECONDS / len(starts))
    return ready


def _hear(worker: _Worker, tally: Tally) -> bool:
    """A number is progress, and text is the end: empty, or the error. False if it has died."""
    try:
        news = worker.pipe.recv()
    except (EOFError, OSError):
        return False
    assert worker.job is not None
    if isinstance(news, str):
        tally.end(worker.job, news)
        worker.job = None
    else:
        tally.running[worker.job] = news
    return True


def _serve(pipe: "Connection[Any, Any]") -> None:
    """It saves and exits on a signal, and when the pipe closes, as it does if the sweep dies."""
    stopping: list[int] = []
    reported_at = 0.0

    def keep_going(fraction: float) -> bool:
        nonlocal reported_at
        if time.monotonic() - reported_at > _REPORT_SECONDS:
            reported_at = time.monotonic()
            try:
                pipe.send(fraction)
            except OSError:
                return False
        return not stopping

    def unwanted() -> bool:
        """Nothing is sent during a run, so only a closed pipe can be read."""
        try:
            return bool(stopping) or pipe.poll()
        except OSError:
            return True

    show_warnings_as_messages()
    with on_interrupt(stopping.append), suppress(EOFError, OSError):
        while not stopping:
            job, folder = pipe.recv()
            try:
                if not supervised(partial(train, job, folder, keep_going), unwanted):
                    return
            except NotResponding:
                return
            except FAULTS as error:
                pipe.send(describe(error))
            else:
                pipe.send("")
