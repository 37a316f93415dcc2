"""Estimates the range of returns from a few episodes."""

import math
from typing import NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.return_bounds import implied_bounds, known_bounds
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.playing import Rules, Stop
from jdrl_gui.envs.stepping import SteppedPlayer, play_steps
from jdrl_gui.envs.tabular.optimal import optimal_policy
from jdrl_gui.laws.distribution import Bounds

_SAMPLES = 4000
_EPISODES, _SLOW_EPISODES, _SLOW_SAMPLES = 500, 16, 256
_LONGEST_RANDOM, _LONGEST_FIXED = 200, 500
_SHORT = 20  # steps; if random play never lasts longer, no policy is assumed to
_SUSTAINED = 4  # steps for which a reward must repeat before it is assumed to continue


class _Play(NamedTuple):
    """[steps, episodes]"""

    rewards: Array
    """NaN once an episode is over."""
    terminated: Array
    free: Array
    """The later actions were the policy's own."""


def return_ranges(problem: Problem) -> tuple[Bounds, Bounds]:
    """The likely returns of any first action under the policy to be described, and the bounds
    that the rewards imply."""
    env, gamma, rng = problem.simulator, problem.gamma, np.random.default_rng(0)
    if (limit := env.reward_limit) < np.inf and gamma < 1:
        clipped = -limit / (1 - gamma), limit / (1 - gamma)
        return clipped, clipped
    if env.table:
        returns, possible = _on_a_table(problem, rng), known_bounds(problem)
    else:
        play = _explore(problem, rng)
        final = play.rewards[play.terminated]
        ongoing = play.rewards[np.isfinite(play.rewards) & ~play.terminated]
        possible = implied_bounds(ongoing, final, gamma)
        if problem.policy:
            returns = np.append(_returns(play, gamma)[play.free], final)
        else:
            returns = _within_reach(play, gamma)
    return (float(np.nanmin(returns)), float(np.nanmax(returns))), possible


def _on_a_table(problem: Problem, rng: np.random.Generator) -> Array:
    env, table = problem.simulator, problem.table
    policy = problem.policy or optimal_policy(table, problem.gamma)
    states = rng.choice(table.live_states, _SAMPLES // len(problem.entries))
    discount = problem.gamma if problem.discounts is None else problem.discounts
    player = SteppedPlayer(env, Rules([policy], problem.per_action, gamma=discount))
    return player.play(states, rng, Stop(negligible=env.negligible_discount)).returns


def _explore(problem: Problem, rng: np.random.Generator) -> _Play:
    count, wanted = (
        (_SLOW_EPISODES, _SLOW_SAMPLES) if problem.simulator.slow else (_EPISODES, _SAMPLES)
    )
    batches: list[_Play] = []
    while sum(np.isfinite(each.rewards).sum() for each in batches) < wanted:
        batches.append(_episodes(problem, count, rng))
    return _Play(*map(np.hstack, zip(*batches, strict=True)))


def _episodes(problem: Problem, count: int, rng: np.random.Generator) -> _Play:
    """A fixed policy takes over after a first stretch of mixed play."""
    env, policy = problem.simulator, problem.policy
    longest = min(env.time_limit, _LONGEST_FIXED if policy else _LONGEST_RANDOM)
    rewards, ends = np.full((longest, count), np.nan), np.zeros((longest, count), dtype=bool)
    starts = env.starts.varied(count, rng)
    handover, strayed = np.maximum(longest / 4, 1) ** rng.random(count), np.zeros(count)

    def choose(number: int, rows: Array, states: Array) -> tuple[Array, Array]:
        check_cancelled("Finding the range of the returns")
        draws = rng.random((len(states), 2 + env.draw_count))
        actions = env.uniform_policy.act(states, draws[:, 0])
        if policy and number:
            strays = (number + 1 < handover[rows]) & (draws[:, 1] < 0.5)
            actions = np.where(strays, actions, policy.act(states, draws[:, 0]))
            strayed[rows[strays]] = number
        return actions, draws[:, 2:]

    for step in play_steps(env, starts, choose, longest):
        at = step.number, step.rows
        rewards[at], ends[at] = env.clipped(step.rewards), step.terminated
    return _Play(rewards, ends, np.arange(longest)[:, None] >= strayed)


def _returns(play: _Play, gamma: float) -> Array:
    """The return from each step. An episode that was cut off is extended at its mean reward."""
    rate = np.nanmean(np.where(play.free, play.rewards, np.nan), axis=0)
    later = np.where(play.terminated.any(0), 0.0, rate / (1 - gamma) if gamma < 1 else 0.0)
    returns = play.rewards.copy()
    for row in returns[::-1]:
        row += gamma * later
        later = np.where(np.isnan(row), later, row)
    return returns


def _within_reach(play: _Play, gamma: float) -> Array:
    """Allow for a better policy, which may sustain the best stretch of random play all episode."""
    rewards, final = play.rewards, play.rewards[play.terminated]
    lengths = np.isfinite(rewards).sum(0)
    longest = int(lengths.max())
    brief = play.terminated.any(0).all() and (longest <= _SHORT or lengths.min() == longest)
    steps = longest - 1 if brief or gamma == 1 else math.inf
    horizon = steps if gamma == 1 else (1 - gamma**steps) / (1 - gamma)
    found = [_returns(play, gamma).ravel()]
    ongoing = np.where(play.terminated, np.nan, rewards)
    stretches = np.lib.stride_tricks.sliding_window_view(ongoing, min(_SUSTAINED, longest), axis=0)
    if len(stretches := stretches[np.isfinite(stretches).all(-1)]):
        best, worst = stretches.min(-1).max(), stretches.max(-1).min()
        rates = np.array([best, min(worst, best)])
        endings = np.array([final.min(), final.max()] if len(final) else [0.0])
        found.append(np.add.outer(rates * horizon, gamma**steps * endings).ravel())
    if not len(final) and np.nanmin(rewards) <= 0:  # an ending is then worth finding
        found.append(np.array([np.nanmax(rewards)]))
    return np.concatenate(found)
