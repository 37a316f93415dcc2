"""While it is on, plays rollouts wherever the pointer comes to rest."""

from collections.abc import Iterator

from PySide6.QtCore import QObject, QTimer, Signal

from jdrl_gui.analysis.check import Check
from jdrl_gui.base.waiting import Wait
from jdrl_gui.envs.spaces import same_state
from jdrl_gui.evaluation.rollouts import arriving_rollouts
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.plots.focus import Focus
from jdrl_gui.ui.state.cursor import Target
from jdrl_gui.ui.state.pointer import Pointer
from jdrl_gui.ui.workers.stream import Stream

_STATE_REST_MS = 70
# Longer than the time between two snapshots, so that control training is not chased.
_POLICY_REST_MS = 600


class Checker(QObject):
    noted = Signal(str)

    def __init__(self, pointer: Pointer, parent: QObject) -> None:
        super().__init__(parent)
        self.count = 1000
        self.stream = Stream(self)
        self._pointer = pointer
        self._on = False
        self._asked: Focus | None = None
        self._seen: Focus | None = None
        self._check: Check | None = None
        self._wait = Wait()
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._start)
        self.stream.arrived.connect(self._show_rollouts)
        pointer.changed.connect(self._follow)

    def set_on(self, on: bool) -> None:
        self._on, self._asked, self._seen = on, None, None
        self._rest.stop()
        self.stream.cancel()
        self._pointer.set_check(None)
        if on and (focus := self._pointer.focus) and self._pointer.playback.playing:
            self._pointer.cursor.pin(Target(focus.state, focus.episode_index))
        if not on:
            self.noted.emit("")

    def set_count(self, count: int) -> None:
        self.count = count
        self.set_on(self._on)

    def _follow(self, focus: Focus) -> None:
        seen, self._seen = self._seen, focus
        if not self._on:
            return
        moved = seen is None or not same_state(seen.state, focus.state)
        moved = moved or bool(seen and seen.drawn_start != focus.drawn_start)
        moved = moved or bool(seen and seen.problem.horizon != focus.problem.horizon)
        if seen is None or moved or seen.snapshot.setup is not focus.snapshot.setup:
            self.stream.cancel()
            self._check = None
            self._rest.start(_STATE_REST_MS)
        elif not _same_policy(seen, focus) and self._check is not None:
            self._rest.start(_POLICY_REST_MS)

    def _start(self) -> None:
        focus = self._pointer.focus
        if focus is None:
            return
        self._asked, self._check, self._wait = focus, None, Wait()
        problem, count = focus.problem, self.count

        def work() -> Iterator[SampleLaw]:
            for rollouts in arriving_rollouts(problem, focus.state, count):
                rollouts.prepare(*focus.pair)
                yield rollouts

        self.stream.start(work)

    def _show_rollouts(self, rollouts: SampleLaw) -> None:
        assert self._asked is not None
        snapshot = self._asked.snapshot
        self._check = Check(rollouts, None if snapshot.setup.problem.policy else snapshot.step)
        done = rollouts.count
        count = f"{self._wait.describe(done, self.count)}…" if done < self.count else f"{done:,}"
        self.noted.emit(f"Rollouts from state {self._asked.state_label}: {count}")
        self._pointer.set_check((self._asked, self._check))


def _same_policy(first: Focus, second: Focus) -> bool:
    one, two = first.snapshot, second.snapshot
    return one.setup is two.setup and (one.setup.problem.policy is not None or one.step == two.step)
