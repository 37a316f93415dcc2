"""Episodes that are known by their seeds, and so need not be kept."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.episodes import LONGEST_WATCHED, play_episodes
from jdrl_gui.envs.playing import SUCCESS, Episode, Played, Rules, Stop
from jdrl_gui.envs.stateful_env import SEEDS
from jdrl_gui.envs.stepping import SteppedPlayer, player_of
from jdrl_gui.evaluation.table_source import Stepped

SERIES = 1_000_000
"""Seeds come in series of this length, each played in order on one instance."""
LAST_SERIES = SEEDS // SERIES - 1

Ending = Literal["terminated", "truncated", "time limit"]


class Outcome(NamedTuple):
    seed: int
    total: float
    """Undiscounted and unclipped."""
    length: int
    ending: Ending
    success: bool | None
    """The last `info["is_success"]`, if the environment gave one."""


class SeededEpisodes:
    """On a Gymnasium environment, `reset(seed=seed)` and a deterministic policy repeat each one."""

    def __init__(self, problem: Problem) -> None:
        env, self._stepped = problem.simulator, None
        self.longest = problem.horizon or min(env.time_limit, LONGEST_WATCHED)
        """The most steps of an episode."""
        if env.source and problem.table.base is problem.table:  # its step() overrules the table
            self._stepped = Stepped(replace(problem, drawn_start=True), np.asarray(0))
            problem = self._stepped.problem
        assert problem.policy is not None
        policy, memory = problem.policy, problem.policy.memory
        if memory and memory.running:  # each episode starts it afresh, as a branch does
            policy = replace(policy, memory=replace(memory, running=None))
        self._env = problem.simulator
        self._rules = Rules([policy], limited=problem.episodic, own_draws=True, details=True)

    def outcomes(self, seeds: range) -> Iterator[Outcome]:
        """Of seeds from one series."""
        player, rng = player_of(self._env, self._rules), np.random.default_rng(0)
        if isinstance(player, SteppedPlayer):
            yield from (_outcome(seed, self._alone(seed)) for seed in seeds)
            return
        # Of the episodes before these, one is enough to make an instance a used one.
        first = seeds.start - seeds.start % SERIES
        for seed in range(
            first if self._env.starts.carries else max(seeds.start - 1, first), seeds.stop
        ):
            check_cancelled()
            played = player.play(np.array([seed]), rng, Stop(self.longest))
            if seed in seeds:
                yield _outcome(seed, played)

    def episode(self, seed: int) -> Episode:
        """With all of its states."""
        if not 0 <= seed < SEEDS:
            raise JdrlError(f"An episode's seed must be from 0 to {SEEDS - 1:,}.")
        player = player_of(self._env, self._rules)
        if isinstance(player, SteppedPlayer):
            [found] = self._alone(seed).watched or []
        else:
            first = seed - seed % SERIES
            first = first if self._env.starts.carries else max(seed - 1, first)
            found = player.last_of(range(first, seed + 1), self.longest)
        return self._stepped.placed(found) if self._stepped else found

    def _alone(self, seed: int) -> Played:
        rules, rng = self._rules._replace(watched=True), np.random.default_rng(seed)
        return play_episodes(self._env, rules, 1, rng, self.longest)


def _outcome(seed: int, played: Played) -> Outcome:
    ending: Ending = "truncated" if played.truncated.item() else "time limit"
    success = bool(played.details[SUCCESS].item()) if SUCCESS in played.details else None
    numbers = played.returns.item(), played.lengths.item()
    return Outcome(seed, *numbers, "terminated" if played.terminated.item() else ending, success)
