"""Whole episodes under a policy, with the environment's time limit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.waiting import Wait, check_cancelled
from jdrl_gui.envs.playing import Brancher, InOrder, Played
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import LONGEST_EPISODE, Simulator, never_ending
from jdrl_gui.envs.stateful_env import SEEDS

LONGEST_WATCHED = 5000
"""A slow environment's episode is cut here where it is played only to be looked at."""
_MOST_ENVS = 64
_TRIES_FOR_AN_ENDING = 10

_Summary = tuple[float, int, bool, bool]
"""One episode's row of `Totals`."""


@dataclass(frozen=True, eq=False)
class Episode:
    """`actions[t]` was taken in `states[t]` and paid `rewards[t]`. One more state ends it."""

    states: Array
    actions: Array
    rewards: Array

    def action_at(self, index: int) -> int | None:
        return int(self.actions[index]) if index < len(self.actions) else None


def play(
    simulator: Simulator,
    policy: Policy,
    count: int,
    rng: np.random.Generator,
    longest: int | None = None,
) -> tuple[Array, Episode]:
    """The undiscounted returns of `count` episodes, and the first of them in full.

    They are cut at the time limit, even where that is only jdrl's fallback.
    """
    longest = min(simulator.time_limit, longest or simulator.time_limit)
    played = play_episodes(simulator, policy, count, rng, longest, watch=True)
    assert played.first is not None
    return played.returns, played.first


class Totals(NamedTuple):
    returns: Array
    lengths: Array
    terminated: Array
    ended: Array
    """Flags those that terminated, or that the environment itself truncated."""
    first: Episode | None
    """In full, if it was watched."""
    seeds: list[int] | None = None
    """Where each episode has one of its own."""


def play_episodes(
    simulator: Simulator,
    policy: Policy,
    count: int,
    rng: np.random.Generator,
    longest: int,
    starts: Callable[[int], Array] | None = None,
    watch: bool = False,
    limited: bool = True,
) -> Totals:
    """For at most so many steps each. `starts` gives their first states, if those are not drawn.

    Unless they are `limited`, they may go past the time limit.
    """
    if not starts and (player := simulator.in_order([policy], limited=limited)):
        return _in_order(player, count, rng, longest, watch)
    if starts and (brancher := simulator.brancher([policy], False, "shared", limited)):
        return _from_states(brancher, starts, count, rng, longest)
    batches = -(-count // _MOST_ENVS) if simulator.slow else 1
    begin = starts or (lambda size: simulator.start(size, rng))
    sizes = map(len, np.array_split(np.arange(count), batches))
    *columns, firsts, _ = zip(
        *(_together(simulator, policy, begin(size), rng, longest) for size in sizes), strict=True
    )
    returns, lengths, terminated, ended = map(np.concatenate, columns)
    return Totals(returns, lengths, terminated, ended, firsts[0])


def episode_of(played: Played, states: Array) -> Episode:
    return Episode(states, np.array(played.actions, dtype=np.int64), np.array(played.rewards))


def _in_order(
    player: InOrder, count: int, rng: np.random.Generator, longest: int, watch: bool
) -> Totals:
    seeds, wait, first, found = rng.integers(SEEDS, size=count).tolist(), Wait(), None, []
    for index, seed in enumerate(seeds):
        if count > 1:
            check_cancelled(f"Episodes: {wait.describe(index, count)}", index / count)
        if watch and index == 0:
            [(played, states)] = player.watch(seed, longest)
            first = episode_of(played, states)
        else:
            [played] = player.play(seed, longest)
        found.append(_summary(played))
    return _totals(found, first, seeds)


def _from_states(
    brancher: Brancher,
    starts: Callable[[int], Array],
    count: int,
    rng: np.random.Generator,
    longest: int,
) -> Totals:
    found: list[_Summary] = []
    while left := count - len(found):
        try:
            batch = brancher.play(list(starts(min(left, _MOST_ENVS))[:, 0]), rng, longest)
        except StartAgain:
            found.clear()
            continue
        found += [_summary(each) for [each] in batch.rollouts if each]
    return _totals(found)


def _summary(played: Played) -> _Summary:
    return float(sum(played.rewards)), len(played.rewards), played.terminated, played.ended


def _totals(
    found: list[_Summary], first: Episode | None = None, seeds: list[int] | None = None
) -> Totals:
    returns, lengths, terminated, ended = map(np.array, zip(*found, strict=True))
    return Totals(returns, lengths, terminated, ended, first, seeds)


def _together(
    simulator: Simulator, policy: Policy, states: Array, rng: np.random.Generator, longest: int
) -> Totals:
    returns, playing = np.zeros(len(states)), np.arange(len(states))
    lengths = np.zeros(len(states), dtype=int)
    visited, taken, paid, finished = [states[0]], [], [], np.zeros(len(states), dtype=bool)
    for _ in range(longest):
        check_cancelled()
        draws = rng.random((len(playing), 1 + simulator.draw_count))
        actions = policy.act(states, draws[:, 0])
        states, rewards, terminated = simulator.step(states, actions, draws[:, 1:])
        returns[playing] += rewards
        finished[playing] = terminated
        lengths[playing] += 1
        if playing[0] == 0:
            visited.append(states[0].copy())
            taken.append(actions[0])
            paid.append(rewards[0])
        going = ~terminated & ~simulator.is_truncated(states)
        states, playing = states[going], playing[going]
        if not len(playing):
            break
    ended = ~np.isin(np.arange(len(returns)), playing)
    return Totals(
        returns,
        lengths,
        finished,
        ended,
        Episode(np.array(visited), np.array(taken), np.array(paid)),
    )


def unpack_episode(simulator: Simulator, arrays: Arrays) -> Episode:
    """From a file, so it is checked before any of it is replayed."""
    actions, rewards = arrays["actions"], arrays["rewards"]
    longest = LONGEST_WATCHED if simulator.slow else simulator.time_limit
    if not (
        actions.shape == rewards.shape == (actions.size,)
        and 0 < len(actions) <= longest
        and actions.dtype.kind == "i"
        and 0 <= actions.min() <= actions.max() < len(simulator.actions)
        and len(states := simulator.unpack(arrays)) == len(actions) + 1
        and simulator.space.holds(states)
    ):
        raise JdrlError("its stored episode cannot have come from its environment")
    return Episode(states, actions, rewards)


def require_an_ending(simulator: Simulator, policy: Policy | None, episodic: bool) -> None:
    """Among a few episodes, played at random if there is no policy yet.

    If the return is `episodic`, a truncation ends it too.
    """
    rng, playing = np.random.default_rng(0), policy or simulator.uniform_policy
    longest = min(simulator.time_limit, LONGEST_WATCHED)
    # Without a limit of its own, an episode may end well after jdrl's fallback.
    last_try = [] if simulator.declares_limit else [LONGEST_EPISODE]
    for steps in [longest] * _TRIES_FOR_AN_ENDING + last_try:
        played = play_episodes(simulator, playing, 1, rng, steps, limited=episodic)
        if (played.ended if episodic else played.terminated)[0]:
            return
    raise never_ending(f"none of {_TRIES_FOR_AN_ENDING} ended")
