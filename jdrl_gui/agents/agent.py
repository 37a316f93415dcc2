"""The interface between the algorithms and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from jdrl_gui.agents.study import Study
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.policies import Memory, Policy
from jdrl_gui.envs.simulator import Openings, Simulator
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.laws.law import DrawnLaw


@dataclass(frozen=True)
class Problem:
    """The returns that are to be learned or evaluated. With no `policy`, the agent learns one."""

    simulator: Simulator
    policy: Policy | None
    coupling: Coupling
    gamma: float
    per_action: bool = True
    """If false, a distribution's entries are the state's return, or the `branches`."""
    discounts: Array | None = None
    """Where it differs from `gamma`: the discount on entering each state of a finite MDP."""
    kappa: float = 1.0
    """Below 1, the variance is that of the λ-return with this λ."""
    rollouts: int | None = None
    """The number of rollouts per Monte Carlo estimate if they are not compiled, or None."""

    branches: Mapping[str, Policy] = field(default_factory=dict)
    """Whole policies, by name, that replace the actions as a distribution's entries. `policy` is
    the first. On a finite environment they are combined into one policy on augmented states.
    """
    seed: int = 0
    """The seed of the rollouts in a Monte Carlo estimate."""
    drawn_start: bool = False
    """Rollouts ignore the state that they are given, and start as the environment's episodes do."""
    horizon: int | None = None
    """How many rewards count, from the state that is asked about. None is unlimited."""
    episodic: bool = False
    """The return ends with the episode: `horizon` is its time limit, and a truncation ends it."""
    elapsed: int | None = None
    """How many steps of the episode have been taken off `horizon`, once that is known."""
    candidates: Array | None = field(default=None, compare=False)
    """[entries, D]: the first actions, where actions are vectors. The policy's own comes first."""
    hold: int = 1
    """The number of steps for which each branch repeats its first action."""
    unheld: int | None = None
    """An entry whose first action is played once, whatever the `hold`."""
    original: Policy | None = None
    """The policy that is to be improved."""

    @property
    def holds(self) -> Array:
        """[entries]: the number of steps for which each entry repeats its first action."""
        return np.where(np.arange(len(self.entries)) == self.unheld, 1, self.hold)

    def with_horizon(self, horizon: str | int) -> Self:
        """`horizon` is "episode", "unlimited" or a number of steps."""
        episodic, env = horizon == "episode", self.simulator
        steps = env.steps_of(horizon)
        posed = replace(self, horizon=steps, episodic=episodic, elapsed=None)
        if steps or (self.gamma < 1 and self.discounts is None):
            return posed
        # Such a return exists only if the rewards come to an end.
        policy = self.policy or self.original or env.uniform_policy
        fading = None if self.discounts is None else self.discounts < 1
        return replace(posed, simulator=env.undiscounted(policy, fading))

    def after(self, steps: int) -> Self:
        """Return the same problem for a state that is this many steps into its episode."""
        if not (self.episodic and self.horizon) or self.elapsed is not None:
            return self
        return replace(self, horizon=max(self.horizon - steps, 0), elapsed=steps)

    def at(self, state: Array, step: int | None = None) -> Self:
        """Return the problem at this state. If its `step` is unknown, a whole episode remains."""
        depth = None if self.drawn_start else self.simulator.depth(state)
        return self.after((step or 0) if depth is None else depth)

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of a distribution's entries."""
        if self.candidates is not None:
            return candidate_names(len(self.candidates))
        return self.simulator.actions if self.per_action else tuple(self.branches or ["policy"])

    @property
    def memory(self) -> Memory:
        """The policy's memory, which is empty if it has none."""
        return (self.policy and self.policy.memory) or Memory()

    @property
    def branch_policies(self) -> list[Policy]:
        """One policy for each of `branches`, or else the one policy that every branch follows."""
        assert self.policy is not None
        return list(self.branches.values()) or [self.policy]

    def branch_starts(self, states: Array) -> Array:
        """[batch, entries, ...]: where each entry's branch begins."""
        starts = states[:, None].repeat(len(self.entries), 1)
        if self.branches and (joining := self.memory.joining):
            for branch in range(1, len(self.entries)):
                starts[:, branch] = joining(branch, self.elapsed or 0)[self.table.places[states]]
        return np.asarray(starts)

    def openings(self, state: Array) -> Openings:
        """A start can be drawn here only on a finite environment."""
        if not self.drawn_start:
            return Openings(self.branch_starts(state[None]), np.ones(1))
        starts = np.flatnonzero(probs := self.table.start_probability)
        return Openings(self.branch_starts(starts), probs[starts])

    def available(self, states: Array) -> Array:
        """[batch, entries]: whether each entry is legal at each state."""
        env, vectors = self.simulator, self.simulator.vector_actions
        if self.candidates is None and self.per_action:
            return env.available(states)
        if self.candidates is not None and vectors and env.has_masks and env.applies_masks:
            masks = np.repeat(env.masks(states)[:, None], len(self.candidates), 1)
            return np.array([vectors.allows(self.candidates, each) for each in masks])
        return np.ones((len(states), len(self.entries)), dtype=bool)

    @property
    def is_certain(self) -> bool:
        """Whether nothing is random, so that each return is a single number."""
        fixed = all(each and each.deterministic for each in (self.policy, *self.branches.values()))
        return fixed and self.simulator.draw_count == 0 and not self.drawn_start

    @property
    def table(self) -> OutcomeTable:
        if self.simulator.table is None:
            raise JdrlError("This needs a finite environment, with a table of transitions.")
        return self.simulator.table


def candidate_names(count: int) -> tuple[str, ...]:
    return "policy", *(f"candidate {number}" for number in range(1, count))


@dataclass(frozen=True)
class Budget:
    """How long to learn for, from which seed, and where."""

    steps: int
    seed: int = 0
    device: str = "cpu"


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """What an agent has learned, rebuilt from its arrays. It never changes."""

    problem: Problem

    exact = False
    """Whether the moments are exact."""

    @abstractmethod
    def laws(self, states: Array) -> DrawnLaw:
        """The distributions at a batch of states."""

    def means(self, states: Array) -> Array:
        """[batch, actions]. Override this where it is cheaper than the whole distribution."""
        return self.laws(states).mean

    def available(self, states: Array) -> Array:
        """[batch, actions]: which actions each state has."""
        return self.problem.available(states)

    def greedy(self, states: Array) -> Array:
        """Each state's action with the highest mean, and the first of any that tie."""
        means, available = self.means(states), self.available(states)
        return np.asarray(
            (means if available.all() else np.where(available, means, -np.inf)).argmax(1)
        )

    @property
    def policy(self) -> Policy:
        """The policy whose returns the distributions describe."""
        if self.problem.policy:
            return self.problem.policy
        greedy = Policy.from_rule(self.greedy, len(self.problem.entries))
        return replace(greedy, hidden_units=self.hidden_units)

    @property
    def hidden_units(self) -> Callable[[Array], Array] | None:
        """The network's hidden units, in the form that a `Policy` gives them."""
        return None

    def entry_probabilities(self, states: Array) -> Array:
        """[batch, entries]: the probability that each entry is the state's return."""
        if self.problem.per_action:
            return self.policy.probabilities(states)
        return np.eye(1, len(self.problem.entries)).repeat(len(states), 0)

    def values(self, states: Array) -> Array:
        """The mean return from each state, under the policy."""
        values = (self.entry_probabilities(states) * self.means(states)).sum(1)
        return np.where(self.problem.simulator.is_terminal(states), 0.0, values)

    @property
    def study(self) -> Study | None:
        return None

    def warning(self, states: Array) -> str:
        """A reason to distrust the distributions at these states, or ""."""
        return ""


class Agent(ABC):
    """An algorithm that learns in short steps."""

    step = 0
    device = "cpu"
    note = ""
    """A message for the user about the device that it runs on."""
    memory = 0
    """The number of bytes that it expects to hold by the end, if that is large."""

    def __init__(self, problem: Problem, settings: Any, budget: Budget) -> None:
        self.problem = problem
        self.budget = budget
        self.total_steps = budget.steps

    @property
    def progress(self) -> float:
        """From 0 to 1, where the run ends."""
        return min(self.step / self.total_steps, 1.0)

    @cached_property
    def early_steps(self) -> Sequence[int]:
        """The early steps at which a run is shown and saved, while it changes fastest, in order."""
        return round_steps(max(self.total_steps // 100, 500), self.total_steps // 10)

    def steps_to_next_stop(self, usual: int) -> int:
        """Count the steps to the next multiple of `usual`, the next early step, or the end."""
        early = next((each for each in self.early_steps if each > self.step), self.total_steps)
        return min(usual - self.step % usual, early - self.step)

    @abstractmethod
    def advance(self) -> None:
        """Do a few milliseconds of work, and increase `step`."""

    def advance_towards(self, step: int) -> None:
        """Act as one or more calls of `advance`, of which only the last may reach `step`."""
        self.advance()

    @abstractmethod
    def metrics(self) -> dict[str, float]:
        """A point of each learning curve, over the steps since the last call."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """Return a copy of the arrays that `model` needs."""

    @abstractmethod
    def state_dict(self) -> Arrays:
        """Return everything that later steps depend on.

        It is valid only until the next `advance`.
        """

    @abstractmethod
    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        """Restore a new agent to the state that gave these arrays at that step."""

    def restart(self, step: int, arrays: Arrays) -> None:  # noqa: B027
        """Continue from a checkpoint alone.

        An agent that cannot stays at step 0, and repeats its run.
        """

    @property
    def refilling(self) -> bool:
        """Whether it lost its replay buffer, and is playing without learning."""
        return False

    @property
    def is_learning(self) -> bool:
        """False while it only plays, to fill its replay buffer."""
        return True

    @classmethod
    @abstractmethod
    def model(cls, problem: Problem, settings: Any, arrays: Arrays) -> Model:
        """Rebuild what was learned, refusing arrays that do not fit."""


def round_steps(first: int, last: int) -> list[int]:
    """List the round numbers 10, 15, 20, 30, 50, 70, 100, 150… from `first` to `last`."""
    every = (digits * 10**power for power in range(12) for digits in (10, 15, 20, 30, 50, 70))
    return [step for step in every if first <= step <= last]


def require_shapes(arrays: Arrays, shapes: dict[str, tuple[int, ...]]) -> None:
    """Refuse stored arrays that do not belong with the settings beside them."""
    for name, shape in shapes.items():
        if name not in arrays or arrays[name].shape != shape:
            raise JdrlError(f"the array '{name}' is missing or does not have the shape {shape}")
