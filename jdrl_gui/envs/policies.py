"""Policies. Each picks its action from one uniform, so that branches can share the draw."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import choose
from jdrl_gui.laws.beliefs import Beliefs

_FOR_SAMPLING = (
    "The policy's own values are for sampling its actions, and not for always taking the "
    "likeliest, so they are left out."
)


@dataclass(frozen=True)
class Policy:
    """`probabilities` maps a batch of states to [batch, actions]."""

    probabilities: Callable[[Array], Array]
    deterministic: bool
    beliefs: Callable[[Array], Beliefs] | None = None
    """Its own estimates at a batch of states, if it is an agent that has them."""
    gamma: float | None = None
    """The discount that those are for, if it is known."""
    left_out: str = ""
    """Why it has no `beliefs` though it has values: a sentence on what those predict."""
    missing: str = ""
    """Why it cannot be played, if it was an object that a checkpoint could not hold."""
    linear: Array | None = field(default=None, compare=False)
    """[dimensions, actions], if it takes the first action with the highest `state @ linear`."""

    def act(self, states: Array, uniforms: Array) -> Array:
        probabilities = self.probabilities(states)
        return probabilities.argmax(-1) if self.deterministic else choose(probabilities, uniforms)

    def likeliest(self) -> Self:
        """Always the action that this one is most likely to take."""

        def probabilities(states: Array) -> Array:
            chances = self.probabilities(states)
            return np.asarray(np.eye(chances.shape[1])[chances.argmax(1)])

        if self.deterministic:
            return self
        left_out = _FOR_SAMPLING if self.beliefs else self.left_out
        return replace(
            self, probabilities=probabilities, deterministic=True, beliefs=None, left_out=left_out
        )

    @classmethod
    def from_rule(cls, rule: Callable[[Array], Array], action_count: int) -> Self:
        """Always the action that `rule` gives for each state."""
        one_hot = np.eye(action_count)
        return cls(lambda states: one_hot.take(rule(states), axis=0), deterministic=True)

    @classmethod
    def from_linear(cls, linear: Array) -> Self:
        """Compiled code can play this too."""
        rule = cls.from_rule(lambda states: (states @ linear).argmax(1), linear.shape[1])
        return replace(rule, linear=linear)

    @classmethod
    def lacking(cls, reason: str) -> Self:
        def refuse(states: Array) -> Array:
            raise JdrlError(reason)

        return cls(refuse, deterministic=False, missing=reason)

    @classmethod
    def from_table(cls, table: Array) -> Self:
        """Probabilities [states, actions] for a finite task."""
        return cls(lambda states: table[states], deterministic=bool((table.max(1) == 1).all()))

    @classmethod
    def uniform(cls, available: Callable[[Array], Array]) -> Self:
        """Over the actions that each state has."""

        def probabilities(states: Array) -> Array:
            flags = available(states)
            return np.asarray(flags / flags.sum(1, keepdims=True))

        return cls(probabilities, deterministic=False)
