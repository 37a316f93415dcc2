"""Keeps the list of runs up to date, and offers a menu for each."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QPoint, QTimer

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.folders import recent_runs
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, example_names, expanded
from jdrl_gui.runs.storage.notes import read_notes, write_notes
from jdrl_gui.ui.controllers.seeds import Seeds
from jdrl_gui.ui.dialogs import prompts
from jdrl_gui.ui.painting.controls import (
    popup_menu,
)
from jdrl_gui.ui.panels.sidebar import Sidebar
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.listed_runs import Listed, listed
from jdrl_gui.ui.trash import move_to_trash, trashable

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
        self._seeds, self._showing = seeds, False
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

    def trash_run_on_screen(self) -> None:
        self._try(self._ask_to_trash, self._session.run.folder)

    def set_showing(self, showing: bool) -> None:
        """No run is highlighted while the main area shows none."""
        if showing != self._showing:
            self._showing = showing
            self._soon.start()

    def _on_screen(self) -> Path | str | None:
        """Text names an example."""
        run = self._session.run
        if not self._showing:
            return None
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
            menu.addAction("Edit the note…", partial(self._try, self._ask_for, "note", folder))
            menu.addAction("Move to the trash…", partial(self._try, self._ask_to_trash, folder))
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
            f"Type a {field} for the run {folder.name}.",
            partial(self._try, lambda text: write_notes(folder, **{field: text})),
            getattr(read_notes(folder), field),
        )

    def _ask_to_trash(self, folder: Path | None) -> None:
        if folder is None:
            raise JdrlError("The run on screen has no run folder, so there is nothing to move.")
        name = read_notes(trashable(folder)).name or "this run"
        question = f"Move {name} to the trash, with all its checkpoints?\n\n{folder}"
        move = partial(self._try, self._trash, folder)
        prompts.confirm(self._sidebar, "Move to the trash", question, move)

    def _trash(self, folder: Path) -> None:
        move_to_trash(folder)
        self._session.run.forget(folder)
        self._session.run.noted.emit(f"Moved {folder.name} to the trash.")
