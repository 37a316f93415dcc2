"""Joint DVTD: covariances between actions, learned by TD from forked and continued pairs.

It samples the identity Cov(G₁, G₂) = E[δ₁δ₂ + γ² Cov(G₁′, G₂′)] on a table of pairs of states,
and so stands to JIPE as TD does to dynamic programming.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from jdrl_gui.agents.agent import Agent, Budget, Problem, require_shapes, round_steps
from jdrl_gui.agents.kind import CurvePanel, shipped_presets
from jdrl_gui.agents.state_dict import Parts, as_arrays, refill, require_fit
from jdrl_gui.agents.step_sizes import DecaySettings, decay_for, first_step_size, schedule
from jdrl_gui.agents.tabular.jipe import MomentTable
from jdrl_gui.agents.tabular.kind import TabularKind
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import TooLarge
from jdrl_gui.base.machine.memory import require_memory
from jdrl_gui.envs.draws import intervals
from jdrl_gui.envs.simulator import Simulator

_CHUNK, _USUAL_ALPHA = 50_000, 0.05


class JointDvtdSettings(DecaySettings):
    alpha: float = Field(
        _USUAL_ALPHA, gt=0, le=1, title="α", description="Sets the initial step size."
    )
    continuation: float = Field(
        0.7,
        ge=0,
        lt=1,
        description="Sets the probability that the second branch continues from its own state at "
        "each step. Otherwise it restarts from the main episode's state, with another action.",
    )
    random_starts: float = Field(
        0.5,
        ge=0,
        le=1,
        description="Sets the fraction of training episodes that start in a random state.",
    )


class Tables(NamedTuple):
    value: Array  # [states]
    variance: Array  # [states]
    pair_covariance: Array  # [states (states + 1) / 2], of two branches that follow the policy
    mean: Array  # [states, actions]
    covariance: Array  # [states, actions, actions]


class JointDvtd(Agent):
    def __init__(self, problem: Problem, settings: JointDvtdSettings, budget: Budget) -> None:
        super().__init__(problem, settings, budget)
        outcomes = problem.table
        assert problem.policy is not None
        self._settings = settings
        states, actions = outcomes.probability.shape[:2]
        pairs = states * (states + 1) // 2
        shapes = states, states, pairs, (states, actions), (states, actions, actions)
        require_memory(
            8 * pairs + 48 * states * actions**2,
            f"A table of all pairs of {states:,} states, with {actions} actions,",
            "Use the monte-carlo or joint-gmm agent.",
            TooLarge,
        )
        self.tables = Tables(*map(np.zeros, shapes))
        self.rng = np.random.default_rng(budget.seed)
        self.position = np.array([-1, -1, 0])  # the main state, the shadow's, the episode's length
        starts = outcomes.starts(settings.random_starts)
        probabilities = starts, problem.policy.probabilities(outcomes.states), outcomes.probability
        self._ends = [intervals(each)[1] for each in probabilities]

    @cached_property
    def early_steps(self) -> Sequence[int]:
        return round_steps(100, self.total_steps // 10)

    def advance(self) -> None:
        from jdrl_gui.agents.tabular.pair_kernel import learn_pairs  # numba is slow to import

        outcomes, settings, coupling = self.problem.table, self._settings, self.problem.coupling
        count = self.steps_to_next_stop(min(-(-self.total_steps // 100), _CHUNK))
        learn_pairs(
            tuple(self.tables),
            self.position,
            tuple(self._ends),
            outcomes.next_state,
            outcomes.reward,
            outcomes.reward_noise,
            outcomes.terminal,
            self.problem.simulator.time_limit,
            float(self.problem.gamma),
            coupling == "shared",
            coupling != "first-step",
            settings.continuation,
            settings.alpha * schedule(self.step, count, self.total_steps, settings.step_decay),
            self.rng,
        )
        self.step += count

    def metrics(self) -> dict[str, float]:
        rate = schedule(self.step, 1, self.total_steps, self._settings.step_decay)[0]
        return {"step_size": self._settings.alpha * float(rate)}

    def arrays(self) -> Arrays:
        return {"mean": self.tables.mean.copy(), "covariance": self.tables.covariance.copy()}

    def state_dict(self) -> Arrays:
        return as_arrays(self._parts())

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        refill(self._parts(), state_dict)
        main, shadow, _ = self.position  # the compiled loop checks no index
        require_fit("position", all(-1 <= each < len(self.tables.value) for each in (main, shadow)))
        self.step = step

    def _parts(self) -> Parts:
        return {**self.tables._asdict(), "position": self.position, "rng": self.rng}

    @classmethod
    def model(cls, problem: Problem, settings: Any, arrays: Arrays) -> MomentTable:
        shape = problem.simulator.space.size, len(problem.simulator.actions)
        require_shapes(arrays, {"mean": shape, "covariance": (*shape, shape[1])})
        # Each entry is learned from its own samples, so noise can take it past a correlation of 1.
        std = np.sqrt(np.abs(np.diagonal(arrays["covariance"], axis1=1, axis2=2)))
        most = std[:, :, None] * std[:, None]
        return MomentTable(problem, arrays["mean"], np.clip(arrays["covariance"], -most, most))


class _JointDvtdKind(TabularKind):
    def for_short_run(
        self, simulator: Simulator, steps: int, usual: JointDvtdSettings, given: Mapping[str, Any]
    ) -> dict[str, Any]:
        forks = steps * (1 - usual.continuation)
        updates = 2 * forks / (simulator.space.size * len(simulator.actions))
        alpha = max(first_step_size(updates / 2), _USUAL_ALPHA)  # as some pairs are seldom seen
        chosen = usual.alpha if "alpha" in given else alpha
        return {"alpha": alpha, "step_decay": decay_for(updates, chosen, usual.step_decay)}


JOINT_DVTD = _JointDvtdKind(
    "joint-dvtd",
    "Learns the means and covariances of a fixed policy's returns by TD, on a finite environment",
    JointDvtdSettings,
    (CurvePanel("Step size", {"step_size": "α"}, log=True),),
    shipped_presets("joint-dvtd"),
    title="joint DVTD",
    load=lambda: JointDvtd,
)
