"""Whole episodes under a policy, with the environment's time limit."""

from typing import Any

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError, StartAgain
from jdrl_gui.base.waiting import Wait, check_cancelled
from jdrl_gui.envs.playing import LONGEST_EPISODE, Episode, Played, Rules, Stop
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator, never_ending
from jdrl_gui.envs.stateful_env import SEEDS
from jdrl_gui.envs.stepping import SteppedPlayer, player_of

LONGEST_WATCHED = 5000
"""A slow environment's episode is cut here where it is played only to be looked at."""
_MOST_ENVS = 64
_TRIES_FOR_AN_ENDING = 10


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
    played = play_episodes(simulator, Rules([policy], watched=True), count, rng, longest)
    assert played.watched
    return played.returns[:, 0], played.watched[0]


def play_episodes(
    simulator: Simulator,
    rules: Rules,
    count: int,
    rng: np.random.Generator,
    longest: int,
    state: Array | None = None,
    seeded: bool = False,
) -> Played:
    """`count` episodes of at most `longest` steps, from `state` if it is given, with progress.

    If `seeded`, each reset gets a seed of its own, as a Gymnasium environment's always does.
    """
    parts, wait, done = list[Played](), Wait(), 0

    def report(ended: int) -> None:
        if count > 1 and simulator.slow:
            check_cancelled(
                f"Playing episodes: {wait.describe(done + ended, count)}", (done + ended) / count
            )

    def batch(size: int) -> Played:
        if not (seeded and state is None and isinstance(player, SteppedPlayer)):
            return player.play(player.starts(state, size, rng), rng, Stop(longest))
        seeds = rng.integers(SEEDS, size=size).tolist()
        starts = np.concatenate([simulator.start(1, np.random.default_rng(x)) for x in seeds])
        return player.play(starts, rng, Stop(longest))._replace(seeds=seeds)

    player = player_of(simulator, rules._replace(drawn_start=state is None, report=report))
    batches = -(-count // _MOST_ENVS) if simulator.slow else 1
    sizes = list(map(len, np.array_split(np.arange(count), batches)))
    while len(parts) < batches:
        report(0)
        try:
            parts.append(batch(sizes[len(parts)]))
            done += len(parts[-1].returns)
        except StartAgain:
            parts, done = [], 0
    columns = ("returns", "lengths", "terminated", "truncated")
    joined: dict[str, Any] = {x: np.concatenate([getattr(y, x) for y in parts]) for x in columns}
    return parts[0]._replace(**joined, seeds=[x for y in parts for x in y.seeds or ()] or None)


def unpack_episode(simulator: Simulator, arrays: Arrays) -> Episode:
    """Read an episode from a file's arrays, and check it before any of it is replayed."""
    actions, rewards = arrays["actions"], arrays["rewards"]
    longest = LONGEST_WATCHED if simulator.slow else simulator.time_limit
    if vectors := simulator.vector_actions:
        sound = actions.shape[1:] == (vectors.size,) and actions.dtype == float
        sound = sound and bool(np.isfinite(actions).all())
    else:
        sound = actions.ndim == 1 and actions.dtype.kind == "i"
        sound = sound and bool(((actions >= 0) & (actions < len(simulator.actions))).all())
    if not (
        sound
        and rewards.shape == (len(actions),)
        and 0 < len(actions) <= longest
        and len(states := simulator.codec.unpack(arrays)) == len(actions) + 1
        and simulator.space.holds(states)
    ):
        raise JdrlError("its stored episode cannot have come from its environment")
    return Episode(states, actions, rewards)


def require_an_ending(simulator: Simulator, policy: Policy | None, episodic: bool) -> None:
    """Check that some trial episode ends. They are played at random if there is no policy yet.

    If the return is `episodic`, a truncation ends it too.
    """
    rng, playing = np.random.default_rng(0), policy or simulator.uniform_policy
    longest = min(simulator.time_limit, LONGEST_WATCHED)
    # Without a limit of its own, an episode may end well after jdrl's fallback.
    last_try = [] if simulator.declares_limit else [LONGEST_EPISODE]
    for steps in [longest] * _TRIES_FOR_AN_ENDING + last_try:
        played = play_episodes(simulator, Rules([playing], limited=episodic), 1, rng, steps)
        if (played.ended if episodic else played.terminated).all():
            return
    raise never_ending(f"none of {_TRIES_FOR_AN_ENDING} trial episodes ended")
