"""Fills in the map and the episode strip in the background, where they have gaps."""

from collections.abc import Callable, Iterator

from PySide6.QtCore import QObject, QTimer, Signal

from jdrl_gui.analysis.survey import PLANE_CELLS, along_the_episode, over_the_map
from jdrl_gui.plots.choices import MapSlice
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.workers.stream import Stream

_REST_MS = 200


class Surveyor(QObject):
    advanced = Signal()

    def __init__(self, waiting: Callable[[], bool], parent: QObject) -> None:
        """It does not start while the window is `waiting` for the distribution at the cursor."""
        super().__init__(parent)
        self._waiting = waiting
        self.stream = Stream(self)
        self._run: object = None
        self._plane: MapSlice | None = None
        self._surveyed: Snapshot | None = None
        self._soon = QTimer(self, singleShot=True, interval=_REST_MS)
        self._soon.timeout.connect(self._start)
        self.stream.arrived.connect(self._keep)

    @property
    def busy(self) -> bool:
        return self.stream.busy or self._soon.isActive()

    def filled(self, snapshot: Snapshot, plane: MapSlice | None) -> Snapshot:
        """With all that has been found so far. `advanced` says when to ask again."""
        samples, new_run = snapshot.setup.kind.samples, snapshot.setup is not self._run
        if new_run or (samples and plane != self._plane):
            self.stream.cancel()
            self._soon.stop()
            self._run, self._plane = snapshot.setup, plane
            if new_run:
                self._surveyed = snapshot if samples or snapshot.simulator.visitable else None
            if self._surveyed and not snapshot.policy.missing:
                self._soon.start()
        return self._surveyed if samples and self._surveyed else snapshot

    def _start(self) -> None:
        if self._waiting():
            self._soon.start()
            return
        assert self._surveyed is not None
        first = self._surveyed
        plane = self._plane and self._plane.grid(first.simulator.space, PLANE_CELLS)

        def work() -> Iterator[Snapshot]:
            latest = first
            for latest in along_the_episode(first):
                yield latest
            yield from over_the_map(latest, plane)

        self.stream.start(work)

    def _keep(self, snapshot: Snapshot) -> None:
        self._surveyed = snapshot
        self.advanced.emit()
