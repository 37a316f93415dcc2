"""What a view draws: a selection, a style, and the answers to its queries."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, TypeVar, get_args

import numpy as np

from jdrl_gui.analysis.check import Check
from jdrl_gui.analysis.comparison import EXACT, Comparison
from jdrl_gui.analysis.pairs import leading_pair
from jdrl_gui.analysis.state_measures import comparable
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.envs.spaces import StateLike
from jdrl_gui.envs.vector_actions import Action
from jdrl_gui.evaluation.branches import USUAL_BRANCHES, BranchOptions
from jdrl_gui.evaluation.query import Answer, Query
from jdrl_gui.evaluation.returns import ReturnsQuery, RolloutsQuery
from jdrl_gui.evaluation.service import Service
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.law import DrawnLaw, Law
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.plots.choices import MapSlice, Reviewing, Risk
from jdrl_gui.plots.colouring import Colouring
from jdrl_gui.plots.limits import Framing
from jdrl_gui.plots.plot import Key, padded
from jdrl_gui.plots.provenance import OTHER_HORIZON
from jdrl_gui.plots.selection import Selection
from jdrl_gui.plots.style import Style
from jdrl_gui.runs.snapshot import Snapshot

Showing = Literal["learned", "true", "both"]
SHOWINGS: tuple[Showing, ...] = get_args(Showing)

T = TypeVar("T")


@dataclass(frozen=True, eq=False, kw_only=True)
class Focus(Selection, Style):
    showing: Showing = "learned"
    rollouts: int | None = None
    """How many to lay over the distribution."""
    comparison: Comparison | None = None
    reviewing: Reviewing | None = None
    latest: Snapshot | None = None
    """The run's newest step, when `snapshot` is an earlier one."""
    wants_truth: bool = False
    """Some view needs the true distribution, whichever is being shown."""
    answers: Mapping[Query[Any], Answer[Any]] = field(default_factory=dict)
    service: Service = field(default_factory=Service)
    """Where `answered` turns for the others."""

    @classmethod
    def at(
        cls,
        snapshot: Snapshot,
        state: StateLike | None = None,
        actions: Sequence[str | int] | None = None,
        rollouts: int | None = None,
        level: float = 0.1,
        threshold: float | None = None,
        show: str | None = None,
        service: Service | None = None,
        branches: BranchOptions = USUAL_BRANCHES,
    ) -> "Focus":
        """From what a user typed, with the axes fitted to that state's distribution."""
        focus, space = cls.of(snapshot, state, actions, branches), snapshot.simulator.space
        plane = MapSlice(space.map_axes, tuple(focus.state)) if space.has_plane else None
        if not 0 < level < 1:
            raise JdrlError(f"The level must lie between 0 and 1, and {level} does not.")
        if not math.isfinite(threshold or 0):
            raise JdrlError("The threshold must be finite.")
        usual = "true" if branches.changes_returns else usual_showing(snapshot)
        showing = next((each for each in SHOWINGS if each == show), usual)
        if show not in (None, showing):
            raise unknown_name("distribution to show", str(show), SHOWINGS)
        if snapshot.is_evaluation and showing != "true":
            agent = snapshot.setup.settings.agent
            raise JdrlError(f"{agent} learns nothing, so only --show true applies to it.")
        if branches.changes_returns and showing != "true":
            raise JdrlError(
                "The agent learned its returns with no held action and no noise. Use --show true, "
                "which solves or samples the distribution and needs no training."
            )
        focus = replace(focus, map_slice=plane, risk=Risk(level, threshold), showing=showing)
        return replace(focus, rollouts=rollouts, service=service or Service()).with_truth().fitted()

    def value(self, query: Query[T] | None) -> T | None:
        """The best answer that this focus has for it."""
        answer = self.answers.get(query) if query else None
        return answer.value if answer else None

    def given(self, query: Query[T] | None, answer: Answer[T] | None) -> "Focus":
        """With that answer to the query, or with none."""
        answers = {each: known for each, known in self.answers.items() if each != query}
        return replace(self, answers=answers | ({query: answer} if query and answer else {}))

    def answered(self, query: Query[T] | None) -> "Focus":
        """With the final answer, which may take a while."""
        known = self.answers.get(query) if query else None
        if query is None or (known and known.is_final and known.query == query):
            return self
        return self.given(query, Answer(query, self.service.answer(query), is_final=True))

    @property
    def queries(self) -> tuple[Query[Any] | None, ...]:
        """What every view shares: the distribution, the comparison's, and any rollouts."""
        rival = self.rival if self.rival and self.rival.needs_truth else None
        return (
            self.returns_query if self.needs_truth else None,
            rival.returns_query if rival else None,
            self._check_query,
        )

    def with_truth(self) -> "Focus":
        """With the final answers to `queries`."""
        return reduce(Focus.answered, self.queries, self).followed()

    @cached_property
    def truth(self) -> TrueLaw | None:
        """None until it has been found, and where nothing asks for it."""
        return self.value(self.returns_query) if self.answers else None

    @property
    def truth_step(self) -> int | None:
        """Where the truth is that of an earlier step's greedy policy."""
        return self._earlier_step(self.returns_query)

    @property
    def refining(self) -> bool:
        """Whether more rollouts are on their way."""
        answer = self.answers.get(self.returns_query)
        return bool(answer and answer.is_pending)

    @cached_property
    def check(self) -> Check | None:
        rollouts = self.value(query := self._check_query)
        return Check(rollouts, self._earlier_step(query)) if query and rollouts else None

    @property
    def _check_query(self) -> RolloutsQuery | None:
        return None if self.rollouts is None else self.rollouts_query(self.rollouts)

    def _earlier_step(self, query: ReturnsQuery | RolloutsQuery) -> int | None:
        shown = self.answers[query].query if query in self.answers else query
        assert isinstance(shown, type(query))
        return shown.training.step if shown != query and shown.training else None

    def followed(self) -> "Focus":
        """With the state's own leading pair, unless the user has picked one."""
        if not self.pair_follows or self.is_terminal:
            return self
        # A learner's best action is the one that it believes in, whichever distribution is drawn.
        law = (self.snapshot.is_evaluation and self.truth) or self.learned
        held = self.pair if self.refining or law.is_hindsight or np.isnan(law.mean).all() else None
        if self.first_actions is not None:  # the policy's action, and the best of the candidates
            others = self.available[1:] or [0]
            best = max(others, key=np.nan_to_num(law.mean, nan=-np.inf).__getitem__)
            return replace(self, pair=held if held and held[0] == 0 else (0, best))
        pair = leading_pair(self.snapshot, law, self.state, held=held, step=self.episode_index)
        return replace(self, pair=pair)

    def fitted(self) -> "Focus":
        """With axes that hold all that it draws."""
        rival = self.rival
        drawn = (self.law, self.overlay, rival and rival.law, rival and rival.overlay)
        laws = [each for each in drawn if each and not each.is_hindsight] or [self.learned]
        framing = reduce(Framing.union, (Framing.around(each, self.pair) for each in laws))
        if self.critic:
            believed = np.append(self.critic.quantiles[self.believed].ravel(), framing.returns)
            low, high = padded(believed, 0.03)
            if believed.min() < framing.returns[0] or believed.max() > framing.returns[1]:
                framing = framing._replace(returns=(low, high))
        return replace(self, framing=framing.holding(self.check, self.pair))

    @cached_property
    def critic(self) -> CriticValues | None:
        """The policy's own values, where they are estimates of the returns that are shown."""
        if self.own_values is None or self.why_not_scored:
            return None
        if self.snapshot.simulator.table:
            steps = np.array([self.episode_index or 0])
            return (
                self.own_values if comparable(self.snapshot, self.state[None], steps)[0] else None
            )
        return self.own_values if self.truth or not self.awaits_truth else None

    @cached_property
    def own_values(self) -> CriticValues | None:
        """What the policy itself expects here, if it is an agent from elsewhere."""
        snapshot, problem = self.snapshot, self.snapshot.setup.problem
        policy = snapshot.policy.as_trained
        if self.is_terminal or not (problem.per_action or self.first_actions is not None):
            return None
        if policy.gamma not in (None, problem.gamma):
            return None
        if policy.action_values and self.first_actions is not None:
            return policy.action_values(self.state[None], self.first_actions[None])[0]
        return policy.critic(self.state[None])[0] if policy.critic else None

    @property
    def why_not_scored(self) -> str:
        """Why `own_values` are not estimates of these returns, as far as is known yet, or ""."""
        if self.branches.changes_returns:
            return "The policy's value estimates are for play with no held action and no noise."
        late = self.truth and not self.truth.can_score
        return self.snapshot.left_out or (OTHER_HORIZON if late else "")

    @property
    def believed(self) -> list[int]:
        """The entries of `critic` to draw."""
        return list(dict.fromkeys(self.pair)) if self.critic and self.critic.per_action else [0]

    @property
    def needs_truth(self) -> bool:
        checked = bool(self.rollouts and self.snapshot.simulator.table)
        return self.showing != "learned" or self.wants_truth or checked

    @property
    def awaits_truth(self) -> bool:
        return self.showing != "learned" and self.truth is None and not self.is_terminal

    @property
    def law(self) -> DrawnLaw:
        """What the views draw."""
        return self.truth if self.truth and self.showing != "learned" else self.learned

    @property
    def best_law(self) -> Law:
        """The most reliable distribution at hand: exact, then Monte Carlo, then learned."""
        # Rollouts count every reward, and JIPE counts only as many as it has made iterations.
        check = None if self.snapshot.is_unconverged else self.check
        found = self.truth, check.rollouts if check else None
        return next((each for each in found if each and not each.is_hindsight), self.law)

    @property
    def has_one_return(self) -> bool:
        """Whether it took the drawn rollouts to show that nothing is random from here."""
        return self.law is self.truth and self.truth.is_certain and not self.problem.is_certain

    @property
    def overlay(self) -> DrawnLaw | None:
        """What they outline over it."""
        return self.learned if self.truth and self.showing == "both" else None

    @property
    def exact(self) -> Law | None:
        """The true moments, where they are solved for and the agent's are not those."""
        return self.truth.exact if self.truth and not self.snapshot.setup.kind.iterates else None

    @cached_property
    def rival(self) -> "Focus | None":
        """The same state on the same axes, as the comparison sees it."""
        if self.comparison is None:
            return None
        other = self.comparison.snapshot
        theirs = replace(self, snapshot=other, learned=other.law(self.state), latest=None)
        if self.is_rebranched:  # the same first actions, and then the other policy
            theirs = replace(theirs, learned=self.learned)
        # Two learners are shown alike, as are two Gaussian fits. Anything else is shown as usual.
        learners = usual_showing(self.snapshot) == usual_showing(other) == "learned"
        fits = self.showing == "learned" and self.compares_two_fits
        showing = self.showing if learners or fits else usual_showing(other)
        showing = "true" if self.is_rebranched else showing
        return replace(theirs, rollouts=None, comparison=None, showing=showing)

    @property
    def compares_two_fits(self) -> bool:
        """Whether both compared runs are JIPE's, so that each has a Gaussian fit."""
        other = self.comparison
        if other is None or other.location == EXACT:
            return False
        return self.snapshot.setup.kind.iterates and other.snapshot.setup.kind.iterates

    @cached_property
    def alone(self) -> "Focus":
        return replace(self, comparison=None) if self.comparison else self

    @property
    def run_labels(self) -> tuple[str, str]:
        """In a comparison, the names of this run and the other, by what differs between them."""
        assert self.comparison is not None
        own, other = self.comparison.labels(self.snapshot)
        truth = self.rival and self.rival.truth
        is_sampled = self.comparison.location == EXACT and truth and truth.outcomes.count
        # A script finds a CSV's rows under one name at every state.
        return own, "reference" if is_sampled and self.for_the_eye else other

    @property
    def colouring(self) -> Colouring:
        pair = self.chosen_pair if self.colour == "correlation" else None
        return Colouring(self.colour, pair, self.shared_limits)

    @cached_property
    def actions(self) -> tuple[str, ...]:
        own = zip(self.labels if self.for_the_eye else self.entries, self.entries, strict=True)
        return tuple(self.renamed.get(name, self.renamed.get(entry, name)) for name, entry in own)

    @property
    def moves(self) -> tuple[str, ...]:
        """The environment's own actions, even where whole policies are being compared."""
        env = self.snapshot.simulator
        return self.actions if self.snapshot.setup.problem.per_action else env.action_labels

    def move(self, action: Action) -> str:
        """The name of an action that was played."""
        vectors = self.snapshot.simulator.vector_actions
        return vectors.label(np.asarray(action)) if vectors else self.moves[action]

    @property
    def pair_names(self) -> tuple[str, str]:
        return self.actions[self.pair[0]], self.actions[self.pair[1]]

    @property
    def action_keys(self) -> list[Key]:
        return [Key(name, f"action:{index}") for index, name in enumerate(self.actions)]

    @property
    def is_hindsight(self) -> bool:
        return self.law.is_hindsight and not self.is_terminal

    @property
    def checked_in_hindsight(self) -> bool:
        return bool(self.check and self.check.rollouts.is_hindsight and not self.is_terminal)

    def without_hindsight(self) -> "Focus":
        """Hindsight has no probabilities, so it is never drawn over or beside a distribution."""
        focus = self
        if self.check and self.check.rollouts.is_hindsight:
            focus = replace(focus, rollouts=None)
        if self.truth and self.truth.is_hindsight and self.law is not self.truth:
            focus = focus.given(self.returns_query, None)
        return focus


def usual_showing(snapshot: Snapshot) -> Showing:
    return "true" if snapshot.setup.kind.shows_truth else "learned"
