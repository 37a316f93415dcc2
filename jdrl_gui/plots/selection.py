"""What the user points at: a step of a run, a state and a pair of actions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jdrl_gui.agents.agent import Problem, candidate_names
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError
from jdrl_gui.envs.spaces import StateLike, find_name
from jdrl_gui.evaluation.branches import USUAL_BRANCHES, BranchOptions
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
    branches: BranchOptions = USUAL_BRANCHES
    first_actions: Array | None = None
    """[entries, D], where actions are vectors. `posed` finds them."""

    @classmethod
    def of(
        cls,
        snapshot: Snapshot,
        state: StateLike | None = None,
        actions: Sequence[str | int] | None = None,
        branches: BranchOptions = USUAL_BRANCHES,
    ) -> Self:
        """From what a user typed. With no state, it is the start."""
        follows = actions is None or list(actions) == [BEST_PAIR]
        found, drawn = find_state(snapshot, state), state is None and bool(snapshot.start_truth)
        index = None if drawn else episode_index(snapshot, state)
        place = cls(snapshot, found, snapshot.law(found), (0, 1), index, drawn, follows, branches)
        selection = place.posed()
        if follows or actions is None:
            return selection
        pair = find_pair(selection, actions)
        for lacking in (each for each in pair if each not in selection.available):
            label = snapshot.simulator.space.label(found)
            raise JdrlError(f"State {label} does not have the action {selection.labels[lacking]}.")
        return replace(selection, pair=pair)

    def moved(self, snapshot: Snapshot, state: Array, episode_index: int | None = None) -> Self:
        """At another state or step, with the model's distribution there."""
        there = replace(self, snapshot=snapshot, state=state, episode_index=episode_index)
        return replace(there, learned=snapshot.law(state)).posed()

    def posed(self) -> Self:
        """With the state's first actions, and a pair that it has. Each new one needs this."""
        first_actions = self.branches.first_actions(self.snapshot.problem, self.state, self._played)
        posed = replace(self, first_actions=first_actions)
        count, learned = len(posed.entries), self.learned
        # The model knows a terminal state, but not that the episode's time has run out.
        if self.is_terminal or posed.is_rebranched:
            value = 0.0 if self.is_terminal else np.nan
            learned = MomentLaw.of(np.full(count, value), np.full((count, count), value))
        return replace(posed, learned=learned, pair=usable_pair(self.pair, posed.available))

    @property
    def _played(self) -> Array | None:
        """The episode's action at this step, where the others are held against it."""
        step, actions = self.episode_index, self.snapshot.episode.actions
        known = self.branches.hold_others and step is not None and step < len(actions)
        return np.asarray(actions[step]) if known else None

    @cached_property
    def unheld(self) -> int | None:
        """The entry that is played once. Away from the episode, it is the policy's likeliest."""
        if not self.branches.hold_others or self.is_terminal or self.snapshot.problem.branches:
            return None
        if self.first_actions is not None or not self.snapshot.problem.per_action:
            return 0
        if (played := self._played) is not None:
            return int(played)
        return int(self.snapshot.policy.probabilities(self.state[None])[0].argmax())

    @property
    def is_rebranched(self) -> bool:
        """Whether its entries are other returns than those that the run's model describes."""
        return self.first_actions is not None or self.branches.changes_returns

    @property
    def entries(self) -> tuple[str, ...]:
        """The names of a distribution's entries, as files and JSON keep them."""
        actions = self.first_actions
        return self.snapshot.entries if actions is None else candidate_names(len(actions))

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The entries as a person is shown them. A candidate is shown by its numbers."""
        vectors, actions = self.snapshot.simulator.vector_actions, self.first_actions
        if vectors is None or actions is None:
            return self.snapshot.labels
        own = "policy" if self._played is None else "played"
        shown = [own, *(vectors.label(each, actions[0]) for each in actions[1:])]
        named = zip(shown, self.entries, strict=True)
        return tuple(x if shown.count(x) == 1 and "…" not in x else name for x, name in named)

    @cached_property
    def returns_query(self) -> ReturnsQuery:
        """For the distribution that the run stands for: under JIPE, that of the steps so far."""
        own = self.snapshot.truth if self.is_rebranched else self.snapshot.own_truth
        return ReturnsQuery(self._truth(own), *self._place)

    @property
    def truth_query(self) -> ReturnsQuery:
        return ReturnsQuery(self._truth(self.snapshot.truth), *self._place)

    def rollouts_query(self, count: int, seed: int = 0) -> RolloutsQuery:
        return RolloutsQuery(self._truth(self.snapshot.truth), *self._place, count, seed)

    def _truth(self, usual: Truth) -> Truth:
        usual = (self.drawn_start and self.snapshot.start_truth) or usual
        return self.snapshot.rebranched(usual, self.branches, self.first_actions, self.unheld)

    @property
    def _place(self) -> tuple[Array, int | None, tuple[int, int], InTraining | None]:
        training = self.snapshot.in_training
        # An earlier step's answer may stand in for this one, but never that of other branches.
        training = training and training._replace(run=(training.run, self.branches))
        return self.state, self.episode_index, self.pair, training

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
        problem = replace(self.snapshot.problem, candidates=self.first_actions)
        return list(map(int, np.flatnonzero(problem.available(self.state[None])[0])))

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


def find_pair(selection: Selection, actions: Sequence[str | int]) -> tuple[int, int]:
    names = selection.labels
    own = {name.casefold(): index for index, name in enumerate(selection.entries)}
    own = {name: index for name, index in own.items() if name not in map(str.casefold, names)}
    found = [
        own[key] if (key := str(x).strip().casefold()) in own else find_name("action", x, names)
        for x in actions
    ]
    if len(found) != 2 or found[0] == found[1]:
        raise JdrlError(f"Give two different actions, such as {names[0]},{names[-1]}.")
    return found[0], found[1]


def usable_pair(pair: tuple[int, int], available: Sequence[int]) -> tuple[int, int]:
    """With the state's first other actions for any that it lacks, or its only one twice."""
    first, second = pair
    spare = [*(each for each in available if each not in pair), *[min(available, default=0)] * 2]
    return first if first in available else spare.pop(0), second if second in available else spare[
        0
    ]
