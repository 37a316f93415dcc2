"""Finds, in the background, the episodes behind the distribution at the cursor, and plays them."""

from dataclasses import replace

from PySide6.QtCore import QObject, QTimer, Signal

from jdrl_gui.analysis.deciding.paired_episodes import Outcome, PairedEpisodes
from jdrl_gui.analysis.deciding.traits import Region, Traits, arriving_traits
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.plots.choices import Why
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.state.playback import Playback
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream

_REST_MS = 90
_SHORTEST_SECONDS, _LONGEST_SECONDS, _SLOWEST_RATE = 4.0, 30.0, 1.5


class Explainer(QObject):
    changed = Signal()
    scrubbed = Signal()
    """Only the step has changed."""

    def __init__(self, pointer: Pointer, parent: QObject) -> None:
        super().__init__(parent)
        self.why = Why()
        self.replaying, self.reading = Stream(self), Stream(self)
        self.playback = Playback(self)
        self._pointer, self._on = pointer, False
        self._subject: tuple[object, ...] = ()
        self._replayed: TrueLaw | None = None
        self._read: TrueLaw | None = None
        self._level: float | None = None
        self._position, self._plays_on_arrival = 0.0, False
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._rest.timeout.connect(self._catch_up)
        self.replaying.arrived.connect(self._show_episodes)
        self.reading.arrived.connect(self._show_traits)
        self.playback.ticked.connect(self._play_on)

    @property
    def busy(self) -> bool:
        return self.replaying.busy or self.reading.busy or self._rest.isActive()

    def set_on(self, on: bool) -> None:
        if on != self._on:
            self._on = on
            self._forget()

    def explained(self, focus: Focus) -> Focus:
        """With all that has been found for it. `changed` says when to ask again."""
        policy = self._pointer.truths[0].policy
        subject = (
            focus.snapshot.setup,
            policy,
            state_key(focus.state),
            focus.problem.horizon,
            focus.drawn_start,
            focus.pair,
        )
        if subject[1:] != self._subject[1:] or subject[0] is not self._subject[0]:
            self._forget()
            self._subject = subject
        if focus.risk.level != self._level and not self.why.region:  # it sets the first box
            self._level, self._read = focus.risk.level, None
        if self._on and focus.truth and {self._replayed, self._read} != {focus.truth}:
            self._rest.start()
        return replace(focus, why=self.why)

    def for_export(self, focus: Focus) -> Focus:
        """The whole of the episodes, unless the scrubber has been left within them."""
        why = self.why if self._on else Why()
        within = why.episodes and 0 < (why.step or 0) < why.episodes.length
        held = within and not self.playback.playing
        return replace(focus, why=why if held else why._replace(step=None))

    def choose(self, outcome: Outcome) -> None:
        self.why, self._plays_on_arrival = self.why._replace(outcome=outcome), True
        self.playback.set_playing(False)
        self._replay()

    def select(self, region: Region | None) -> None:
        self.why = self.why._replace(region=region, traits=None)
        self._start_reading()
        self.changed.emit()

    def go_to(self, step: float) -> None:
        self.playback.set_playing(False)
        self._move_to(step)

    def play_or_pause(self) -> None:
        if episodes := self.why.episodes:
            if not self.playback.playing and (self.why.step or 0) in (0, episodes.length):
                self._move_to(0)
            self.playback.set_playing(not self.playback.playing)

    def _forget(self) -> None:
        """A point or a box belongs to the distribution that it was picked on."""
        self._rest.stop()
        self.replaying.cancel()
        self.reading.cancel()
        self.playback.set_playing(False)
        self.why = Why(self.why.outcome) if isinstance(self.why.outcome, str) else Why()
        self._replayed = self._read = None
        self._plays_on_arrival = False

    def _catch_up(self) -> None:
        """The first distribution is replayed at once, and then only the sharpest."""
        focus, final = self._pointer.focus, not self._pointer.truths[0].busy
        if focus is None or self._usable() is None:
            return
        if not isinstance(self.why.outcome, str):
            self._replayed = focus.truth
        elif self._replayed is None or (final and self._replayed is not focus.truth):
            self._replay()
        if not final:
            self._rest.start()
        elif self._read is not focus.truth:
            self._start_reading()

    def _usable(self) -> Focus | None:
        focus = self._pointer.focus
        usable = focus and not focus.is_terminal and focus.pair[0] != focus.pair[1]
        return focus if usable and focus and focus.truth and focus.truth.horizon != 0 else None

    def _replay(self) -> None:
        if (focus := self._usable()) and (law := focus.truth):
            self._replayed, asked = law, (law, focus.state, focus.pair, self.why.outcome)
            self.replaying.start(lambda: [PairedEpisodes.behind(focus.own_truth, *asked)])

    def _start_reading(self) -> None:
        if (focus := self._usable()) and (law := focus.truth):
            self._read = law
            if law.is_hindsight:
                return
            region = replace(focus, why=self.why).region
            asked = focus.problem, law, focus.state, focus.pair, region
            self.reading.start(lambda: arriving_traits(*asked))

    def _show_episodes(self, episodes: PairedEpisodes) -> None:
        self._plays_on_arrival |= self.playback.playing
        if (shown := self.why.episodes) and shown.point == episodes.point and self.playback.playing:
            self.why = self.why._replace(episodes=replace(shown, chance=episodes.chance))
            self._plays_on_arrival = False  # the distribution has only sharpened
            self.changed.emit()
            return
        whole = episodes.length if episodes.env.presentation.grid else None
        self.why = self.why._replace(episodes=episodes, step=0 if self._plays_on_arrival else whole)
        self._position = 0.0
        self.playback.set_playing(self._plays_on_arrival)
        self._plays_on_arrival = False
        self.changed.emit()

    def _show_traits(self, traits: Traits) -> None:
        self.why = self.why._replace(traits=traits)
        self.changed.emit()

    def _play_on(self, seconds: float) -> None:
        if episodes := self.why.episodes:
            rate = min(episodes.env.presentation.frame_rate, episodes.length / _SHORTEST_SECONDS)
            rate = max(rate, episodes.length / _LONGEST_SECONDS, _SLOWEST_RATE)
            self._move_to(self._position + seconds * rate)
            if self._position >= episodes.length:
                self.playback.set_playing(False)

    def _move_to(self, position: float) -> None:
        if episodes := self.why.episodes:
            self._position = min(max(position, 0), episodes.length)
            if int(self._position) != self.why.step:
                self.why = self.why._replace(step=int(self._position))
                self.scrubbed.emit()
