"""Starts the application and runs it until the window closes."""

import gc
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QBuffer, Qt, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from jdrl_gui.base.errors import JdrlError, describe, unknown_name
from jdrl_gui.base.files import write_atomically
from jdrl_gui.base.machine.libraries import preload_for_views
from jdrl_gui.base.machine.signals import on_interrupt
from jdrl_gui.envs.gym.user_modules import Untrusted
from jdrl_gui.plots.framing import warmed
from jdrl_gui.runs.agent_folders.requests import holds_models, zoo_file
from jdrl_gui.runs.inputs import is_mdp
from jdrl_gui.runs.kinds import MONTE_CARLO
from jdrl_gui.runs.opening import NeedsEnv, Source, names_a_policy
from jdrl_gui.runs.preparing import prepare
from jdrl_gui.runs.settings import merged
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.contents import read_curves
from jdrl_gui.runs.storage.locations import locate, runs_within
from jdrl_gui.runs.trust import trusting
from jdrl_gui.ui.commands import WORKSPACES
from jdrl_gui.ui.controllers.questioning import Question
from jdrl_gui.ui.panels.compile_card import CompileCard
from jdrl_gui.ui.state.draft import FIRST_RUN
from jdrl_gui.ui.window import Window
from jdrl_gui.ui.workers.garbage import MainThreadGarbageCollector
from jdrl_gui.ui.workers.precedence import Precedence
from jdrl_gui.ui.workers.precompiler import Precompiler
from jdrl_gui.ui.workers.stream import Stream

FIRST_EXAMPLE = "example:windy-gridworld"
_LAST_SECONDS, _SETTLED_MS = 0.3, 1000
_open_windows: list[Window] = []


def application() -> QApplication:
    existing = QApplication.instance()
    if isinstance(existing, QApplication):
        return existing

    def report(kind: QtMsgType, _: object, message: str) -> None:
        if "propagateSizeHints" not in message:  # harmless, and sent on every offscreen layout
            print(f"jdrl: {message}", file=sys.stderr, flush=True)
        if kind == QtMsgType.QtFatalMsg:
            os._exit(2)  # Qt would abort next

    qInstallMessageHandler(report)
    app = QApplication(["jdrl"])
    app.setStyle("Fusion")
    return app


def launch(
    location: str | None,
    request: dict[str, Any],
    start: bool,
    screenshot: Path | None,
    after: float,
    trust: bool = False,
    workspace: str | None = None,
    opened: Callable[[], object] = lambda: None,
    checkpoint: int | None = None,
    question: Question | None = None,
    presenting: bool = False,
) -> None:
    """Mistakes in the arguments raise before a window opens."""
    has_no_settings = request == merged()
    form_follows_file = location is not None and has_no_settings
    chosen_env, source, policy = request.get("env"), None, None
    if location is not None and names_a_policy(location):
        agent = request.get("agent", MONTE_CARLO.name)
        if start or agent == "jipe":  # the form does the work, as for --policy
            request = merged(request, {"agent": agent, "policy": location})
            request["env"] = chosen_env = trusting(trust, lambda: prepare(request)).settings.env
            form_follows_file = False
            start = start or holds_models(location) or bool(zoo_file(location))
        else:
            own = request if agent == MONTE_CARLO.name else request | {"settings": {}}
            source, request = Source(location, own, trust=trust), {}
    elif location is not None and is_mdp(location):
        prepare({"env": location, "agent": "monte-carlo"})
    elif location is not None:
        read_curves(locate(max(runs_within(location), default=location)))
    # The default discount is only for the default environment.
    request = merged({"agent": FIRST_RUN["agent"]} if "env" in request else FIRST_RUN, request)
    trusting(trust, lambda: prepare(request))
    if screenshot is not None and screenshot.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise JdrlError(f"Cannot write {screenshot}: a screenshot's name must end in .png or .jpg.")
    if workspace not in (None, *WORKSPACES):
        raise unknown_name("workspace", str(workspace), WORKSPACES)
    if source:  # the window asks whatever is left to ask, unless nobody is there to answer
        with suppress(*(() if screenshot else (NeedsEnv, Untrusted))):
            policy = warmed(source.open(suggest=screenshot is not None))
    if checkpoint is not None:
        if location is None or start:
            raise JdrlError("--checkpoint chooses a step of PATH, which is opened and not trained.")
        whole = source or Source(location, trust=trust)
        whole.require_step(policy or whole.open(), checkpoint)

    application()
    window = _new_window(request)
    window.commands.present.setChecked(presenting)
    window.show()
    window.sidebar.form.chosen_env = chosen_env
    opened()
    once = Qt.ConnectionType.SingleShotConnection
    if checkpoint is not None:
        window.session.files.opened.connect(lambda: window.timeline.go_to(checkpoint), once)
    if start and form_follows_file:
        window.session.run.adopted.connect(lambda _: window.train(), once)
    opens_nothing = location is None and not (start or workspace) and question in (None, Question())
    problems = _schedule_screenshot(window, screenshot, after, opens_nothing) if screenshot else []
    if question and question != Question():
        window.questioning.ask_on_arrival(question, checkpoint, window.reviewer)
    if workspace:  # even if the file holds a review, which would open in its own
        window.pointer.begun.connect(lambda: window.arranging.turn_to(workspace), once)
    if workspace == "review":
        window.reviewer.start_on_arrival()
    if source:
        window.opening.open_policy(source, policy)
    elif start and not form_follows_file:
        window.train()
    elif opens_nothing:
        if has_no_settings:  # and otherwise the form shows them, ready to be started
            window.paging.show_start()
        window.resuming.offer()
    elif location is None and question in (None, Question()):
        window.opening.reopen(FIRST_EXAMPLE, adopt=has_no_settings)
    else:
        window.open(location or FIRST_EXAMPLE, adopt=has_no_settings, trust=trust)
    window.arranging.turn_to(workspace or window.arranging.workspace)
    _run(window, compiles_ahead=screenshot is None)
    if problems:
        window.session.shut_down(wait=True)
        raise JdrlError(problems[0])
    _leave_behind_unwanted_work()


def show(snapshot: Snapshot, block: bool) -> None:
    application()
    window = _new_window(FIRST_RUN)
    window.show()
    window.session.run.show(snapshot)
    if block:
        _run(window)
        window.session.shut_down(wait=True)
        window.deleteLater()
    else:
        _open_windows.append(window)


def _new_window(request: Mapping[str, Any]) -> Window:
    window = Window(request)
    CompileCard(window.main_area)
    return window


def _run(window: Window, compiles_ahead: bool = False) -> None:
    """Run the event loop until the window closes."""
    session = window.session
    precompiler = Precompiler(
        FIRST_RUN,
        lambda: session.trainer or session.training.preparer.busy or window.seeds.running,
        window,
    )
    if compiles_ahead:
        precompiler.start()
    collector, hook = MainThreadGarbageCollector(), sys.excepthook
    sys.excepthook = lambda _, error, __: window.session.run.failed.emit(describe(error))
    precedence, usual = Precedence(), warnings.showwarning
    warnings.showwarning = partial(_show_warning, window, usual)
    QTimer.singleShot(_SETTLED_MS, window, lambda: Stream(window).start(preload_for_views))
    window.closed.connect(application().exit, Qt.ConnectionType.QueuedConnection)
    try:
        with on_interrupt(lambda _: QTimer.singleShot(0, window.close)):
            application().exec()
    finally:
        sys.excepthook, warnings.showwarning = hook, usual
        precedence.end()
        precompiler.stop()
        window.session.shut_down(wait=window.session.trainer is not None)
        collector.timer.stop()
        gc.enable()


def _show_warning(window: Window, usual: Callable[..., None], *warning: Any) -> None:
    """jdrl's own go to the banner too, as a window may have no terminal."""
    usual(*warning)
    if warning[1] is UserWarning and Path(warning[2]).is_relative_to(Path(__file__).parents[1]):
        window.session.run.warned.emit(str(warning[0]))


def _leave_behind_unwanted_work() -> None:
    """All is saved by now, and a compile or a drawing could hold up the exit for seconds."""
    deadline = time.monotonic() + _LAST_SECONDS
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join(max(deadline - time.monotonic(), 0))
            if thread.is_alive():
                sys.stderr.flush()
                os._exit(0)


def _is_filling(window: Window) -> bool:
    pointer = window.pointer
    seeking = pointer.answers.watchers["returns"].busy or pointer.pending
    # While a run trains, its truth may never catch up.
    unknown = (focus := pointer.focus) and (focus.awaits_truth or focus.is_outdated)
    unknown = unknown and not window.session.trainer
    is_loading = window.timeline.loading or window.reviewer.is_opening or window.presenting.pending
    return is_loading or window.workspaces.pending or bool(seeking and unknown)


def _schedule_screenshot(window: Window, path: Path, after: float, at_once: bool) -> list[str]:
    """The list that is returned gathers whatever goes wrong, for nobody is watching."""
    problems: list[str] = []

    def take() -> None:
        if _is_filling(window):
            timer.start(5)
            return
        try:
            content = QBuffer()
            window.grab().save(content, path.suffix[1:])
            write_atomically(path, bytes(content.data().data()))
        finally:
            window.close()

    timer = QTimer(window, singleShot=True, interval=round(1000 * after))
    timer.timeout.connect(take)

    def start_once() -> None:
        window.pointer.changed.disconnect(start_once)
        timer.start()

    def record(message: str) -> None:
        problems.append(message)
        if not timer.isActive():
            QTimer.singleShot(0, window.close)

    if at_once:
        timer.start()
    else:
        window.pointer.changed.connect(start_once)
    window.session.run.failed.connect(record)
    window.session.files.distrusted.connect(lambda refusal, _: record(str(refusal)))
    return problems
