"""Joint iterative policy evaluation: exact means and covariances on a finite environment.

After k iterations the moments are those of the first k rewards.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np

from jdrl_gui.agents.agent import Agent, Budget, Model, Problem, require_shapes, round_steps
from jdrl_gui.agents.kind import CurvePanel, shipped_presets
from jdrl_gui.agents.markov import Chain, action_moments, state_moments
from jdrl_gui.agents.state_dict import refill
from jdrl_gui.agents.tabular.kind import TabularKind, most_states
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.induction import Induction
from jdrl_gui.base.linear import fixed_point
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Coupling
from jdrl_gui.envs.policies import Policy, Schedule
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.laws.law import ZERO_STD
from jdrl_gui.laws.mixture import MomentLaw

if TYPE_CHECKING:
    from jdrl_gui.agents.tabular.scheduled import ScheduledCovariances

# Converged: no moment moved by more than this share of its state's own size.
TOLERANCE = 1e-14
MOST_ITERATIONS = 100_000
_ITERATIONS_KEPT = 100
# If its iterations are not limited, a run that is still far from converging after this many solves
# the linear system directly.
_ITERATIONS_BEFORE_SOLVING, _MOST_PAIRS_SOLVED = 5000, 100_000


@dataclass(frozen=True, eq=False)
class MomentTable(Model):
    mean: Array
    covariance: Array
    exact: bool = False

    def laws(self, states: Array) -> MomentLaw:
        return MomentLaw.of(self.mean[states], self.covariance[states])

    def means(self, states: Array) -> Array:
        return np.asarray(self.mean[states])


class Jipe(Agent):
    tolerance = TOLERANCE

    def __init__(self, problem: Problem, settings: Any, budget: Budget) -> None:
        # A checkpoint opens faster without scipy.
        from jdrl_gui.agents.tabular.pair_table import PairTable

        super().__init__(problem, settings, budget)
        outcomes = problem.table
        assert problem.policy is not None
        self._policy = problem.policy.probabilities(outcomes.states)
        self._table = PairTable(outcomes, self._policy, problem.coupling)
        self._mean: Array = np.zeros(self._policy.shape)
        self._variance = np.zeros(self._policy.shape)
        self._cross = np.zeros(len(self._table.forks))  # Cov(Z(s, a), Z(s, b)), a < b
        self._pair_covariance = np.zeros(len(self._table.continued))  # Cov(G(s), G(t))
        self._reward_size = np.abs(outcomes.probability * outcomes.reward).max((1, 2))
        self._changes = self._first_changes = (math.nan, math.nan)
        self._convergence = 0.0

    @property
    def progress(self) -> float:
        return max(super().progress, self._convergence)

    @cached_property
    def early_steps(self) -> Sequence[int]:
        return [*range(1, _ITERATIONS_KEPT), *round_steps(_ITERATIONS_KEPT, self.total_steps)]

    def advance(self) -> None:
        table, gamma, shape = self._table, self.problem.gamma, self._policy.shape
        if self.step == _ITERATIONS_BEFORE_SOLVING and self.total_steps >= MOST_ITERATIONS:
            self._jump_to_the_limit()
        values, moves = (self._policy * self._mean).sum(1), table.forced
        # A variance belongs to one branch, so it has a recursion of its own under any coupling.
        variances = (self._policy * (self._variance + (self._mean - values[:, None]) ** 2)).sum(1)
        mean, errors = moves.centred(gamma, values)
        later = gamma**2 * moves.goes_on * variances[moves.next_state]
        variance = (moves.probability * (errors**2 + (moves.noise**2).sum(-1) + later)).sum(1)
        cross = table.forks(gamma, errors, self._pair_covariance)
        errors = table.following.centred(gamma, values)[1]
        pairs = table.continued(gamma, errors, self._pair_covariance)

        before = self._mean, self._covariance(), self._pair_covariance
        self._mean, self._variance = mean.reshape(shape), variance.reshape(shape)
        self._cross, self._pair_covariance = cross, pairs
        self._note_changes(*before)
        self.step += 1
        if self.step == 1:
            self._first_changes = self._changes

    def _jump_to_the_limit(self) -> None:
        """Each state's actions get its own moments, which the next iteration then tells apart."""
        if len(self._pair_covariance) > _MOST_PAIRS_SOLVED:
            return
        chain, gamma, pairs = Chain.of(self.problem), self.problem.gamma, self._table.continued
        self._mean[:], self._variance[:] = chain.value[:, None], chain.variance()[:, None]
        errors = self._table.following.centred(gamma, chain.value)[1]
        if len(now := pairs(gamma, errors, 0 * self._pair_covariance)):
            self._pair_covariance = fixed_point(gamma**2 * pairs.on_moments, now)

    def _note_changes(self, mean: Array, covariance: Array, pairs: Array) -> None:
        moved, changed = self._mean - mean, self._covariance() - covariance
        products = moved[:, :, None] * self._mean[:, None] + mean[:, :, None] * moved[:, None]
        self._changes = float(np.abs(moved).max()), float(np.abs(changed + products).max())
        std = np.sqrt(self._variance.max(1).clip(0))
        size = np.abs(self._mean).max(1) + std + self._reward_size + 1e-150
        # A covariance is known to std × the mean's rounding, and must have stopped shrinking.
        scale = std * np.minimum(size, 1e8 * std) + (ZERO_STD * size) ** 2 / 1e-6 + 1e-300
        relative = max(
            (np.abs(moved).max(1) / size).max(), (np.abs(changed).max((1, 2)) / scale).max()
        )
        if relative <= self.tolerance:
            first, second = (np.sqrt(scale)[each] for each in self._table.pairs)
            pair_change = np.abs(self._pair_covariance - pairs) / (first * second)
            relative = max(relative, pair_change.max(initial=0.0))
        digits = math.log(max(relative, self.tolerance)) / math.log(self.tolerance)
        self._convergence = max(self._convergence, digits)

    def metrics(self) -> dict[str, float]:
        gamma = self.problem.gamma
        # Iteration k adds the k-th reward, whose products with the earlier ones sum as follows.
        rate = gamma ** max(self.step - 1, 0) if gamma < 1 else math.nan
        second_rate = 2 * rate / (1 - gamma) if gamma < 1 else math.nan
        return {
            "mean_change": self._changes[0],
            "mean_bound": self._first_changes[0] * rate,
            "second_moment_change": self._changes[1],
            "second_moment_bound": self._first_changes[1] * second_rate,
        }

    def arrays(self) -> Arrays:
        return {
            "mean": self._mean.copy(),
            "covariance": self._covariance(),
            "converged": np.array([self._convergence >= 1]),
        }

    def _covariance(self) -> Array:
        states, actions = self._mean.shape
        first, second = np.triu_indices(actions, 1)
        found = self._variance[:, :, None] * np.eye(actions)
        found[:, first, second] = found[:, second, first] = self._cross.reshape(states, len(first))
        return np.asarray(found)

    def state_dict(self) -> Arrays:
        changes = np.array([*self._changes, *self._first_changes, self._convergence])
        return self._moments() | {"changes": changes}

    def load_state_dict(self, step: int, state_dict: Arrays) -> None:
        refill(self._moments(), state_dict)
        mean, second, first_mean, first_second, self._convergence = state_dict["changes"].tolist()
        self._changes, self._first_changes = (mean, second), (first_mean, first_second)
        self.step = step

    def _moments(self) -> Arrays:
        names = "mean", "variance", "fork_covariance", "pair_covariance"
        moments = self._mean, self._variance, self._cross, self._pair_covariance
        return dict(zip(names, moments, strict=True))

    @classmethod
    def model(cls, problem: Problem, settings: Any, arrays: Arrays) -> Model:
        states, actions = problem.table.size, len(problem.simulator.actions)
        shapes = {"mean": (states, actions), "covariance": (states, actions, actions)}
        require_shapes(arrays, shapes | {"converged": (1,)})
        exact = bool(arrays["converged"][0])
        return MomentTable(problem, arrays["mean"], arrays["covariance"], exact)


@dataclass(frozen=True, eq=False)
class _ScheduledMoments(Model):
    """The moments of a time-dependent policy, computed only for the states that are requested."""

    exact = True

    def laws(self, states: Array) -> MomentLaw:
        problem, (mean, variance) = self.problem, action_moments(self.problem, states)
        covariance, clock = variance[:, :, None] * np.eye(mean.shape[1]), problem.table.steps_left
        first, second = np.triu_indices(mean.shape[1], 1)
        solver = _scheduled(
            problem.table.base, problem.memory.schedule, problem.coupling, problem.gamma
        )
        for row, state in enumerate(states if problem.horizon else ()):
            found = solver.between_actions(int(clock[state]), problem.horizon)
            covariance[row, first, second] = found[problem.table.places[state]]
        return MomentLaw.of(mean, covariance + np.triu(covariance, 1).swapaxes(1, 2))


@lru_cache(maxsize=2)
def _scheduled(
    table: OutcomeTable, schedule: Schedule, coupling: Coupling, gamma: float
) -> "ScheduledCovariances":
    from jdrl_gui.agents.tabular.scheduled import ScheduledCovariances

    return ScheduledCovariances(table, schedule, coupling, gamma)


@lru_cache(maxsize=2)
def _iterations(
    env: Simulator, policy: Policy, coupling: Coupling, gamma: float
) -> Induction | None:
    """They are kept, because the window asks for a new horizon at each step of an episode."""
    try:
        agent = Jipe(Problem(env, policy, coupling, gamma), None, Budget(1))
    except JdrlError:
        return None
    lock = threading.Lock()

    def stored() -> Arrays:
        return {name: each.copy() for name, each in agent.state_dict().items()} | agent.arrays()

    def iteration(step: int, before: Arrays) -> Arrays | None:
        if before["converged"][0]:
            return None
        with lock:
            agent.load_state_dict(step, before)
            agent.advance()
            return stored()

    return Induction(stored(), iteration)


def exact_moments(
    problem: Problem, tolerance: float = TOLERANCE, most_seconds: float = math.inf
) -> Model | None:
    """Solve for the means and covariances at every state.

    Args:
        problem: With a policy.
        tolerance: The relative change at which an unlimited horizon's iterations stop.
        most_seconds: A solution that is predicted to take longer is not begun.

    Returns:
        None where the environment is not finite, is too large, or has returns that never settle.
    """
    env, policy, horizon = problem.simulator, problem.policy, problem.horizon
    assert policy is not None
    if (table := env.table) is None or problem.branches:
        return None
    if not problem.per_action:
        mean, variance = state_moments(problem, table.states, horizon)
        return MomentTable(problem, mean[:, None], variance[:, None, None], True)
    from jdrl_gui.agents.tabular import pair_cost, scheduled  # which import scipy

    if (schedule := problem.memory.schedule) and horizon is not None:
        quick = scheduled.solves_within(most_seconds, table.base, schedule, horizon)
        return _ScheduledMoments(problem) if quick else None
    endless = horizon is None and problem.gamma == 1 and len(table.endless_states(policy))
    if endless or table.size > most_states(env):
        return None
    iterations = _ITERATIONS_BEFORE_SOLVING if horizon is None else horizon
    if most_seconds < math.inf and not pair_cost.converges_within(
        most_seconds, problem, tolerance, iterations
    ):
        return None
    if horizon is not None:
        induction = _iterations(env, policy, problem.coupling, problem.gamma)
        found = induction and induction.after(horizon)
        return MomentTable(problem, found["mean"], found["covariance"], True) if found else None
    try:
        agent = Jipe(problem, None, Budget(MOST_ITERATIONS))
    except JdrlError:
        return None
    agent.tolerance = tolerance
    while agent.progress < 1:
        check_cancelled(f"Solving for the covariances: iteration {agent.step + 1:,}")
        agent.advance()
    solved = Jipe.model(problem, None, agent.arrays())
    return solved if solved.exact else None


JIPE = TabularKind(
    "jipe",
    "Joint iterative policy evaluation: computes the exact means and covariances of a fixed "
    "policy's returns, on a finite environment",
    curves=tuple(
        CurvePanel(
            title,
            {f"{name}_change": "largest change"},
            {f"{name}_bound": "contraction bound"},
            log=True,
        )
        for title, name in (
            ("Change in the means", "mean"),
            ("Change in the second moments", "second_moment"),
        )
    ),
    presets=shipped_presets("jipe"),
    title="JIPE",
    iterates=True,
    load=lambda: Jipe,
)
