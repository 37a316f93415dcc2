"""C51's cross-entropy and its gradient."""

import numpy as np

from jdrl_gui.agents.deep.c51 import KeepsAtoms
from jdrl_gui.agents.deep.compiled.elementary import f4, softmax
from jdrl_gui.agents.deep.compiled.learner import CompiledLearner
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.head import Head
from jdrl_gui.base.compiling import LOOSE, compiled


@compiled(passable=True, fastmath=LOOSE)
def cross_entropy(targets: Targets) -> float:
    count, _, atoms = targets.predicted.shape
    probabilities, target, total = np.empty(atoms, f4), np.empty(atoms, f4), 0.0
    lowest, spacing = targets.units[0], targets.units[1]
    for row in range(count):
        softmax(targets.after[row, 0], probabilities)
        discount = targets.discounts[row, 0]
        start = (targets.returns[row, 0] + (discount - 1) * lowest) / spacing
        target[:] = 0
        for k in range(atoms):
            place = min(max(start + discount * k, 0.0), atoms - 1.0)
            below = max(min(int(place), atoms - 2), 0)
            target[below] += probabilities[k] * (below + 1 - place)
            target[below + 1] += probabilities[k] * (place - below)
        logits = targets.predicted[row, 0]
        total += softmax(logits, probabilities)
        for k in range(atoms):
            total -= target[k] * logits[k]
            targets.gradients[row, 0, k] = (probabilities[k] - target[k]) / f4(count)
    return float(total / count)


class C51Learner(KeepsAtoms, CompiledLearner):
    logged = "cross_entropy"

    def __init__(self, head: Head, device: str, rng: np.random.Generator) -> None:
        super().__init__(head, rng, cross_entropy, atoms=head.settings.atoms)
        self.use_support()

    def use_support(self) -> None:
        spacing = np.ptp(self.support) / (len(self.support) - 1)
        self.state.targets.units[:2] = self.support[0] - self.origin, spacing
