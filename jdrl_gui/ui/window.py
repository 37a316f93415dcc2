"""The main window: it lays out the parts and connects them."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QCloseEvent, QGuiApplication
from PySide6.QtWidgets import QMainWindow, QStackedWidget, QVBoxLayout, QWidget

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import DARK, LIGHT, Theme
from jdrl_gui.runs.folders import fresh_run_folder
from jdrl_gui.runs.setup import Setup
from jdrl_gui.ui.cards.card import Card
from jdrl_gui.ui.cards.joint import ZOOM_STEP
from jdrl_gui.ui.cards.what_if import WhatIf
from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.controllers.bookmarks import Bookmarks
from jdrl_gui.ui.controllers.comparing import Comparing
from jdrl_gui.ui.controllers.deciding import Deciding
from jdrl_gui.ui.controllers.opening import Opening
from jdrl_gui.ui.controllers.resuming import Resuming
from jdrl_gui.ui.controllers.steering import Steering
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.export import ExportDialog
from jdrl_gui.ui.dialogs.gallery import show_guide
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.panels.added_views import AddedViews
from jdrl_gui.ui.panels.calibration import CalibrationColumn
from jdrl_gui.ui.panels.form import FIRST_RUN
from jdrl_gui.ui.panels.notices import Banner, Status
from jdrl_gui.ui.panels.sidebar import Sidebar
from jdrl_gui.ui.panels.split import Split
from jdrl_gui.ui.panels.state_bar import StateBar
from jdrl_gui.ui.panels.study import Study
from jdrl_gui.ui.panels.timeline import Timeline
from jdrl_gui.ui.panels.workspace import Workspace
from jdrl_gui.ui.state.checker import Checker
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.state.session import Session
from jdrl_gui.ui.workers.jobs import Report


class Window(QMainWindow):
    def __init__(self, request: Mapping[str, Any] = FIRST_RUN) -> None:
        super().__init__()
        self.setWindowTitle("jdrl")
        self.pointer = Pointer(self)
        self.session = Session(self.pointer, self)
        self.commands = Commands(self)
        self.sidebar, self.banner, self.status = Sidebar(), Banner(), Status()
        self.state_bar = StateBar(
            self.pointer, self.commands.follow, lambda: self.session.bookmarks
        )
        self.workspace = Workspace(self.pointer, self.commands)
        self.study = Study(self.pointer, self.commands)
        self.added_views = AddedViews()
        self.checker = Checker(self.pointer, self)
        self.calibration = CalibrationColumn(self.pointer)
        self.steering = Steering(self.pointer, self.commands, self)
        parts = self.pointer, self.session, self.commands
        self.timeline, self.bookmarks = Timeline(*parts), Bookmarks(*parts, self)
        self.comparing = Comparing(*parts, self)
        self.deciding = Deciding(*parts, self)
        self.opening = Opening(self.session, self.sidebar.form, self.comparing, self.commands, self)
        self.resuming = Resuming(*parts, self.banner, self)
        self._lay_out()
        self._connect_parts()
        self._connect_commands()
        self.sidebar.form.set_request(request)
        self.set_theme(style.system_theme())
        self.commands.show_training(active=False, paused=False)
        self.commands.show_pointer(has_run=False, pinned=False, playing=False)
        self._restore_layout()

    def train(self, paused: bool = False) -> None:
        """Start a run with the form's settings."""
        self.banner.hide()
        self._pages.setFocus()  # or it would leave the form for whatever comes next
        try:
            setup = self.sidebar.form.setup()
            self.session.train(setup, fresh_run_folder(setup.settings), paused)
        except JdrlError as error:
            self.session.failed.emit(str(error))

    def open(self, location: str | Path, adopt: bool = True, trust: bool = False) -> None:
        """A checkpoint, a run, or an MDP to solve. With `adopt`, the form takes its settings."""
        self.banner.hide()
        self.opening.open(location, adopt, trust)

    def set_theme(self, theme: Theme) -> None:
        self.theme = theme
        style.apply_theme(self, theme)
        self.commands.set_theme(theme)
        self.setWindowIcon(style.icon("jdrl", theme.ink))
        self._redraw()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.session.finish_training():
            event.ignore()  # the banner says why, and the run can still be saved elsewhere
            return
        self.pointer.playback.set_playing(False)
        self.deciding.explainer.set_on(False)
        self.session.shut_down()
        saved = prompts.preferences()
        saved.setValue("geometry", self.saveGeometry())
        for split in self.findChildren(Split) if self.pointer.focus else ():
            if split.isVisible():
                split.remember(saved)

    def _lay_out(self) -> None:
        waiting = style.plain_label("The views appear when a run has opened or started.", "quiet")
        waiting.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._pages = QStackedWidget()
        self._pages.addWidget(waiting)
        for page in (self.workspace, self.study, self.deciding.why, self.deciding.choose):
            self._pages.addWidget(page)
        main = QWidget()
        column = QVBoxLayout(main)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addWidget(self.banner)
        column.addWidget(self.state_bar)
        column.addWidget(self._pages, 3)
        column.addWidget(self.added_views, 1)
        self._side = QStackedWidget()
        self._side.addWidget(self.sidebar)
        self._side.addWidget(self.calibration)
        whole = Split("whole", True, {self._side: 1, main: 9})
        whole.setContentsMargins(6, 0, 6, 0)
        self.setCentralWidget(whole)
        self.status.addPermanentWidget(self.timeline)
        self.setStatusBar(self.status)
        self._pages.setFocus()

    def _connect_parts(self) -> None:
        session, sidebar = self.session, self.sidebar
        self.pointer.changed.connect(self._show_focus)
        session.training_changed.connect(self._show_training)
        session.progressed.connect(self.status.show_progress)
        session.noted.connect(self.status.news.setText)
        session.failed.connect(self._report)
        session.adopted.connect(self._adopt)
        sidebar.chosen.connect(self.open)
        sidebar.challenged.connect(self.deciding.play_against)
        session.warned.connect(self.banner.report)
        self.deciding.turned.connect(self._redraw)
        self.workspace.joint.picked.connect(self.deciding.watch)
        self.workspace.joint.selected.connect(self.deciding.select)
        session.run_changed.connect(self.banner.hide)
        for work in (session.jobs, session.solver):
            work.busy_changed.connect(self.status.set_busy)
        session.jobs.progressed.connect(self.status.show_job)
        self.status.cancel.clicked.connect(session.cancel)
        self.timeline.noted.connect(self.status.news.setText)
        self.bookmarks.failed.connect(self.banner.report)
        for page in (self.workspace, self.study):
            page.curves.pressed.connect(lambda _, step, __: self.timeline.go_to(step))
        for what_if in self.findChildren(WhatIf):
            what_if.edited.connect(partial(session.solve, variant=True))
        self.checker.noted.connect(self.status.news.setText)
        finding = (each.stream for each in self.pointer.truths)
        for stream in (
            self.checker.stream,
            *finding,
            self.pointer.surveyor.stream,
            *self.timeline.streams,
            self.calibration.stream,
        ):
            stream.failed.connect(session.failed)
        self.steering.explained.connect(self.state_bar.show_keys)
        self.steering.failed.connect(self.banner.report)
        session.distrusted.connect(partial(prompts.ask_to_trust, self))
        self.state_bar.failed.connect(self.banner.report)
        self.state_bar.accepted.connect(self.banner.hide)
        pages = self.workspace, self.study, self.deciding.why, self.deciding.choose
        for views in (*pages, self.added_views, self.calibration):
            views.export_requested.connect(self._export)
        self.study.tuning.changed.connect(session.retune)
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._follow_system_theme)

    def _connect_commands(self) -> None:
        commands, pointer = self.commands, self.pointer
        cursor, viewpoint = pointer.cursor, pointer.viewpoint
        handlers = {
            commands.new: lambda: self.sidebar.form.set_request(FIRST_RUN),
            commands.save: self._save,
            commands.export: lambda: self._export(self._usual_export),
            commands.quit: self.close,
            commands.train: self._train_or_pause,
            commands.step: self._step,
            commands.stop: self.session.stop,
            commands.check_device: self._check_device,
            commands.type_state: self.state_bar.edit,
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
            commands.reset_layout: self._reset_layout,
        }
        for action, handler in handlers.items():
            action.triggered.connect(handler)
        for action, (right, up) in commands.nudges.items():
            action.triggered.connect(lambda _=False, x=right, y=up: cursor.nudge(x, y))
        for action, (right, up) in commands.turns.items():
            action.triggered.connect(lambda _=False, x=right, y=up: viewpoint.rotate(10 * x, 5 * y))
        commands.rollouts.toggled.connect(self.checker.set_on)
        commands.rollout_counts.triggered.connect(lambda each: self.checker.set_count(each.data()))
        commands.calibrate.toggled.connect(self._show_calibration)
        commands.export_view.triggered.connect(lambda action: self._export(action.data()))

    def _redraw(self) -> None:
        if self.pointer.focus:
            self._show_focus(self.pointer.focus)

    def _show_focus(self, focus: Focus) -> None:
        usual = self.workspace if focus.snapshot.setup.kind.per_action else self.study
        page = self.deciding.page_for(focus) or usual
        if (page is self.study) != (self._pages.currentWidget() is self.study):
            # They are one of the study's four views of a return.
            self.commands.rollouts.setChecked(page is self.study)
        self._pages.setCurrentWidget(page)
        self.state_bar.show_focus(focus)
        for views in (page, self.added_views, self.calibration):
            views.show_focus(focus, self.theme)
        self.commands.show_pointer(
            True, bool(self.pointer.cursor.pinned), self.pointer.playback.playing
        )

    def _show_training(self) -> None:
        trainer = self.session.trainer
        self.commands.show_training(trainer is not None, trainer is not None and trainer.paused)
        self.status.set_running(trainer is not None)
        for controls in (self.sidebar.form, self.study.tuning):
            controls.setEnabled(trainer is None)
        if trainer is None:
            self.sidebar.list_runs()

    def _report(self, message: str) -> None:
        if self.status.news.text().endswith("…"):
            self.status.news.clear()
        self.banner.report(message)

    def _show_calibration(self, shown: bool) -> None:
        self.calibration.close_down()
        self._side.setCurrentWidget(self.calibration if shown else self.sidebar)
        if self.pointer.focus:
            self.calibration.show_focus(self.pointer.focus, self.theme)

    def _adopt(self, setup: Setup) -> None:
        self.sidebar.form.set_request(setup.request, setup.inputs)

    def _save(self) -> None:
        assert self.pointer.focus is not None
        stem, filters = prompts.stem(self.pointer.focus.snapshot), [prompts.CHECKPOINT_FILTER]
        prompts.ask_to_save(self, "Save a checkpoint", stem, filters, self.session.save)

    @property
    def _usual_export(self) -> str:
        focus = self.pointer.focus
        if self.commands.see_why.isChecked():
            return "pair"
        if self.commands.choose.isChecked():
            return "frontier" if self.deciding.choose.frontier.isVisible() else "advice"
        return "compare" if focus and focus.comparison else "panel"

    def _export(self, view: str) -> None:
        assert self.pointer.focus is not None
        focus = self.deciding.completed(self.calibration.with_calibration(self.pointer.focus))
        ExportDialog(focus, view, self.session, self).open()

    def _check_device(self) -> None:
        def work(report: Report) -> str:
            from jdrl_gui.analysis import device_check as check  # which loads the deep agents

            trials: list[check.Trial] = []
            for trial in check.compare_with_cpu("auto"):
                trials.append(trial)
                report(len(trials) / (len(check.AGENTS) * len(check.TASKS)))
            return "\n\n".join([check.verdict(trials), *map(str, trials)])

        self.session.jobs.start("Checking the GPU…", work, partial(prompts.tell, self, "The GPU"))

    def _show_guide(self) -> None:
        shown = {
            card.view: card.caption.title
            for card in reversed(self.findChildren(Card))
            if card.isVisible()
        }
        show_guide(self, sorted((title, view) for view, title in shown.items()))

    def _train_or_pause(self) -> None:
        if self.session.trainer:
            self.session.set_paused(not self.session.trainer.paused)
        else:
            self.train()

    def _step(self) -> None:
        if not self.session.trainer:
            self.train(paused=True)
        self.session.step()

    def _follow(self) -> None:
        self.state_bar.entry.clearFocus()
        self.pointer.cursor.follow()

    def _play_or_pause(self) -> None:
        playback, cursor = self.pointer.playback, self.pointer.cursor
        playback.set_playing(not playback.playing or bool(cursor.pinned))
        cursor.follow()

    def _follow_system_theme(self) -> None:
        self.set_theme(style.system_theme())

    def _restore_layout(self) -> None:
        saved, screen = prompts.preferences(), self.screen().availableSize()
        self.resize(min(max(screen.width(), 1280), 1560), min(max(screen.height(), 720), 920))
        if saved.contains("geometry") and QGuiApplication.platformName() != "offscreen":
            self.restoreGeometry(saved.value("geometry"))
        for split in self.findChildren(Split):
            split.recall(saved)

    def _reset_layout(self) -> None:
        for split in self.findChildren(Split):
            split.reset()
