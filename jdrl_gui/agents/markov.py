"""A finite task under a policy, as a Markov chain with rewards, and its exact moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.linear import fixed_point, transition_matrix


@dataclass(frozen=True, eq=False)
class Chain:
    """The ways out of each state: [states, ways]. A reward also has Gaussian `noise`."""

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
        probability = policy.probabilities(table.states)[..., None] * table.probability
        possible = probability.reshape(table.size, -1) > 0
        ways = np.argsort(~possible, axis=1, kind="stable")[:, : possible.sum(1).max()]
        noise = np.linalg.norm(table.reward_noise, axis=-1, keepdims=True) + 0 * probability
        entering = (
            problem.gamma if problem.discounts is None else problem.discounts[table.next_state]
        )
        parts = (
            probability,
            table.next_state,
            table.reward,
            noise,
            entering * ~table.terminal,
            table.terminal,
        )
        return cls(*(np.take_along_axis(each.reshape(len(ways), -1), ways, 1) for each in parts))

    def expected(self, values: Array) -> Array:
        """[states], from a value for each way."""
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

    def squared_error(self, value: Array) -> Array:
        """E[δ²] for any value function."""
        errors = self.reward + self.discount * value[self.next_state] - value[:, None]
        return self.expected(errors**2 + self.noise**2)

    def second_moment_cumulant(self, value: Array, kappa: float = 1.0) -> Array:
        """The mean of the thesis's (3.20)."""
        later = self.discount * value[self.next_state]
        return self.expected((self.reward + later) ** 2 - (kappa * later) ** 2 + self.noise**2)

    def variance(self, kappa: float = 1.0) -> Array:
        """Of the λ-return with λ = κ, which at 1 is the return itself."""
        return self.solve(self.squared_error(self.value), (kappa * self.discount) ** 2)

    def visits(self, starts: Array, time_limit: int) -> Array:
        """Each state's share of the steps of an episode."""
        onward, present = self.matrix(~self.terminal).T.tocsr(), starts
        total = np.zeros(len(starts))
        for _ in range(time_limit):
            total += present
            present = onward @ present
            if present.sum() < 1e-17:
                break
        return np.asarray(total / total.sum())


def action_moments(problem: Problem) -> tuple[Array, Array]:
    """Each entry's exact mean and variance [states, entries], which need no table of pairs."""
    table, chain = problem.table, Chain.of(problem)
    if not problem.per_action:
        starts = problem.branches(table.states)
        return chain.value[starts], np.maximum(chain.variance()[starts], 0.0)
    onward = problem.gamma * ~table.terminal
    targets = table.reward + onward * chain.value[table.next_state]
    mean = (table.probability * targets).sum(-1)
    squares = (targets - mean[..., None]) ** 2 + onward**2 * chain.variance()[table.next_state]
    variance = (table.probability * squares).sum(-1) + (table.reward_noise**2).sum(-1)
    return mean, np.maximum(variance, 0.0)
