"""Keeps the list of runs up to date, and offers a menu for each."""

import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFile, QPoint, QTimer

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained
from jdrl_gui.runs.folders import recent_runs, user_runs
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names, expanded, runs_within
from jdrl_gui.runs.storage.lock import lock
from jdrl_gui.runs.storage.notes import read_notes, write_notes
from jdrl_gui.ui.controllers.seeds import Seeds
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.painting.controls import (
    popup_menu,
)
from jdrl_gui.ui.panels.sidebar import Sidebar
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.listed_runs import Listed, listed

_RUNS_LISTED = 200


class RunList:
    def __init__(
        self,
        sidebar: Sidebar,
        session: Session,
        seeds: Seeds,
        uses: Mapping[str, Callable[[str], object]],
    ) -> None:
        """`uses` holds what can be done with any run or example, by its words in the menu."""
        self._sidebar, self._session, self._uses = sidebar, session, uses
        self._seeds = seeds
        sidebar.menu_wanted.connect(self._show_menu)
        self._soon = QTimer(sidebar, singleShot=True)  # as one event sends several of these signals
        self._soon.timeout.connect(self.refresh)
        for signal in (
            session.run.changed,
            session.training.changed,
            session.reviewing.saved,
            seeds.changed,
        ):
            signal.connect(lambda: self._soon.start())
        self.refresh()

    def refresh(self) -> None:
        paths, shown, active = recent_runs(_RUNS_LISTED), self._on_screen(), {}
        if trainer := self._session.trainer:
            active[trainer.folder] = "paused" if trainer.paused else "training"
        elif self._seeds.running:
            active[self._seeds.folder] = "training"
        if isinstance(shown, Path) and shown.parent in paths:  # one of a folder's seeds
            shown = shown.parent
        others = dict.fromkeys(
            x for x in (*active, shown) if isinstance(x, Path) and x not in paths
        )
        examples = [Listed(EXAMPLE_PREFIX + name, name) for name in example_names()]
        runs = [*listed([*others, *paths], active), *examples]
        self._sidebar.show_runs(runs, None if shown is None else str(shown))

    def _on_screen(self) -> Path | str | None:
        """Text names an example."""
        run = self._session.run
        if run.opened is None:
            return run.folder
        location = run.opened[1]
        return location if location.startswith(EXAMPLE_PREFIX) else expanded(location).absolute()

    def _show_menu(self, location: str, at: QPoint) -> None:
        menu, folder = popup_menu(self._sidebar), Path(location)
        for words, use in self._uses.items():
            menu.addAction(words, partial(use, location))
        if not location.startswith(EXAMPLE_PREFIX) and folder.is_dir():
            menu.addSeparator()
            menu.addAction("Rename…", partial(self._try, self._ask_for, "name", folder))
            menu.addAction("Note…", partial(self._try, self._ask_for, "note", folder))
            if folder.parent == user_runs():  # any other folder may hold more than a run
                menu.addAction("Delete…", partial(self._try, self._ask_to_delete, folder))
        menu.popup(at)

    def _try(self, work: Callable[..., object], *arguments: object) -> None:
        try:
            work(*arguments)
        except JdrlError as error:
            self._session.run.failed.emit(str(error))
        self.refresh()

    def _ask_for(self, field: str, folder: Path) -> None:
        prompts.ask_for_text(
            self._sidebar,
            f"The run's {field}",
            f"A {field} for {folder.name}",
            partial(self._try, lambda text: write_notes(folder, **{field: text})),
            getattr(read_notes(folder), field),
        )

    def _ask_to_delete(self, folder: Path) -> None:
        fate = "It goes to the trash." if QFile.supportsMoveToTrash() else "That cannot be undone."
        question = f"Delete {read_notes(folder).name or folder.name}, with every saved step? {fate}"
        prompts.confirm(self._sidebar, "Delete", question, partial(self._try, self._delete, folder))

    def _delete(self, folder: Path) -> None:
        for each in (folder, *runs_within(folder)):
            with lock(each, patience=0):  # which refuses one that is being trained
                pass
        if not QFile.supportsMoveToTrash():
            with explained("delete", folder):
                shutil.rmtree(folder)
        elif not (file := QFile(str(folder))).moveToTrash():
            raise JdrlError(f"Cannot move {folder} to the trash: {file.errorString()}.")
        self._session.run.forget(folder)
        self._session.run.noted.emit(f"Deleted {folder.name}")
