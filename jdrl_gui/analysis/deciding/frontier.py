"""The mean and CVaR of the policy that maximises CVaR, at each of several levels."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.numbers import typed_numbers
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.policies import Memory, Policy
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.envs.tabular.cvar import Plan
from jdrl_gui.envs.tabular.simulator import FiniteSimulator
from jdrl_gui.evaluation.rollouts import roll_out
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import Interval
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.policies.augmented import augmented
from jdrl_gui.runs.policies import LEAST_LEVEL
from jdrl_gui.runs.setup import Setup

LEVELS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 0.9, 1.0)
MOST_LEVELS, ROLLOUTS = 50, 20_000
_MOST_WORK = 1_500_000


class Estimate(NamedTuple):
    value: float
    error: float
    """The standard error."""
    interval: Interval


def cvar_of(law: Distribution, level: float) -> Estimate:
    """At level 1 it is the mean."""
    if level < 1:
        return Estimate(law.cvar(level), law.cvar_error(level), law.cvar_interval(level))
    return Estimate(law.mean, law.std / law.count**0.5 if law.count else 0.0, law.mean_interval)


class Point(NamedTuple):
    level: float
    mean: float
    planned: float
    """Its CVaR as the plan has it, which is exact unless there is a `grid_error`."""
    grid_error: float
    law: Distribution
    """The policy's actual returns: enumerated if that is feasible, and otherwise the `rollouts`."""
    rollouts: Distribution
    branch: int
    """A key that is equal for levels that have the same policy."""

    @property
    def policy(self) -> str:
        return f"cvar:{self.level:g}"

    @property
    def cvar(self) -> Estimate:
        """The policy's actual CVaR at its own level."""
        if self.level == 1 or not self.grid_error:
            exact = self.mean if self.level == 1 else self.planned
            return Estimate(exact, 0.0, (exact, exact))
        return cvar_of(self.law, self.level)


@dataclass(frozen=True, eq=False)
class Frontier:
    points: list[Point]
    neutral: Point
    """The policy with the best mean."""
    horizon: int | None
    state: str | None
    """The name of the one that it starts from, or None for the environment's own start."""

    def neutral_cvar(self, point: Point) -> Estimate:
        """The CVaR of the mean-optimal policy, at that point's level."""
        return (
            point.cvar
            if point.branch == self.neutral.branch
            else cvar_of(self.neutral.law, point.level)
        )

    @property
    def grid_error(self) -> float:
        return max(each.grid_error for each in self.points)


def usual_levels(setup: Setup) -> list[float]:
    """The default levels, including that of the run's own policy."""
    return sorted({*LEVELS, setup.problem.memory.level or 1.0})


def _levels(given: str | Sequence[float]) -> Sequence[float]:
    with suppress(ValueError):
        levels = typed_numbers(given)
        if 0 < len(levels) <= MOST_LEVELS and all(LEAST_LEVEL <= x <= 1 for x in levels):
            return levels
    raise JdrlError(
        f"Bad levels '{given}': give 1 to {MOST_LEVELS} numbers, each from {LEAST_LEVEL:g} to 1, "
        "as in 0.1,0.5,1."
    )


class Start(NamedTuple):
    """One of a finite environment's own states, so many steps into an episode."""

    state: int
    step: int = 0


def steps_left(setup: Setup, step: int = 0) -> int | None:
    """Unless the run has a horizon of its own, they are the episode's, even for a learner."""
    horizon = setup.settings.horizon or "episode"
    steps = setup.simulator.plain.steps_of(horizon)
    return steps and (max(steps - step, 0) if horizon == "episode" else steps)


def _through_step(problem: Problem, state: Array) -> SampleLaw:
    """Play rollouts through a user's step(), and check that they agree with the table."""
    sampled, fault = Truth(problem).tried(state)
    if fault:
        raise JdrlError(
            f"The transition table P disagrees with step(): {fault}. Correct the table."
        )
    return sampled


def find_frontier(
    setup: Setup, given: str | Sequence[float] | None = None, start: Start | StateLike | None = None
) -> Frontier:
    """For the run's environment and discount. With no `start`, episodes begin at a reset."""
    env, gamma, name = setup.simulator.plain, setup.settings.gamma, None
    if not isinstance(env, FiniteSimulator):
        raise JdrlError(
            f"A frontier needs a finite environment, and {setup.settings.env} is not one. On any "
            "environment, the advice view compares the risk of each first action."
        )
    levels, horizon = usual_levels(setup) if given is None else _levels(given), steps_left(setup)
    if start is not None:
        state, step = start if isinstance(start, Start) else Start(int(env.parse(start)))
        name, horizon = env.space.names[state], steps_left(setup, step)
        if env.table.terminal_states[state] or horizon == 0:
            raise JdrlError(f"The episode is over at state {name}, so there is nothing to plan.")
        env = env.starting_at(state)
    plan, starts = Plan.of(env.table, gamma, horizon), np.flatnonzero(env.table.start_probability)
    aims = {level: plan.aim(level) for level in (1.0, *levels)}
    keys = {level: aim.nodes[starts].tobytes() for level, aim in aims.items()}
    distinct = {key: level for level, key in keys.items()}  # many levels share one policy
    check_cancelled()

    policies = [Policy.from_memory(Memory(level=level)) for level in distinct.values()]
    simulator, policy = augmented(env, gamma, policies, horizon, only_from_starts=True)
    branches = {str(level): policy for level in distinct.values()}
    problem = Problem(
        simulator,
        policy,
        "shared",
        gamma,
        per_action=False,
        branches=branches,
        drawn_start=True,
    ).with_horizon(horizon or "unlimited")
    first = np.asarray(starts[0])
    means = env.table.start_probability[starts] @ action_moments(problem, starts)[0]
    if env.source:
        sampled = _through_step(replace(problem, drawn_start=start is None), first)
    else:
        sampled = roll_out(problem, first, ROLLOUTS, np.random.default_rng(setup.settings.seed))
    exact = Truth(problem).enumeration(first).pairs(_MOST_WORK, alone=True)

    def point(level: float) -> Point:
        branch, aim = list(distinct).index(keys[level]), aims[level]
        law = rollouts = sampled.marginal(branch)
        if exact:
            law = Distribution(exact[branch, branch][1], exact[branch, branch][0][:, 0])
        return Point(level, float(means[branch]), aim.cvar, aim.error, law, rollouts, branch)

    return Frontier(list(map(point, levels)), point(1.0), horizon, name)
