"""Every way to open something: dialogs, the gallery, recent files, and drag and drop."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QDropEvent

from jdrl_gui.runs.inputs import Inputs, is_mdp, is_policy
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, runs_within
from jdrl_gui.ui.controllers.comparing import Comparing
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.dialogs.gallery import show_gallery
from jdrl_gui.ui.panels.form import SetupForm

_RECENT_KEPT = 10
_UNTRAINED = ("jipe", "monte-carlo")


class Opening(Controller):
    def __init__(self, parts: Parts, form: SetupForm, comparing: Comparing) -> None:
        super().__init__(parts)
        commands, window = parts.commands, parts.window
        self._form, self._comparing, self._recent = form, comparing, commands.recent
        choose = partial(prompts.ask_to_open, window)
        commands.open.triggered.connect(lambda: choose("a checkpoint", self.open))
        commands.open_run.triggered.connect(lambda: choose("a run folder", self.open))
        commands.open_mdp.triggered.connect(lambda: self._ask_for_input("env"))
        commands.open_policy.triggered.connect(lambda: self._ask_for_input("policy"))
        commands.gallery.triggered.connect(lambda: show_gallery(window, self.open))
        form.file_wanted.connect(self._ask_for_input)
        self._recent.aboutToShow.connect(self._list_recent)
        window.setAcceptDrops(True)
        window.installEventFilter(self)

    def open(self, location: str | Path, adopt: bool = True, trust: bool = False) -> None:
        """A checkpoint, a run, a folder of runs, an MDP to solve, or a policy to look into.

        With `adopt`, the form takes its settings.
        """
        if is_policy(str(location)):
            self._use_policy(location)
            return
        if is_mdp(str(location)):
            self._open_mdp(location)
            return
        runs = runs_within(location)

        def opened() -> None:
            self._remember(location)
            if runs:
                self._comparing.compare_with(location)

        self._session.files.open(runs[-1] if runs else location, adopt, trust, opened)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QDropEvent):  # which covers entering and moving too
            return False
        files = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
        event.setAccepted(bool(files))
        if files and event.type() == QEvent.Type.Drop:
            self.open(files[0])
        return True

    def _ask_for_input(self, setting: str) -> None:
        if setting == "env":
            prompts.ask_to_open(self._window, "an MDP", self._open_mdp)
        else:
            prompts.ask_to_open(self._window, "a policy", self._open_policy)

    def _open_mdp(self, path: str | Path) -> None:
        self._form.set_request({"env": str(path), "agent": "jipe"})
        self._session.solving.solve(self._form.request, Inputs())
        self._remember(path)

    def _open_policy(self, path: Path) -> None:
        """For the environment in the form. An agent that learns waits for Train."""
        form = self._form
        stored = {name: each for name, each in form.stored.items() if name != str(path)}
        form.set_request(form.request | {"policy": str(path)}, stored)
        if form.request["agent"] in _UNTRAINED:
            self._session.solving.solve(form.request, form.inputs)

    def _use_policy(self, path: str | Path) -> None:
        """At once, on the environment in the form."""
        if (request := self._form.request)["agent"] not in _UNTRAINED:
            env = {
                name: request[name] for name in ("env", "env_args", "coupling") if name in request
            }
            self._form.set_request(env | {"agent": "monte-carlo"}, self._form.stored)
        self._open_policy(Path(path))

    def _remember(self, location: str | Path) -> None:
        if not str(location).startswith(EXAMPLE_PREFIX):
            paths = dict.fromkeys([str(Path(location).absolute()), *_recent()])
            prompts.preferences().setValue("recent", "\n".join(list(paths)[:_RECENT_KEPT]))

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in _recent():
            self._recent.addAction(path.replace("&", "&&"), partial(self.open, path))
        if self._recent.isEmpty():
            self._recent.addAction("Nothing yet").setEnabled(False)


def _recent() -> list[str]:
    return str(prompts.preferences().value("recent", "")).splitlines()
