"""An environment's instances in worker processes, which step on all cores without our GIL."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from typing import Any, NamedTuple

from jdrl_gui.base.errors import describe
from jdrl_gui.base.machine.hangs import GivenUp
from jdrl_gui.base.machine.processes import Call, Worker
from jdrl_gui.base.waiting import check_cancelled

_LOOK_SECONDS = 0.1
IDLE_SECONDS = 20.0


class Seat(NamedTuple):
    """Where an instance is."""

    pool: "Pool"
    worker: int
    number: int


class Pool:
    """It starts in the background, and closes when it has long been idle or anything fails.

    Every worker must first give the `expected` answer to `trial`, or none is used.
    """

    def __init__(self, name: str, recipe: bytes, size: int, trial: Call, expected: object) -> None:
        self._name, self.size, self.fault = name, size, ""
        self._closed, self._owner = False, os.getpid()
        self.started = threading.Event()
        self.idle: list[list[Seat]] = [[Seat(self, index, trial.number)] for index in range(size)]
        self._numbers, self._lock = count(trial.number + 1), threading.RLock()
        self._workers: list[Worker] = []
        self._used_at = time.monotonic()
        threading.Thread(target=self._live, args=(recipe, trial, expected), daemon=True).start()

    def seat(self, worker: int) -> Seat:
        """To be put back among the `idle`."""
        try:
            return self.idle[worker].pop()
        except IndexError:
            return Seat(self, worker, next(self._numbers))

    @property
    def closed(self) -> bool:
        """A fork of this program must not share its pipes."""
        return self._closed or os.getpid() != self._owner

    @contextmanager
    def held(self) -> Iterator[bool]:
        """Whether it is open, in which case no other thread closes it meanwhile."""
        if self.closed:
            yield False
            return
        while not self._lock.acquire(timeout=_LOOK_SECONDS):
            check_cancelled()  # another query's batch may take seconds
        try:
            yield not self.closed
        finally:
            self._lock.release()

    def run(self, calls: Sequence[tuple[int, Call]], meanwhile: Callable[[], object]) -> list[Any]:
        """Each in the worker that it names."""
        shares: dict[int, list[Call]] = {}
        for worker, call in calls:
            shares.setdefault(worker, []).append(call)
        with self._lock:
            try:
                for worker, share in shares.items():
                    self._workers[worker].send(share)
                meanwhile()
                results = {
                    worker: iter(self._workers[worker].receive(self._name)) for worker in shares
                }
            except BaseException:  # replies may be left unread
                self.close()
                raise
            self._used_at = time.monotonic()
        return [next(results[worker]) for worker, _ in calls]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._workers:
                worker.close()

    def _live(self, recipe: bytes, trial: Call, expected: object) -> None:
        try:
            for _ in range(self.size):
                self._workers.append(Worker(recipe))
            answers = self.run([(worker, trial) for worker in range(self.size)], lambda: None)
            if any(answer != expected for answer in answers):
                self.fault = "It behaves differently there"
        except Exception as error:
            self.fault = describe(error).rstrip(".")
        except GivenUp:
            self.fault = "It stopped responding there"
        self.started.set()
        while not self.closed:
            with self._lock:
                if self.fault or time.monotonic() > self._used_at + IDLE_SECONDS:
                    self.close()
            time.sleep(IDLE_SECONDS / 20)
