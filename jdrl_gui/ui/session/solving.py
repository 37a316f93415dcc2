"""Answers that need no training: an exact solution, and variants of the run on screen."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from PySide6.QtCore import QObject

from jdrl_gui.base.errors import TooLarge
from jdrl_gui.plots.framing import warmed
from jdrl_gui.runs.edits import with_settings
from jdrl_gui.runs.inputs import Inputs
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.training import completed
from jdrl_gui.runs.variants import recoupled
from jdrl_gui.ui.session.current_run import CurrentRun
from jdrl_gui.ui.session.training import TrainingControl
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream, Work


class Solving(QObject):
    def __init__(self, pointer: Pointer, run: CurrentRun, training: TrainingControl) -> None:
        super().__init__(run)
        self._pointer, self._run, self._training = pointer, run, training
        self._retuned: tuple[Setup, dict[str, Any]] | None = None
        self._varying = False
        self.solver = Stream(self)
        self.solver.arrived.connect(self._show_solution)
        training.starting.connect(self.solver.cancel)
        run.replaced.connect(lambda: self.solver.cancel() if self._varying else None)

    def solve(self, request: Mapping[str, Any], inputs: Inputs, variant: bool = False) -> None:
        self.solve_for(lambda: (request, inputs), variant)

    def solve_for(
        self, ask: Callable[[], tuple[Mapping[str, Any], Inputs]], variant: bool = False
    ) -> None:
        """Show an answer that needs no training, sampling what is too large to solve.

        A `variant` of the one on screen keeps the cursor.
        """

        def work() -> list[tuple[Snapshot, bool]]:
            request, inputs = ask()
            try:
                snapshot = completed(prepare(request, inputs))
            except TooLarge:
                if request.get("agent") != "jipe":
                    raise
                snapshot = completed(prepare({**request, "agent": "monte-carlo"}, inputs))
            return [(warmed(snapshot), variant)]

        self._retuned = None
        self._start_solver("Solving…", work, variant)

    def recouple(self, coupling: str | None, horizon: str | None = None) -> None:
        focus = self._pointer.focus
        assert focus is not None
        true, snapshot = focus.showing == "true", self._pointer.snapshot
        self._start_solver(
            "Solving…", lambda: [(warmed(recoupled(snapshot, coupling, true, horizon)), True)]
        )

    def retune(self, values: Mapping[str, Any]) -> None:
        """Run the study on screen again with other settings."""
        assert self._pointer.focus is not None
        shown = self._pointer.focus.snapshot.setup
        # The run on screen may be only the preview of an earlier change.
        base, earlier = self._retuned if self.solver.busy and self._retuned else (shown, {})
        self._retuned = base, (changes := {**earlier, **values})

        def work() -> Iterator[tuple[Snapshot, bool]]:
            setups = [prepare(each, Inputs(base.inputs)) for each in with_settings(base, changes)]
            return ((completed(each), True) for each in setups)

        self._start_solver("Running the learners again…", work)

    def travel_in_edits(self, back: bool) -> None:
        self.solver.cancel()
        self._run.noted.emit("")
        (self._run.edits.undo if back else self._run.edits.redo)()

    def _start_solver(self, news: str, work: Work, variant: bool = True) -> None:
        if variant and self._training.trainer:  # whose run has the screen, or is about to
            self._run.noted.emit("Stop training before you change this run.")
            return
        self._varying = variant
        self._run.noted.emit(news)
        self.solver.start(work)

    def _show_solution(self, solved: tuple[Snapshot, bool]) -> None:
        self._training.once_stopped(lambda: self._replace_by_solution(*solved))

    def _replace_by_solution(self, snapshot: Snapshot, variant: bool) -> None:
        if variant and (before := self._pointer.newest):
            self._run.show_variant(before, snapshot)
        else:
            self._run.show(snapshot)
            self._run.warn_once(snapshot.setup)
        took = f", in {snapshot.step:,} {snapshot.setup.kind.unit}s" if snapshot.step else ""
        read = "" if variant else snapshot.setup.understood
        self._run.noted.emit(f"Done{took}. {read or 'To keep the result, choose File → Save.'}")
