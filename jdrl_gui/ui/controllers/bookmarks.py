"""The menu of a run's named states."""

from functools import partial

from jdrl_gui.base.errors import JdrlError
from jdrl_gui.runs.storage.notes import write_bookmarks
from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.dialogs import prompts


class Bookmarks(Controller):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._menu, self._remove_menu = parts.commands.bookmarks, parts.commands.remove_bookmark
        parts.commands.add_bookmark.triggered.connect(self._ask_for_name)
        self._run.changed.connect(self._list)
        self._list()

    def _ask_for_name(self) -> None:
        if (focus := self._pointer.focus) is None:
            return
        space = focus.snapshot.simulator.space
        state = space.format(focus.state)
        is_stored = focus.episode_index is not None and not self._pointer.episode
        if not space.survives_typing(focus.state) and is_stored:
            state = f"@{focus.episode_index}"
        elif space.has_images or (space.names and not space.survives_typing(focus.state)):
            self._run.failed.emit(
                "A bookmark could not bring this state back. Choose a step of the stored episode."
            )
            return
        question = f"Type a name for the state {focus.state_label}."
        prompts.ask_for_text(
            self._window, "Add a bookmark", question, lambda name: self._set(name.strip(), state)
        )

    def _set(self, name: str, state: str | None) -> None:
        bookmarks, folder = self._run.bookmarks, self._run.folder
        if state is None:
            del bookmarks[name]
        elif name:
            bookmarks[name] = state
        self._list()
        try:
            if folder:
                write_bookmarks(folder, bookmarks)
        except JdrlError as error:
            self._run.failed.emit(str(error))
        else:
            self._run.noted.emit(
                "The bookmarks were saved with the run."
                if folder
                else "To keep the bookmarks, choose File → Save."
            )

    def _go_to(self, state: str) -> None:
        if state.startswith("@"):  # a step of the stored episode
            self._pointer.show_episode(None)
        try:
            self._pointer.cursor.pin_text(state)
        except JdrlError as error:
            self._run.failed.emit(str(error))

    def _list(self) -> None:
        for menu in (self._menu, self._remove_menu):
            for action in menu.actions():
                action.deleteLater()  # one of them may be why this was called
                menu.removeAction(action)
            menu.setEnabled(bool(self._run.bookmarks))
        for number, (name, state) in enumerate(self._run.bookmarks.items(), start=1):
            label = name.replace("&", "&&")
            action = self._menu.addAction(label, partial(self._go_to, state))
            action.setShortcut(f"Alt+{number}" if number < 10 else "")
            self._remove_menu.addAction(label, partial(self._set, name, None))
