"""Finds one run's true distributions in the background, and keeps those that have been seen."""

from collections import OrderedDict
from collections.abc import Hashable, Iterator

from PySide6.QtCore import QObject, QTimer, Signal

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.spaces import state_key
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.plots.focus import ANY_START
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.workers.stream import Stream

_MOST_ATOMS_KEPT = 2_000_000
_STATE_REST_MS = 60  # the first picture is painted by then, with the interpreter to itself
# Longer than the time between two snapshots, so that control training is not chased.
_POLICY_REST_MS = 600


class Truths(QObject):
    sharpened = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.stream = Stream(self)
        self.step: int | None = None
        """The step whose policy the results belong to, while a later one's wait their turn."""
        self._snapshot: Snapshot | None = None
        self.policy: Hashable = None
        """Within one run, it changes when the truth does."""
        self._laws: OrderedDict[Hashable, TrueLaw] = OrderedDict()
        self._final: set[Hashable] = set()
        self._asked: tuple[Snapshot, Array, tuple[int, int]] | None = None
        self._state: Hashable = None
        self._step: int | None = None
        self._rest = QTimer(self, singleShot=True)
        self._rest.timeout.connect(self._start)
        self.stream.arrived.connect(self._keep)
        self.stream.finished.connect(lambda: self._final.add(self._state))

    @property
    def busy(self) -> bool:
        return self.stream.busy or self._rest.isActive()

    def at(
        self,
        snapshot: Snapshot,
        state: Array,
        pair: tuple[int, int],
        drawn_start: bool = False,
        step: int | None = None,
    ) -> TrueLaw | None:
        """The best that is known now. `sharpened` says when to ask again."""
        same_run = self._snapshot is not None and snapshot.setup is self._snapshot.setup
        fresh = self._asked is None or snapshot is not self._asked[0]
        stale = not same_run or (
            _policy_of(snapshot) != self.policy if fresh else self.step is not None
        )
        self._step, left = step, snapshot.setup.problem.at(state, step).horizon
        key = ANY_START if drawn_start else (state_key(state), left)
        moved, self._state, self._asked = key != self._state, key, (snapshot, state, pair)
        if stale and same_run and not moved and snapshot.simulator.table is None:
            assert self._snapshot is not None
            self.step = self._snapshot.step
            if fresh:
                self._rest.start(_POLICY_REST_MS)
        elif stale or moved:
            self._begin(snapshot, state, stale)
        return self._laws.get(key)

    def rest(self) -> None:
        """Nobody is looking."""
        self._rest.stop()
        self.stream.cancel()
        self._state = self._asked = None

    @property
    def _truth(self) -> Truth:
        assert self._snapshot is not None
        assert self._asked is not None
        drawn = self._state is ANY_START and self._snapshot.start_truth
        return drawn or self._snapshot.own_truth.placed(self._asked[1], self._step)

    def _begin(self, snapshot: Snapshot, state: Array, stale: bool) -> None:
        self._rest.stop()
        self.stream.cancel()
        if stale:
            self._adopt(snapshot)
        if self._state in self._laws:
            self._laws.move_to_end(self._state)
        elif self._truth.can_glance and (rough := self._truth.glance(state)):
            self._store(rough)
        if self._state not in self._final:
            self._rest.start(_STATE_REST_MS if self._state in self._laws else 0)

    def _adopt(self, snapshot: Snapshot) -> None:
        self._snapshot, self.policy, self.step = snapshot, _policy_of(snapshot), None
        self._laws.clear()
        self._final.clear()

    def _start(self) -> None:
        assert self._asked is not None
        snapshot, state, pair = self._asked
        if self.step is not None:
            self._adopt(snapshot)
        truth, known = self._truth, self._laws.get(self._state)
        least = (known.outcomes.count or 0) if known else 0

        def work() -> Iterator[TrueLaw]:
            for law in truth.arriving(state):
                if (law.outcomes.count or least) >= least:
                    law.prepare(*pair)
                    yield law
            if not truth.can_glance:
                truth.glance(state)  # which loads the compiled code, for the next state

        self.stream.start(work)

    def _keep(self, law: TrueLaw) -> None:
        self._store(law)
        self.sharpened.emit()

    def _store(self, law: TrueLaw) -> None:
        self._laws[self._state] = law
        atoms = sum(each.outcomes.size + 1000 for each in self._laws.values())
        while atoms > _MOST_ATOMS_KEPT and len(self._laws) > 1:
            key, oldest = self._laws.popitem(last=False)
            self._final.discard(key)
            atoms -= oldest.outcomes.size + 1000


def _policy_of(snapshot: Snapshot) -> Hashable:
    """Within one run, equal for two steps that have the same truth."""
    if snapshot.setup.kind.iterates:
        return snapshot.step
    if snapshot.setup.problem.policy:
        return None
    table = snapshot.simulator.table
    return snapshot.policy.probabilities(table.states).tobytes() if table else snapshot.step
