"""Starts `improve` on the policy that is on screen, from any mistakes that a review has found."""

from collections.abc import Callable
from functools import partial

from jdrl_gui.analysis.improvement import improvement_request
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.improvement import outcome_of
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.controllers.arranging import Arranging
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts


class Improving(Controller):
    def __init__(
        self, parts: Parts, arranging: Arranging, train: Callable[[Setup], object]
    ) -> None:
        super().__init__(parts)
        self._arranging, self._train = arranging, train
        parts.commands.improve.triggered.connect(lambda: self.start("mean"))
        parts.commands.improve_cvar.triggered.connect(lambda: self._ask_for_level())
        parts.session.files.arriving.connect(self._show_changes)

    def start(self, objective: str) -> None:
        if self._pointer.newest is None:
            return
        review, own = self._session.reviewing.review, {"settings": {"objective": objective}}
        try:
            request, inputs = improvement_request(self._pointer.run, own, review)
        except JdrlError as error:
            self._run.failed.emit(str(error))
            return
        training = self._session.training
        self._session.reviewing.stop()
        training.once_stopped(partial(training.prepare, request, inputs, self._begin))

    def _begin(self, setup: Setup) -> None:
        self._run.adopted.emit(setup)
        self._train(setup)

    def _show_changes(self, snapshot: Snapshot) -> None:
        """It comes first, so a saved review or `--workspace` can still choose another workspace."""
        if outcome_of(snapshot):
            self._arranging.turn_to("train")

    def _ask_for_level(self) -> None:
        prompts.ask_for_text(
            self._window,
            "Improve the worst episodes",
            "Improve the mean return of the worst episodes (the CVaR). Which fraction of the "
            "episodes should count as the worst?",
            lambda level: self.start(f"cvar:{level}"),
            "0.1",
        )
