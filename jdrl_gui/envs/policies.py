"""Policies. Each picks its action from one uniform, so that branches can share the draw."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.draws import choose


@dataclass(frozen=True)
class Policy:
    """`probabilities` maps a batch of states to [batch, actions]."""

    probabilities: Callable[[Array], Array]
    deterministic: bool

    def act(self, states: Array, uniforms: Array) -> Array:
        probabilities = self.probabilities(states)
        return probabilities.argmax(-1) if self.deterministic else choose(probabilities, uniforms)

    @classmethod
    def from_rule(cls, rule: Callable[[Array], Array], action_count: int) -> Self:
        """Always the action that `rule` gives for each state."""
        one_hot = np.eye(action_count)
        return cls(lambda states: one_hot.take(rule(states), axis=0), deterministic=True)

    @classmethod
    def from_table(cls, table: Array) -> Self:
        """Probabilities [states, actions] for a finite task."""
        return cls(lambda states: table[states], deterministic=bool((table.max(1) == 1).all()))

    @classmethod
    def uniform(cls, action_count: int) -> Self:
        return cls(
            lambda states: np.full((len(states), action_count), 1 / action_count),
            deterministic=False,
        )
