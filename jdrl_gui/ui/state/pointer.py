"""Gathers a step of the run, the cursor and the viewpoint into the one focus that views draw."""

import math
import time
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from jdrl_gui.analysis.action_gaps import opening_step
from jdrl_gui.analysis.check import Check
from jdrl_gui.analysis.comparison import Comparison, same_lanes
from jdrl_gui.analysis.pairs import leading_pair
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.plots.focus import Focus, find_pair, usable_pair, usual_showing
from jdrl_gui.plots.framing import overview, settled
from jdrl_gui.plots.limits import Framing
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.state.cursor import Cursor, Target, episode_step
from jdrl_gui.ui.state.playback import Playback
from jdrl_gui.ui.state.surveyor import Surveyor
from jdrl_gui.ui.state.truths import Truths
from jdrl_gui.ui.state.viewpoint import Viewpoint

_REST_AT_END_SECONDS = 0.25


class Pointer(QObject):
    """Any change is gathered into one new `focus`, which `changed` then carries to every view."""

    changed = Signal(Focus)
    stirred = Signal()

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._screen = parent.screen
        self.focus: Focus | None = None
        self.newest: Snapshot | None = None
        self.stirred_at = -math.inf
        """When the hand last moved over a view of the states."""
        self._refresh = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._published_at = -math.inf
        self._refresh.timeout.connect(self._publish)
        self.viewpoint = Viewpoint(lambda: self.focus, self._redraw_soon)
        self.cursor = Cursor(lambda: self.focus, self._redraw_soon, self.viewpoint)
        self.playback = Playback(self)
        self.playback.ticked.connect(self._play_on)
        self.playback.toggled.connect(self._redraw_soon)
        self.truths = Truths(self), Truths(self)
        """The run's, and the comparison's."""
        for each in self.truths:
            each.sharpened.connect(self._redraw_soon)
        self.surveyor = Surveyor(
            lambda: bool(self.focus and self.focus.awaits_truth and self.truths[0].busy), self
        )
        self.surveyor.advanced.connect(self._redraw_soon)
        self._check: tuple[Focus, Check] | None = None
        self._comparison: Comparison | None = None
        self._showing_earlier = False
        self._pair = (0, 1)

    def hover(self, target: Target | None) -> None:
        self.stirred_at = time.monotonic()
        self.stirred.emit()
        self.cursor.hover(target)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        """Within one run the cursor stays put, and an episode in use is kept until it is over."""
        previous, self.newest, cursor = self.newest, snapshot, self.cursor
        on_a_step = any(
            each and each.episode_index is not None for each in (cursor.hovered, cursor.pinned)
        )
        if previous is None or previous.setup is not snapshot.setup:
            self._begin_run(snapshot)
        elif self._showing_earlier:
            self._redraw_soon()
        elif on_a_step or (self.playback.playing and not cursor.chosen):
            self._show(replace(snapshot, episode=self._snapshot.episode))
        else:
            self._show(snapshot)

    def show_variant(self, snapshot: Snapshot) -> None:
        """Another run with the same states and actions, under the same cursor."""
        before, cursor, other = self._snapshot, self.cursor, self._comparison
        self.newest, self._showing_earlier = snapshot, False
        if other and not (
            other.snapshot.setup.settings.env_args == snapshot.setup.settings.env_args
            and same_lanes(snapshot, other.snapshot)
        ):
            self._comparison = None
        if snapshot.episode is not before.episode:
            if self.focus and not cursor.pinned and cursor.position:
                cursor.pinned = Target(self.focus.state)
            cursor.pinned, cursor.hovered = (
                each and Target(before.simulator.places(each.state))
                for each in (cursor.pinned, cursor.hovered)
            )
        self.viewpoint.suit(snapshot)
        self._show(snapshot)

    def show_earlier(self, snapshot: Snapshot | None) -> None:
        """An earlier step of this run at the same state, or with None the newest again."""
        if self.focus is None or self.newest is None or not (snapshot or self._showing_earlier):
            return
        here = self.cursor.pinned or Target(self.focus.state)
        self.cursor.pinned, self.cursor.hovered, self._check = Target(here.state), None, None
        self._showing_earlier = snapshot is not None
        self._show(snapshot or self.newest)

    def set_comparison(self, comparison: Comparison | None, own: Snapshot | None = None) -> None:
        """It is dropped if the run that it was made for, `own`, has left the screen."""
        if own is None or (self.newest and own.setup is self.newest.setup):
            self._comparison = comparison
            self._redraw_soon()

    def set_check(self, check: tuple[Focus, Check] | None) -> None:
        """The truth at a focus, which is shown whenever the cursor is at that state of that run."""
        self._check = check
        self._redraw_soon()

    def _begin_run(self, snapshot: Snapshot) -> None:
        self.cursor.hovered = self.cursor.pinned = self._check = self._comparison = None
        self.cursor.position, self.cursor.pair, self._pair = 0.0, None, find_pair(snapshot, None)
        self._showing_earlier = False
        self.viewpoint.begin_run(snapshot)
        self.playback.set_playing(False)
        self._show(snapshot, opening_step(snapshot) if snapshot.step else 0)

    def _show(self, snapshot: Snapshot, position: float = 0.0) -> None:
        if not self.focus or snapshot.episode is not self.focus.snapshot.episode:
            self.cursor.position = position
        self._snapshot = snapshot
        self._publish()

    def _play_on(self, seconds: float) -> None:
        if (cursor := self.cursor).chosen or self.newest is None:
            return
        rate, before = self._snapshot.simulator.presentation.frame_rate, int(cursor.position)
        cursor.position += seconds * rate
        if cursor.position >= len(self._snapshot.episode.states) + _REST_AT_END_SECONDS * rate:
            cursor.position = 0.0
            self._show(self.newest)
        elif int(cursor.position) != before:
            self._redraw_soon()

    def _redraw_soon(self) -> None:
        """At once, unless the screen has yet to show the last focus."""
        if not self._refresh.isActive():
            due = self._published_at + 1 / (self._screen().refreshRate() or 60)
            self._refresh.start(math.ceil(1000 * max(due - time.monotonic(), 0)))

    @property
    def pending(self) -> bool:
        """A change has yet to reach the views."""
        return self._refresh.isActive()

    def _publish(self) -> None:
        self._refresh.stop()
        self._published_at = time.monotonic()
        if self.newest is None:
            return
        viewpoint, started = self.viewpoint, time.thread_time()
        snapshot = self._snapshot = self.surveyor.filled(self._snapshot, viewpoint.plane)
        target = self.cursor.chosen or episode_step(snapshot, int(self.cursor.position))
        drawn = bool(snapshot.start_truth and not self.cursor.chosen and not self.playback.playing)
        if drawn:
            target = Target(snapshot.episode.states[0])
        law, check = snapshot.law(target.state), None
        if self._check and self._check[0].snapshot.setup is snapshot.setup:
            checked = self._check[0]
            here = checked.drawn_start == drawn and same_state(checked.state, target.state)
            left = snapshot.setup.problem.at(target.state, target.episode_index).horizon
            here = here and checked.problem.horizon == left
            check = self._check[1] if here else None
        critical = target.critical and self.cursor.pair is None and not snapshot.setup.kind.samples
        pair = (
            leading_pair(snapshot, law, target.state, furthest=True)
            if critical
            else self.cursor.pair or self._pair
        )
        focus = Focus(
            snapshot,
            target.state,
            law,
            usable_pair(pair, snapshot.problem.available(target.state[None])[0]),
            Framing((0, 1), (0, 1)),
            target.episode_index,
            viewpoint.plane,
            viewpoint.camera,
            viewpoint.risk,
            check,
            comparison=self._comparison,
            colour=viewpoint.colour,
            latest=self.newest if self._showing_earlier else None,
            showing=viewpoint.showing,
            drawn_start=drawn,
            listing=viewpoint.listing,
            pair_follows=self.cursor.pair is None and not critical,
            passing=bool(self.cursor.hovered or (self.playback.playing and not self.cursor.pinned)),
            wants_truth=viewpoint.wants_truth,
        )
        focus = self._with_truths(focus.zeroed_if_over().followed())
        focus = focus.followed() if snapshot.setup.kind.samples else focus
        self._pair = focus.pair
        viewpoint.fitted = self._fitted_axes(focus)
        self.focus = replace(focus, framing=viewpoint.zoomed or viewpoint.fitted)
        self.changed.emit(self.focus)
        self.playback.note_drawing(time.thread_time() - started)

    def _with_truths(self, focus: Focus) -> Focus:
        rival = self._comparison.snapshot if self._comparison and focus.rival_needs_truth else None
        found: list[TrueLaw | None] = []
        for truths, snapshot in zip(
            self.truths, (focus.needs_truth and focus.snapshot, rival), strict=True
        ):
            found.append(
                truths.at(snapshot, focus.state, focus.pair, focus.drawn_start, focus.episode_index)
                if snapshot
                else None
            )
            if not snapshot:
                truths.rest()
        focus = replace(focus, truth=found[0], truth_step=self.truths[0].step, rival_truth=found[1])
        return replace(focus, refining=self.truths[0].busy)

    def _fitted_axes(self, focus: Focus) -> Framing:
        cursor, framing = self.cursor, self.viewpoint.fitted
        pair, other = cursor.pair, self._comparison.snapshot if self._comparison else None
        moving = focus.passing
        if focus.snapshot.setup.kind.samples and focus.snapshot.simulator.table is None:
            moving = False  # nothing is known beforehand of where it may go
        if moving or framing is None:
            # Wide enough for wherever the pointer may go next, so that the axes hold still.
            plane = self.viewpoint.plane if focus.episode_index is None else None
            wanted = overview(self._snapshot, pair, plane, focus.showing)
            framing = settled(
                framing,
                wanted.union(overview(other, pair, plane, usual_showing(other)))
                if other
                else wanted,
            )
        if moving or focus.awaits_truth:
            return framing
        beside = focus.wants_truth and focus.showing == "learned"
        wanted = (replace(focus, showing="both") if beside else focus).fitted().framing
        if (
            self._showing_earlier
        ):  # they only grow, so that one sees the distribution move and not the axes
            return settled(framing, wanted.union(framing), least_share=0)
        # The true distribution holds still, and its bounds are worth seeing.
        return settled(framing, wanted, least_share=0.4 if focus.law is focus.learned else 0.8)
