"""A run at one step, as an immutable value. A checkpoint is a snapshot in a file."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import numpy as np

from jdrl_gui.agents.agent import Model, Problem
from jdrl_gui.agents.kind import CurvePanel
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import number
from jdrl_gui.base.private_paths import told_apart
from jdrl_gui.envs.playing import Episode
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.evaluation.returns import InTraining
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.law import DrawnLaw
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.storage.locations import EXAMPLE_PREFIX, SUFFIX

_MOST_IMAGES = 200
_FINE_REWARDS, _RESOLVED_SHAPE = 1e-3, 1.0

RUN_CURVES = (
    CurvePanel("Greedy return", {"greedy_return": "return"}),
    CurvePanel("Training return", {"training_return": "return"}),
    CurvePanel(
        "True error",
        {"correlation_error": "ρ", "mean_error": "mean", "std_error": "spread"},
        log=True,
    ),
    CurvePanel(
        "Shape error", {"marginal_shape_error": "marginals", "gap_shape_error": "gaps"}, log=True
    ),
)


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
    def source(self) -> str:
        if self.setup.kind.samples:
            return "sampled"
        return "exact" if self.model.exact else "learned"

    @property
    def reached(self) -> str:
        """Such as " at step 500", unless its agent takes none."""
        return f" at {self.setup.kind.unit} {self.step:,}" if not self.setup.kind.samples else ""

    @cached_property
    def policy(self) -> Policy:
        return self.model.policy

    @property
    def problem(self) -> Problem:
        """What the returns are of, with a control run's policy fixed at its present greedy one."""
        return replace(self.setup.problem, policy=self.policy)

    @cached_property
    def truth(self) -> Truth:
        """Of this step's policy."""
        table, solved = self.simulator.table, self.model if self.model.exact else None
        key: Hashable = solved
        if self.setup.problem.policy is None:
            key = self.policy.probabilities(table.states).tobytes() if table else self.model
        return self.setup.truths.setdefault(key, Truth(self.problem, solved))

    @cached_property
    def own_truth(self) -> Truth:
        """The same, or until JIPE has converged, the truth about the rewards that it has seen."""
        if self.model.exact or not self.setup.kind.iterates:
            return self.truth
        return self.setup.truths.setdefault(self.model, Truth(self.problem, self.model, self.step))

    @cached_property
    def start_truth(self) -> Truth | None:
        """Of whole episodes, where policies are compared on an environment that draws its start."""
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
    def unlimited(self) -> Problem:
        """With the horizon of a critic, which bootstraps through time limits."""
        return self.problem.with_horizon("unlimited") if self.setup.kind.samples else self.problem

    @cached_property
    def shape_errors(self) -> tuple[float, float]:
        """The latest that training measured, of the marginals and of the gaps, or NaN."""
        columns = (
            self.curves.get(f"{each}_shape_error", np.empty(0)) for each in ("marginal", "gap")
        )
        marginal, gap = (np.append(np.nan, each[np.isfinite(each)])[-1] for each in columns)
        return float(marginal), float(gap)

    @cached_property
    def warning(self) -> str:
        states = self.episode.states[self.sampled_steps(len(self.episode.actions))]
        return self._unfinished or self._unresolved or self.model.warning(states)

    @property
    def _unfinished(self) -> str:
        problem, last = self.setup.problem, self.episode.states[-1]
        if problem.gamma < 1 or problem.horizon or self.simulator.table or self.is_terminal(last):
            return ""
        if problem.episodic and self.simulator.is_truncated(last[None])[0]:
            return ""
        return "The stored episode did not end, so at discount 1 its return may not be finite."

    @property
    def _unresolved(self) -> str:
        table = self.simulator.table
        if table is None or self.setup.kind.shows_truth or self.shape_errors[0] < _RESOLVED_SHAPE:
            return ""
        size, difference = table.finest_difference
        if difference > _FINE_REWARDS * size:
            return ""
        return (
            f"Rewards near {number(size)} differ by only {number(difference)}, which this agent "
            "has not resolved, so distrust its spreads. jipe and rollouts keep them."
        )

    def sampled_steps(self, count: int) -> Array:
        """The first `count`, or evenly spaced ones among them where each is a costly image."""
        images = self.simulator.space.has_images
        return np.arange(0, count, -(-count // _MOST_IMAGES) or 1 if images else 1)

    @property
    def curve_panels(self) -> list[CurvePanel]:
        if self.setup.kind.samples:
            return []
        panels = [*RUN_CURVES, *self.setup.kind.curves]
        measured = [panel for panel in panels if panel.lines.keys() & self.curves.keys()]
        unseen = [] if self.step or not self.setup.kind.per_action else self.setup.kind.curves
        return [panel for panel in panels if panel in measured or panel in unseen] or panels[-1:]

    @property
    def merits(self) -> dict[str, int]:
        """The first that was measured picks the best step: the most of 1, or the least of −1."""
        return {
            "greedy_return": 1,
            "correlation_error": -1,
            "mean_error": -1,
            **self.setup.kind.merits,
        }

    @property
    def curve_columns(self) -> list[tuple[str, Array]]:
        return sorted(self.curves.items(), key=lambda column: (column[0] != "step", column[0]))

    def is_terminal(self, state: Array) -> bool:
        return bool(self.simulator.is_terminal(state[None])[0])

    def law(self, state: Array) -> DrawnLaw:
        if self.is_terminal(state):
            actions = len(self.entries)
            return MomentLaw.of(np.zeros(actions), np.zeros((actions, actions)))
        return self.laws(state[None])[0]

    def laws(self, states: Array) -> DrawnLaw:
        """The model's, less the actions that each state lacks."""
        return restricted(self.model.laws(states), self.model.available(states))

    @property
    def critic(self) -> Callable[[Array], CriticValues] | None:
        """The policy's own estimates, unless it made them for other returns than these."""
        return None if self.setup.problem.branches or self.left_out else self.policy.critic

    @property
    def left_out(self) -> str:
        """Why the policy's own estimates are not set against these returns, or ""."""
        policy = self.policy
        if policy.critic and policy.gamma not in (None, self.setup.settings.gamma):
            return f"The policy's own values are for γ = {policy.gamma:g}, so they are left out."
        return policy.left_out

    def episode_index(self, state: StateLike | None) -> int | None:
        """N for "@N", 0 for None, and None for any other way to give a state."""
        if state is None:
            return 0
        state = self._looked_up(state)
        if not (isinstance(state, str) and state.strip().startswith("@")):
            return None
        if state.strip() in self.simulator.space.names:
            return None
        number, last = state.strip()[1:], len(self.episode.states) - 1
        if not (number.isdecimal() and len(number) < 10 and int(number) <= last):
            raise JdrlError(
                f"There is no step {state}: the stored episode runs from @0 to @{last}."
            )
        return int(number)

    def find_state(self, state: StateLike | None) -> Array:
        index = self.episode_index(state)
        if index is not None:
            return np.asarray(self.episode.states[index])
        assert state is not None
        return self.simulator.parse(self._looked_up(state))

    def _looked_up(self, state: StateLike) -> StateLike:
        """A state's own name wins over a bookmark's."""
        if not isinstance(state, str) or state in self.simulator.space.names:
            return state
        return self.bookmarks.get(state, state)
