"""Rounds of a safe, a mild and a bold bet, with no table, and their best CVaR by recursion."""

from functools import cache

import gymnasium
from gymnasium import spaces

BETS = ([(1.0, 1)], [(0.2, -2), (0.8, 3)], [(0.4, -5), (0.6, 9)])
"""Each one's outcomes, as a probability and a reward."""


class Ventures(gymnasium.Env):
    def __init__(self, rounds=5):
        self.rounds = rounds
        self.action_space, self.observation_space = spaces.Discrete(3), spaces.Discrete(rounds + 1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.round = 0
        return 0, {}

    def step(self, action):
        (chance, first), *others = BETS[action]
        reward = first if self.np_random.random() < chance else others[0][1]
        self.round += 1
        return self.round, float(reward), self.round == self.rounds, False, {}


def best_cvar(rounds, level):
    @cache
    def shortfall(left, need):
        if not left:
            return max(need, 0)
        return min(sum(p * shortfall(left - 1, need - r) for p, r in bet) for bet in BETS)

    return max(b - shortfall(rounds, b) / level for b in range(-5 * rounds, 9 * rounds + 1))


def exact_returns(rounds, probabilities):
    """By return, its probability, for a policy `probabilities(round, earned)`."""
    found = {0: 1.0}
    for number in range(rounds):
        before, found = found, {}
        for earned, reached in before.items():
            for share, bet in zip(probabilities(number, earned), BETS, strict=True):
                for chance, reward in bet:
                    found[earned + reward] = (
                        found.get(earned + reward, 0) + reached * share * chance
                    )
    return found


def cvar_of(returns, level):
    return max(b - sum(p * max(b - x, 0) for x, p in returns.items()) / level for b in returns)
