"""Plays the agent on screen in the background, to see whether it reaches its training log."""

from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.origins import Lineage
from jdrl_gui.runs.shortfall import check_against_log, has_a_log
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.workers.stream import Stream


class LogCheck(Controller):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self.stream = Stream(self)
        self._checked: Lineage | None = None
        self.stream.arrived.connect(self._tell)
        self.stream.failed.connect(self._run.failed)
        self._pointer.changed.connect(self._consider)

    def _consider(self, focus: Focus) -> None:
        setup = (focus.latest or focus.snapshot).setup
        if setup.lineage is self._checked:
            return
        self.stream.cancel()
        # The first estimate must not wait for it.
        if has_a_log(setup) and not (focus.awaits_truth and self._pointer.answers.busy):
            self._checked = setup.lineage
            self.stream.start(lambda: [check_against_log(setup)])

    def _tell(self, shortfall: str) -> None:
        if shortfall:
            self._run.warned.emit(shortfall)
            self._pointer.answers.changed.emit()  # for its badge
