"""Changes which returns are estimated: the candidates, the noise, or those of the critic."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtGui import QAction

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.controllers.arranging import Arranging
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.controllers.reviewing import Reviewer
from jdrl_gui.ui.docks.views import Views
from jdrl_gui.ui.painting.lines import tip

_OFFERED_NOISE = 0.1


class Question(NamedTuple):
    """As the flags of `jdrl app` give it."""

    state: str | None = None
    candidates: Sequence[str] = ()
    hold: int = 1
    action_noise: float = 0.0
    observation_noise: float = 0.0
    critic: bool = False
    hold_others: bool = False
    episode: int | None = None
    """A seed."""


class Questioning(Controller):
    def __init__(self, parts: Parts, views: Views, arranging: Arranging) -> None:
        super().__init__(parts)
        pointer, _, commands, _ = parts
        self._views, self._arranging = views, arranging
        commands.move_candidate.triggered.connect(lambda: self._go_to_sliders())
        commands.add_noise.triggered.connect(
            lambda: pointer.branching.change(action_noise=_OFFERED_NOISE)
        )
        commands.for_critic.triggered.connect(pointer.viewpoint.set_for_critic)
        self._tips = {
            each: each.toolTip()
            for each in (commands.move_candidate, commands.add_noise, commands.for_critic)
        }
        for action in self._tips:
            action.setEnabled(False)
        self._noise_refused: tuple[object, str] = None, ""
        pointer.changed.connect(self._enable)

    def ask_on_arrival(self, question: Question, step: int | None, reviewer: Reviewer) -> None:
        """Of the first run to be shown, at that `step` if one is given."""

        def ask() -> None:
            self.ask(question)

        def arrive(focus: Focus) -> None:
            if step in (None, focus.snapshot.step):
                self._pointer.changed.disconnect(arrive)
                QTimer.singleShot(0, self, lambda: reviewer.open_seed(question.episode, ask))

        self._pointer.changed.connect(arrive)

    def ask(self, question: Question) -> None:
        """Of the run on screen. What is refused goes to the banner."""
        state, candidates, hold, action_noise, observation_noise, critic, hold_others = question[:7]
        pointer = self._pointer
        try:
            pointer.branching.change(
                candidates=candidates,
                hold=hold,
                hold_others=hold_others,
                action_noise=action_noise,
                observation_noise=observation_noise,
            )
            if state is not None:
                pointer.cursor.pin_text(self._run.bookmarks.get(state, state))
            if critic:
                _ = pointer.snapshot.for_critic  # which says why, if there is none
                pointer.viewpoint.set_for_critic(True)
        except JdrlError as error:
            self._run.failed.emit(str(error))

    def take_offer(self, offer: str) -> None:
        """One that a badge makes."""
        if offer == "stored":
            self._commands.stored_episode.trigger()
            return
        if offer == "rollouts":
            self._commands.rollouts.setChecked(True)
            return
        if offer in ("reviewed", "own"):
            self._pointer.set_comparison(None)
            self._pointer.viewpoint.set_for_critic(False)
            self._pointer.viewpoint.set_as_reviewed(offer == "reviewed")
            return
        if offer != "critic":
            commands = self._commands
            (commands.add_noise if offer == "noise" else commands.hold_and_noise).trigger()
            return
        self._pointer.set_comparison(None)
        self._pointer.branching.change(hold=1, action_noise=0.0, observation_noise=0.0)
        self._arranging.turn_to("check")
        self._pointer.viewpoint.set_for_critic(True)

    def _go_to_sliders(self) -> None:
        self._arranging.reveal("explore", "actions")
        self._views.actions.take_keyboard()

    def _enable(self, focus: Focus) -> None:
        commands, setup = self._commands, focus.snapshot.setup
        if self._noise_refused[0] is not setup:
            refusal = self._pointer.branching.refusal(action_noise=_OFFERED_NOISE)
            self._noise_refused = setup, refusal
        listed = "Candidates are for actions that cannot be listed, such as continuous ones."
        if focus.problem.branches:
            listed = "This run compares whole policies, so it has no first action to choose."
        self._offer(commands.move_candidate, listed if focus.first_actions is None else "")
        self._offer(commands.add_noise, self._noise_refused[1])
        self._offer(commands.for_critic, self._pointer.why_no_critic)
        commands.for_critic.setChecked(setup.is_for_critic)

    def _offer(self, action: QAction, refusal: str) -> None:
        action.setEnabled(not refusal)
        action.setToolTip(tip(self._tips[action], refusal) if refusal else self._tips[action])
