"""Begins, stops and continues the review of the run on screen, and saves it as it goes."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from PySide6.QtCore import QObject, QTimer, Signal

from jdrl_gui.analysis.reviewing.records import Findings
from jdrl_gui.analysis.reviewing.review import Review, ReviewQuery
from jdrl_gui.evaluation.query import Query
from jdrl_gui.runs.evaluating import finish_saving
from jdrl_gui.runs.folders import fresh_run_folder, save_into_run
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import saved_steps
from jdrl_gui.runs.storage.lock import lock
from jdrl_gui.ui.session.current_run import CurrentRun
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.review_choice import Summary
from jdrl_gui.ui.workers.jobs import Jobs
from jdrl_gui.ui.workers.stream import Stream
from jdrl_gui.ui.workers.watcher import Watcher

_LOOK_EVERY_MS, _SAVE_EVERY_MS = 250, 30_000


@dataclass(frozen=True, eq=False)
class _Summarised(Query[Summary]):
    is_cached: ClassVar[bool] = False
    query: ReviewQuery

    def estimates(self) -> Iterator[Summary]:
        return map(Summary.of, self.query.estimates())


@dataclass
class _Autosave:
    """One review's. Only the thread that saves chooses its folder, so that no two share one."""

    findings: Findings | None = None
    """The last that were in a file, or on their way to one."""
    folder: list[Path] = field(default_factory=list)


class ReviewWork(QObject):
    changed = Signal()
    """It has begun, stopped, found more or made progress."""
    saved = Signal()
    reopened = Signal()
    """The run that is being shown holds a review."""

    def __init__(self, pointer: Pointer, run: CurrentRun, jobs: Jobs) -> None:
        super().__init__(run)
        self._pointer, self._run, self._jobs = pointer, run, jobs
        self._watcher, self._starter = Watcher(pointer.answers.service, self), Stream(self)
        self._autosave = _Autosave()
        self._first: list[int] = []
        """Episodes that the user has asked to have searched."""
        self._goes_on = False
        self._look = QTimer(self, interval=_LOOK_EVERY_MS)
        self._saving = QTimer(self, interval=_SAVE_EVERY_MS)
        self._look.timeout.connect(self.changed)  # a watcher does not announce mere progress
        self._look.timeout.connect(self._take)  # nor an answer that was ready when asked for
        self._saving.timeout.connect(self.autosave)
        self._watcher.changed.connect(self._take)
        self._starter.arrived.connect(lambda call: call())
        self._starter.busy_changed.connect(self.changed)
        for work in (self._watcher, self._starter):
            work.failed.connect(run.failed)
        pointer.begun.connect(self._reopen)

    @property
    def review(self) -> Review | None:
        return self._pointer.review.summary.review if self._pointer.review else None

    @property
    def busy(self) -> bool:
        return self._watcher.query is not None or self._starter.busy

    @property
    def progress(self) -> str:
        answer = self._watcher.answer
        return (answer and answer.progress) or ("Starting" if self.busy else "")

    @property
    def is_outdated(self) -> bool:
        """Whether the run has since moved to another step, or been edited."""
        review, run = self.review, self._pointer.run
        reviewed = review and (review.agent or review.snapshot)
        return bool(reviewed and (reviewed.setup, reviewed.step) != (run.setup, run.step))

    def can_search(self, episode: int) -> bool:
        """Unless that is done, asked for or under way."""
        found = self.review.reviewed(episode) if self.review else None
        return not (episode in self._first or (found and (found.is_searched or self.busy)))

    def begin(self, settings: Mapping[str, Any]) -> None:
        """A new review, of the step on screen. The `settings` are those of `Review.begin`."""
        run = self._pointer.run

        def begun(summary: Summary) -> None:
            self._put_away()
            self._pointer.show_review(summary)
            self.go_on()

        def work() -> Iterator[object]:
            summary = Summary.of(Review.begin(run, **settings))
            yield lambda: begun(summary)

        self.stop()
        self._starter.start(work)

    def go_on(self, **settings: float) -> None:
        """With any other number of `episodes`, number to be `reviewed`, or `effort`."""
        self._goes_on = True
        self._ask(settings)

    def search(self, episode: int) -> None:
        """Before any others."""
        self._first.append(episode)
        if len(self._first) == 1:
            self._ask({})

    def stop(self) -> None:
        self._starter.cancel()
        self._keep_latest()
        self._watcher.ask(None)
        self._first, self._goes_on = [], False
        self._look.stop()
        self._saving.stop()
        self.autosave()
        self.changed.emit()

    def autosave(self) -> None:
        """As a run among the user's own, unless nothing new has been found."""
        review, saved = self.review, self._autosave
        if review is None or not review.findings.episodes or review.findings is saved.findings:
            return
        saved.findings, snapshot = review.findings, review.snapshot
        named = snapshot.setup.settings.model_copy(update={"agent": "review"})

        def write() -> Path:
            saved.folder[:] = [folder] = saved.folder or [fresh_run_folder(named)]
            with lock(folder):
                save_into_run(folder, review.as_snapshot)
                finish_saving(snapshot.setup, folder)
            return folder

        def tell(folder: Path) -> None:
            self._run.noted.emit(f"The review is saved in {folder}")
            self.saved.emit()

        self._jobs.start("Saving the review…", write, tell, saves=True)

    def _ask(self, settings: Mapping[str, float]) -> None:
        self._keep_latest()
        if (review := self.review) is None:
            return
        if (wanted := review.settings.model_copy(update=settings)) != review.settings:
            review = review.changed(settings=wanted)
        self._watcher.ask(_Summarised(ReviewQuery(review, tuple(self._first[:1]) or None)))
        self._look.start()
        self._saving.start()
        self.changed.emit()

    def _take(self) -> None:
        answer = self._watcher.ask(self._watcher.query)
        self._keep_latest()
        if answer is None or answer.is_pending:
            return
        was_asked_for, self._first = bool(self._first), self._first[1:]
        if not answer.error and (self._first or (was_asked_for and self._goes_on)):
            self._ask({})
        else:
            self.stop()

    def _keep_latest(self) -> None:
        answer, shown = self._watcher.answer, self._pointer.review
        if answer and answer.value and shown and answer.value is not shown.summary:
            self._pointer.show_review(answer.value)
            self.changed.emit()

    def _put_away(self) -> None:
        self.stop()
        self._autosave = _Autosave()
        self._pointer.show_review(None)
        self.changed.emit()

    def _reopen(self, snapshot: Snapshot) -> None:
        def show(summary: Summary) -> None:
            folder = self._run.followed  # which is written again only if it holds nothing else
            own = [folder] if folder and list(saved_steps(folder)) == [snapshot.step] else []
            self._autosave = _Autosave(summary.review.findings, own)
            self._pointer.show_review(summary)
            self.changed.emit()

        def work() -> Iterator[object]:
            review = Review.saved_in(snapshot)
            assert review is not None
            summary = Summary.of(review)
            yield lambda: show(summary)

        self._put_away()
        if snapshot.review:
            self._starter.start(work)
            self.reopened.emit()
