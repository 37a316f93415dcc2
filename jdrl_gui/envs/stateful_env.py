"""An environment that lives in a stateful object, such as an emulator or a `gymnasium.Env`."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.vector_actions import Action, VectorActions

SEEDS = 2**31

Observation = Array | tuple[Array, ...]
"""What a network is given. A stack of frames is a tuple, so that steps can share them."""


class StepResult(NamedTuple):
    observation: Observation
    reward: float = 0.0
    terminated: bool = False
    truncated: bool = False
    drew: bool = True
    """False if the step is known to have used none of its draws."""
    mask: Array | None = None
    """The actions that are legal next, unless they all are."""
    raw: Any = None
    """The observation as the environment gave it, where that is small enough to keep."""

    @property
    def ended(self) -> bool:
        return self.terminated or self.truncated

    @property
    def sight(self) -> bytes:
        """The observation as bytes, for comparing and hashing."""
        return np.asarray(self.observation).tobytes()

    def looks_like(self, other: "StepResult") -> bool:
        same = self.sight == other.sight and self.ended == other.ended
        return same and np.array_equal(np.asarray(self.mask), np.asarray(other.mask))

    def legal_action(self, uniform: float, actions: int | VectorActions) -> Action:
        """Choose a legal action uniformly at random. `actions` is a simulator's `action_set`."""
        if isinstance(actions, VectorActions):
            masks = None if self.mask is None else self.mask[None]
            return np.asarray(actions.random(np.array([uniform]), masks)[0])
        legal = np.arange(actions) if self.mask is None else np.flatnonzero(self.mask)
        return int(legal[int(uniform * len(legal))])

    def allows(self, action: Action, vectors: VectorActions | None) -> bool:
        if self.mask is None or vectors is None:
            return self.mask is None or bool(self.mask[action])
        return bool(vectors.allows(np.asarray(action)[None], self.mask[None])[0])


class StatefulEnv(ABC):
    """One running instance. All of its randomness comes from the seed and the draws."""

    restores = True
    """Whether it can save and restore. If not, it is brought to a state by replay."""

    @abstractmethod
    def reset(self, seed: int) -> StepResult: ...

    @abstractmethod
    def step(self, action: Action, draws: Array) -> StepResult: ...

    def begin(self, seed: int, opening: Any) -> StepResult:
        """Start the episode of a trajectory that has this seed and this opening."""
        return self.reset(seed)

    def shown(self, latest: StepResult) -> Any:
        """The latest observation as the environment gave it, if a policy needs that."""
        return latest.raw

    def skip(self, action: Action, draws: Array) -> StepResult:
        """A step that has been played before, of which only the reward and the end are wanted."""
        return self.step(action, draws)

    @abstractmethod
    def save(self) -> Any:
        """A value that later steps do not change, or None if this state needs a replay."""

    @abstractmethod
    def restore(self, saved: Any) -> None: ...

    def identity(self) -> Hashable:
        """Whatever tells apart two states that look the same, if the environment can say."""
        return None

    def witness(self) -> dict[str, Array]:
        """Return further named values for the branching check to compare, just after a step."""
        return {}

    def suspects(self, other: "StatefulEnv") -> list[str]:
        """The wrappers whose own state differs from that of another instance."""
        return []


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Trajectory:
    """How a state was reached: a seed, and then each step's action and draws."""

    seed: int
    previous: "Trajectory | None" = None
    action: Action = 0
    draws: Array = field(default_factory=lambda: np.empty(0))
    depth: int = 0
    opening: Any = None
    """Whatever else decides how the episode starts, where the seed alone does not."""

    def then(self, action: Action, draws: Array) -> "Trajectory":
        return Trajectory(self.seed, self, action, draws.copy(), self.depth + 1, self.opening)

    def steps(self, since: int = 0) -> list["Trajectory"]:
        """In order, those deeper than `since`."""
        steps, trajectory = [], self
        while trajectory.previous is not None and trajectory.depth > since:
            steps.append(trajectory)
            trajectory = trajectory.previous
        return steps[::-1]

    def replay(self, env: StatefulEnv) -> StepResult:
        result = env.begin(self.seed, self.opening)
        for step in self.steps():
            if step is self:
                result = env.step(step.action, step.draws)
            else:
                env.skip(step.action, step.draws)
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it as flat arrays, because the linked list would be too deep for a worker."""
        steps = self.steps()
        actions, draws = [x.action for x in steps], np.array([x.draws for x in steps])
        return _joined, (self.seed, self.opening, actions, draws)


def _joined(seed: int, opening: Any, actions: list[Action], draws: Array) -> Trajectory:
    trajectory = Trajectory(seed, opening=opening)
    for action, row in zip(actions, draws, strict=True):
        trajectory = trajectory.then(action, row)
    return trajectory


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class EnvState:
    """One state of an environment. Without a trajectory it is an observation with no future."""

    result: StepResult
    trajectory: Trajectory | None
    saved: Any = None
    identity: Hashable = None
    lease: list[Any] = field(default_factory=list)
    """An instance that is still in this state, which the first step from here can use."""
    listed: bool = False
    """Whether this is the state that its observation stands for when it is typed."""

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, EnvState)
            and self.identity == other.identity
            and np.array_equal(self.result.observation, other.result.observation)
        )

    def __hash__(self) -> int:
        return hash((self.identity, self.result.sight))


def as_states(env_states: list[EnvState]) -> Array:
    """[batch, 1] of objects, so that one state is an array like any other environment's."""
    states = np.empty((len(env_states), 1), dtype=object)
    states[:, 0] = env_states
    return states
