"""How the branches begin: the candidate actions, their hold, and any noise."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.evaluation.branches import MOST_CANDIDATES, USUAL_BRANCHES, BranchOptions
from jdrl_gui.plots.focus import Focus
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.ui.state.cursor import Cursor


class Branching:
    """What the user has asked for, which the focus may have yet to catch up with."""

    def __init__(
        self,
        shown: Callable[[], Focus | None],
        changed: Callable[[], object],
        moved: Callable[[], object],
        cursor: Cursor,
    ) -> None:
        """`moved` takes the place of `changed` where no new focus is needed."""
        self._shown, self._changed, self._moved, self._cursor = shown, changed, moved, cursor
        self.options = USUAL_BRANCHES
        self.dimension = 0
        self.is_dragging = False

    def begin_run(self) -> None:
        self.options, self.dimension, self.is_dragging = USUAL_BRANCHES, 0, False

    def suit(self, snapshot: Snapshot) -> None:
        """Give up the hold and the noise if this run, or this rival, cannot have them."""
        try:
            _require(self.options, snapshot)
        except JdrlError:
            self.options = BranchOptions(self.options.candidates)

    def refusal(self, **changes: Any) -> str:
        """Why `change` would refuse, or ""."""
        try:
            self._checked(replace(self.options, **changes))
        except JdrlError as error:
            return str(error)
        return ""

    def change(self, **changes: Any) -> None:
        """By the fields of `BranchOptions`. It raises for what cannot be had."""
        self.options = self._checked(replace(self.options, **changes))
        self._changed()

    def set_dimension(self, dimension: int) -> None:
        self.dimension = dimension
        self._changed()

    def set_dragging(self, is_dragging: bool) -> None:
        if is_dragging != self.is_dragging:
            self.is_dragging = is_dragging
            self._changed()

    @property
    def actions(self) -> Array:
        """[entries, D]: the policy's action at the state on screen, and then the candidates."""
        focus = self._shown()
        assert focus and focus.first_actions is not None  # noqa: PT018
        own, vectors = focus.first_actions[0], focus.snapshot.simulator.vector_actions
        assert vectors is not None
        return np.vstack([own, self.options.candidates or vectors.around(own)])

    @property
    def entry(self) -> int:
        """The candidate that is being moved: the pair's, and its second if it has two."""
        focus = self._shown()
        first, second = self._cursor.pair or (focus.pair if focus else (0, 1))
        return min(max(second or first, 1), len(self.actions) - 1)

    def choose(self, entry: int) -> None:
        self._cursor.set_pair((0, entry))

    def move(self, action: Array) -> None:
        """As with `--action`, it replaces the usual ones. Two branches are quicker to play, too."""
        actions, entry = self.actions, self.entry
        if not self.options.candidates:
            actions, entry = actions[:2], 1
        actions[entry] = action
        self._set_candidates(actions[1:], entry)

    def add(self) -> None:
        """The new one starts as the policy's action."""
        if len(actions := self.actions) <= MOST_CANDIDATES:
            self._set_candidates(np.roll(actions, -1, axis=0), len(actions))

    def remove(self) -> None:
        if len(actions := self.actions) > 2:
            entry = self.entry
            self._set_candidates(np.delete(actions, entry, axis=0)[1:], max(entry - 1, 1))

    def reset(self) -> None:
        self.options = replace(self.options, candidates=())
        self._cursor.set_pair(None)

    def _set_candidates(self, candidates: Array, entry: int) -> None:
        self.options = replace(self.options, candidates=tuple(map(tuple, candidates.tolist())))
        if self.is_dragging and (focus := self._shown()) and focus.is_outdated:
            self._cursor.pair = 0, entry
            self._moved()  # redrawing the views would only hold up the estimate that they wait for
        else:
            self.choose(entry)

    def _checked(self, options: BranchOptions) -> BranchOptions:
        if (focus := self._shown()) is None:
            raise JdrlError("Open a run first.")
        if focus.comparison:
            _require(options, focus.comparison.snapshot)
        return _require(options, focus.snapshot)


def _require(options: BranchOptions, snapshot: Snapshot) -> BranchOptions:
    noise = options.action_noise, options.observation_noise
    checked = BranchOptions.checked(
        snapshot.problem, options.candidates, options.hold, *noise, options.hold_others
    )
    checked.applied(snapshot.problem, None, snapshot.episode.states)
    return checked
