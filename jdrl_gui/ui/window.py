"""The main window: it lays out the parts and connects them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QTimer, Signal
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import DARK, LIGHT, Theme
from jdrl_gui.runs.folders import fresh_run_folder
from jdrl_gui.runs.kinds import RUN_KINDS
from jdrl_gui.runs.setup import Setup
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.controllers.arranging import Arranging
from jdrl_gui.ui.controllers.bookmarks import Bookmarks
from jdrl_gui.ui.controllers.closing import Closing
from jdrl_gui.ui.controllers.comparing import Comparing
from jdrl_gui.ui.controllers.controller import Parts
from jdrl_gui.ui.controllers.deciding import Deciding
from jdrl_gui.ui.controllers.exporting import Exporting
from jdrl_gui.ui.controllers.improving import Improving
from jdrl_gui.ui.controllers.opening import Opening
from jdrl_gui.ui.controllers.paging import Paging
from jdrl_gui.ui.controllers.presenting import Presenting
from jdrl_gui.ui.controllers.questioning import Questioning
from jdrl_gui.ui.controllers.recent import Recent
from jdrl_gui.ui.controllers.refining import Refining
from jdrl_gui.ui.controllers.resuming import Resuming
from jdrl_gui.ui.controllers.reviewing import Reviewer
from jdrl_gui.ui.controllers.run_list import RunList
from jdrl_gui.ui.controllers.seeds import Seeds
from jdrl_gui.ui.controllers.speed import Speed
from jdrl_gui.ui.controllers.steering import Steering
from jdrl_gui.ui.controllers.tools import Tools
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.guide import show_guide
from jdrl_gui.ui.docks.views import Views
from jdrl_gui.ui.docks.workspaces import Workspaces
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.body import ZOOM_STEP
from jdrl_gui.ui.painting.controls import (
    column,
    holding,
    row,
)
from jdrl_gui.ui.panels.headline import Headline
from jdrl_gui.ui.panels.main_area import MainArea
from jdrl_gui.ui.panels.notices import Banner, Status
from jdrl_gui.ui.panels.review_bar import ReviewBar
from jdrl_gui.ui.panels.sidebar import Sidebar
from jdrl_gui.ui.panels.start_screen import StartScreen
from jdrl_gui.ui.panels.state_bar import StateBar
from jdrl_gui.ui.panels.timeline import Timeline
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.draft import FIRST_RUN
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.review_choice import REVIEW_VIEWS


class Window(QMainWindow):
    closed = Signal()

    def __init__(self, request: Mapping[str, Any] = FIRST_RUN) -> None:
        super().__init__()
        self.setWindowTitle("jdrl")
        self.pointer = Pointer(self)
        self.session = Session(self.pointer, self)
        self.commands = Commands(self)
        parts = Parts(self.pointer, self.session, self.commands, self)
        self.timeline = Timeline(self.pointer, self.session, self.commands)
        self.speed = Speed(parts)
        self.sidebar, self.banner = Sidebar(self.commands.copy_settings), Banner()
        self.status = Status(self.timeline, self.speed.button)
        self.headline = Headline()
        self.state_bar = StateBar(self.pointer, self.commands, lambda: self.session.run.bookmarks)
        self.review_bar = ReviewBar(self.commands)
        self.views = Views(self.pointer, self.commands)
        self.workspaces = Workspaces(self.views.by_name, prompts.preferences())
        self.start_screen = StartScreen(self.commands)
        bars = self.headline, self.review_bar, self.state_bar
        run = holding(column(*bars, (self.workspaces, 1), spacing=4))
        self.main_area = MainArea(self.start_screen, run)
        self.arranging = Arranging(self.pointer, self.workspaces, self.commands)
        self.presenting = Presenting(parts, self.workspaces)
        self.steering = Steering(parts)
        self.improving = Improving(parts, self.arranging, partial(self._train, False))
        self.bookmarks, self.comparing = Bookmarks(parts), Comparing(parts)
        self.deciding = Deciding(parts, self.views, self.arranging)
        self.questioning = Questioning(parts, self.views, self.arranging)
        self.reviewer = Reviewer(parts, self.views, self.arranging, self.review_bar)
        self.exporting = Exporting(parts, self.views, self.workspaces)
        self.opening = Opening(parts, self.sidebar.form, self.comparing)
        self.resuming = Resuming(parts, self.banner)
        self.refining = Refining(parts, self._watch_training)
        self.seeds = Seeds(self.session, self.open, self)
        self.paging = Paging(parts, self.main_area, self.seeds)
        self.recent = Recent(parts, self.start_screen, self.open)
        self.tools = Tools(parts, self.sidebar.form)
        self._closing = Closing(self.session, self.seeds, self.pointer.answers.service, self)
        uses = {
            "Open": self.open,
            "Compare with the run on screen": self.comparing.compare_with,
            "Play against the run on screen": self.deciding.play_against,
        }
        self._run_list = RunList(self.sidebar, self.session, self.seeds, uses)
        self._studying, self._rollouts_note = False, ""
        self._showed_run = False
        self._related: Setup | None = None
        """The run that the form was last compared with."""
        self._lay_out()
        self._connect_parts()
        self._connect_commands()
        self.sidebar.form.reset(request)
        self.set_theme(style.system_theme())
        self.paging.refresh()
        self._restore_layout()

    def train(self, paused: bool = False) -> None:
        """Start a run with the form's settings. A `paused` one takes a single step."""
        self.banner.hide()
        self.main_area.setFocus()  # or it would leave the form for whatever comes next
        form = self.sidebar.form

        def begin(setup: Setup) -> None:
            form.show_setup(setup)
            self._train(paused, setup)

        self.session.training.prepare(form.as_typed(), form.inputs, begin)
        self.paging.note_form_started()

    def _train_the_default(self) -> None:
        self.sidebar.form.reset(FIRST_RUN)
        self.sidebar.seeds.setValue(1)
        self.arranging.turn_to("train")
        self.train()

    def _start_sweep(self, grid: Path) -> None:
        if self.commands.sweep.isEnabled():  # and no run was started while the file was chosen
            self.seeds.start_sweep(grid)
            self._watch_training()

    def _train(self, paused: bool, setup: Setup) -> None:
        if self.session.trainer:  # a resumed run came first
            return
        try:
            if (count := self.sidebar.seeds.value()) > 1 and not paused:
                self.seeds.start(setup, count)
            elif not setup.kind.trains:
                self.session.training.evaluate(setup, fresh_run_folder(setup.settings))
            else:
                self.session.training.train(setup, fresh_run_folder(setup.settings), paused)
                if paused:
                    self.session.training.step()
            if setup.kind.trains and not paused:
                self._watch_training()
        except JdrlError as error:
            self.session.run.failed.emit(str(error))

    def _watch_training(self) -> None:
        if self.arranging.workspace in ("explore", "review"):
            self.arranging.turn_to("train")

    def open(self, location: str | Path, adopt: bool = True, trust: bool = False) -> None:
        """A checkpoint, a run, or an MDP to solve. With `adopt`, the form takes its settings."""
        self.banner.hide()
        self.opening.open(location, adopt, trust)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        style.apply_theme(self, theme)
        self.commands.set_theme(theme)
        self.start_screen.gallery.set_theme(theme)
        self.setWindowIcon(style.icon("jdrl", theme.ink))
        QTimer.singleShot(0, self, self._redraw)  # as restyling has already taken several frames

    def closeEvent(self, event: QCloseEvent) -> None:
        self.pointer.playback.set_playing(False)
        if self.isVisible():
            self.workspaces.remember()
            prompts.preferences().setValue("geometry", self.saveGeometry())
        self.session.reviewing.stop()
        if not self._closing.allows():
            event.ignore()
            return
        for each in (self.pointer.explainer, self.pointer.replayer):
            each.playback.set_playing(False)
        self.session.shut_down()
        self.presenting.end()
        self.closed.emit()

    def _lay_out(self) -> None:
        main = column(self.banner, (self.main_area, 1))
        self.setCentralWidget(holding(row(self.sidebar, (main, 1), margins=(6, 0, 6, 0))))
        self.setStatusBar(self.status)
        self.main_area.setFocus()

    def _connect_parts(self) -> None:
        session, sidebar = self.session, self.sidebar
        self.pointer.changed.connect(self._show_focus)
        self.paging.changed.connect(self._show_page)
        self.paging.start_shown.connect(self.recent.fill_start_screen)
        self.start_screen.left.connect(self.paging.leave_start)
        sidebar.form.changed.connect(self._show_training)
        for signal in (sidebar.form.changed, sidebar.seeds.valueChanged):
            signal.connect(lambda: self._relate_form())
        session.training.changed.connect(self._show_training)
        session.training.progressed.connect(self.status.show_progress)
        session.run.noted.connect(self.status.news.setText)
        session.run.failed.connect(self._report)
        self.reviewer.progressed.connect(self.status.show_review)
        sidebar.chosen.connect(self.open)
        session.run.warned.connect(self.banner.report)
        self.workspaces.rearranged.connect(self._redraw)
        for adapt in (
            self.commands.set_compact,
            self.state_bar.set_compact,
            self.headline.set_wrapping,
        ):
            self.presenting.switched.connect(adapt)
        self.presenting.rescaled.connect(lambda: self.set_theme(self.theme))
        self.seeds.changed.connect(self._show_training)
        self.seeds.progressed.connect(self.status.progress.setText)
        session.run.edits.canUndoChanged.connect(self.commands.undo.setEnabled)
        session.run.edits.canRedoChanged.connect(self.commands.redo.setEnabled)
        session.run.changed.connect(self.banner.hide)
        session.busy_changed.connect(lambda: self.status.set_busy(session.busy))
        session.training.preparer.busy_changed.connect(self._show_training)
        for work in session.waited_for:
            work.progressed.connect(self.status.show_job)
        self.status.cancel.clicked.connect(session.cancel)
        self.views.curves.pressed.connect(lambda _, step, __: self.timeline.go_to(step))
        self.views.history.step_chosen.connect(self.timeline.go_to)
        self.views.map.what_if.edited.connect(partial(session.solving.solve, variant=True))
        self.pointer.answers.failed.connect(session.run.failed)
        self.steering.explained.connect(self.state_bar.show_keys)
        session.files.distrusted.connect(partial(prompts.ask_to_trust, self))
        self.headline.badges.offer_taken.connect(self.questioning.take_offer)
        self.state_bar.failed.connect(self.banner.report)
        self.state_bar.accepted.connect(self.banner.hide)
        self.views.tuning.changed.connect(session.solving.retune)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)

    def _connect_commands(self) -> None:
        commands, pointer = self.commands, self.pointer
        cursor, viewpoint = pointer.cursor, pointer.viewpoint
        handlers = {
            commands.new: lambda: self.sidebar.form.reset(FIRST_RUN),
            commands.quit: self.close,
            commands.train: self._train_or_pause,
            commands.step: self._step,
            commands.stop: self._stop,
            commands.undo: lambda: self.session.solving.travel_in_edits(back=True),
            commands.redo: lambda: self.session.solving.travel_in_edits(back=False),
            commands.best_pair: self._toggle_best_pair,
            commands.watch: self._train_the_default,
            commands.sweep: lambda: prompts.ask_to_open(
                self, "a sweep's settings", self._start_sweep
            ),
            commands.trash: lambda: self._run_list.trash_run_on_screen(),
            commands.type_state: self._type_state,
            commands.follow: self._follow,
            commands.play: self._play_or_pause,
            commands.back: lambda: cursor.move_in_episode(-1),
            commands.forward: lambda: cursor.move_in_episode(1),
            commands.back_to_mark: lambda: cursor.jump_to_critical(-1),
            commands.on_to_mark: lambda: cursor.jump_to_critical(1),
            commands.next_pair: cursor.next_pair,
            commands.next_showing: lambda: viewpoint.set_showing(),
            commands.next_colour: lambda: viewpoint.set_colour(),
            commands.lower_threshold: lambda: viewpoint.move_threshold(-1),
            commands.raise_threshold: lambda: viewpoint.move_threshold(1),
            commands.guide: self._show_guide,
            commands.zoom_in: lambda: viewpoint.zoom(ZOOM_STEP),
            commands.zoom_out: lambda: viewpoint.zoom(1 / ZOOM_STEP),
            commands.reset_view: viewpoint.reset,
            commands.swap_theme: lambda: self.set_theme(LIGHT if self.theme is DARK else DARK),
        }
        for action, handler in handlers.items():
            action.triggered.connect(handler)
        for action, (right, up) in commands.nudges.items():
            action.triggered.connect(lambda _=False, x=right, y=up: cursor.nudge(x, y))
        for action, (right, up) in commands.turns.items():
            action.triggered.connect(lambda _=False, x=right, y=up: viewpoint.rotate(10 * x, 5 * y))
        commands.rollouts.toggled.connect(lambda: self._set_rollouts())
        commands.rollout_counts.triggered.connect(lambda: self._set_rollouts())
        commands.sidebar.toggled.connect(lambda: self._show_page())

    def _show_page(self) -> None:
        """Whatever is about a run is put away while the main area shows none."""
        paging, has_run = self.paging, self.pointer.newest is not None
        self.sidebar.setVisible(self.commands.sidebar.isChecked() and not paging.at_start)
        self.commands.toolbar.setVisible(not paging.at_start)
        self.timeline.setVisible(paging.shows_run)
        self.speed.button.setVisible(not paging.at_start)
        self.start_screen.back.setVisible(has_run or bool(paging.awaited))
        self.commands.workspaces.setEnabled(has_run)
        self._run_list.set_showing(paging.shows_run)
        self._enable_commands()
        self._show_training()
        self._relate_form()
        if paging.shows_run != self._showed_run:
            self._showed_run = paging.shows_run
            self._redraw_or_blank()

    def _redraw_or_blank(self) -> None:
        """A floating view stays on screen when the main area turns away from its run."""
        if self._showed_run:
            self.pointer.answers.changed.emit()
        else:
            for pane in self.workspaces.panes.values():
                pane.sides.rest()

    def _enable_commands(self) -> None:
        moving = self.pointer.playback.playing and not self.pointer.cursor.pinned
        self.commands.show_pointer(self.paging.shows_run, moving)

    def _relate_form(self) -> None:
        newest = self.pointer.newest
        self._related = newest.setup if newest else None
        shown = None if self.paging.awaited else self._related
        self.sidebar.show_relation(shown, self.paging.awaits_the_forms_run)

    def _redraw(self) -> None:
        if self.pointer.focus:
            self._show_focus(self.pointer.focus)

    def _show_focus(self, focus: Focus) -> None:
        if not self.paging.shows_run:
            return
        if (studying := focus.snapshot.model.study is not None) != self._studying:
            self._studying = studying  # and rollouts are one of a study's four views of a return
            self.commands.rollouts.setChecked(studying)
        workspace = self.arranging.workspace
        self.headline.show_focus(focus, workspace, self.theme, self.pointer.review)
        self.review_bar.setVisible(workspace == "review")
        has_returns = self.pointer.viewpoint.views - {*REVIEW_VIEWS, "frame", "map"}
        self.state_bar.setVisible(workspace != "review" or bool(has_returns))
        self.state_bar.show_focus(focus)
        self.arranging.suit(focus)
        self._note_rollouts(focus)
        self.workspaces.show_focus(focus, self.theme)
        self._enable_commands()
        if self.pointer.newest and self.pointer.newest.setup is not self._related:
            self._relate_form()

    def _set_rollouts(self) -> None:
        [count] = (x.data() for x in self.commands.rollout_counts.actions() if x.isChecked())
        self.pointer.set_rollouts(count if self.commands.rollouts.isChecked() else None)

    def _note_rollouts(self, focus: Focus) -> None:
        note, done = "", focus.check.rollouts.count if focus.check else 0
        if done and focus.rollouts:
            rest = f" of {focus.rollouts:,}…" if done < focus.rollouts else ""
            note = f"Monte Carlo rollouts from state {focus.state_label}: {done:,}{rest}"
        if note != self._rollouts_note:
            self._rollouts_note = note
            self.status.news.setText(note)

    def _show_training(self) -> None:
        trainer = self.session.trainer
        apart = self.seeds.running or (self.session.training.preparer.busy and trainer is None)
        busy = trainer is not None or apart
        kind = RUN_KINDS.get(self.sidebar.form.draft.agent)
        paused, trains = bool(trainer and trainer.paused), kind is None or kind.trains
        self.commands.show_training(trainer is not None, paused, apart, trains)
        for action in (self.commands.go_on, self.commands.refine, self.commands.copy_settings):
            action.setEnabled(not busy and self.pointer.newest is not None)
        self.status.set_running(busy)
        views = self.views
        for controls in (self.sidebar.form, self.sidebar.seeds, views.tuning, views.map.what_if):
            controls.setEnabled(not busy)

    def _report(self, message: str) -> None:
        if self.status.news.text().endswith("…"):
            self.status.news.setText("")
        self.banner.report(message)

    def _show_guide(self) -> None:
        shown = self.workspaces.on_screen if self.paging.shows_run else []
        panes = (self.workspaces.panes[name] for name in shown)
        show_guide(self, sorted((pane.title.text(), pane.explanation) for pane in panes))

    def _train_or_pause(self) -> None:
        if self.session.trainer:
            self.session.training.set_paused(not self.session.trainer.paused)
        else:
            self.train()

    def _step(self) -> None:
        if self.session.trainer:
            self.commands.latest.trigger()  # or the change would not be seen
            self.session.training.step()
        else:
            self.train(paused=True)

    def _stop(self) -> None:
        self.session.training.stop()
        self.seeds.stop()

    def _toggle_best_pair(self) -> None:
        cursor, focus = self.pointer.cursor, self.pointer.focus
        cursor.set_pair(focus.pair if focus and cursor.pair is None else None)

    def _type_state(self) -> None:
        if self.pointer.focus and self.state_bar.isHidden():
            self.arranging.turn_to("explore")
            self.state_bar.show()
        self.state_bar.entry.edit()

    def _follow(self) -> None:
        self.main_area.setFocus()  # from the box for a state, or a slider
        self.pointer.cursor.follow()

    def _play_or_pause(self) -> None:
        playback, cursor = self.pointer.playback, self.pointer.cursor
        playback.set_playing(not playback.playing or bool(cursor.pinned))
        cursor.follow()

    def _follow_system_theme(self) -> None:
        self.set_theme(style.system_theme())

    def _restore_layout(self) -> None:
        """At first it leaves room for its frame."""
        saved, screen = prompts.preferences(), self.screen().availableSize()
        self.resize(
            min(max(screen.width() - 20, 1280), 1560), min(max(screen.height() - 60, 680), 920)
        )
        if saved.contains("geometry") and QGuiApplication.platformName() != "offscreen":
            self.restoreGeometry(saved.value("geometry"))
