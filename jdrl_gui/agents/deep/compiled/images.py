"""An update from images: the light convolutions, and then the same passes as for a vector."""

from collections.abc import Callable

import numpy as np

from jdrl_gui.agents.deep.compiled.network import greedy
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.compiled.update import (
    GRADIENT,
    ONLINE,
    TARGET,
    State,
    descend,
    differentiate,
)
from jdrl_gui.agents.deep.experience.replay import Batch
from jdrl_gui.agents.deep.networks import LIGHT_WEIGHTS
from jdrl_gui.agents.deep.sparse import SPARSE_PASSES, SparseLayers
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.compiling import entry, passed


class ImageUpdate:
    """`named` gives views of one row of the state's weights."""

    functions = differentiate, descend, greedy, *SPARSE_PASSES
    """The compiled functions that it calls."""

    def __init__(
        self, state: State, loss: Callable[[Targets], float], named: Callable[[int], Arrays]
    ) -> None:
        self._state, self._loss = state, loss
        self._weights = {
            row: [named(row)[name] for name in LIGHT_WEIGHTS] for row in (ONLINE, TARGET, GRADIENT)
        }
        actions = state.batch.actions
        self._differentiate = entry(differentiate, state, passed(loss, state.targets), actions)
        self._descend = entry(descend, state, 0.0, 0.0)

    def product(self, images: Array, row: int = ONLINE) -> Array:
        return SparseLayers(self._weights[row], images.shape[1:]).product(images)

    def __call__(self, batch: Batch[Array], rate: float) -> bool:
        """As `update`, for a batch of [batch, branches, planes, rows, columns]."""
        state, trace, shape = self._state, self._state.trace, batch.observations.shape[2:]
        seen, ahead = (x.reshape(-1, *shape) for x in (batch.observations, batch.next_observations))
        online, chosen = SparseLayers(self._weights[ONLINE], shape), batch.next_actions.ravel()
        if state.controls:
            chosen = greedy(
                state.network, state.weights[ONLINE], online.product(ahead), chosen, trace
            )
        if state.targets.forks:
            same = (ahead[::2] == ahead[1::2]).all((1, 2, 3))
            state.targets.merged[:] = same & (chosen[::2] == chosen[1::2])
        inputs = batch._replace(
            observations=online.product(seen), next_observations=self.product(ahead, TARGET)
        )
        for place, part in zip(state.batch, inputs, strict=True):
            place[...] = part.reshape(place.shape)
        logged = self._differentiate(state, self._loss, np.ascontiguousarray(chosen, np.int64))
        found = online.gradients(seen, trace.inputs[trace.places])
        for place, part in zip(self._weights[GRADIENT], found, strict=True):
            place[...] = part
        return bool(self._descend(state, logged, rate))
