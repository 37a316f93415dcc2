"""Every way to open something: dialogs, the start screen, and drag and drop."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QDropEvent

from jdrl_gui.runs.agent_folders.requests import zoo_file
from jdrl_gui.runs.inputs import Inputs, is_mdp, is_sheet
from jdrl_gui.runs.opening import Source, names_a_policy
from jdrl_gui.runs.settings import merged
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, expanded, runs_within
from jdrl_gui.ui.controllers.comparing import Comparing
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.controllers.log_check import LogCheck
from jdrl_gui.ui.controllers.recent import remember
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.choosing_env import EnvDialog
from jdrl_gui.ui.dialogs.python_agent import PythonAgentDialog
from jdrl_gui.ui.panels.form import SetupForm

_LAST = "last_run"
_UNTRAINED = ("jipe", "monte-carlo")
_NETWORKS = ".zip", ".onnx"


class Opening(Controller):
    def __init__(self, parts: Parts, form: SetupForm, comparing: Comparing) -> None:
        super().__init__(parts)
        commands, window = parts.commands, parts.window
        self._form, self._comparing = form, comparing
        choose = partial(prompts.ask_to_open, window)
        commands.open.triggered.connect(lambda: choose("a file", self.open))
        commands.open_run.triggered.connect(
            lambda: choose("a run, or an agent's folder", self.open)
        )
        commands.open_mdp.triggered.connect(lambda: self._ask_for_input("env"))
        commands.open_policy.triggered.connect(lambda: choose("a policy", self._open_as_policy))
        commands.open_function.triggered.connect(lambda: self._ask_for_function())
        form.file_wanted.connect(self._ask_for_input)
        parts.session.files.env_wanted.connect(self._ask_for_env)
        self._run.adopted.connect(self._adopt)
        self._run.changed.connect(lambda: _set_last(self._run.folder))
        commands.copy_settings.triggered.connect(lambda: self._copy_settings())
        self.log_check = LogCheck(parts)
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def open(self, location: str | Path, adopt: bool = True, trust: bool = False) -> None:
        """A checkpoint, a run, a folder of runs, an MDP to solve, or a policy to look into.

        With `adopt`, the form takes its settings.
        """
        if str(location).lower().endswith(".py"):
            self._ask_for_function().offer_file(expanded(location))
            return
        if names_a_policy(str(location)):
            self._use_policy(str(location), trust)
            return
        if is_mdp(str(location)):
            self._open_mdp(location)
            return
        self._open_saved(location, adopt, trust)

    def reopen(self, usual: str, adopt: bool) -> None:
        """The last run. If it is gone or needs trust, `usual` opens in its place, with no fuss."""
        last = str(prompts.preferences().value(_LAST, ""))
        prompts.preferences().remove(_LAST)  # so that one which hangs the window does so once
        open_usual = partial(self.open, usual, adopt)
        is_there = last.startswith(EXAMPLE_PREFIX) or os.path.exists(last)  # noqa: PTH110
        if is_there and last != usual and not names_a_policy(last):
            self._open_saved(last, adopt, False, open_usual)
        else:
            open_usual()

    def _open_saved(
        self,
        location: str | Path,
        adopt: bool,
        trust: bool,
        otherwise: Callable[[], object] | None = None,
    ) -> None:
        runs = runs_within(location)

        def opened() -> None:
            remember(location)
            _set_last(location)
            if runs:
                self._comparing.compare_with(location)

        source = Source(str(runs[-1] if runs else location), trust=trust)
        self._session.files.open(source, adopt, opened, otherwise)

    def open_policy(self, source: Source, opened: Snapshot | None = None) -> None:
        """`opened` is its snapshot, if that is at hand."""
        if opened is None:
            self._session.files.open(source, then=partial(remember, source.location))
        else:
            self._session.files.show(source, opened)
            remember(source.location)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent):  # which covers entering and moving too
            return False
        files = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        event.setAccepted(bool(files))
        if files and event.type() == QEvent.Type.Drop:
            self.open(files[0])
        return True

    def _adopt(self, setup: Setup) -> None:
        self._form.set_request(setup.request, setup.inputs, setup)

    def _copy_settings(self) -> None:
        if self._pointer.newest:
            self._adopt(self._pointer.newest.setup)

    def _ask_for_function(self) -> PythonAgentDialog:
        dialog = PythonAgentDialog(self._window, self.open_policy)
        dialog.open()
        return dialog

    def _ask_for_input(self, setting: str) -> None:
        if setting == "env":
            prompts.ask_to_open(self._window, "an MDP", self._open_mdp)
        else:
            prompts.ask_to_open(self._window, "a policy", self._open_policy)

    def _open_mdp(self, path: str | Path) -> None:
        self._form.set_request({"env": str(path), "agent": "jipe"})
        self._form.chosen_env = str(path)
        self._session.solving.solve(self._form.request, Inputs())
        remember(path)

    def _open_policy(self, path: Path) -> None:
        """For the environment in the form. An agent that learns waits for Train."""
        form = self._form
        form.set_policy_file(str(path))
        if form.request["agent"] in _UNTRAINED:
            self._session.solving.solve(form.request, form.inputs)

    def _open_as_policy(self, path: Path) -> None:
        """A table or a checkpoint is for the form, and a network may need another environment."""
        if path.suffix.lower() in _NETWORKS:
            self._use_policy(str(path))
        else:
            self._open_policy(path)

    def _use_policy(self, location: str, trust: bool = False) -> None:
        """At once. A network plays in the form's environment only if the user chose that."""
        form, request = self._form, self._form.request
        is_table = is_sheet(location) or location.lower().endswith(".npy")
        if zoo_file(location) or not (is_table or form.chosen_env == request["env"]):
            self.open_policy(Source(location, trust=trust))
        elif request["agent"] == "jipe" and not Path(location).is_dir():
            self._open_policy(Path(location))
        else:
            names = {"env", "env_args", "coupling"}
            kept = request.keys() if request["agent"] == "monte-carlo" else names & request.keys()
            stored = {
                name: each for name, each in form.draft.stored.items() if name == request["env"]
            }
            self.open_policy(Source(location, {x: request[x] for x in kept}, None, trust, stored))

    def _ask_for_env(self, source: Source, problem: str) -> None:
        def answer(env: str) -> None:
            given = source.request  # whose env_args are for any environment that it names
            kept = {**given, "env_args": {}} if "env" in given else given
            self.open_policy(replace(source, request=merged(kept, {"env": env})))

        EnvDialog(self._window, source.location, problem, answer).open()


def _set_last(location: str | Path | None) -> None:
    if location is not None:
        is_example = str(location).startswith(EXAMPLE_PREFIX)
        whole = location if is_example else expanded(location).absolute()
        prompts.preferences().setValue(_LAST, str(whole))
