"""Policies. Each picks its action from one uniform random number, which branches can share."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import choose
from jdrl_gui.laws.critic import CriticValues

_FOR_SAMPLING = (
    "The policy's value estimates assume that it samples its actions, but here it always takes the "
    "most probable one, so they are not shown with these returns."
)

SoftPolicy = Callable[[list[Any], list[float]], tuple[list[Any], list[float]]]
"""From observations and a uniform for each, to actions and the entropy bonus of each."""

RawPolicy = Callable[[list[Any], list[float] | None], tuple[list[Any], bool]]
"""From observations and a uniform for each, to actions, and whether any of those was drawn.

With no uniforms, it takes the likeliest actions.
"""


def picked(probabilities: Array, uniforms: list[float] | None) -> tuple[list[int], bool]:
    """What a `RawPolicy` gives, from [batch, actions]."""
    if uniforms is None or (probabilities.max(1) == 1).all():
        return probabilities.argmax(1).tolist(), False
    return choose(probabilities, np.array(uniforms)).tolist(), True


@dataclass(frozen=True, eq=False)
class Schedule:
    """The action for each state and each number of steps left."""

    actions: Array
    """[steps left, states]. Row 0 is the stationary policy, which plays once time has run out."""

    @property
    def horizon(self) -> int:
        return len(self.actions) - 1

    @property
    def endgame(self) -> int:
        """With more steps left than this, it plays as the stationary policy does."""
        return int(np.flatnonzero((self.actions != self.actions[0]).any(1)).max(initial=0))


@dataclass(frozen=True, eq=False)
class Memory:
    """What a policy carries from step to step, beside the latest observation.

    On a finite environment, `policies.augmented` pairs each state with each value of the memory.
    On any other, the policy works out its memory from the steps that led to a state.
    """

    running: Callable[[], "Policy"] | None = None
    """For a user's object: makes a copy that is asked once at each state, in order of play."""
    schedule: Schedule | None = None
    """The schedule, if the policy depends on the steps left and remembers nothing else."""
    level: float | None = None
    """The level at which it maximises CVaR, if the policy remembers its return so far."""
    horizon: int | None = None
    """The horizon that it is planned for."""
    grid_error: float = 0.0
    """A bound on the error in any branch's CVaR, if the return so far is rounded to a grid."""
    needs: Array | None = None
    """[augmented states]: the return that each still aims for, or NaN."""
    joining: Callable[[int, int], Array] | None = None
    """From a branch and the steps so far, to the augmented states [states] where it takes over."""


@dataclass(frozen=True)
class Policy:
    """`probabilities` maps a batch of states to [batch, actions], unless it has `vectors`."""

    probabilities: Callable[[Array], Array]
    deterministic: bool
    critic: Callable[[Array], CriticValues] | None = None
    """Its own estimates at a batch of states, if it is an agent that has them."""
    gamma: float | None = None
    """The discount factor of those estimates, if it is known."""
    left_out: str = ""
    """A sentence on why its value estimates are not offered as a `critic`."""
    critic_caveat: str = ""
    """A known cause of error in its `critic`, as a sentence."""
    missing: str = ""
    """Why it cannot be played, if it was an object that a checkpoint could not hold."""
    linear: Array | None = field(default=None, compare=False)
    """[dimensions, actions], if it takes the first action with the highest `state @ linear`."""
    memory: Memory | None = field(default=None, compare=False)
    """None if its action depends on the latest observation alone."""
    raw: RawPolicy | None = field(default=None, compare=False)
    """The same policy, where it can act on an environment's own observations."""
    vectors: Callable[[Array, Array | None], Array] | None = field(default=None, compare=False)
    """From states and a uniform for each to actions [batch, D], or with None the likeliest."""
    action_values: Callable[[Array, Array], CriticValues] | None = field(
        default=None, compare=False
    )
    """Its Q at a batch of states, for the vectors [batch, entries, D]."""
    soft: SoftPolicy | None = field(default=None, compare=False)
    """If set, it plays by this, and the bonus of each step after the first adds to the return."""
    trained: "Policy | None" = field(default=None, compare=False)
    """The variant whose returns its critic predicts, if that is not this one."""
    predict: Callable[..., tuple[Array, Any]] | None = field(default=None, compare=False)
    """Stable-Baselines3's method of that name, on raw observations, if the policy is imported."""
    greedy: "Callable[[], Policy] | None" = field(default=None, compare=False)
    """Gives its `likeliest` variant, if that is not simply the most probable action."""
    hidden_units: Callable[[Array], Array] | None = field(default=None, compare=False)
    """float32 [batch, units] at some states, if it is a network of jdrl's."""

    def act(self, states: Array, uniforms: Array) -> Array:
        if self.vectors:
            return self.vectors(states, None if self.deterministic else uniforms)
        probabilities = self.probabilities(states)
        return probabilities.argmax(-1) if self.deterministic else choose(probabilities, uniforms)

    @property
    def as_trained(self) -> "Policy":
        """The variant of this policy that its critic evaluates, if there is one."""
        return self.trained or self

    def for_playing(self) -> Self:
        """Without its critics, which a worker process does not need."""
        return replace(
            self,
            critic=None,
            action_values=None,
            trained=None,
            predict=None,
            greedy=None,
            hidden_units=None,
        )

    def likeliest(self) -> "Policy":
        """Always the action that this one is most likely to take."""

        def probabilities(states: Array) -> Array:
            probs = self.probabilities(states)
            return np.asarray(np.eye(probs.shape[1])[probs.argmax(1)])

        if self.deterministic:
            return self
        if self.greedy:
            return self.greedy()
        left_out, memory = _FOR_SAMPLING if self.critic else self.left_out, self.memory
        if memory and (usual := memory.running):
            memory = replace(memory, running=lambda: usual().likeliest())
        trained = self.trained or (self if self.critic else None)
        greedy = replace(self, probabilities=probabilities, deterministic=True, critic=None)
        return replace(greedy, left_out=left_out, memory=memory, soft=None, trained=trained)

    @classmethod
    def from_vectors(
        cls, vectors: Callable[[Array, Array | None], Array], deterministic: bool
    ) -> Self:
        refusal = cls.lacking(
            "This needs discrete actions, and this environment's actions are vectors."
        )
        return cls(refusal.probabilities, deterministic, vectors=vectors)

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
    def from_memory(cls, memory: Memory) -> Self:
        """One with a schedule or a CVaR level, which plays once `policies.augmented` has it."""
        refusal = cls.lacking("This policy needs states that hold its memory.")
        return cls(refusal.probabilities, deterministic=True, memory=memory)

    @classmethod
    def from_table(cls, table: Array) -> Self:
        """Probabilities [states, actions] for a finite environment."""
        return cls(lambda states: table[states], deterministic=bool((table.max(1) == 1).all()))

    @classmethod
    def uniform(cls, available: Callable[[Array], Array]) -> Self:
        """Over the actions that each state has."""

        def probabilities(states: Array) -> Array:
            flags = available(states)
            return np.asarray(flags / flags.sum(1, keepdims=True))

        return cls(probabilities, deterministic=False)
