"""The interface between environments and everything that uses them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.parts import Branching, Codec, Listing, Raw, Starts
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.presentation import Presentation
from jdrl_gui.envs.spaces import StateLike, StateSpace
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.vector_actions import Action, VectorActions


def never_ending(reason: str) -> JdrlError:
    return JdrlError(
        f"Discount 1 needs a finite horizon or a policy that ends every episode, and {reason}. "
        "Use a discount below 1."
    )


class Outcome(NamedTuple):
    states: Array
    rewards: Array
    terminated: Array


class Openings(NamedTuple):
    """The ways in which a rollout can begin."""

    states: Array  # [ways, branches, ...]
    probabilities: Array


class CompiledBatch(NamedTuple):
    """Paired rollouts for compiled code to play, and the zeroed arrays for their results."""

    starts: Array  # [ways, branches, a state's size]
    start_ends: Array  # [ways]: their cumulative probabilities
    per_action: bool
    shares_apart: bool
    shares_together: bool
    """Whether two branches share their later draws in different states, and in the same one."""
    longest: int
    negligible: float
    """The discount at which the rest of a return is dropped."""
    strides: Array
    shifts: Array
    """For each of its first steps, rollout i draws the shift + i × the stride, modulo 1."""
    scratch: tuple[Array, Array, Array, Array]
    """Room for each branch's state, discount, place and draws."""
    most_steps: int
    """After these, no more rollouts are begun."""
    returns: Array  # [rollouts, branches]
    cut: Array  # [rollouts]: a branch reached `longest`
    trace: Array
    """Empty, or [steps + 1, branches, 2 + a state's size] for the last rollout. A step's row gets
    the action + 1, the reward and the next state, and row 0 gets the first state."""


class Moving(NamedTuple):
    """A batch that compiled code steps in place. Its states and what is seen of them are rows."""

    states: Array
    seen: Array
    actions: Array
    draws: Array
    """The policy's uniform, and then the environment's."""
    rewards: Array
    terminated: Array


class CompiledCall(NamedTuple):
    function: Callable[..., Any]
    constants: Any
    """Its first argument."""


class Simulator(ABC):
    """An environment as a pure function of a batch of states, actions and draws.

    A state is an array that holds all the simulator needs: to save it is to keep it, and to restore
    it is to pass it in again. The time limit is the caller's to count.

    What only some callers need is in its parts: `table`, `space`, `presentation`, and those of
    `envs.parts`.
    """

    actions: tuple[str, ...]
    """Their names. It is empty where they are `vector_actions`."""
    vector_actions: VectorActions | None = None
    space: StateSpace
    draw_count: int
    """Uniforms per step. An environment that needs none is deterministic."""
    discount: float
    time_limit: int
    declares_limit = False
    """Whether `time_limit` is the environment's or the user's, and not jdrl's own fallback."""
    table: OutcomeTable | None = None
    """A finite environment's outcomes, which must be those that `step` plays."""
    source: "Simulator | None" = None
    """The user's environment, if `table` is only what it declares. It overrules the table."""
    assumed_luck = ""
    """A sentence on the coupling that is assumed, if a user's table does not specify one."""
    branching = Branching()
    codec = Codec()
    listing: Listing | None = None
    presentation = Presentation()
    default_policy: Policy | None = None
    reward_limit = math.inf
    """Agents and rollouts clip each reward to this size. Scores are not clipped."""
    negligible_discount = 1e-5
    """A rollout stops once the discount has fallen to this, unless the environment is `slow`."""
    slow = False
    """It steps its states one by one, so it is given fewer episodes and rollouts at a time."""
    processes: int | None = None
    """How many worker processes may step a slow environment. None is one for each core."""
    has_masks = False
    """Whether some actions are illegal in some states."""
    applies_masks = True
    """If not, its masks are only advice, and every action can be played."""
    behaviour: Policy | None = None
    """The run's own policy, which plays the earlier episodes where those matter to later ones."""
    presets: tuple[str, ...] = ()
    """Tables of an agent's presets that suit this kind of environment."""

    @abstractmethod
    def start(self, count: int, rng: np.random.Generator) -> Array:
        """A batch of first states."""

    @abstractmethod
    def step(self, states: Array, actions: Array, draws: Array) -> Outcome:
        """Step each state on its row of `draws` [batch, draw_count], changing no argument."""

    def step_during(
        self, work: Callable[[], object], states: Array, actions: Array, draws: Array
    ) -> Outcome:
        """`work` is done while other processes step, or else first. It must not use `self`."""
        work()
        return self.step(states, actions, draws)

    @abstractmethod
    def is_terminal(self, states: Array) -> Array:
        """Flag the terminal states."""

    def available(self, states: Array) -> Array:
        """[batch, actions]: the legal actions in each state. `step` must be given no other."""
        return np.ones((len(states), len(self.actions)), dtype=bool)

    def masks(self, states: Array) -> Array:
        """[batch, actions]: the environment's own action masks, even if they are only advice."""
        return self.available(states)

    @property
    def starts(self) -> Starts:
        return Starts(self.start)

    @property
    def raw(self) -> Raw:
        return Raw(self.space, len(self.actions), self.start, self.has_masks)

    @property
    def plain(self) -> "Simulator":
        """The environment as it was built, before any policy or discount shaped it."""
        return self

    def places(self, states: Array) -> Array:
        """Return the states without any policy memory that they include."""
        return np.asarray(self.table.places[states]) if self.table else states

    def steps_of(self, horizon: str | int) -> int | None:
        """How many rewards count under "episode", "unlimited" or a number. None is all of them."""
        if isinstance(horizon, int):
            return horizon
        return self.time_limit if horizon == "episode" and self.declares_limit else None

    def depth(self, state: Array) -> int | None:
        """How many steps into its episode a state is, if the state itself says."""
        return None

    def knows_actions(self, state: Array) -> bool:
        """False for a typed observation, where only playing would show which are legal."""
        return True

    @property
    def action_set(self) -> int | VectorActions:
        """The number of actions, unless they are vectors."""
        return self.vector_actions or len(self.actions)

    def action_name(self, action: Action) -> str:
        """One that was played, as a table or a file keeps it."""
        vectors = self.vector_actions
        return vectors.text(np.asarray(action)) if vectors else self.actions[action]

    @property
    def action_labels(self) -> tuple[str, ...]:
        return self.presentation.action_labels or self.actions

    @property
    def uniform_policy(self) -> Policy:
        return Policy.uniform(self.masks)

    def undiscounted(self, policy: Policy, fading: Array | None = None) -> "Simulator":
        """As it is played at discount 1, or a refusal if its returns may be infinite.

        `fading` flags the states of a finite environment that bring a discount of their own.
        """
        raise never_ending("this environment's episodes may end only at the time limit")

    @property
    def has_map(self) -> bool:
        return bool(self.table) or self.space.has_plane or bool(self.listing)

    def parse(self, state: StateLike) -> Array:
        """From what a user typed or passed."""
        typed = self.space.parse(state)
        return self.listing.playable(typed) if self.listing else typed

    def remarks(self) -> list[str]:
        """Sentences on how jdrl plays this environment, where that is not as it was written."""
        return []

    def compiled_rollouts(self, policy: Policy, gamma: float | Array) -> CompiledCall | None:
        """`compiled_loop.roll_out` with this one's step, for a `CompiledBatch` and a generator."""
        return None

    @property
    def compiled_step(self) -> CompiledCall | None:
        """`step` and `observe` for a `Moving`, where `start` draws for one state after another."""
        return None

    def is_truncated(self, states: Array) -> Array:
        """Flag the states at which the environment truncated its episode."""
        return np.zeros(len(states), dtype=bool)

    def clipped(self, rewards: Array) -> Array:
        limit = self.reward_limit
        return rewards if limit == math.inf else rewards.clip(-limit, limit)

    def observe(self, states: Array) -> Array:
        """Return the input that jdrl's networks are given."""
        return self.space.encode(states)
