"""Whole episodes of a Gymnasium environment, one after another as in a user's own loop."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.envs.gym.env import GymnasiumEnv
from jdrl_gui.envs.gym.lockstep import Branch, Lockstep, Manner, played_of
from jdrl_gui.envs.playing import Episode, Played, Player, Rules, Stop, not_repeated
from jdrl_gui.envs.stateful_env import SEEDS, EnvState, Trajectory


class InOrder:
    """One instance of the environment for each policy, which lives on through the episodes."""

    def __init__(self, make: Callable[[], GymnasiumEnv], rules: Rules) -> None:
        self.envs = [make() for _ in rules.policies]
        self._manner = Manner(rules.coupling, False, rules.own_draws, rules.details)
        self._policies = [
            x.memory.running() if x.memory and x.memory.running else x for x in rules.policies
        ]

    def play(self, seed: int, longest: int, keep: bool = False) -> list[Branch]:
        """Each policy's next episode, on common random numbers. It can `keep` the states."""
        branches = []
        for env, policy in zip(self.envs, self._policies, strict=True):
            root = Trajectory(seed, opening=env.next_opening() if keep else None)
            branches.append(Branch(env, EnvState(env.next_episode(seed), root), policy))
        # With the reset's own seed, an environment's `random.Random` would repeat the loop's.
        Lockstep([branches], [seed + SEEDS], self._manner, keep=keep).play(longest)
        return branches


class EpisodePlayer(Player):
    """Its starts are the seeds of the resets."""

    def __init__(self, make: Callable[[], GymnasiumEnv], rules: Rules, carries: bool) -> None:
        """`carries` says whether the environment's episodes depend on earlier ones."""
        self._make, self._rules, self._carries, self._all_ended = make, rules, carries, True
        self._instances: InOrder | None = None
        self._episodes: list[tuple[int, int]] = []
        """The seed of each so far, and the most steps that it was given."""

    def starts(self, state: Array | None, count: int, rng: np.random.Generator) -> Array:
        return rng.integers(SEEDS, size=count)

    def play(self, starts: Array, rng: np.random.Generator, stop: Stop) -> Played:
        rules, first, all_ended = self._rules, len(self._episodes), self._all_ended
        is_chained = self._carries or any(each.memory for each in rules.policies)
        # Instances that are interrupted have gone part of the way, and are not used again.
        instances, self._instances = self._instances or self._before(first, not is_chained), None
        episodes, totals, watched = list[tuple[int, int]](), [], None
        for seed in starts.tolist():
            rules.report(len(episodes))
            keep = rules.watched and not (first or episodes)
            # Where later episodes depend on this one, it is played to its end, if it has one.
            whole = self._carries and (stop.horizon or all_ended)
            episodes.append((seed, (Stop(stop.horizon) if whole else stop).steps(rules.gamma)))
            branches = instances.play(*episodes[-1], keep)
            totals.append([each.total(float(rules.gamma)) for each in branches])
            all_ended &= all(each.ended for each in branches)
            watched = [each.episode for each in branches] if keep else watched
        self._instances, self._all_ended = instances, all_ended
        self._episodes += episodes
        played = played_of(totals, sum(x.length for row in totals for x in row))
        replay = partial(self._again, first, played.returns)
        return played._replace(replay=replay, watched=watched, seeds=starts.tolist())

    def last_of(self, seeds: Sequence[int], longest: int) -> Episode:
        """Play the last of some consecutive episodes.

        Earlier ones are played only if they affect it.
        """
        self._episodes = [(seed, longest) for seed in seeds]
        instances = self._before(len(seeds) - 1, skipping=not self._carries)
        return instances.play(seeds[-1], longest, keep=True)[0].episode

    def _before(self, index: int, skipping: bool) -> InOrder:
        """New instances that have played the episodes before that one, or only reset."""
        instances = InOrder(self._make, self._rules)
        for earlier in [(0, 0)] if skipping and index else self._episodes[:index]:
            instances.play(*earlier)
        return instances

    def _again(self, first: int, returns: Array, row: int) -> list[Episode]:
        """Replay an episode alone if its return is the same, or else after the earlier ones."""
        for skipping in (False,) if self._carries else (True, False):
            branches = self._before(first + row, skipping).play(*self._episodes[first + row], True)
            if [x.total(float(self._rules.gamma)).value for x in branches] == returns[row].tolist():
                return [each.episode for each in branches]
        raise not_repeated()
