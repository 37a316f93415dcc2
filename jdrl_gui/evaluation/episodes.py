"""A policy's undiscounted returns, over whole episodes or from a state."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.episodes import play_episodes
from jdrl_gui.envs.playing import LONGEST_EPISODE, Played, Rules
from jdrl_gui.evaluation.branches import USUAL_BRANCHES, BranchOptions
from jdrl_gui.evaluation.table_source import Stepped
from jdrl_gui.laws.distribution import Distribution
from jdrl_gui.laws.intervals import Interval

MOST_EPISODES = 1_000_000
_MOST_SEEDED = 10_000  # as a batch is started far more quickly from one generator
IN_ORDER = (
    "Each episode depends on earlier ones, so this result holds for this many episodes from a new "
    "instance."
)


class Evaluation(NamedTuple):
    returns: Array
    lengths: Array
    seeds: list[int] | None
    """Of each episode's reset, where it had one of its own."""
    horizon: int | None
    """The most steps that counted, or None if every episode was played to its own end."""
    is_endless: bool = False
    """Whether that horizon is only jdrl's fallback, as the episodes have no end."""
    in_order: bool = False
    """Whether later episodes depended on earlier ones."""
    noise: BranchOptions = USUAL_BRANCHES

    @classmethod
    def of(cls, played: Played, horizon: int | None, is_endless: bool = False) -> "Evaluation":
        return cls(played.returns[:, 0], played.lengths[:, 0], played.seeds, horizon, is_endless)

    @property
    def std(self) -> float:
        return float(self.returns.std(ddof=1)) if len(self.returns) > 1 else math.nan

    @property
    def interval(self) -> Interval:
        """Of the mean return, at 95%."""
        count = len(self.returns)
        return Distribution(np.full(count, 1 / count), self.returns, count=count).mean_interval

    @property
    def scope(self) -> str:
        """Which rewards count, and which episodes."""
        noise = self.noise.description.replace(" · ", " and ")
        parts = (
            self._rewards,
            self.in_order and IN_ORDER,
            noise and f"They are played with {noise}.",
        )
        return " ".join(each for each in parts if each)

    @property
    def _rewards(self) -> str:
        if self.is_endless:
            return (
                f"Some episodes do not end, so these are the returns of the first {self.horizon:,} "
                "steps. Set the horizon to change that number."
            )
        if self.horizon is None:
            return "Each episode was played to its end."
        return f"The horizon is {self.horizon:,} steps."


def evaluate(problem: Problem, episodes: int, seed: int, state: Array | None = None) -> Evaluation:
    """Of the problem's first policy. With no `state`, the environment starts each episode.

    Where an episode has no limit and does not end, the result is for jdrl's fallback limit.
    """
    if not 1 <= episodes <= MOST_EPISODES:
        raise JdrlError(f"The number of episodes must be from 1 to {MOST_EPISODES:,}.")
    problem = replace(problem, drawn_start=state is None)
    if problem.simulator.source:
        stepped = Stepped(problem, np.asarray(0) if state is None else state)
        stepped.require_reached()
        problem, state = stepped.problem, None if state is None else stepped.state
    env, policy = problem.simulator, problem.policy
    assert policy is not None
    if state is not None:
        problem = problem.at(state)
        env.branching.require()
        if (
            env.is_terminal(state[None])[0]
            or env.is_truncated(state[None])[0]
            or problem.horizon == 0
        ):
            return Evaluation(np.zeros(episodes), np.zeros(episodes, int), None, problem.horizon)
        if env.branching.conditioning(state) == "hidden":
            raise JdrlError(
                "The environment has already sampled a hidden future at this state, and jdrl "
                "cannot resample it, so every episode from here would share it. Leave out the "
                "state to evaluate whole episodes."
            )

    def played(count: int, longest: int) -> Played:
        rules = Rules([policy], limited=problem.episodic, own_draws=True)
        rng = np.random.default_rng(seed)
        return play_episodes(env, rules, count, rng, longest, state, count <= _MOST_SEEDED)

    if problem.horizon:
        return Evaluation.of(played(episodes, problem.horizon), problem.horizon)
    if not _may_be_endless(problem, state) and (
        not env.slow or played(1, LONGEST_EPISODE).ended.all()
    ):
        totals = played(episodes, LONGEST_EPISODE)
        if totals.ended.all():
            return Evaluation.of(totals, None)
    if not problem.episodic:
        raise JdrlError(
            "Some episodes do not end, so their undiscounted returns need a finite horizon. Give "
            "a number of steps as the horizon."
        )
    return Evaluation.of(played(episodes, env.time_limit), env.time_limit, is_endless=True)


def _may_be_endless(problem: Problem, state: Array | None) -> bool:
    """Decide from a finite environment's table, which avoids playing very long episodes."""
    table, policy = problem.simulator.table, problem.policy
    if table is None or policy is None:
        return False
    endless = np.isin(table.states, table.endless_states(policy))
    starts = table.start_probability > 0 if state is None else table.states == state
    return bool((table.leading_to(endless, policy) & starts).any())
