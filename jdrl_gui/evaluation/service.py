"""Answers queries for the window, the commands and the API: caches, refines, cancels, reports."""

import math
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, TypeVar

from jdrl_gui.base.errors import FAULTS, describe
from jdrl_gui.base.machine.hangs import GivenUp
from jdrl_gui.base.waiting import Cancelled, check_cancelled, watched
from jdrl_gui.evaluation.query import Answer, Query

T = TypeVar("T")

_CACHE_BYTES = 160 << 20
_PAINTING_SECONDS = 0.06  # a known answer is drawn first, with the interpreter to itself
_POLL_SECONDS, _SECONDS_BETWEEN_REPORTS = 0.01, 0.25


class _Job:
    """One query's place in the cache, and the watches that want it."""

    def __init__(self, query: Query[Any]) -> None:
        self.answer, self.size = Answer(query), 0
        self.watches: frozenset[Watch] = frozenset()
        self.attempt: object = None
        """Stands for the work that is under way. Other work on it ends at its next check."""
        self.has_begun = False
        self.running = threading.Lock()

    def keep(self, value: Any, is_final: bool = False) -> None:
        if value is not None:
            self.size = self.answer.query.size(value)
            self.answer = replace(self.answer, value=value, is_final=is_final)


class Service:
    """`answer` waits for a query. A `Watch` has it refined in the background."""

    def __init__(self, give_way: Callable[[], object] = lambda: None) -> None:
        """Background work calls `give_way` often, which may hold it up."""
        self.give_way, self.is_paused = give_way, False
        self.watches: list[Watch] = []
        self._jobs: dict[Query[Any], _Job] = {}
        self._lock = threading.Lock()

    def answer(self, query: Query[T]) -> T:
        """The final answer, worked out in this thread unless it is known. It raises any error."""
        if not (known := self.job(query).answer).is_final:
            done = _Job(query)
            done.keep(query.final(), is_final=True)
            with self._lock:
                self._jobs[query], known = done, done.answer
        value: T = known.value  # type: ignore[assignment]
        return value

    def take(self, query: Query[T]) -> T:
        """Like `answer`, but not cached, for a caller that may change the arrays."""
        value = self.answer(query)
        self.forget(query)
        return value

    def job(self, query: Query[Any]) -> _Job:
        """Its entry in the cache, from which the least recently used ones are dropped."""
        with self._lock:
            job = self._jobs.pop(query, None) or _Job(query)
            excess = sum(each.size or 4096 for each in self._jobs.values()) - _CACHE_BYTES
            for key, oldest in list(self._jobs.items()):
                if excess > 0 and not oldest.watches:
                    excess -= self._jobs.pop(key).size or 4096
            self._jobs[query] = job
        return job

    def forget(self, query: Query[Any] | None = None) -> None:
        """Drop one answer, or with None all that nobody is watching."""
        with self._lock:
            for key in [query] if query else [x for x, y in self._jobs.items() if not y.watches]:
                self._jobs.pop(key, None)

    def catch_up(self, subject: Hashable) -> None:
        """Stop showing earlier answers on this subject, so that the newest query is begun."""
        for watch in self.watches:
            watch.catch_up(subject)

    def pause(self, paused: bool) -> None:
        """While it is paused, all background work is cancelled and none is begun."""
        self.is_paused = paused
        for watch in self.watches:
            watch.ask(None) if paused else watch.changed()

    def close(self, wait: bool = False) -> None:
        """Cancel all work, and end the threads."""
        self.pause(True)
        for watch in self.watches:
            watch.thread.shutdown(wait, cancel_futures=True)


class Watch:
    """Keeps one query at a time under way, in a thread of its own."""

    def __init__(self, service: Service, changed: Callable[[], object], threads: int = 1) -> None:
        """`changed` says, from any thread, that the answer or its progress is new.

        With a second thread, new work need not wait for a cancelled batch to leave the workers.
        """
        self._service, self.changed = service, changed
        self.thread = ThreadPoolExecutor(threads, "jdrl-evaluation")
        self._jobs: list[_Job] = []
        """On one subject, the oldest first."""
        service.watches.append(self)

    def ask(self, query: Query[T] | None) -> Answer[T] | None:
        """Make this the query that is wanted, and give the best that is known. It never waits."""
        if query is None or self._service.is_paused:
            self._hold([])
            return None
        if not self._jobs or self._jobs[-1].answer.query != query:
            job = self._service.job(query)
            earlier = [x for x in self._jobs if x.answer.query.subject == query.subject]
            earlier = [
                x for x in earlier if x is not job and (x.has_begun or x.answer.value is not None)
            ]
            if job.answer.value is None and not earlier:
                job.keep(query.preview())
            self._hold([*earlier, job])
        self._hold(self._jobs[self._jobs.index(self._best) :])
        job, delay = self._jobs[-1], query.patience if self._jobs[1:] else query.delay
        if job.answer.is_pending and job.attempt is None and delay < math.inf:
            job.attempt = object()
            delay = delay if job.answer.value is None else max(delay, _PAINTING_SECONDS)
            self.thread.submit(self._work, job, job.attempt, time.monotonic() + delay)
        return self._jobs[0].answer

    @property
    def answer(self) -> Answer[Any] | None:
        return self._best.answer if self._jobs else None

    @property
    def busy(self) -> bool:
        return any(each.attempt and each.answer.is_pending for each in self._jobs)

    def catch_up(self, subject: Hashable) -> None:
        if self._jobs[1:] and self._jobs[-1].answer.query.subject == subject:
            self._hold(self._jobs[-1:])
            self.changed()

    @property
    def _best(self) -> _Job:
        """Return the newest answer that has anything to show."""
        shown = (x for x in self._jobs[::-1] if x.answer.value is not None or x.answer.error)
        return next(shown, self._jobs[0])

    def _hold(self, jobs: list[_Job]) -> None:
        for job in jobs:
            job.watches |= {self}
        for job in set(self._jobs) - set(jobs):
            job.watches -= {self}
            if not job.watches:
                job.attempt, job.has_begun = None, False
                failed = job.answer.error or job.answer.value is None  # it is then tried afresh
                if failed or not job.answer.query.is_cached:
                    self._service.forget(job.answer.query)
        self._jobs = jobs

    def _work(self, job: _Job, attempt: object, start_at: float) -> None:
        reported_at = -math.inf

        def wanted() -> bool:
            self._service.give_way()
            return job.attempt is attempt

        def report(news: str, _: float | None) -> None:
            nonlocal reported_at
            if (now := time.monotonic()) > reported_at + _SECONDS_BETWEEN_REPORTS:
                reported_at, job.answer = now, replace(job.answer, progress=news)
                tell()

        def tell() -> None:
            for each in job.watches:
                each.changed()

        try:
            with job.running, watched(wanted, report):
                while job.attempt is attempt and time.monotonic() < start_at:
                    time.sleep(_POLL_SECONDS)
                check_cancelled()
                job.has_begun = True
                for value in job.answer.query.estimates():
                    job.keep(value)
                    tell()
                    check_cancelled()
                job.answer = replace(job.answer, is_final=True, progress="")
        except Cancelled:
            return
        except GivenUp:
            job.answer = replace(job.answer, error="The environment stopped responding.")
        except FAULTS as error:
            job.answer = replace(job.answer, error=describe(error))
        tell()
