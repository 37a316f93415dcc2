"""Presentation mode: large text and lines, and fewer views at a time to make room for them."""

from PySide6.QtCore import QEvent, QObject, QSize, QTimer, Signal

from jdrl_gui.ui.controllers.controller import Controller, Parts
from jdrl_gui.ui.docks.workspaces import Workspaces
from jdrl_gui.ui.painting.scaling import rescale
from jdrl_gui.ui.panels.sidebar import SIDEBAR_WIDTH

_ROOM = QSize(910, 510)
"""What everything needs at its usual size. The scale is as large as leaves that much."""
_LEAST_SCALE, _MOST_SCALE = 1.2, 4.0
_LEAST_WINDOW = QSize(640, 400)
_RESIZING_MS = 150


class Presenting(Controller):
    switched = Signal(bool)
    rescaled = Signal()

    def __init__(self, parts: Parts, workspaces: Workspaces) -> None:
        super().__init__(parts)
        self._workspaces, self._had_sidebar, self._scale = workspaces, True, 1.0
        self._resizing = QTimer(self, singleShot=True, interval=_RESIZING_MS)
        self._resizing.timeout.connect(self._fit)
        parts.commands.present.toggled.connect(self._switch)
        parts.commands.sidebar.toggled.connect(lambda: self._resizing.start())

    @property
    def pending(self) -> bool:
        """The text has yet to follow the window's size."""
        return self._resizing.isActive()

    def end(self) -> None:
        """The scale is the whole application's, which may outlive this window."""
        self._resizing.stop()
        if self._commands.present.isChecked():
            self._window.removeEventFilter(self)
            rescale(1.0)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._resizing.start()
        return False

    def _switch(self, presenting: bool) -> None:
        window, sidebar = self._window, self._commands.sidebar
        if presenting:
            self._had_sidebar = sidebar.isChecked()
            window.installEventFilter(self)
        else:
            window.removeEventFilter(self)
        # Large text must neither enlarge the window nor stop it from being made smaller.
        window.setMinimumSize(_LEAST_WINDOW)
        sidebar.setChecked(self._had_sidebar and not presenting)
        self.switched.emit(presenting)
        self._workspaces.presenting = presenting
        self._fit()
        self._resizing.start()

    def _fit(self) -> None:
        self._resizing.stop()
        scale, window = 1.0, self._window
        if self._commands.present.isChecked():
            width = _ROOM.width() + (SIDEBAR_WIDTH if self._commands.sidebar.isChecked() else 0)
            most = min(window.width() / width, window.height() / _ROOM.height())
            scale = min(max(int(10 * most) / 10, _LEAST_SCALE), _MOST_SCALE)
        if scale != self._scale:
            self._scale = scale
            rescale(scale)
            self.rescaled.emit()
        elif scale == 1:  # and everything has shrunk again by now
            window.setMinimumSize(0, 0)
