"""A mistake played again beside its fix, on common random numbers."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from jdrl_gui.analysis.deciding.paired_episodes import PairedEpisodes
from jdrl_gui.analysis.reviewing.records import Mistake
from jdrl_gui.analysis.reviewing.review import Review
from jdrl_gui.base.errors import StartAgain
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.playing import Rules, Stop
from jdrl_gui.envs.stepping import player_of
from jdrl_gui.evaluation.query import Query
from jdrl_gui.laws.samples import gaps_of
from jdrl_gui.runs.snapshot import Snapshot

_DRAWS, _DRAWS_IF_SLOW, _DRAWS_WITH_IMAGES = 200, 12, 4


@dataclass(frozen=True, eq=False)
class Replay(PairedEpisodes):
    """From the mistake's step on: after the played action, and after the better one."""

    def key_steps(self, most: int) -> list[int]:
        """The start and the ends, and even steps for as long as both go on."""
        shorter = min(len(each.actions) for each in self.episodes)
        later = most // 5 if most > 10 else 1
        later = min(max(later, most - shorter - 1), self.length - shorter, most - 1)
        together = np.linspace(0, shorter, most - later)
        steps = np.r_[together, np.linspace(shorter, self.length, later + 1)[1:]]
        return list(np.unique(steps.round().astype(int)).tolist())


@dataclass(frozen=True)
class ReplayQuery(Query[Replay]):
    """Of a few pairs of rollouts, it gives the win whose gap is nearest to the mean gain."""

    snapshot: Snapshot
    place: tuple[int, int, object, int]
    review: Review = field(compare=False)
    mistake: Mistake = field(compare=False)

    @classmethod
    def of(cls, review: Review, mistake: Mistake) -> "ReplayQuery":
        """It stays equal as the review goes on."""
        place = mistake.seed, mistake.step, mistake.better_action, mistake.hold
        return cls(review.snapshot, place, review, mistake)

    def estimates(self) -> Iterator[Replay]:
        while True:
            with suppress(StartAgain):
                yield self._played()
                return

    def _played(self) -> Replay:
        review, mistake, env = self.review, self.mistake, self.snapshot.simulator
        check_cancelled(f"Playing episode {mistake.episode:,} again")
        states = review.episode(mistake.episode).states
        state = np.asarray(states[mistake.step])
        problem = review.branches.applied(self.snapshot.problem, None, states)
        rules = Rules(
            problem.branch_policies,
            per_action=True,
            drawn_start=False,
            gamma=problem.gamma,
            limited=problem.episodic,
            candidates=np.array([mistake.action, mistake.better_action]),
            hold=np.array([1, mistake.hold]),
        )
        count = (
            _DRAWS_WITH_IMAGES if env.space.has_images else _DRAWS_IF_SLOW if env.slow else _DRAWS
        )
        count = min(count, len(mistake.returns))
        player, rng = player_of(env, rules), np.random.default_rng([mistake.seed, mistake.step, 3])
        check_cancelled("Playing both actions")
        stop = Stop(problem.at(state, mistake.step).horizon, env.negligible_discount)
        played = player.play(player.starts(state, count, rng), rng, stop)
        gaps = -gaps_of(played.returns)
        row = int(np.lexsort((np.abs(gaps - mistake.gain.value), gaps <= 0))[0])
        first, second = played.returns[row].tolist()
        return Replay(env, problem.gamma, played.replay(row), (first, second), 1 / count, count)
