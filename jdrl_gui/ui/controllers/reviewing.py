"""The Review workspace's commands, and the choice of an episode or a mistake."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal

from jdrl_gui.analysis.reviewing.choosing import in_episode, listed_at
from jdrl_gui.analysis.reviewing.records import Mistake, ReviewSettings
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.controllers.arranging import Arranging
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.docks.views import Views
from jdrl_gui.ui.panels.review_bar import ReviewBar
from jdrl_gui.ui.state.review_choice import ChosenEpisode
from jdrl_gui.ui.workers.stream import Stream


class Reviewer(Controller):
    progressed = Signal(str)
    """For the status bar, while another workspace is on screen, and otherwise empty."""

    def __init__(self, parts: Parts, views: Views, arranging: Arranging, bar: ReviewBar) -> None:
        super().__init__(parts)
        pointer, session, commands, _ = parts
        self._arranging, self._bar, self._work = arranging, bar, session.reviewing
        self._episodes, self._mistakes = views.episodes, views.mistakes
        self._replayer, self._seeker = Stream(self), Stream(self)
        self._seeker.arrived.connect(lambda call: call())
        self._seeker.failed.connect(self._run.failed)
        pointer.begun.connect(self._seeker.cancel)
        self._shown: object = None
        self._leads = True
        """Until the user chooses, the window shows the first mistake that is found."""
        self._was_led = False
        handlers = {
            commands.review: self.start_or_stop,
            commands.review_settings: self._go_to_settings,
            commands.export_report: self._ask_where,
            commands.next_mistake: lambda: self._move_in_mistakes(1),
            commands.previous_mistake: lambda: self._move_in_mistakes(-1),
            commands.next_episode: lambda: self._move_in_episodes(1),
            commands.previous_episode: lambda: self._move_in_episodes(-1),
            commands.search_episode: self._search,
            commands.play_fix: pointer.replayer.play_or_pause,
            commands.stored_episode: lambda: self.choose(None),
        }
        for action, handler in handlers.items():
            action.triggered.connect(handler)
        commands.as_reviewed.triggered.connect(pointer.viewpoint.set_as_reviewed)
        views.episodes.chosen.connect(self.choose)
        views.mistakes.chosen.connect(lambda mistake: self.choose(mistake.episode, mistake))
        views.evaluation.chosen.connect(lambda mistake: self.choose(mistake.episode, mistake))
        self._replayer.arrived.connect(lambda found: self._arrive(*found))
        self._replayer.failed.connect(self._run.failed)
        self._replayer.finished.connect(self._enable)
        self._work.reopened.connect(lambda: arranging.turn_to("review"))
        self._work.changed.connect(self._enable)
        playback = pointer.replayer.playback
        playback.toggled.connect(lambda: commands.show_fix(playback.playing))
        bar.edited.connect(self._enable)
        bar.entered.connect(commands.review.trigger)
        pointer.begun.connect(bar.clear)
        # Queued, as it may change the focus, which the views must hear of in order.
        pointer.changed.connect(self._follow, Qt.ConnectionType.QueuedConnection)
        self._enable()

    @property
    def is_opening(self) -> bool:
        """Whether a review, or one of its episodes, is on its way to the screen."""
        is_playing = self._replayer.busy or self._seeker.busy
        return is_playing or (self._work.busy and not self._work.review)

    def open_seed(self, seed: int | None, then: Callable[[], object]) -> None:
        """As `--episode` asks. `then` is called once any such episode is on screen."""
        run, review = self._pointer.run, self._work.review
        if seed is None:
            then()
        elif not run.review:

            def show(found: Snapshot) -> None:
                self._run.show_variant(run, found)
                then()

            self._seeker.start(lambda: [partial(show, in_episode(run, seed))])
        elif review is None:  # it is still being read
            once = Qt.ConnectionType.SingleShotConnection
            self._work.changed.connect(lambda: self.open_seed(seed, then), once)
        else:

            def choose(found: ChosenEpisode) -> None:
                self._pointer.show_episode(found)
                then()

            self._follow()
            self.choose(None)  # in place of the largest mistake
            self._seeker.start(
                lambda: [partial(choose, ChosenEpisode.played(review, listed_at(review, seed)))]
            )

    def start_on_arrival(self) -> None:
        """With the first run to be shown, unless that holds a review."""

        def arrive(focus: Focus) -> None:
            self._pointer.changed.disconnect(arrive)
            if not (focus.snapshot.review or focus.snapshot.setup.problem.branches):
                self.start_or_stop()

        self._pointer.changed.connect(arrive)

    def start_or_stop(self) -> None:
        if self._work.busy:
            self._work.stop()
            return
        self._arranging.turn_to("review")
        try:
            settings = self._bar.settings()
        except JdrlError as error:
            self._run.failed.emit(str(error))
            return
        self._window.setFocus()  # from a box, which would eat the shortcuts
        if (more := self._continuation(settings)) is not None:
            self._work.go_on(**more)
        else:
            self._work.begin(settings)

    def choose(self, episode: int | None, mistake: Mistake | None = None) -> None:
        """For every workspace. None is the run's stored episode."""
        self._leads = self._was_led = False
        self._show(episode, mistake)

    def _show(self, number: int | None, mistake: Mistake | None) -> None:
        review, shown = self._work.review, self._pointer.episode
        self._replayer.cancel()
        self._episodes.wanted, self._mistakes.wanted = number, mistake
        if review is None or number is None:
            self._pointer.show_episode(None)
        elif shown and shown.number == number:
            self._pointer.show_episode(shown, mistake)
        else:
            self._replayer.start(lambda: [(review, ChosenEpisode.played(review, number), mistake)])
            self._enable()

    def _arrive(self, review: Review, episode: ChosenEpisode, mistake: Mistake | None) -> None:
        if (now := self._work.review) and now.snapshot is review.snapshot:
            self._pointer.show_episode(episode, mistake)

    def _follow(self) -> None:
        choice, pinned = self._pointer.review, self._pointer.cursor.pinned
        review = choice.summary.review if choice else None
        if (snapshot := review and review.snapshot) is not self._shown:
            self._shown, self._leads = snapshot, True
            self._replayer.cancel()
            if review:
                self._bar.show_settings(review)
        if not self._replayer.busy:
            self._episodes.wanted = choice.episode.number if choice and choice.episode else None
            self._mistakes.wanted = choice.mistake if choice else None
        if choice and choice.episode and (pinned or self._pointer.playback.playing):
            self._leads = False
        if review and self._leads and self._arranging.workspace == "review":
            if review.mistakes:
                self.choose(review.mistakes[0].episode, review.mistakes[0])
                self._was_led = True
            elif review.findings.reviewed and self._episodes.wanted is None:
                self._was_led = True
                self._show(review.findings.reviewed[0].episode, None)
        elif self._was_led and self._session.trainer and self._arranging.workspace == "train":
            self.choose(None)  # or training would seem to stand still
        self._enable()

    def _continuation(self, settings: dict[str, Any]) -> dict[str, float] | None:
        """What to change in the review so as to carry it on, or None if it must begin again."""
        if (review := self._work.review) is None:
            return None
        given, now = {k: v for k, v in settings.items() if v is not None}, review.settings
        gamma = given.pop("gamma", None)
        try:
            wanted = ReviewSettings.model_validate(given)
        except ValueError:  # beginning says why
            return None
        same = (wanted.fail_below, wanted.seed) == (now.fail_below, now.seed)
        if not same or gamma != review.snapshot.setup.settings.gamma:
            return None
        more = {"episodes": wanted.episodes, "reviewed": wanted.reviewed, "effort": wanted.effort}
        is_done = self._is_complete and (wanted.episodes, wanted.reviewed) == (
            now.episodes,
            now.reviewed,
        )
        fewer = wanted.episodes < len(review.findings.episodes)
        return (
            None
            if fewer or (is_done and (self._work.is_outdated or wanted.effort != now.effort))
            else more
        )

    @property
    def _is_complete(self) -> bool:
        return bool(self._pointer.review and self._pointer.review.summary.is_complete)

    def _next_step(self) -> str:
        """The button's words."""
        if self._work.busy or (review := self._work.review) is None:
            return "Stop review" if self._work.busy else "Start review"
        try:
            more = self._continuation(self._bar.settings())
        except JdrlError:
            more = None
        if more is None:
            return "Review again"
        same = more == review.settings.model_dump(include=set(more))
        return "Reviewed" if same and self._is_complete else "Continue review"

    def _enable(self) -> None:
        commands, work, pointer = self._commands, self._work, self._pointer
        review, episode, words = work.review, pointer.episode, self._next_step()
        can_review = bool(pointer.focus and not pointer.run.setup.problem.branches)
        commands.review.setText(words)
        commands.review.setEnabled(can_review and words != "Reviewed")
        commands.review_settings.setEnabled(can_review and not work.busy)
        self._bar.set_editable(can_review and not work.busy)
        self._bar.progress.setText(progress := self._progress())
        is_hidden = work.busy and self._arranging.workspace != "review"
        self.progressed.emit(f"Review: {progress}" if is_hidden else "")
        is_listed = bool(review and review.findings.episodes)
        for action in (commands.export_report, commands.next_episode, commands.previous_episode):
            action.setEnabled(is_listed)
        for action in (commands.next_mistake, commands.previous_mistake):
            action.setEnabled(bool(review and review.mistakes))
        commands.search_episode.setEnabled(episode is not None and work.can_search(episode.number))
        commands.play_fix.setEnabled(pointer.replayer.episodes is not None)
        commands.stored_episode.setEnabled(episode is not None)
        differs = episode is not None and episode.run is not episode.reviewed
        commands.as_reviewed.setEnabled(differs and self._arranging.workspace != "review")
        commands.as_reviewed.setChecked(pointer.viewpoint.as_reviewed)

    def _progress(self) -> str:
        work, review = self._work, self._work.review
        if self._replayer.busy:
            return f"Playing episode {self._episodes.wanted} again…"
        if review is None or not review.is_listed:
            return f"{work.progress}…" if work.busy else "The review was stopped." if review else ""
        done = sum(each.is_searched for each in review.findings.reviewed)
        total = done + len(review.waiting)
        if work.busy:
            return f"Searched {done:,} of {total:,} episodes. {work.progress}…"
        if total > done:
            return f"Stopped after searching {done:,} of {total:,} episodes."
        return "The run has changed since this review." if work.is_outdated else ""

    def _go_to_settings(self) -> None:
        self._arranging.turn_to("review")
        self._bar.show()
        self._bar.fields["episodes"].edit()

    def _search(self) -> None:
        if episode := self._pointer.episode:
            self._work.search(episode.number)

    def _move_in_episodes(self, direction: int) -> None:
        if choice := self._pointer.review:
            if self._episodes.model.summary is not choice.summary:  # it is off the screen
                self._episodes.model.show(choice.summary)
            if (episode := self._episodes.neighbour(direction)) is not None:
                self.choose(episode)

    def _move_in_mistakes(self, direction: int) -> None:
        choice, here = self._pointer.review, self._mistakes.wanted
        if listed := [x for _, group in (choice.summary.groups if choice else ()) for x in group]:
            place = next((n + direction for n, x in enumerate(listed) if x is here), 0)
            mistake = listed[place % len(listed)]
            self.choose(mistake.episode, mistake)

    def _ask_where(self) -> None:
        if review := self._work.review:
            stem = prompts.stem(review.snapshot, "review")
            prompts.ask_to_save(
                self._window, "Export the report", stem, ["HTML (*.html)"], self._write
            )

    def _write(self, path: Path) -> None:
        if review := self._work.review:
            self._session.files.export_report(review, path)
