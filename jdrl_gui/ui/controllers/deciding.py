"""Shows why an outcome came about, and changes the coupling, the caution or the rivals."""

from functools import partial
from pathlib import Path

from jdrl_gui.analysis.deciding.paired_episodes import Outcome
from jdrl_gui.analysis.deciding.traits import Region
from jdrl_gui.runs.preparing import horizon_of
from jdrl_gui.runs.variants import with_level, with_rivals
from jdrl_gui.ui.commands import tick
from jdrl_gui.ui.controllers.arranging import Arranging
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.docks.views import Views
from jdrl_gui.ui.state.cursor import Target


class Deciding(Controller):
    def __init__(self, parts: Parts, views: Views, arranging: Arranging) -> None:
        super().__init__(parts)
        pointer, session, commands, window = parts
        self._views, self._arranging, explainer = views, arranging, pointer.explainer
        for card in (views.joint, views.true):
            card.picked.connect(self.watch)
            card.selected.connect(self.select)
        views.frontier.chosen.connect(self._plan_for)
        commands.see_why.triggered.connect(lambda: self.watch(explainer.why.outcome))
        commands.outcomes.triggered.connect(lambda action: self.watch(action.data()))
        commands.play_pair.triggered.connect(explainer.play_or_pause)
        commands.couplings.triggered.connect(lambda action: self._recouple(action.data(), None))
        commands.horizons.triggered.connect(lambda action: self._recouple(None, action.data()))
        commands.versus_menu.aboutToShow.connect(self._list_rivals)
        self._ask_for_rival = partial(prompts.ask_to_open, window, "a policy", self.play_against)
        explainer.playback.toggled.connect(lambda: commands.show_pair(explainer.playback.playing))
        session.training.changed.connect(self._enable)
        pointer.changed.connect(self._enable)

    def watch(self, outcome: Outcome) -> None:
        self._ask_why("pair", "region")
        self._pointer.explainer.choose(outcome)

    def select(self, region: Region) -> None:
        self._ask_why("region", "pair")
        self._pointer.explainer.select(region)

    def play_against(self, rival: str | Path) -> None:
        if self._pointer.focus:
            own, folder = self._pointer.snapshot, self._run.folder
            self._session.solving.solve_for(lambda: with_rivals(own, [str(rival)], folder))
            if self._arranging.workspace in ("train", "check"):  # neither has anything to ask of it
                self._arranging.turn_to("explore")

    def _ask_why(self, *views: str) -> None:
        focus, pointer = self._pointer.focus, self._pointer
        if focus and pointer.playback.playing and not pointer.cursor.pinned:
            pointer.cursor.pin(Target(focus.state, focus.episode_index))
        self._arranging.reveal("decide", *views)

    def _plan_for(self, level: float) -> None:
        if (focus := self._pointer.focus) and self._session.trainer is None:
            same_entries = focus.snapshot.setup.problem.per_action
            self._session.solving.solve(
                *with_level(focus.snapshot.setup, level), variant=same_entries
            )

    def _recouple(self, coupling: str | None, horizon: str | None) -> None:
        self._session.solving.recouple(coupling, horizon)
        self._enable()

    def _enable(self) -> None:
        """No variant may replace a run that is being trained."""
        commands, focus, idle = self._commands, self._pointer.focus, self._session.trainer is None
        paired = bool(focus and len(focus.actions) > 1)
        commands.outcomes.setEnabled(paired)
        commands.see_why.setEnabled(paired)
        commands.couplings.setEnabled(idle and paired)
        setup = focus.snapshot.setup if focus else None
        for_critic = bool(setup and setup.is_for_critic)  # which sets the horizon
        commands.horizons.setEnabled(bool(idle and focus and not for_critic))
        self._views.frontier.level.setEnabled(idle)
        tick(commands.outcomes, self._pointer.explainer.why.outcome)
        horizon = setup and horizon_of(setup.settings, setup.kind)
        tick(commands.horizons, "unlimited" if for_critic else horizon)
        tick(commands.couplings, setup and setup.settings.coupling)

    def _list_rivals(self) -> None:
        menu, focus = self._commands.versus_menu, self._pointer.focus
        menu.clear()
        if focus is None:
            return
        env = focus.snapshot.simulator.plain
        offered = {
            "optimal": env.table,
            f"cvar:{focus.risk.level:g}": env.table and not env.table.reward_noise.any(),
            "default": env.default_policy,
            "uniform": True,
        }
        for name in filter(offered.get, offered):
            menu.addAction(f"The {name} policy", partial(self.play_against, name))
        menu.addAction("From a file…", self._ask_for_rival)
