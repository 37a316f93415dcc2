"""A run at one step, as an immutable value. A checkpoint is a snapshot in a file."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

import numpy as np

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.private_paths import told_apart
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.evaluation.branches import BranchOptions
from jdrl_gui.evaluation.returns import InTraining
from jdrl_gui.evaluation.seeded import SeededEpisodes
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.law import DrawnLaw
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.runs.groups import Sweep
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX

_MOST_IMAGES = 200


@dataclass(frozen=True, eq=False)
class Snapshot:
    setup: Setup
    step: int
    arrays: Arrays
    model: Model
    episode: Episode
    curves: Arrays = field(default_factory=dict)
    """Columns of one length, with "step" among them and NaN where nothing was measured."""
    checkpoint_steps: tuple[int, ...] = ()
    bookmarks: Mapping[str, str] = field(default_factory=dict)
    """States as they would be typed, by name."""
    review: bytes = b""
    """A review of its policy, as `analysis.reviewing` writes and reads it."""
    episode_seed: int | None = None
    """Of `episode`, if it was asked for by its seed. A checkpoint does not keep this."""
    folder: Path | None = None
    """The run's folder, which holds its other steps."""
    sweep: Sweep | None = None
    """The folder of runs that was opened, if this is only one of them."""

    @property
    def simulator(self) -> Simulator:
        return self.setup.simulator

    @property
    def entries(self) -> tuple[str, ...]:
        return self.setup.problem.entries

    @property
    def labels(self) -> tuple[str, ...]:
        """The entries as a person is shown them."""
        if self.setup.problem.per_action:
            return self.simulator.action_labels
        short = tuple(
            PurePath(each).name.removesuffix(SUFFIX).removeprefix(EXAMPLE_PREFIX)
            for each in self.entries
        )
        return short if len(set(short) - {""}) == len(short) else told_apart(self.entries)

    @property
    def is_evaluation(self) -> bool:
        """Whether no distribution was learned, so that `model` holds only what has been sampled."""
        return self.setup.kind.is_evaluation

    @property
    def is_unconverged(self) -> bool:
        """Whether it is an iteration of JIPE whose returns lack the rewards after `step`."""
        return self.setup.kind.iterates and not self.model.exact

    @property
    def source(self) -> str:
        if self.is_evaluation:
            return "sampled"
        return "exact" if self.model.exact else "learned"

    @property
    def reached(self) -> str:
        """Such as " at step 500", unless its agent takes none."""
        return f" at {self.setup.kind.unit} {self.step:,}" if self.setup.kind.trains else ""

    @cached_property
    def policy(self) -> Policy:
        return self.model.policy

    @property
    def problem(self) -> Problem:
        """What the returns are of, with a control run's policy fixed at its present greedy one."""
        return replace(self.setup.problem, policy=self.policy)

    @cached_property
    def truth(self) -> Truth:
        """The exact or Monte Carlo distributions of this step's policy."""
        table, solved = self.simulator.table, self.model if self.model.exact else None
        key: Hashable = solved
        if self.setup.problem.policy is None:
            # An evaluation's model is replaced whenever more of it has been sampled.
            key = self.policy.probabilities if self.is_evaluation else self.model
            key = self.policy.probabilities(table.states).tobytes() if table else key
        return self.setup.truths.setdefault(key, Truth(self.problem, solved))

    @cached_property
    def own_truth(self) -> Truth:
        """Like `truth`, but until JIPE has converged it counts only the rewards summed so far."""
        if not self.is_unconverged:
            return self.truth
        return self.setup.truths.setdefault(self.model, Truth(self.problem, self.model, self.step))

    @cached_property
    def start_truth(self) -> Truth | None:
        """The distribution of whole episodes, if policies are compared from a random start."""
        problem, table = self.problem, self.simulator.table
        if not problem.branches or (table and np.count_nonzero(table.start_probability) == 1):
            return None
        return self.setup.truths.setdefault("start", Truth(replace(problem, drawn_start=True)))

    @cached_property
    def in_training(self) -> InTraining | None:
        """None unless its policy is a network's that changes at every step."""
        if self.setup.problem.policy or self.simulator.table:
            return None
        return InTraining(self.setup, self.step, sum(x.nbytes for x in self.arrays.values()))

    @cached_property
    def for_critic(self) -> "Snapshot":
        """With the same episode, and the return that the policy's critic predicts."""
        if (setup := self.setup.for_critic) is None:
            raise JdrlError(
                f"There is no critic to compare with. {self.left_out}"
                if self.left_out
                else "There is no critic to compare with, as the policy has no value estimates of "
                "its own."
            )
        if setup is self.setup:
            return self
        model = setup.kind.model(setup.problem, setup.agent_settings, {})
        return replace(self, setup=setup, model=model)

    @property
    def has_critic(self) -> bool:
        """Whether `for_critic` is available."""
        with suppress(JdrlError):  # at discount 1, its return may not exist
            return self.setup.for_critic is not None
        return False

    def rebranched(
        self,
        usual: Truth,
        options: BranchOptions,
        first_actions: Array | None,
        unheld: int | None = None,
    ) -> Truth:
        """One of its distributions, with other first actions or with noise."""
        if first_actions is None and not options.changes_returns:
            return usual
        key = usual, options, unheld, None if first_actions is None else first_actions.tobytes()
        if (found := self.setup.truths.get(key)) is None:
            problem = options.applied(usual.problem, first_actions, self.episode.states, unheld)
            found = self.setup.truths.setdefault(key, Truth(problem))
        return found

    def in_episode(self, seed: int, episode: Episode | None = None) -> "Snapshot":
        """With the episode of that seed in the stored one's place. It is played, unless given."""
        episode = episode or SeededEpisodes(self.problem).episode(seed)
        # A bookmark may name a step of the other episode.
        kept = {name: x for name, x in self.bookmarks.items() if not x.startswith("@")}
        return replace(self, episode=episode, episode_seed=seed, bookmarks=kept)

    def sampled_steps(self, count: int) -> Array:
        """The first `count`, or evenly spaced ones among them where each is a costly image."""
        images = self.simulator.space.has_images
        return np.arange(0, count, -(-count // _MOST_IMAGES) or 1 if images else 1)

    def is_terminal(self, state: Array) -> bool:
        return bool(self.simulator.is_terminal(state[None])[0])

    def law(self, state: Array) -> DrawnLaw:
        if self.is_terminal(state):
            actions = len(self.entries)
            return MomentLaw.of(np.zeros(actions), np.zeros((actions, actions)))
        return self.laws(state[None])[0]

    def laws(self, states: Array) -> DrawnLaw:
        """The model's distributions, without each state's illegal actions."""
        return restricted(self.model.laws(states), self.model.available(states))

    @property
    def critic(self) -> Callable[[Array], CriticValues] | None:
        """The policy's own estimates, unless it made them for other returns than these."""
        return None if self.setup.problem.branches or self.left_out else self.policy.critic

    @property
    def left_out(self) -> str:
        """Why the policy's value estimates are not compared with these returns, or ""."""
        policy = self.policy
        if policy.as_trained.critic and policy.gamma not in (None, self.setup.settings.gamma):
            return (
                f"The policy's value estimates are for γ = {policy.gamma:g}, so they are left out."
            )
        return policy.left_out
