"""The evaluation service, as the window's thread meets it."""

from typing import Any

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from jdrl_gui.evaluation.query import Answer, Query
from jdrl_gui.evaluation.service import Service, Watch

_LEAST_MS_BETWEEN_ANSWERS = 80


class Watcher(QObject):
    """A `Watch` with signals. Whoever hears `changed` asks again."""

    changed = Signal()
    failed = Signal(str)
    _arrived = Signal()

    def __init__(self, service: Service, parent: QObject, threads: int = 1) -> None:
        super().__init__(parent)
        self._watch = Watch(service, self._arrived.emit, threads)
        self.query: Query[Any] | None = None
        self._seen: Answer[Any] | None = None
        self._pause = QTimer(self, singleShot=True, interval=_LEAST_MS_BETWEEN_ANSWERS)
        self._pause.timeout.connect(self._announce)
        self._arrived.connect(self._announce, Qt.ConnectionType.QueuedConnection)

    def ask(self, query: Query[Any] | None) -> Answer[Any] | None:
        """As `Watch.ask`."""
        if query is None and self.query is None:  # as for most views, at every move
            return None
        if query != self.query:
            self._pause.stop()
        before, self.query, self._seen = self._seen, query, self._watch.ask(query)
        if self._seen and self._seen.error and self._seen is not before:
            self.failed.emit(self._seen.error)
        return self._seen

    @property
    def answer(self) -> Answer[Any] | None:
        """The latest, which may be newer than the one last asked for."""
        return self._watch.answer

    @property
    def busy(self) -> bool:
        """Work is under way, or its result has yet to be asked for."""
        return self._watch.busy or self._is_behind

    @property
    def _is_behind(self) -> bool:
        now, seen = self._watch.answer, self._seen
        if now is None or seen is None:
            return now is not seen
        if now.value is None:  # and so its progress is on show
            return now is not seen
        return now.value is not seen.value or now.is_pending != seen.is_pending

    def _announce(self) -> None:
        if self._is_behind and not self._pause.isActive():
            self._pause.start()
            self.changed.emit()
