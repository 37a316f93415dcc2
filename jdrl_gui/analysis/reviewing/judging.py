"""Rollouts along one episode: the expected outcome at each step, and an alternative's gain."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.analysis.reviewing.records import (
    Estimate,
    FailureRule,
    ListedEpisode,
    Mistake,
    Standing,
    StoredAction,
)
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.envs.playing import PART, SUCCESS, Episode, Played
from jdrl_gui.evaluation.rollouts import roll_out
from jdrl_gui.evaluation.trials import Asked, Trials

_PAIRS_KEPT = 200


class Alternative(NamedTuple):
    step: int
    action: StoredAction
    hold: int


class Players:
    """What one review plays its rollouts with."""

    def __init__(self, problem: Problem, rule: FailureRule, longest: int) -> None:
        """`longest` is the most steps of a listed episode."""
        self.problem, self.rule = problem, rule
        self.screening, self.judging = Trials(problem), Trials(problem, details=True)
        self.outcomes = self.judging
        """For whole episodes' undiscounted returns, which decide a failure."""
        if problem.gamma != 1 or not (problem.episodic and problem.horizon):
            whole = replace(problem, gamma=1.0, horizon=longest, episodic=True)
            self.outcomes = Trials(whole, details=True)


@dataclass
class Judge:
    players: Players
    listed: ListedEpisode
    episode: Episode
    rng: np.random.Generator

    @property
    def problem(self) -> Problem:
        return self.players.problem

    @cached_property
    def so_far(self) -> Array:
        """[steps + 1]: the undiscounted return on reaching each state."""
        return np.append(0.0, np.cumsum(self.episode.rewards))

    @cached_property
    def is_certain(self) -> bool:
        """Whether nothing is random after its first state."""
        return self.draws_nothing(self.asked(0, [], 1))

    def draws_nothing(self, asked: Asked) -> bool:
        """Whether none of those branches uses a random number."""
        problem = self.problem.at(asked.state, asked.step)
        if problem.is_certain or not problem.simulator.slow:
            return problem.is_certain
        hold, unheld = int(asked.holds.max()), 0 if len(asked.holds) > 1 else None
        posed = replace(
            problem, per_action=True, candidates=asked.actions, hold=hold, unheld=unheld
        )
        return roll_out(posed, asked.state, 2, self.rng).certain

    def state(self, step: int) -> Array:
        return np.asarray(self.episode.states[step])

    def played(self, step: int) -> StoredAction:
        action = self.episode.actions[step]
        return tuple(action.tolist()) if action.ndim else int(action)

    def is_hindsight(self, step: int) -> bool:
        return self.problem.simulator.branching.conditioning(self.state(step)) == "hidden"

    def asked(self, step: int, alternatives: list[Alternative], count: int) -> Asked:
        """The first branch plays as the episode did."""
        actions = np.array([self.played(step), *(each.action for each in alternatives)])
        holds = np.array([1, *(each.hold for each in alternatives)])
        return Asked(self.state(step), step, actions, holds, count)

    def standings(
        self, steps: list[int], count: int, values: Array | None = None
    ) -> list[Standing]:
        """Estimate the outcome before each of those steps. `values` holds exact values, by step."""
        players, certain = self.players, self.is_certain
        asked = [
            self.asked(x, [], 1 if certain else count)._replace(holds=np.zeros(1, int))
            for x in steps
        ]
        sampled = values is None or players.rule.kind != "none"
        played, found = players.outcomes.play(asked, self.rng) if sampled else [], []
        for row, step in enumerate(steps):
            if values is None:
                rest = Estimate.mean(played[row].returns[:, 0], certain)
            else:
                rest = Estimate.exact(values[step])
            failed = self._failed(step, played[row]) if played else None
            failure = None if failed is None else Estimate.share(failed[:, 0], certain)
            found.append(
                Standing(step=step, expected=rest.plus(self.so_far[step]), failure=failure)
            )
        return found

    def mistake(
        self,
        better: Alternative,
        gain: Estimate,
        full: Played,
        rollouts: int | None,
        parts: dict[str, Estimate] | None = None,
        exact_value: float | None = None,
    ) -> Mistake:
        """`full` holds rollouts of the played action and of the better one, each to its end.

        `exact_value` is the played action's undiscounted Q, if that is known.
        """
        step, players, space = better.step, self.players, self.problem.simulator.space
        certain, outcomes = len(full.returns) == 1, full
        is_needed = exact_value is None or players.rule.kind != "none"
        if is_needed and players.outcomes is not players.judging:
            asked = self.asked(step, [better], min(len(full.returns), _PAIRS_KEPT))
            [outcomes] = players.outcomes.play([asked], self.rng)
        if exact_value is None:
            rest = Estimate.mean(outcomes.returns[:, 0], certain)
        else:
            rest = Estimate.exact(exact_value)
        failed, failure, change = self._failed(step, outcomes), None, None
        if failed is not None:
            failure = Estimate.share(failed[:, 0], certain), Estimate.share(failed[:, 1], certain)
            change = _change(failed, *failure)
        seen = None if space.has_images else np.ravel(space.coordinates(self.place(step))).tolist()
        return Mistake(
            episode=self.listed.episode,
            seed=self.listed.seed,
            step=step,
            observation=seen,
            action=self.played(step),
            better_action=better.action,
            hold=better.hold,
            gain=gain,
            rollouts=rollouts,
            returns=full.returns[:_PAIRS_KEPT].tolist(),
            expected=rest.plus(self.so_far[step]),
            failure=failure,
            failure_change=change,
            parts=parts or {},
        )

    def place(self, step: int) -> Array:
        return np.asarray(self.problem.simulator.places(self.episode.states[[step]])[0])

    def _failed(self, step: int, played: Played) -> Array | None:
        totals = self.so_far[step] + played.returns
        return self.players.rule.failed(totals, played.details.get(SUCCESS))


def part_gains(batches: list[Played]) -> dict[str, Estimate]:
    """The second branch's gain over the first in each part of the reward."""
    names = dict.fromkeys(x for each in batches for x in each.details if x.startswith(PART))
    found = {}
    for name in names:
        sums = np.vstack([each.details.get(name, 0 * each.returns) for each in batches])
        if np.isfinite(sums).all():
            found[name] = Estimate.mean(sums[:, 1] - sums[:, 0], len(sums) == 1)
    return found


def _change(failed: Array, before: Estimate, after: Estimate) -> Estimate:
    """Newcombe's interval for the difference of two paired proportions."""
    varies = failed.std(0).all()
    phi = float(np.corrcoef(failed.T.astype(float))[0, 1]) if varies else 0.0

    def reach(one: float, other: float) -> float:
        return float(np.sqrt(max(one**2 + other**2 - 2 * phi * one * other, 0)))

    change = after.value - before.value
    low = change - reach(after.value - after.low, before.high - before.value)
    high = change + reach(after.high - after.value, before.value - before.low)
    return Estimate(value=change, low=max(low, -1), high=min(high, 1))
