"""The action sweep, on which a click sets the candidate."""

from dataclasses import replace

from jdrl_gui.plots.focus import Focus
from jdrl_gui.plots.theme import Theme
from jdrl_gui.ui.cards.action_controls import rounded
from jdrl_gui.ui.cards.grid import CardGrid
from jdrl_gui.ui.painting import style
from jdrl_gui.ui.painting.lines import NameBox
from jdrl_gui.ui.state.branching import Branching


class SweepGrid(CardGrid):
    def __init__(self, branching: Branching) -> None:
        super().__init__("sweep", "Click or drag to make that action the candidate.", True)
        self._branching = branching
        self._names: tuple[str, ...] = ()
        self._given: Focus
        self.dimension = NameBox()
        self.dimension.setFont(style.font(11))
        style.sized(self.dimension.setFixedHeight, 19)
        self.dimension.setToolTip("The dimension of the action that varies")
        self.dimension.setAccessibleName("Dimension to sweep")
        self.dimension.activated.connect(branching.set_dimension)
        self.controls.addWidget(self.dimension)
        self.pressed.connect(self._set_candidate)
        self.released.connect(lambda: branching.set_dragging(False))

    def show_focus(self, focus: Focus, theme: Theme) -> None:
        vectors, wanted = focus.snapshot.simulator.vector_actions, self._branching.options
        if vectors is None or focus.first_actions is None:
            return
        self._given = focus
        if vectors.names != self._names:
            self._names = vectors.names
            self.dimension.show_names(vectors.names)
            self.dimension.setVisible(vectors.size > 1)
        if not self.dimension.view().isVisible():
            self.dimension.setCurrentIndex(focus.dimension)
        # The curves do not depend on the candidates, so their marks need not wait for an estimate.
        if focus.is_outdated and replace(focus.branches, candidates=wanted.candidates) == wanted:
            actions = self._branching.actions
            focus = replace(focus, branches=wanted, first_actions=actions, is_outdated=False)
        super().show_focus(focus, theme)

    def hideEvent(self, event: object) -> None:
        self._branching.set_dragging(False)  # as no release will reach it

    def _set_candidate(self, index: int, x: float, _: float) -> None:
        """Like each point of the sweep, it has the policy's values in the other dimensions."""
        focus = self.focus
        if (
            focus
            and self.cards[index].chart
            and (vectors := focus.snapshot.simulator.vector_actions)
        ):
            action = self._branching.actions[0]
            action[focus.dimension] = rounded(x, vectors, action, focus.dimension)
            self._branching.set_dragging(True)
            self._branching.move(action)
            self.show_focus(self._given, self.theme)
