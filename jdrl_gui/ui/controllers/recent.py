"""The runs and files that were last opened, for the File menu and the start screen."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, expanded
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.panels.start_screen import StartScreen
from jdrl_gui.ui.state.listed_runs import listed_files

_KEY, _KEPT = "recent", 10


class Recent(Controller):
    def __init__(self, parts: Parts, start: StartScreen, open_: Callable[[str], object]) -> None:
        super().__init__(parts)
        self._start, self._open = start, open_
        parts.commands.recent.aboutToShow.connect(self._fill_menu)
        start.chosen.connect(self.open)
        self._run.changed.connect(lambda: remember(self._run.folder))
        self._run.trashed.connect(self._forget)

    def open(self, location: str) -> None:
        if location.startswith(EXAMPLE_PREFIX) or _exists(location):
            self._open(location)
            return
        self._forget(Path(location))
        self._run.failed.emit(
            f"{location} has been moved or deleted, so it was removed from the recent files."
        )

    def fill_start_screen(self) -> None:
        self._start.show_recent(listed_files({Path(each): _exists(each) for each in _paths()}))

    def _fill_menu(self) -> None:
        menu = self._commands.recent
        menu.clear()
        for path in _paths():
            menu.addAction(path.replace("&", "&&"), partial(self.open, path))
        if menu.isEmpty():
            menu.addAction("No recent files").setEnabled(False)

    def _forget(self, place: Path) -> None:
        _store([each for each in _paths() if not Path(each).is_relative_to(place)])
        self.fill_start_screen()


def remember(location: str | Path | None) -> None:
    """Only files and folders are kept, and not examples or functions."""
    if location and _exists(path := str(expanded(location).absolute())):
        _store([*dict.fromkeys([path, *_paths()])][:_KEPT])


def _exists(location: str) -> bool:
    return os.path.exists(location)  # noqa: PTH110


def _paths() -> list[str]:
    return str(prompts.preferences().value(_KEY, "")).splitlines()


def _store(paths: list[str]) -> None:
    prompts.preferences().setValue(_KEY, "\n".join(paths))
