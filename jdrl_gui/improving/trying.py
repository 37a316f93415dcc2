"""Tries the actions at the states that a policy visits, by paired rollouts."""

import itertools
import math
from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.playing import Rules, Stop
from jdrl_gui.envs.stepping import SteppedPlayer
from jdrl_gui.evaluation.trials import Asked, Trials
from jdrl_gui.improving.policy import Improved
from jdrl_gui.improving.rows import Rows

_FIRST_ROLLOUTS, STAGES = 2, 4
_PILOT_ROLLOUTS, _SHORTEST, _UNSETTLED = 4, 4, 0.02
_LONGEST_IF_ENDLESS = 256


class Plan(NamedTuple):
    """How the rollouts are played."""

    horizon: int
    hold: int
    variance_ratio: float
    """A gap's variance with independent random numbers, over that with common ones."""


class Visits(NamedTuple):
    states: Array
    steps: Array
    """How far into its episode each is."""


class Trying:
    """Rollouts of one policy. `steps` and `rollouts` count what has been played."""

    def __init__(self, problem: Problem, improved: Improved, paired: bool) -> None:
        self._problem, self.improved = replace(problem, policy=improved.policy), improved
        self._env, self._paired = problem.simulator, paired
        self._trials = Trials(self._problem) if self._env.slow else None
        self.steps = self.rollouts = 0

    def plan(
        self, visits: Visits, longest: int, is_endless: bool, rng: np.random.Generator
    ) -> Plan:
        """The horizon is twice the shortest that gives nearly the gaps of whole episodes."""
        legal, seed = self._legal(visits), rng.integers(2**62)
        longest = min(longest, _LONGEST_IF_ENDLESS) if is_endless else longest

        def returns(horizon: int, gaps_only: bool = True) -> list[Array]:
            plan, again = Plan(horizon, 1, 1.0), np.random.default_rng(seed)
            return self._play(visits, legal, _PILOT_ROLLOUTS, plan, again, gaps_only, True)

        def gaps(found: list[Array]) -> Array:
            return np.concatenate([(x - x.mean(1, keepdims=True)).ravel() for x in found])

        final, horizon = gaps(returns(longest)), _SHORTEST

        def has_settled() -> bool:
            return bool(np.sum((gaps(returns(horizon)) - final) ** 2) < _UNSETTLED * final @ final)

        while 2 * horizon < longest and not has_settled():
            horizon *= 4 if horizon > 16 else 2
        horizon = min(2 * horizon, longest)  # as the closest gaps settle last
        whole = returns(horizon, gaps_only=False)
        apart = sum(x.var(0, ddof=1).sum() for x in whole)
        together = sum(_variance(x) * x.shape[1] for x in whole)
        return Plan(horizon, 1, float(apart / together) if together > 1e-12 * apart else math.inf)

    def rows(
        self, visits: Visits, plan: Plan, stages: int, first: int, rng: np.random.Generator
    ) -> Rows:
        """By successive halving: each stage has twice the rollouts, for the better half.

        The policy's likeliest action stays in to the end. The states are numbered from `first`.
        """
        states, playing = visits.states, self._legal(visits)
        needs, own = (
            self.improved.needs(states),
            self.improved.policy.probabilities(states).argmax(1),
        )
        inputs, count = self.improved.features.of(states, needs), len(self._env.actions)
        sums, parts = np.zeros((len(states), count)), []
        for stage in range(stages):
            rollouts = _FIRST_ROLLOUTS << stage
            found = self._play(visits, playing, rollouts, plan, rng, needs is None, self._paired)
            if needs is not None:  # CVaR is greatest where the shortfall is least
                found = [np.minimum(x - need, 0) for x, need in zip(found, needs, strict=True)]
            means = np.full((len(states), count), np.nan)
            for row, (actions, returns) in enumerate(zip(playing, found, strict=True)):
                means[row, actions] = returns.mean(0)
            variances, counts = np.array(list(map(_variance, found))), np.full(len(found), rollouts)
            parts.append(Rows(inputs, means, variances, counts, first + np.arange(len(states))))
            if not variances.any() or max(map(len, playing)) <= 2:
                break
            sums += rollouts * np.nan_to_num(means)
            playing = [_better_half(*each) for each in zip(playing, sums, own, strict=True)]
        return Rows.joined(parts)

    def _legal(self, visits: Visits) -> list[Array]:
        return list(map(np.flatnonzero, self._env.available(visits.states)))

    def _play(
        self,
        visits: Visits,
        actions: list[Array],
        rollouts: int,
        plan: Plan,
        rng: np.random.Generator,
        gaps_only: bool,
        paired: bool,
    ) -> list[Array]:
        """For each state, the returns [rollouts, its actions]."""
        if not paired:
            rows = np.repeat(np.arange(len(actions)), list(map(len, actions)))
            each, alone = Visits(*(x[rows] for x in visits)), list(np.concatenate(actions)[:, None])
            found = iter(self._play(each, alone, rollouts, plan, rng, False, True))
            return [np.hstack(list(itertools.islice(found, len(own)))) for own in actions]
        self.rollouts += rollouts * sum(map(len, actions))
        if self._trials is None:
            return self._in_batches(visits.states, actions, rollouts, plan, rng)
        # What a state hides is left as it is, for the fit averages over many states' draws of it.
        asked = [
            Asked(state, step, own, np.full(len(own), plan.hold), rollouts)._replace(
                gaps_only=gaps_only, hindsight=True, longest=plan.horizon
            )
            for state, step, own in zip(visits.states, visits.steps.tolist(), actions, strict=True)
        ]
        played = self._trials.play(asked, rng)
        self.steps += sum(each.steps for each in played)
        return [each.returns for each in played]

    def _in_batches(
        self,
        states: Array,
        actions: list[Array],
        rollouts: int,
        plan: Plan,
        rng: np.random.Generator,
    ) -> list[Array]:
        """States that are arrays, of which all that try the same actions are stepped at once."""
        alike, found = defaultdict(list), dict[int, Array]()
        for row, own in enumerate(actions):
            alike[tuple(own)].append(row)
        for tried, rows in alike.items():
            rules = Rules([self.improved.policy], True, False, "shared", self._problem.gamma)
            player = SteppedPlayer(
                self._env, rules._replace(candidates=np.array(tried), hold=plan.hold)
            )
            played = player.play(states[rows].repeat(rollouts, 0), rng, Stop(plan.horizon, 1e-4))
            found.update(zip(rows, played.returns.reshape(len(rows), rollouts, -1), strict=True))
            self.steps += played.steps
        return [found[row] for row in range(len(actions))]


def _variance(returns: Array) -> float:
    """Of an action's return [rollouts, actions], beyond what a rollout's actions share."""
    gaps = returns - returns.mean(1, keepdims=True)
    return float(gaps.var(0, ddof=1).sum() / max(returns.shape[1] - 1, 1))


def _better_half(actions: Array, sums: Array, own: int) -> Array:
    ranked = sorted(actions.tolist(), key=lambda action: (action != own, -sums[action]))
    return np.sort(ranked[: max(math.ceil(len(ranked) / 2), 2)])
