"""Opens, saves and exports, one file after another."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import FAULTS, JdrlError
from jdrl_gui.base.machine.hangs import supervised
from jdrl_gui.deploying.export import export_policy
from jdrl_gui.deploying.report import Exported
from jdrl_gui.envs.gym.user_modules import Untrusted
from jdrl_gui.experiments.reviewing import review_files
from jdrl_gui.figures.export import export
from jdrl_gui.figures.look import Look
from jdrl_gui.figures.review_report import write_report
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.framing import warmed
from jdrl_gui.runs.checkpoint import write_checkpoint
from jdrl_gui.runs.opening import NeedsEnv, Source
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import expanded
from jdrl_gui.ui.session.current_run import CurrentRun
from jdrl_gui.ui.session.training import TrainingControl
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.review_choice import REVIEW_VIEWS
from jdrl_gui.ui.workers.jobs import Jobs
from jdrl_gui.ui.workers.stream import Stream


class Files(QObject):
    arriving = Signal(Snapshot)
    """What was opened, just before it is shown."""
    opened = Signal()
    distrusted = Signal(object, object)
    """A file names a module. The second argument opens it all the same."""
    env_wanted = Signal(object, str)
    """A policy's `Source` needs another environment. The text says why, or is ""."""

    def __init__(self, pointer: Pointer, run: CurrentRun, training: TrainingControl) -> None:
        super().__init__(run)
        self._pointer, self._run, self._training = pointer, run, training
        self.previewer, self.jobs = Stream(self), Jobs(self)
        self.jobs.noted.connect(run.noted)

    def open(
        self,
        source: Source,
        adopt: bool = True,
        then: Callable[[], object] = lambda: None,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        """A run in progress is stopped and saved, but only once the file has proved good.

        If it is given, `otherwise` takes the place of any error or question.
        """
        trainer = self._training.trainer

        def read() -> Snapshot | Untrusted | str:
            """Text asks for the environment, and says why any that was tried would not do."""
            try:
                opened = partial(source.open, suggest=False)
                return supervised(lambda: warmed(opened()), lambda: not self.jobs.busy, True)
            except Untrusted as refusal:
                return refusal
            except NeedsEnv:
                return ""
            except FAULTS as error:
                has_env = isinstance(error, JdrlError) and "env" in source.request
                if otherwise or (has_env and _lacks_only_an_env(source.location)):
                    return str(error)
                raise

        def show(found: Snapshot | Untrusted | str) -> None:
            if otherwise and not isinstance(found, Snapshot):
                if not (self._training.trainer or self._training.preparer.busy):
                    otherwise()
            elif isinstance(found, Untrusted):
                trusted = replace(source, trust=True)
                self.distrusted.emit(found, lambda: self.open(trusted, adopt, then))
            elif isinstance(found, str):
                self.env_wanted.emit(source, found)
            elif self._training.trainer in (None, trainer):  # and not one that was started since
                self._training.once_stopped(lambda: replace_run(found))

        def replace_run(snapshot: Snapshot) -> None:
            self.show(source, snapshot, adopt)
            then()

        self._training.starting.emit()
        self._training.preparer.cancel()
        self.jobs.start(f"Opening {source.location}…", read, show)

    def show(self, source: Source, snapshot: Snapshot, adopt: bool = True) -> None:
        """What it opened. With `adopt`, the form takes its settings."""
        run, setup, location = self._run, snapshot.setup, source.location
        self.arriving.emit(snapshot)
        run.change(source.folder, snapshot.bookmarks)
        run.followed = run.folder if expanded(location).is_dir() else None
        run.opened = None if run.folder or source.is_policy else (snapshot, location)
        self._pointer.show_snapshot(snapshot)
        run.noted.emit(
            " ".join(
                [f"Opened {location}" + ("." if setup.remarks else ""), *setup.remarks.values()]
            )
        )
        if source.is_policy:
            run.warn_once(setup)
        elif setup.outdated:
            run.warned.emit(" ".join(setup.outdated))
        if adopt:
            run.adopted.emit(setup)
        self.opened.emit()

    def save(self, path: Path, review: Review | None = None) -> None:
        """The step on screen, or else that review."""
        pointer, bookmarks = self._pointer, dict(self._run.bookmarks)
        shown = pointer.run if pointer.episode else pointer.snapshot

        def write() -> None:
            write_checkpoint(
                replace(review.as_snapshot if review else shown, bookmarks=bookmarks), path
            )

        said = f"Saved the review as {path}" if review else f"Saved {path}"
        self.jobs.start(f"Saving {path}…", write, lambda _: self._run.noted.emit(said), saves=True)

    def export_policy(self, snapshot: Snapshot, path: Path) -> None:
        def tell(found: Exported) -> None:
            first, *others = found.sentences
            self._run.noted.emit(f"Exported {path}. {first}")
            if others:  # which whoever runs the file must know
                self._run.warned.emit(f"{path.name}: {' '.join(found.sentences)}")

        self.jobs.start(f"Exporting {path}…", partial(export_policy, snapshot, path), tell)

    def export_report(self, review: Review, path: Path) -> None:
        """The review is saved beside it, so that its commands name none of the user's folders."""

        def write() -> None:
            _, saved = review_files(path)
            assert saved is not None
            write_checkpoint(review.as_snapshot, saved)
            write_report(review, path, saved.name)

        self.jobs.start(
            f"Exporting {path}…",
            write,
            lambda _: self._run.noted.emit(f"Exported {path}"),
        )

    def export(
        self,
        focus: Focus,
        view: str,
        path: Path,
        size: str = "auto",
        animate: str | None = None,
        look: Look | None = None,
    ) -> None:
        folder = self._run.folder
        self.jobs.start(
            f"Exporting {path}…",
            lambda: export(
                for_a_figure(focus, view), view, path, size, animate, folder, look or Look()
            ),
            lambda warning: self._run.noted.emit(
                f"Exported {path}" + (f". {warning}" if warning else "")
            ),
        )


def for_a_figure(focus: Focus, view: str) -> Focus:
    """With the final distribution at its state, unless only a review is to be drawn."""
    if {*view.split(",")} <= REVIEW_VIEWS:
        return focus.given(focus.returns_query, None)
    return focus.with_truth()


def _lacks_only_an_env(location: str) -> bool:
    """Raises if the file itself is at fault."""
    try:
        Source(location).require_env()
    except NeedsEnv:
        return True
    return False
