"""The cursor as a value: a snapshot, a state and a pair of actions. Every view draws from one."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Literal, get_args

import numpy as np

from jdrl_gui.agents.agent import Problem
from jdrl_gui.analysis.calibration import Calibration
from jdrl_gui.analysis.check import Check
from jdrl_gui.analysis.comparison import Comparison
from jdrl_gui.analysis.deciding.frontier import Frontier
from jdrl_gui.analysis.deciding.traits import Region
from jdrl_gui.analysis.pairs import leading_pair
from jdrl_gui.analysis.state_measures import comparable
from jdrl_gui.analysis.state_table import StateTable
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.envs.spaces import StateLike, find_name
from jdrl_gui.evaluation.rollouts import sample
from jdrl_gui.evaluation.true_law import Truth
from jdrl_gui.laws.critic import CriticValues
from jdrl_gui.laws.law import HINDSIGHT, DrawnLaw, Law
from jdrl_gui.laws.mixture import MomentLaw
from jdrl_gui.laws.samples import SampleLaw
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.plots.choices import Camera, Listing, MapSlice, Risk, Why
from jdrl_gui.plots.colouring import Colouring
from jdrl_gui.plots.limits import Framing
from jdrl_gui.plots.plot import Key, padded, ticks
from jdrl_gui.runs.snapshot import Snapshot

Showing = Literal["learned", "true", "both"]
SHOWINGS: tuple[Showing, ...] = get_args(Showing)
ANY_START = "any start"
BEST_PAIR = "best"


@dataclass(frozen=True, eq=False)
class Focus:
    snapshot: Snapshot
    state: Array
    learned: DrawnLaw
    """The model's own distribution. For JIPE, that is the Gaussian with its moments."""
    pair: tuple[int, int]
    framing: Framing
    episode_index: int | None = None
    map_slice: MapSlice | None = None
    camera: Camera = field(default_factory=Camera)
    risk: Risk = field(default_factory=Risk)
    check: Check | None = None
    calibration: Calibration | None = None
    comparison: Comparison | None = None
    colour: str = "value"
    latest: Snapshot | None = None
    """The run's newest step, when `snapshot` is an earlier one."""
    showing: Showing = "learned"
    truth: TrueLaw | None = None
    """None until it has been found, and where nothing asks for it."""
    truth_step: int | None = None
    """Where the truth is that of an earlier step's greedy policy."""
    rival_truth: TrueLaw | None = None
    drawn_start: bool = False
    """Returns are of whole episodes, and `state` is only one of their starts."""
    why: Why = field(default_factory=Why)
    frontier: Frontier | None = None
    state_table: StateTable | None = None
    listing: Listing = field(default_factory=Listing)
    pair_follows: bool = False
    """The pair is each state's best action and its rival, and not the user's."""
    passing: bool = False
    """The state is only hovered over or played through, so costly asides can wait."""
    wants_truth: bool = False
    """Some view needs the true distribution, whichever is being shown."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The user's words for a figure, by the words that they replace."""
    refining: bool = False
    """More rollouts are on their way."""
    for_the_eye: bool = True
    """If not it is for a program, and actions go by their own names."""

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
    ) -> "Focus":
        """From what a user typed, with the axes fitted to that state's distribution."""
        follows = actions is not None and list(actions) == [BEST_PAIR]
        actions = None if follows else actions
        found, pair = snapshot.find_state(state), find_pair(snapshot, actions)
        law, space = snapshot.law(found), snapshot.simulator.space
        usable = usable_pair(pair, snapshot.problem.available(found[None])[0])
        if actions is not None and usable != pair:
            lacking = snapshot.labels[next(each for each in pair if each not in usable)]
            raise JdrlError(f"State {space.label(found)} does not have the action {lacking}.")
        pair = usable
        plane = MapSlice(space.map_axes, tuple(found)) if space.has_plane else None
        if not 0 < level < 1:
            raise JdrlError(f"The level must lie between 0 and 1, and {level} does not.")
        if not math.isfinite(threshold or 0):
            raise JdrlError("The threshold must be finite.")
        showing = next((each for each in SHOWINGS if each == show), usual_showing(snapshot))
        if show not in (None, showing):
            raise unknown_name("law to show", str(show), SHOWINGS)
        if snapshot.setup.kind.samples and showing != "true":
            raise JdrlError(f"{snapshot.setup.settings.agent} has only the true law to show.")
        drawn = state is None and snapshot.start_truth is not None
        index, framing = None if drawn else snapshot.episode_index(state), Framing.around(law, pair)
        focus = cls(snapshot, found, law, pair, framing, index, plane, risk=Risk(level, threshold))
        focus = replace(focus, showing=showing, drawn_start=drawn, pair_follows=follows)
        return focus.zeroed_if_over().checked_by(
            None if rollouts is None else sample(focus.problem, found, rollouts)
        )

    def zeroed_if_over(self) -> "Focus":
        """The model knows a terminal state, but not that the episode's time has run out."""
        if not self.is_terminal:
            return self
        count = len(self.snapshot.entries)
        return replace(self, learned=MomentLaw.of(np.zeros(count), np.zeros((count, count))))

    def checked_by(self, rollouts: SampleLaw | None) -> "Focus":
        return replace(self, check=Check(rollouts) if rollouts else None).with_truth().fitted()

    @property
    def own_truth(self) -> Truth:
        if self.drawn_start and self.snapshot.start_truth:
            return self.snapshot.start_truth
        return self.snapshot.own_truth.placed(self.state, self.episode_index)

    @property
    def problem(self) -> Problem:
        return self.own_truth.problem

    @property
    def region(self) -> Region:
        """Until the user picks one: where the first of the pair has its worst share of returns."""
        assert self.truth is not None
        first, second = (self.truth.marginal(each) for each in self.pair)
        across = first.steps.values[0], first.quantile(self.risk.level)
        return self.why.region or Region(*map(float, (*across, *second.steps.values[[0, -1]])))

    @property
    def place(self) -> int:
        """A finite environment's state, less anything that the policy remembers there."""
        return int(self.snapshot.simulator.places(self.state))

    def with_truth(self) -> "Focus":
        """With whichever true distributions it needs, which may take a while."""
        truth = self.own_truth.at(self.state) if self.needs_truth else None
        other = self.comparison.snapshot if self.comparison else None
        theirs = other and replace(self, snapshot=other).own_truth
        rival = theirs.at(self.state) if theirs and self.rival_needs_truth else None
        return replace(self, truth=truth, truth_step=None, rival_truth=rival).followed()

    def followed(self) -> "Focus":
        """With the state's own leading pair, unless the user has picked one."""
        if not self.pair_follows or self.is_terminal:
            return self
        # A learner's best action is the one that it believes in, whichever distribution is drawn.
        law = (self.snapshot.setup.kind.samples and self.truth) or self.learned
        held = self.pair if self.refining or law.is_hindsight or np.isnan(law.mean).all() else None
        return replace(self, pair=leading_pair(self.snapshot, law, self.state, held=held))

    def fitted(self) -> "Focus":
        """With axes that hold all that it draws."""
        drawn = (self.law, self.overlay, self.rival and self.rival.law)
        laws = [each for each in drawn if each and not each.is_hindsight] or [self.learned]
        framing = reduce(Framing.union, (Framing.around(each, self.pair) for each in laws))
        if self.critic:
            believed = np.append(self.critic.quantiles[self.believed].ravel(), framing.returns)
            low, high = padded(believed, 0.03)
            if believed.min() < framing.returns[0] or believed.max() > framing.returns[1]:
                framing = framing._replace(returns=(low, high))
        return replace(self, framing=framing.holding(self.check, self.pair))

    @cached_property
    def available(self) -> list[int]:
        """The actions that this state has."""
        return list(map(int, np.flatnonzero(self.snapshot.problem.available(self.state[None])[0])))

    @cached_property
    def critic(self) -> CriticValues | None:
        """The policy's own values, where they are estimates of the returns that are shown."""
        if self.own_values is None or (self.truth and not self.truth.can_score):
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
        if self.is_terminal or not self.snapshot.critic or not self.snapshot.problem.per_action:
            return None
        return self.snapshot.critic(self.state[None])[0]

    @property
    def believed(self) -> list[int]:
        """The entries of `critic` to draw."""
        return list(dict.fromkeys(self.pair)) if self.critic and self.critic.per_action else [0]

    @property
    def needs_truth(self) -> bool:
        checked = bool(self.check and self.snapshot.simulator.table)
        return self.showing != "learned" or self.wants_truth or checked

    @property
    def rival_needs_truth(self) -> bool:
        return bool(self.comparison and usual_showing(self.comparison.snapshot) == "true")

    @property
    def awaits_truth(self) -> bool:
        return self.showing != "learned" and self.truth is None and not self.is_terminal

    @property
    def law(self) -> DrawnLaw:
        """What the views draw."""
        return self.truth if self.truth and self.showing != "learned" else self.learned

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
        return replace(
            self,
            snapshot=other,
            learned=other.law(self.state),
            episode_index=None,
            check=None,
            comparison=None,
            showing=usual_showing(other),
            truth=self.rival_truth,
            truth_step=None,
            why=Why(),
        )

    @property
    def colouring(self) -> Colouring:
        return Colouring(self.colour, self.chosen_pair if self.colour == "correlation" else None)

    @property
    def chosen_pair(self) -> tuple[int, int] | None:
        return None if self.pair_follows else self.pair

    @cached_property
    def threshold(self) -> float:
        """Until the user sets one, a round number a little below the middle of the axis."""
        if self.risk.threshold is not None:
            return self.risk.threshold
        marks = ticks(self.framing.returns, 12)
        return marks[len(marks) * 2 // 5][0]

    @cached_property
    def actions(self) -> tuple[str, ...]:
        names = self.snapshot.labels if self.for_the_eye else self.snapshot.entries
        own = zip(names, self.snapshot.entries, strict=True)
        return tuple(self.renamed.get(name, self.renamed.get(entry, name)) for name, entry in own)

    @property
    def moves(self) -> tuple[str, ...]:
        """The environment's own actions, even where whole policies are being compared."""
        env = self.snapshot.simulator
        return self.actions if self.snapshot.setup.problem.per_action else env.action_labels

    @property
    def pair_names(self) -> tuple[str, str]:
        return self.actions[self.pair[0]], self.actions[self.pair[1]]

    @property
    def action_keys(self) -> list[Key]:
        return [Key(name, f"action:{index}") for index, name in enumerate(self.actions)]

    @cached_property
    def is_terminal(self) -> bool:
        if self.drawn_start:
            return False
        problem, env = self.snapshot.setup.problem, self.snapshot.simulator
        truncated = problem.episodic and env.is_truncated(self.state[None])[0]
        out_of_time = problem.at(self.state, self.episode_index).horizon == 0
        return bool(truncated or out_of_time or self.snapshot.is_terminal(self.state))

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
            focus = replace(focus, check=None)
        if self.truth and self.truth.is_hindsight and self.law is not self.truth:
            focus = replace(focus, truth=None)
        return focus

    @property
    def state_label(self) -> str:
        space = self.snapshot.simulator.space
        return ANY_START if self.drawn_start else space.label(self.state, self.episode_index)

    @property
    def source(self) -> str:
        """A word for the moments of the distribution that is drawn."""
        if self.law is self.learned or self.truth is None:
            return self.snapshot.source
        if self.truth.is_unchecked:
            return "table"
        if self.snapshot.setup.kind.iterates:
            return self.snapshot.source if self.truth.exact else "sampled"
        return "exact" if self.exact else "sampled"

    @property
    def source_label(self) -> str:
        """What the moments are."""
        if self.is_terminal:
            ended = (
                "Terminal state" if self.snapshot.is_terminal(self.state) else "Time has run out"
            )
            return f"{ended}: every return is 0"
        if self.snapshot.model.exact:
            return "Exact moments"
        if self.snapshot.setup.kind.samples:
            return "Sampled"
        return "Not yet converged" if self.snapshot.setup.kind.iterates else "Learned"

    @property
    def learned_label(self) -> str:
        """A legend's word for `learned`."""
        return "Gaussian fit" if self.snapshot.setup.kind.iterates else "learned"

    @property
    def shape_label(self) -> str:
        """What a drawn density is."""
        return self._labelled(self.law.describe(self.source_label))

    @property
    def joint_label(self) -> str:
        """What a drawn density of two returns is."""
        return self._labelled(self.law.describe_pair(self.source_label))

    @property
    def doubt(self) -> str:
        """The description of an estimate that falls short, for where no picture carries it."""
        if self.is_hindsight:
            return HINDSIGHT
        doubtful = self.truth and self.law is self.truth and self.truth.doubts
        return f"{self.shape_label}." if doubtful else ""

    def _labelled(self, description: str) -> str:
        if self.is_terminal:
            return self.source_label
        if not self.snapshot.simulator.knows_actions(self.state):
            description += ", with any illegal actions left in"
        stale = self.law is self.truth and self.truth_step is not None
        return description + (f", for step {self.truth_step:,}'s policy" if stale else "")


def second_law(focus: Focus) -> tuple[str, DrawnLaw | None]:
    """What the dashed curves show, and its name. A comparison comes before the overlay."""
    if focus.rival and focus.comparison:
        lacking = focus.rival.awaits_truth or focus.rival.law.is_hindsight
        return focus.comparison.label, None if lacking else focus.rival.law
    return focus.learned_label, focus.overlay


def usual_showing(snapshot: Snapshot) -> Showing:
    return "true" if snapshot.setup.kind.shows_truth else "learned"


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
