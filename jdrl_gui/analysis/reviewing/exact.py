"""Regret and luck at each step of an episode on a finite environment."""

from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.markov import action_moments
from jdrl_gui.analysis.reviewing.judging import Alternative, Judge
from jdrl_gui.analysis.reviewing.records import Estimate, Mistake
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.playing import Episode

MOST_IN_AN_EPISODE = 3
_ROUNDING, _PAIRS = 1e-9, 1000


class Solved(NamedTuple):
    values: Array
    """[steps + 1]: V at each state of the episode."""
    taken: Array
    """[steps]: Q of the action that was played."""
    regret: Array
    """[steps]: max Q(s, ·) − Q(s, a)."""
    luck: Array
    """[steps]: r + γ V(s′) − Q(s, a)."""
    best: Array
    """[steps]: the action with the highest Q."""


def solved(problem: Problem, episode: Episode) -> Solved:
    """Q and V are the policy's own, for the horizon that is left at each step."""
    env, states, steps = problem.simulator, episode.states, np.arange(len(episode.actions))
    assert problem.policy is not None
    if problem.episodic and problem.horizon:
        rows = []
        for step in range(len(states)):
            check_cancelled()
            rows.append(action_moments(problem.after(step), states[[step]])[0][0])
        q = np.array(rows)
    else:
        q = action_moments(problem, states)[0]
    values = np.where(
        env.is_terminal(states), 0.0, (problem.policy.probabilities(states) * q).sum(1)
    )
    legal, taken = np.where(env.available(states), q, -np.inf)[:-1], q[steps, episode.actions]
    regret = legal.max(1) - taken
    regret[regret <= _ROUNDING * np.abs(q).max()] = 0
    luck = episode.rewards + problem.gamma * values[1:] - taken
    return Solved(values, taken, regret, luck, legal.argmax(1))


def exact_mistakes(judge: Judge, found: Solved) -> list[Mistake]:
    """The largest few, with each state and action only once."""
    steps: dict[tuple[int, object], int] = {}
    for step in np.argsort(-found.regret, kind="stable").tolist():
        if found.regret[step] and len(steps) < MOST_IN_AN_EPISODE:
            steps.setdefault((int(judge.place(step)), judge.played(step)), step)
    mistakes, whole = [], judge.players.outcomes.problem
    taken = (
        solved(whole, judge.episode).taken if steps and whole is not judge.problem else found.taken
    )
    for step in steps.values():
        better = Alternative(step, int(found.best[step]), 1)
        asked = judge.asked(step, [better], 1 if judge.is_certain else _PAIRS)
        [pairs] = judge.players.judging.play([asked], judge.rng)
        gain = Estimate.exact(found.regret[step])
        mistakes.append(judge.mistake(better, gain, pairs, None, exact_value=taken[step]))
    return mistakes
