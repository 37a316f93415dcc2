"""Which of the episodes behind the distribution at the cursor are watched, and how far they are."""

from dataclasses import replace

from PySide6.QtCore import QObject, Signal

from jdrl_gui.analysis.deciding.paired_episodes import Outcome, PairedEpisodes
from jdrl_gui.analysis.deciding.traits import Region
from jdrl_gui.plots.choices import Why
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.views.outcomes import episodes_query
from jdrl_gui.plots.views.reviewing.chosen import mistake_of
from jdrl_gui.plots.views.reviewing.replay import replay_query
from jdrl_gui.ui.state.playback import Playback

_SHORTEST_SECONDS, _LONGEST_SECONDS, _SLOWEST_RATE = 4.0, 30.0, 1.5


class Explainer(QObject):
    changed = Signal()
    scrubbed = Signal()
    """Only the step has changed."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.why = Why()
        self.episodes: PairedEpisodes | None = None
        self.playback = Playback(self)
        self._subject: object = None
        self._position, self._plays_on_arrival = 0.0, False
        self.playback.ticked.connect(self._play_on)

    def asking(self, focus: Focus) -> Focus:
        """With the choices. A point or a box belongs to the distribution that it was picked on."""
        if (subject := (focus.returns_query.subject, focus.pair)) != self._subject:
            self._subject, self._plays_on_arrival = subject, False
            self.why = Why(self.why.outcome) if isinstance(self.why.outcome, str) else Why()
        return replace(focus, why=self.why)

    def playing(self, focus: Focus) -> Focus:
        """At the step that has been reached in the episodes that it has."""
        before, found = self.episodes, self._found(focus)
        self.episodes = found
        # An estimate that is only refined gives the same episodes again.
        if found is not before and not (found and before and found.point == before.point):
            plays = bool(found) and (self._plays_on_arrival or self.playback.playing)
            whole = found.length if found and found.env.presentation.grid else None
            self.why, self._position = self.why._replace(step=0 if plays else whole), 0.0
            self._plays_on_arrival &= not plays
            self.playback.set_playing(plays)
        return replace(focus, why=self.why)

    def for_export(self, focus: Focus) -> Focus:
        """The whole of the episodes, unless the scrubber has been left within them."""
        within = self.episodes and 0 < (self.why.step or 0) < self.episodes.length
        held = within and not self.playback.playing
        return replace(focus, why=self.why if held else self.why._replace(step=None))

    def choose(self, outcome: Outcome) -> None:
        self.why, self.episodes = self.why._replace(outcome=outcome), None
        self._plays_on_arrival = True
        self.playback.set_playing(False)
        self.changed.emit()

    def select(self, region: Region | None) -> None:
        self.why = self.why._replace(region=region)
        self.changed.emit()

    def go_to(self, step: float) -> None:
        self.playback.set_playing(False)
        self._move_to(step)

    def play_or_pause(self) -> None:
        if episodes := self.episodes:
            if not self.playback.playing and (self.why.step or 0) in (0, episodes.length):
                self._move_to(0)
            self.playback.set_playing(not self.playback.playing)

    def _found(self, focus: Focus) -> PairedEpisodes | None:
        return focus.value(episodes_query(focus))

    def _play_on(self, seconds: float) -> None:
        if episodes := self.episodes:
            rate = min(episodes.env.presentation.frame_rate, episodes.length / _SHORTEST_SECONDS)
            rate = max(rate, episodes.length / _LONGEST_SECONDS, _SLOWEST_RATE)
            self._move_to(self._position + seconds * rate)
            if self._position >= episodes.length:
                self.playback.set_playing(False)

    def _move_to(self, position: float) -> None:
        if episodes := self.episodes:
            self._position = min(max(position, 0), episodes.length)
            if int(self._position) != self.why.step:
                self.why = self.why._replace(step=int(self._position))
                # Slow pictures have to be asked for, which takes a new focus.
                (self.changed if episodes.env.presentation.slow else self.scrubbed).emit()


class Replayer(Explainer):
    """The same for a review's mistake and its fix. Its own steps count from the mistake."""

    def following(self, focus: Focus) -> Focus:
        return self.placed(self.playing(focus))

    def placed(self, focus: Focus) -> Focus:
        """At its step, counted from the episode's start as the view wants."""
        first = mistake_of(focus).step if replay_query(focus) else 0
        return replace(focus, why=Why(step=first + (self.why.step or 0)))

    def for_export(self, focus: Focus) -> Focus:
        whole = super().for_export(focus)
        return whole if whole.why.step is None else self.placed(focus)

    def _found(self, focus: Focus) -> PairedEpisodes | None:
        return focus.value(replay_query(focus))
