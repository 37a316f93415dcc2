"""A finite environment under a policy, as a Markov chain with rewards, and its exact moments."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.induction import Induction
from jdrl_gui.base.linear import fixed_point, transition_matrix
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator


@dataclass(frozen=True, eq=False)
class Chain:
    """Each state's transitions, as arrays [states, ways]. A reward also has Gaussian `noise`."""

    probability: Array
    next_state: Array
    reward: Array
    noise: Array
    discount: Array
    terminal: Array

    @classmethod
    def of(cls, problem: Problem) -> "Chain":
        table, policy = problem.table, problem.policy
        assert policy is not None
        moves = Moves(table, table.states, policy.probabilities(table.states))
        after, noise = moves.next_state, np.linalg.norm(moves.noise, axis=-1)
        discount = problem.gamma if problem.discounts is None else problem.discounts[after]
        return cls(
            moves.probability, after, moves.reward, noise, discount * moves.goes_on, ~moves.goes_on
        )

    @property
    def arrays(self) -> list[Array]:
        return [getattr(self, each.name) for each in fields(self)]

    def rows(self, states: Array) -> "Chain":
        """Return the chain restricted to the transitions out of these states."""
        return Chain(*(each[states] for each in self.arrays))

    def expected(self, values: Array) -> Array:
        """[states]: the expectation of a value that is given for each transition."""
        return np.asarray((self.probability * values).sum(1))

    def matrix(self, discounts: Array) -> Any:
        """PΓ, sparse."""
        return transition_matrix(self.probability * discounts, self.next_state)

    def solve(self, cumulant: Array, discounts: Array) -> Array:
        """(I − PΓ)⁻¹ c, for a vector or the columns of a matrix."""
        return fixed_point(self.matrix(discounts), cumulant)

    @cached_property
    def value(self) -> Array:
        return self.solve(self.expected(self.reward), self.discount)

    def td_errors(self, value: Array) -> Array:
        """δ [states, ways], for any value function."""
        return np.asarray(self.reward + self.discount * value[self.next_state] - value[:, None])

    def squared_error(self, value: Array) -> Array:
        """E[δ²] [states]."""
        return self.expected(self.td_errors(value) ** 2 + self.noise**2)

    def second_moment_cumulant(self, value: Array, kappa: float = 1.0) -> Array:
        """The mean of the thesis's (3.20)."""
        later = self.discount * value[self.next_state]
        return self.expected((self.reward + later) ** 2 - (kappa * later) ** 2 + self.noise**2)

    def variance(self, kappa: float = 1.0) -> Array:
        """The variance of the λ-return with λ = κ. At κ = 1 that is the ordinary return."""
        return self.solve(self.squared_error(self.value), (kappa * self.discount) ** 2)

    def visits(self, starts: Array, time_limit: int) -> Array:
        """The on-policy distribution: the fraction of an episode's steps spent in each state."""
        onward, present = self.matrix(~self.terminal).T.tocsr(), starts
        total = np.zeros(len(starts))
        for _ in range(time_limit):
            total += present
            present = onward @ present
            if present.sum() < 1e-17:
                break
        return np.asarray(total / total.sum())


class _FiniteHorizon:
    """The mean and variance of the first rewards from each state, by backward induction."""

    def __init__(self, problem: Problem) -> None:
        self._chain, self._kappa = Chain.of(problem), problem.kappa
        self._steps_left = clock = problem.table.steps_left
        order = np.argsort(clock, kind="stable")
        self._layers = np.split(order, np.bincount(clock).cumsum()[:-1])
        self._without_clock = Induction(
            {"moments": np.zeros((2, len(self._layers[0])))}, self._next
        )
        self._with_clock = lru_cache(maxsize=4)(self._layer_by_layer)
        self._rows = np.cumsum(clock == 0) - 1
        self._unclocked = self._chain.rows(self._layers[0])
        self._next_rows = self._rows[self._unclocked.next_state]

    def at(self, states: Array, horizon: int) -> Array:
        """[2, *states.shape]"""
        found, clock = np.zeros((2, *states.shape)), self._steps_left[states]
        for left in np.unique(clock).tolist():
            own = states[clock == left]
            if left:
                found[:, clock == left] = self._with_clock(left - horizon)[:, own]
            else:
                moments = self._without_clock.after(horizon)["moments"]
                found[:, clock == left] = moments[:, self._rows[own]]
        return found

    def _backup(self, rows: Chain, means: Array, variances: Array) -> Array:
        """[2, rows]: one Bellman backup, from the moments [rows, ways] after each transition."""
        targets = rows.reward + rows.discount * means
        # Measured from one of the targets, a certain return has a variance of exactly 0.
        errors = targets - targets[:, :1]
        shift = np.einsum("sw,sw->s", rows.probability, errors)
        errors -= shift[:, None]
        squares = errors**2 + rows.noise**2 + (self._kappa * rows.discount) ** 2 * variances
        return np.stack([targets[:, 0] + shift, np.einsum("sw,sw->s", rows.probability, squares)])

    def _next(self, _: int, before: Arrays) -> Arrays | None:
        found = self._backup(self._unclocked, *before["moments"].take(self._next_rows, 1))
        settled = np.allclose(found, before["moments"], rtol=1e-15, atol=0)
        return None if settled else {"moments": found}

    def _layer_by_layer(self, spare: int) -> Array:
        """[2, states]: for each state with a clock, of the rewards until that reads `spare`."""
        found = np.zeros((2, len(self._steps_left)))
        for left in range(max(spare, 0) + 1, len(self._layers)):
            check_cancelled()
            rows = self._chain.rows(states := self._layers[left])
            found[:, self._layers[0]] = self._without_clock.after(left - spare - 1)["moments"]
            found[:, states] = self._backup(rows, *found.take(rows.next_state, 1))
        return found


@lru_cache(maxsize=2)
def _finite_horizon(env: Simulator, policy: Policy, gamma: float) -> _FiniteHorizon:
    return _FiniteHorizon(Problem(env, policy, "shared", gamma))


def state_moments(problem: Problem, states: Array, horizon: int | None) -> Array:
    """[2, *states.shape]: the mean and variance of the policy's return from each state."""
    assert problem.policy is not None
    if horizon is None:
        chain = Chain.of(problem)
        return np.stack([chain.value, chain.variance(problem.kappa)])[:, states]
    if problem.discounts is not None or problem.kappa != 1:
        return _FiniteHorizon(problem).at(states, horizon)
    return _finite_horizon(problem.simulator, problem.policy, problem.gamma).at(states, horizon)


def action_moments(problem: Problem, states: Array | None = None) -> tuple[Array, Array]:
    """Each entry's exact mean and variance [states, entries], which need no table of pairs.

    Where a policy keeps a clock, a few `states` are far quicker than all of them.
    """
    problem = replace(problem, kappa=1.0)
    table, horizon = problem.table, problem.horizon
    states = table.states if states is None else states
    if not problem.per_action:
        mean, variance = state_moments(problem, problem.branch_starts(states), horizon)
        return mean, np.maximum(variance, 0.0)
    if horizon == 0:
        zeros = np.zeros(table.available[states].shape)
        return zeros, zeros
    later = state_moments(problem, table.next_state[states], horizon and horizon - 1)
    probability, onward = table.probability[states], problem.gamma * ~table.terminal[states]
    targets = table.reward[states] + onward * later[0]
    mean = (probability * targets).sum(-1)
    squares = (targets - mean[..., None]) ** 2 + onward**2 * later[1]
    variance = (probability * squares).sum(-1) + (table.reward_noise[states] ** 2).sum(-1)
    return mean, np.maximum(variance, 0.0)
