"""Moves the cursor between a run's saved steps, and follows a run that another process trains."""

from functools import lru_cache

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.agent_folders.models import BEST
from jdrl_gui.runs.checkpoint import read_checkpoint
from jdrl_gui.runs.curves import merits
from jdrl_gui.runs.folders import best_step
from jdrl_gui.runs.history import at_step, steps_of
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import checkpoint_path
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.controls import (
    Entry,
    row,
    tool_button,
)
from jdrl_gui.ui.panels.track import Track
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream

_LOOK_EVERY_MS = 1000
_STEPS_KEPT = 16
_NO_HISTORY = "This run has only one training step saved. A run folder holds the earlier ones."


class Timeline(QWidget):
    def __init__(self, pointer: Pointer, session: Session, commands: Commands) -> None:
        super().__init__()
        self._pointer, self._session, self._run = pointer, session, session.run
        self._wanted: int | None = None
        self._kept_step = lru_cache(_STEPS_KEPT)(at_step)
        """A model that is gone back to keeps the estimates that were sampled for it."""
        session.run.replaced.connect(self._kept_step.cache_clear)
        self._loader, self._follower = Stream(self), Stream(self)
        self.entry = Entry("Type a training step and press Enter to see the agent at that step", 86)
        self.track, self._latest = Track(), tool_button(commands.latest)
        label = style.plain_label("Training step", "quiet")
        self.setLayout(row(label, self.track, self.entry, self._latest))

        self.track.chosen.connect(self.go_to)
        self.track.moved.connect(self._move)
        self.entry.returnPressed.connect(self._go_to_typed)
        commands.type_step.triggered.connect(self.entry.edit)
        commands.earlier.triggered.connect(lambda: self._move(-1))
        commands.later.triggered.connect(lambda: self._move(1))
        commands.first.triggered.connect(lambda: self.go_to(0))
        commands.best.triggered.connect(self._go_to_best)
        commands.latest.triggered.connect(self._go_to_latest)
        pointer.changed.connect(self._show_focus)
        for stream in (self._loader, self._follower):
            stream.failed.connect(session.run.failed)
        self._loader.arrived.connect(self._arrive)
        self._follower.arrived.connect(self._follow)
        watch = QTimer(self, interval=_LOOK_EVERY_MS)
        watch.timeout.connect(self._look_for_news)
        watch.start()

    @property
    def loading(self) -> bool:
        return self._loader.busy

    def go_to(self, step: float) -> None:
        """The nearest saved step, or the newest step if that is nearer."""
        folder, newest = self._run.folder, self._pointer.newest
        if newest is None or not (folder or newest.setup.lineage.models):
            self._run.noted.emit(_NO_HISTORY)
            return
        nearest = min(self._steps(), key=lambda each: abs(each - step))
        if nearest == newest.step:
            self._go_to_latest()
        elif nearest != self._wanted:
            self._wanted = nearest
            read = at_step if folder else self._kept_step
            self._loader.start(lambda: [(newest.setup, read(newest, folder, nearest))])

    def _steps(self) -> list[int]:
        newest = self._pointer.newest
        return steps_of(newest, self._run.folder) if newest else [0]

    def _move(self, direction: int) -> None:
        if focus := self._pointer.focus:
            here = focus.snapshot.step if self._wanted is None else self._wanted
            beyond = [step for step in self._steps() if (step - here) * direction > 0]
            self.go_to(min(beyond, key=lambda step: abs(step - here), default=here))

    def _go_to_best(self) -> None:
        if newest := self._pointer.newest:
            named = [x for x, model in newest.setup.lineage.models.items() if model.name == BEST]
            self.go_to(best_step(named or self._steps(), newest.curves, merits(newest)))

    def _go_to_latest(self) -> None:
        self._wanted = None
        self._loader.cancel()
        self._pointer.show_earlier(None)

    def _go_to_typed(self) -> None:
        digits = self.entry.text().replace(",", "").replace(" ", "")
        if not digits.isdecimal() or len(digits) > 15:
            self._run.noted.emit(f"'{self.entry.text()}' is not a step. Type a whole number.")
            return
        self.entry.clearFocus()
        self._run.noted.emit(
            ""
            if int(digits) in self._steps()
            else "That step was not saved, so this is the nearest."
        )
        self.go_to(int(digits))

    def _show_focus(self, focus: Focus) -> None:
        if focus.latest is None and not self._loader.busy:
            self._wanted = None
        shown = episode.run if (episode := self._pointer.episode) else focus.snapshot
        self.entry.show_text(f"{shown.step:,}")
        self._latest.setEnabled(focus.latest is not None)
        run = focus.latest or shown
        growing = self._session.trainer or self._run.followed
        total = run.setup.settings.steps if growing and not run.setup.kind.iterates else run.step
        saved = run.checkpoint_steps if self._run.folder else tuple(run.setup.lineage.models)
        self.track.display(shown.step, run.step, total, saved)
        self.setEnabled(bool(run.setup.lineage.models) or run.setup.kind.trains)

    def _arrive(self, found: tuple[Setup, Snapshot]) -> None:
        if self._pointer.newest and self._pointer.newest.setup is found[0]:
            self._pointer.show_earlier(found[1])

    def _look_for_news(self) -> None:
        folder, newest = self._run.followed, self._pointer.newest
        if folder is None or newest is None or self._follower.busy:
            return
        if (last := self._steps()[-1]) > newest.step:
            path = checkpoint_path(folder, last)
            self._follower.start(lambda: [read_checkpoint(path, newest.setup)])

    def _follow(self, snapshot: Snapshot) -> None:
        if self._is_of_this_run(snapshot):
            self._pointer.show_snapshot(snapshot)
            self._run.noted.emit(f"New checkpoints are shown as they arrive in {self._run.folder}")

    def _is_of_this_run(self, snapshot: Snapshot) -> bool:
        return self._pointer.newest is not None and self._pointer.newest.setup is snapshot.setup
