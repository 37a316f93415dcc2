"""What the user points at: a step of a run, a state and a pair of actions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import StateLike, find_name
from jdrl_gui.evaluation.returns import InTraining, ReturnsQuery, RolloutsQuery
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.law import DrawnLaw
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.runs.snapshot import Snapshot
from jdrl_gui.runs.states import episode_index, find_state

ANY_START = "any start"
BEST_PAIR = "best"


@dataclass(frozen=True, eq=False)
class Selection:
    snapshot: Snapshot
    state: Array
    learned: DrawnLaw
    """The model's own distribution. For JIPE, that is the Gaussian with its moments."""
    pair: tuple[int, int]
    episode_index: int | None = None
    """The state's step in the stored episode, if it has one."""
    drawn_start: bool = False
    """Returns are of whole episodes, and `state` is only one of their starts."""
    pair_follows: bool = False
    """The pair is the policy's action and its closest rival, and not the user's."""

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        state: StateLike | None = None,
        actions: Sequence[str | int] | None = None,
    ) -> Self:
        """From what a user typed. With no state, it is the start."""
        follows = actions is None or list(actions) == [BEST_PAIR]
        found, pair = find_state(snapshot, state), find_pair(snapshot, None if follows else actions)
        usable = usable_pair(pair, snapshot.problem.available(found[None])[0])
        if not follows and usable != pair:
            lacking = snapshot.labels[next(each for each in pair if each not in usable)]
            label = snapshot.simulator.space.label(found)
            raise JdrlError(f"State {label} does not have the action {lacking}.")
        drawn = state is None and snapshot.start_truth is not None
        index = None if drawn else episode_index(snapshot, state)
        selection = cls(snapshot, found, snapshot.law(found), usable, index, drawn, follows)
        return selection.zeroed_if_over()

    def moved(self, snapshot: Snapshot, state: Array, episode_index: int | None = None) -> Self:
        """At another state or step, with the model's distribution there."""
        pair = usable_pair(self.pair, snapshot.problem.available(state[None])[0])
        there = replace(self, snapshot=snapshot, state=state, episode_index=episode_index)
        return replace(there, learned=snapshot.law(state), pair=pair).zeroed_if_over()

    def zeroed_if_over(self) -> Self:
        """The model knows a terminal state, but not that the episode's time has run out."""
        if not self.is_terminal:
            return self
        count = len(self.snapshot.entries)
        return replace(self, learned=MomentLaw.of(np.zeros(count), np.zeros((count, count))))

    @cached_property
    def returns_query(self) -> ReturnsQuery:
        """For the distribution that the run stands for: under JIPE, that of the steps so far."""
        return ReturnsQuery(self._truth(self.snapshot.own_truth), *self._place)

    @property
    def truth_query(self) -> ReturnsQuery:
        return ReturnsQuery(self._truth(self.snapshot.truth), *self._place)

    def rollouts_query(self, count: int, seed: int = 0) -> RolloutsQuery:
        return RolloutsQuery(self._truth(self.snapshot.truth), *self._place, count, seed)

    def _truth(self, usual: Truth) -> Truth:
        return (self.drawn_start and self.snapshot.start_truth) or usual

    @property
    def _place(self) -> tuple[Array, int | None, tuple[int, int], InTraining | None]:
        return self.state, self.episode_index, self.pair, self.snapshot.in_training

    @property
    def problem(self) -> Problem:
        """With the horizon that is left here."""
        return self.returns_query.problem

    @property
    def place(self) -> int:
        """A finite environment's state, less anything that the policy remembers there."""
        return int(self.snapshot.simulator.places(self.state))

    @cached_property
    def available(self) -> list[int]:
        """The actions that this state has."""
        return list(map(int, np.flatnonzero(self.snapshot.problem.available(self.state[None])[0])))

    @property
    def chosen_pair(self) -> tuple[int, int] | None:
        return None if self.pair_follows else self.pair

    @cached_property
    def is_terminal(self) -> bool:
        if self.drawn_start:
            return False
        problem, env = self.snapshot.setup.problem, self.snapshot.simulator
        truncated = problem.episodic and env.is_truncated(self.state[None])[0]
        out_of_time = problem.at(self.state, self.episode_index).horizon == 0
        return bool(truncated or out_of_time or self.snapshot.is_terminal(self.state))

    @property
    def state_label(self) -> str:
        space = self.snapshot.simulator.space
        return ANY_START if self.drawn_start else space.label(self.state, self.episode_index)


def find_pair(snapshot: Snapshot, actions: Sequence[str | int] | None) -> tuple[int, int]:
    if actions is None:
        return 0, min(1, len(snapshot.entries) - 1)
    names = snapshot.labels
    own = {name.casefold(): index for index, name in enumerate(snapshot.entries)}
    own = {name: index for name, index in own.items() if name not in map(str.casefold, names)}
    found = [
        own[key] if (key := str(x).strip().casefold()) in own else find_name("action", x, names)
        for x in actions
    ]
    if len(found) != 2 or found[0] == found[1]:
        raise JdrlError(f"Give two different actions, such as {names[0]},{names[-1]}.")
    return found[0], found[1]


def usable_pair(pair: tuple[int, int], available: Array) -> tuple[int, int]:
    """With the state's first other actions for any that it lacks, or its only one twice."""
    first, second = pair
    if available[first] and available[second]:
        return pair
    spare = [each for each in np.flatnonzero(available).tolist() if each not in pair]
    spare += [int(available.argmax())] * 2
    return first if available[first] else spare.pop(0), second if available[second] else spare[0]
