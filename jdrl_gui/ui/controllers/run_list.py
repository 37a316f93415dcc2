"""What a right click on a listed run offers."""

import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QFile, QPoint

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.files import explained
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, runs_within
from jdrl_gui.runs.storage.lock import lock
from jdrl_gui.runs.storage.notes import read_notes, write_notes
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.painting.controls import (
    popup_menu,
)
from jdrl_gui.ui.panels.sidebar import Sidebar
from jdrl_gui.ui.session.session import Session


class RunList:
    def __init__(
        self, sidebar: Sidebar, session: Session, uses: Mapping[str, Callable[[str], object]]
    ) -> None:
        """`uses` holds what can be done with any run or example, by its words in the menu."""
        self._sidebar, self._session, self._uses = sidebar, session, uses
        sidebar.menu_wanted.connect(self._show_menu)

    def _show_menu(self, location: str, at: QPoint) -> None:
        menu, folder = popup_menu(self._sidebar), Path(location)
        for words, use in self._uses.items():
            menu.addAction(words, partial(use, location))
        if not location.startswith(EXAMPLE_PREFIX):
            menu.addSeparator()
            menu.addAction("Rename…", partial(self._try, self._ask_for, "name", folder))
            menu.addAction("Note…", partial(self._try, self._ask_for, "note", folder))
            menu.addAction("Delete…", partial(self._try, self._ask_to_delete, folder))
        menu.popup(at)

    def _try(self, work: Callable[..., object], *arguments: object) -> None:
        try:
            work(*arguments)
        except JdrlError as error:
            self._session.run.failed.emit(str(error))
        self._sidebar.list_runs()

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
