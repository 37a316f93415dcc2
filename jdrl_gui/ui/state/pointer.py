"""Gathers a step of the run, the cursor and the viewpoint into the one focus that views draw."""

import math
import time
from dataclasses import replace

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtWidgets import QWidget

from jdrl_gui.analysis.action_gaps import opening_step
from jdrl_gui.analysis.comparison import Comparison, same_memory
from jdrl_gui.analysis.pairs import leading_pair
from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.evaluation.branches import BranchOptions
from jdrl_gui.plots.focus import Focus, usual_showing
from jdrl_gui.plots.framing import overview, settled
from jdrl_gui.plots.limits import Framing
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.state.answers import Answers
from jdrl_gui.ui.state.branching import Branching
from jdrl_gui.ui.state.carrying import carried_pair, carried_state
from jdrl_gui.ui.state.cursor import Cursor, Target, episode_step
from jdrl_gui.ui.state.explainer import Explainer, Replayer
from jdrl_gui.ui.state.playback import Playback
from jdrl_gui.ui.state.redraws import Redraws
from jdrl_gui.ui.state.review_choice import (
    REVIEW_VIEWS,
    ChosenEpisode,
    ReviewChoice,
    Summary,
    posed,
)
from jdrl_gui.ui.state.viewpoint import Viewpoint

_REST_AT_END_SECONDS = 0.25
_SECONDS_FOR_AN_EPISODE, _LEAST_FRAME_RATE = 5.0, 3.0


class Pointer(QObject):
    """Any change is gathered into one new `focus`, which `changed` then carries to every view."""

    changed = Signal(Focus)
    stirred = Signal()
    begun = Signal(Snapshot)
    """Another run is about to take the screen."""
    candidate_moved = Signal()
    """While the focus waits for an earlier move's estimate."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self._screen = parent.screen
        self.focus: Focus | None = None
        self.newest: Snapshot | None = None
        self.review: ReviewChoice | None = None
        self.stirred_at = -math.inf
        """When the hand last moved over a view of the states."""
        self._refresh = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self.redraws = Redraws()
        self._refresh.timeout.connect(self._publish)
        self.viewpoint = Viewpoint(lambda: self.focus, self._redraw_soon)
        self.cursor = Cursor(lambda: self.focus, self._redraw_soon, self.viewpoint)
        self.branching = Branching(
            lambda: self.focus, self._redraw_soon, self.candidate_moved.emit, self.cursor
        )
        self._asked = self.branching.options
        self._answered: Focus | None = None
        """The last that had an estimate of its distribution."""
        self.playback = Playback(self)
        self.playback.ticked.connect(self._play_on)
        self.playback.toggled.connect(self._redraw_soon)
        self.answers, self.explainer = Answers(self), Explainer(self)
        self.answers.changed.connect(self._redraw_soon)
        self.replayer = Replayer(self)
        for each in (self.explainer, self.replayer):
            each.changed.connect(self._redraw_soon)
        self._comparison: Comparison | None = None
        self._showing_earlier = False
        self._pair = (0, 1)

    @property
    def snapshot(self) -> Snapshot:
        """The step on screen as the run has it, even while its critic's return is shown."""
        assert self.focus is not None
        return self._shown if self.focus.snapshot.setup.is_for_critic else self.focus.snapshot

    @property
    def run(self) -> Snapshot:
        """The run's step, with its stored episode, whatever episode of a review is on screen."""
        return self._snapshot

    @property
    def episode(self) -> ChosenEpisode | None:
        return self.review.episode if self.review else None

    @property
    def compared(self) -> Snapshot:
        """What a comparison is made for, which is never a review's evaluation."""
        if (episode := self.episode) is None:
            return self.snapshot
        return episode.run if episode.run.setup is self.run.setup else self.run

    @property
    def _shown_comparison(self) -> Comparison | None:
        return self._comparison if self._shown.setup is self.run.setup else None

    @property
    def _shown(self) -> Snapshot:
        if (episode := self.episode) is None:
            return self._snapshot
        viewpoint = self.viewpoint
        is_own = viewpoint.workspace != "review" and (viewpoint.for_critic or self._comparison)
        return episode.reviewed if viewpoint.as_reviewed and not is_own else episode.run

    @property
    def why_no_critic(self) -> str:
        """Why the return that a critic predicts cannot be shown, or ""."""
        if self.newest is None or not (self.episode.run if self.episode else self.run).has_critic:
            return "This needs an imported agent whose critic predicts these returns."
        return "Stop comparing first." if self._comparison else ""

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
            self.begun.emit(snapshot)
            self._begin_run(snapshot, previous)
        elif self._showing_earlier:
            self._redraw_soon()
        elif on_a_step or (self.playback.playing and not cursor.chosen):
            self._show(replace(snapshot, episode=self._snapshot.episode))
        else:
            self._show(snapshot)

    def show_variant(self, snapshot: Snapshot) -> None:
        """Another run with the same states and actions, under the same cursor."""
        self.show_episode(None)
        before, cursor, other = self._snapshot, self.cursor, self._comparison
        self.newest, self._showing_earlier = snapshot, False
        if other and not (
            other.snapshot.setup.settings.env_args == snapshot.setup.settings.env_args
            and same_memory(snapshot, other.snapshot)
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
        self.branching.suit(snapshot)
        self._show(snapshot)

    def show_earlier(self, snapshot: Snapshot | None) -> None:
        """An earlier step of this run at the same state, or with None the newest again."""
        self.show_episode(None)
        if self.focus is None or self.newest is None or not (snapshot or self._showing_earlier):
            return
        here = self.cursor.pinned or Target(self.focus.state)
        self.cursor.pinned, self.cursor.hovered = Target(here.state), None
        self._showing_earlier = snapshot is not None
        self._show(snapshot or self.newest)

    def show_review(self, summary: Summary | None) -> None:
        """What the review has found by now, or with None, no review."""
        if summary is None:
            self.show_episode(None)
            self.review = None
        else:
            self.review = (self.review or ReviewChoice(summary))._replace(summary=summary)
        self._redraw_soon()

    def show_episode(self, episode: ChosenEpisode | None, mistake: Mistake | None = None) -> None:
        """One of the review's, at its start or at that mistake. None is the stored episode."""
        if self.review is None or not (episode or self.episode):
            return
        before, self.review = self.review, ReviewChoice(self.review.summary, episode, mistake)
        cursor, branching = self.cursor, self.branching
        cursor.hovered = cursor.pinned = self._answered = None
        cursor.position, self.viewpoint.fitted = 0.0, None
        self.playback.set_playing(False)
        if before.mistake:
            cursor.pair, branching.options = None, BranchOptions()
        if episode and mistake:
            branching.options, cursor.pair = posed(before.summary.review, mistake)
            cursor.pin(episode_step(self._shown, mistake.step))
        self._publish()
        if before.episode and before.episode is not episode:
            self.answers.service.forget()  # which holds that episode's states and pictures

    def set_comparison(self, comparison: Comparison | None, own: Snapshot | None = None) -> None:
        """It is dropped if the run that it was made for, `own`, has left the screen."""
        if own is None or (self.newest and own.setup.lineage is self.newest.setup.lineage):
            self._comparison = comparison
            if comparison:
                self.branching.suit(comparison.snapshot)
            self._redraw_soon()

    def set_rollouts(self, count: int | None) -> None:
        """So many are played wherever the pointer comes to rest, or with None, none."""
        if count and self.focus and self.playback.playing:
            self.cursor.pin(Target(self.focus.state, self.focus.episode_index))
        self.viewpoint.rollouts = count
        self._redraw_soon()

    def _begin_run(self, snapshot: Snapshot, previous: Snapshot | None) -> None:
        cursor = self.cursor
        pinned = carried_state(cursor.pinned, previous, snapshot) if previous else None
        cursor.pair = carried_pair(cursor.pair, previous, snapshot) if previous else None
        cursor.hovered = cursor.pinned = self._comparison = None
        self.answers.service.forget()
        cursor.position, self._pair = 0.0, (0, 1)
        self._showing_earlier = False
        self.viewpoint.begin_run(snapshot)
        self.branching.begin_run()
        self._asked, self._answered = self.branching.options, None
        self.playback.set_playing(False)
        if pinned:
            cursor.pin(pinned)
            self._show(snapshot, cursor.position)
        else:
            has_learned = snapshot.step and not snapshot.is_evaluation
            self._show(snapshot, opening_step(snapshot) if has_learned else 0)

    def _show(self, snapshot: Snapshot, position: float = 0.0) -> None:
        is_new = not self.focus or snapshot.episode is not self.focus.snapshot.episode
        if is_new and not self.episode:
            self.cursor.position = position
        self._snapshot = snapshot
        self._publish()

    def _play_on(self, seconds: float) -> None:
        if (cursor := self.cursor).chosen or self.newest is None:
            return
        rate, before = self._snapshot.simulator.presentation.frame_rate, int(cursor.position)
        steps = len(self._shown.episode.actions)
        end = steps + 1 + _REST_AT_END_SECONDS * rate
        if self.playback.accompanies_training:
            # A short episode plays in slow motion, so that the distribution is seen to form.
            # Its last state is left out, as every return there is 0.
            rate, end = min(rate, max(steps / _SECONDS_FOR_AN_EPISODE, _LEAST_FRAME_RATE)), steps
        cursor.position += seconds * rate
        if cursor.position >= end:
            cursor.position = 0.0
            self._show(self.newest)
        elif int(cursor.position) != before:
            self._redraw_soon()

    def _redraw_soon(self) -> None:
        """At once, unless the screen has yet to show the last focus."""
        if not self._refresh.isActive():
            wait = self.redraws.seconds_to_wait(self._screen().refreshRate() or 60)
            self._refresh.start(math.ceil(1000 * wait))

    @property
    def pending(self) -> bool:
        """A change has yet to reach the views."""
        return self._refresh.isActive()

    def _publish(self) -> None:
        self._refresh.stop()
        self.redraws.note_drawing()
        if self.newest is None:
            return
        viewpoint, answers, started = self.viewpoint, self.answers, time.thread_time()
        answers.is_resting = viewpoint.workspace == "review" and viewpoint.views <= {
            *REVIEW_VIEWS,
            "frame",
        }
        focus = self._asking()
        if (surveyed := answers.surveyed(focus)) is not focus.snapshot:
            focus = focus.moved(surveyed, focus.state, focus.episode_index)
        focus = self._or_last_picture(focus.followed() if surveyed.is_evaluation else focus)
        focus = self.explainer.asking(focus)
        focus = self.explainer.playing(answers.for_views(focus, viewpoint.views))
        focus = answers.with_pictures(focus, viewpoint.views, self.replayer.following(focus))
        self._pair = focus.pair
        viewpoint.fitted = self._fitted_axes(focus)
        self.focus = replace(focus, framing=viewpoint.zoomed or viewpoint.fitted)
        self.changed.emit(self.focus)
        self.playback.note_drawing(time.thread_time() - started)

    def _asking(self) -> Focus:
        """During a drag each question gets its first estimate before the next is asked.

        Otherwise a moving hand would cancel them all, and nothing would follow it.
        """
        wanted, last = self.branching.options, self._answered
        is_answered = last and last.branches == self._asked
        if self.branching.is_dragging and self._asked != wanted and not is_answered:
            focus = self._with_answers(self._asked)
            if focus.awaits_truth and focus.refining:
                return focus
        self._asked = wanted
        return self._with_answers(wanted)

    def _with_answers(self, branches: BranchOptions) -> Focus:
        focus = self.answers.shared(self._selected(branches).posed().followed())
        self._answered = focus if focus.truth else self._answered
        return focus

    def _or_last_picture(self, focus: Focus) -> Focus:
        """Until other branches have an estimate, the last ones stay, under their own labels."""
        last = self._answered
        if last and focus.awaits_truth and focus.refining and last.branches != focus.branches:
            kept = replace(focus, branches=last.branches, pair=last.pair, answers=last.answers)
            kept = kept.moved(focus.snapshot, focus.state, focus.episode_index)
            if kept.truth:  # so it is at the same state, for the same policy
                return replace(kept, is_outdated=True).followed()
        return focus

    def _selected(self, branches: BranchOptions) -> Focus:
        cursor, viewpoint, playing = self.cursor, self.viewpoint, self.playback.playing
        for_critic = viewpoint.for_critic and not self.why_no_critic
        snapshot, episode = self._shown, self.episode
        is_reviewed = episode is not None and snapshot is not episode.run
        snapshot = snapshot.for_critic if for_critic and not is_reviewed else snapshot
        target = cursor.chosen or episode_step(snapshot, int(cursor.position))
        is_behind = episode and self.newest and episode.run.step != self.newest.step
        if drawn := bool(snapshot.start_truth and not cursor.chosen and not playing):
            target = Target(snapshot.episode.states[0])
        law, pair = snapshot.law(target.state), cursor.pair or self._pair
        if critical := target.critical and cursor.pair is None and not snapshot.is_evaluation:
            pair = leading_pair(
                snapshot, law, target.state, furthest=True, step=target.episode_index
            )
            critical = pair != leading_pair(snapshot, law, target.state, step=target.episode_index)
            pair = (min(pair), max(pair)) if critical else pair  # so that the axes keep their order
        return Focus(
            snapshot,
            target.state,
            law,
            pair,
            target.episode_index,
            drawn_start=drawn,
            pair_follows=cursor.pair is None and not critical,
            branches=branches,
            dimension=self.branching.dimension,
            map_slice=viewpoint.plane,
            camera=viewpoint.camera,
            risk=viewpoint.risk,
            colour=viewpoint.colour(snapshot),
            metric=viewpoint.metric,
            listing=viewpoint.listing,
            planning=viewpoint.planning,
            showing="true"
            if branches.changes_returns or snapshot.is_evaluation
            else viewpoint.showing,
            rollouts=viewpoint.rollouts,
            comparison=self._shown_comparison,
            latest=self.newest if self._showing_earlier or is_behind else None,
            reviewing=self.review.reviewing if self.review else None,
            passing=bool(cursor.hovered or (playing and not cursor.pinned)),
            wants_truth=viewpoint.wants_truth,
        )

    def _fitted_axes(self, focus: Focus) -> Framing:
        cursor, framing = self.cursor, self.viewpoint.fitted
        pair, other = cursor.pair, focus.comparison.snapshot if focus.comparison else None
        moving, pair = focus.passing, pair if focus.first_actions is None else None
        sampled = focus.snapshot.is_evaluation and focus.snapshot.simulator.table is None
        if sampled or focus.is_rebranched:
            moving = False  # nothing is known beforehand of where it may go
        if moving or framing is None:
            # Wide enough for wherever the pointer may go next, so that the axes hold still.
            plane = self.viewpoint.plane if focus.episode_index is None else None
            wanted = overview(focus.snapshot, pair, plane, focus.showing)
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
        if self._showing_earlier or self.branching.is_dragging:
            # They only grow, so that the distribution is seen to move.
            return settled(framing, wanted.union(framing), least_share=0)
        # The true distribution holds still, and its bounds are worth seeing.
        return settled(framing, wanted, least_share=0.4 if focus.law is focus.learned else 0.8)
