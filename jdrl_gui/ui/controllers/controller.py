"""What the controllers have in common."""

from typing import NamedTuple

from PySide6.QtCore import QObject
from PySide6.QtWidgets import QWidget

from jdrl_gui.ui.commands import Commands
from jdrl_gui.ui.session.session import Session
from jdrl_gui.ui.state.pointer import Pointer


class Parts(NamedTuple):
    pointer: Pointer
    session: Session
    commands: Commands
    window: QWidget


class Controller(QObject):
    """Carries out some of the window's commands. The window owns it, and its dialogs."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts.window)
        self._pointer, self._session, self._commands, self._window = parts
        self._run = parts.session.run
