"""The parts of a simulator that only some callers need, as they are for plain array states."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.conditioning import Conditioning
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.playing import Player, Rules
from jdrl_gui.envs.spaces import StateSpace
from jdrl_gui.envs.stateful_env import EnvState, StepResult, as_states

if TYPE_CHECKING:
    from gymnasium import spaces

Start = Callable[[int, np.random.Generator], Array]
"""A simulator's `start`."""


class Branching:
    """For rollouts, and for agents that step one state under several actions."""

    def require(self) -> None:
        """Raise if stepping one state twice would not give two faithful branches."""

    def conditioning(self, state: Array) -> Conditioning:
        """What the rollouts from a state have in common."""
        return "observation"

    def player(self, rules: Rules) -> Player | None:
        """Return a player that is faster or more faithful than `step`, if there is one."""
        return None


class Starts:
    """For callers that play many episodes, where those may differ from a new instance's first."""

    carries = False
    """Whether an episode depends on earlier ones, as it does in a backtest or a curriculum."""

    def __init__(self, start: Start) -> None:
        self._start = start

    def following(self, ended: Array, rng: np.random.Generator) -> Array:
        """The first states of the episodes that follow those which ended in these."""
        return self._start(len(ended), rng)

    def varied(self, count: int, rng: np.random.Generator) -> Array:
        """First states, from later episodes too where those differ from the first."""
        return self._start(count, rng)

    def widespread(self, rng: np.random.Generator) -> Array:
        """A batch of first states from which to learn about much of the state space."""
        return self._start(1600, rng)


class Codec:
    """For checkpoints: states as plain arrays, and back."""

    def pack(self, states: Array) -> Arrays:
        """The states of one episode."""
        return {"states": states}

    def unpack(self, arrays: Arrays) -> Array:
        """From what `pack` gave, and the episode's "actions" and "rewards"."""
        return arrays["states"]

    def serialize(self, states: Array) -> Arrays:
        """States from any episodes, so that a run can go on from them."""
        return {"states": states}

    def deserialize(self, arrays: Arrays) -> Array | None:
        """From what `serialize` gave. None if those states cannot be reached again."""
        return arrays["states"]


class Raw:
    """The environment's spaces and observations as Gymnasium shows them, for imported policies."""

    trains_by_life = False
    """Whether such agents learned it with each life as an episode."""
    reward_threshold: float | None = None
    """The return at which its registration counts it as solved."""
    preprocessing = ""
    """What an observation is, if jdrl makes it from something else, such as a game's screen."""

    def __init__(self, space: StateSpace, action_count: int, start: Start, has_masks: bool) -> None:
        self._space, self._start, self._has_masks = space, start, has_masks
        self.action_values = [[action] for action in range(action_count)]
        """Each action as the Gymnasium environment takes it: a number for each choice."""

    def action(self, action: Any) -> Any:
        """From its index, or its vector, to what the Gymnasium environment takes."""
        return action

    def read_mask(self, given: Array) -> Array:
        """From what a method `action_masks()` gives, to a row of `Simulator.masks`."""
        return given.astype(bool)

    def observations(self, states: Array) -> list[Any]:
        """One for each state of the batch."""
        if states.dtype == object:
            return list(map(self._space.coordinates, states))
        return list(states if self._space.names else states.astype(np.float32))

    def states(self, observations: list[Any]) -> Array:
        """The reverse of `observations`. A policy can act on them, but they may not be played."""
        if self._space.names:
            return self._numbered(observations)
        if not self._space.has_images:
            return np.array([self._space.parse(np.ravel(each)) for each in observations])
        return as_states([EnvState(StepResult(np.asarray(x)), None) for x in observations])

    def _numbered(self, observations: list[Any], first: int = 0) -> Array:
        states = np.array(observations) - first
        if states.dtype.kind not in "iu" or not ((states >= 0) & (states < self._space.size)).all():
            last = first + self._space.size - 1
            raise JdrlError(f"An observation must be a whole number from {first} to {last}.")
        return np.asarray(states)

    @property
    def observation_space(self) -> "spaces.Space[Any]":
        from gymnasium import spaces  # slow to import

        if self._space.names:
            return spaces.Discrete(self._space.size)
        [first] = self.observations(self._start(1, np.random.default_rng(0)))
        if self._space.has_images:
            return spaces.Box(0, 255, first.shape, np.uint8)
        largest = float(np.finfo(np.float32).max) / 2
        return spaces.Box(-largest, largest, first.shape)

    def suit_policy(self, name: str, masked: bool | None) -> bool:
        """Prepare for a policy that was trained with masks, without them, or in an unknown way.

        The result says whether to apply the masks to it.
        """
        if masked and not self._has_masks:
            raise JdrlError(
                f"The policy {name} was trained with action masks, and this environment gives "
                "none. Use an environment that has a method action_masks(), or "
                'info["action_mask"]. To get the masks of one of '
                "Gymnasium's own environments, name it as gymnasium:ID."
            )
        return True


class Listing(ABC):
    """For maps of an environment that has no table, but few enough observations to list."""

    found: Array | None = None
    """What `states` gives, once it has been asked."""

    @abstractmethod
    def states(self) -> Array:
        """One for each observation that exploring finds, in order."""

    @abstractmethod
    def playable(self, typed: Array) -> Array:
        """A state with that observation from which it can be played, if exploring finds one."""
