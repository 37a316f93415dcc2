"""C51's cross-entropy and its gradient."""

import numpy as np

from jdrl_gui.agents.deep.compiled.elementary import f4, softmax
from jdrl_gui.agents.deep.compiled.learner import CompiledLearner
from jdrl_gui.agents.deep.compiled.lesson import Lesson
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.agents.support import choose_atoms
from jdrl_gui.base.arrays import Arrays
from jdrl_gui.base.compiling import LOOSE, compiled


@compiled(fastmath=LOOSE)
def cross_entropy(lesson: Lesson) -> float:
    count, _, atoms = lesson.predicted.shape
    chances, target, total = np.empty(atoms, f4), np.empty(atoms, f4), 0.0
    lowest, spacing = lesson.units[0], lesson.units[1]
    for row in range(count):
        softmax(lesson.after[row, 0], chances)
        discount = lesson.discounts[row, 0]
        start = (lesson.returns[row, 0] + (discount - 1) * lowest) / spacing
        target[:] = 0
        for k in range(atoms):
            place = min(max(start + discount * k, 0.0), atoms - 1.0)
            below = max(min(int(place), atoms - 2), 0)
            target[below] += chances[k] * (below + 1 - place)
            target[below + 1] += chances[k] * (place - below)
        logits = lesson.predicted[row, 0]
        total += softmax(logits, chances)
        for k in range(atoms):
            total -= target[k] * logits[k]
            lesson.slopes[row, 0, k] = (chances[k] - target[k]) / f4(count)
    return float(total / count)


class C51Learner(CompiledLearner):
    logged = "cross_entropy"

    def __init__(self, head: Head, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, rng, cross_entropy, atoms=head.settings.atoms)
        self._atoms = choose_atoms(self.problem, self.settings)
        self._take_atoms({"atoms": self._atoms})

    def arrays(self) -> Arrays:
        return super().arrays() | {"atoms": self._atoms.copy()}

    def state_dict(self) -> Arrays:
        return super().state_dict() | {"atoms": self._atoms}

    def load_state_dict(self, state_dict: Arrays, replay_kept: bool) -> None:
        super().load_state_dict(state_dict, replay_kept)
        self._take_atoms(state_dict)

    def load_arrays(self, arrays: Arrays) -> None:
        super().load_arrays(arrays)
        self._take_atoms(arrays)

    def _take_atoms(self, stored: Arrays) -> None:
        refill({"atoms": self._atoms}, stored)
        spacing = np.ptp(self._atoms) / (len(self._atoms) - 1)
        self.state.lesson.units[:2] = self._atoms[0], spacing
