"""The queries that views make of a run, beyond the distribution at one state."""

import json
import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import TypeVar

from jdrl_gui.analysis.calibration import Calibration, arriving_calibration
from jdrl_gui.analysis.deciding.earnings import Arrivals, arrivals
from jdrl_gui.analysis.deciding.frontier import (
    Frontier,
    Start,
    find_frontier,
    steps_left,
    usual_levels,
)
from jdrl_gui.analysis.deciding.paired_episodes import Outcome, PairedEpisodes
from jdrl_gui.analysis.deciding.traits import Region, Traits, arriving_traits
from jdrl_gui.analysis.state_measures import Pair
from jdrl_gui.analysis.state_table import StateTable, arriving_table
from jdrl_gui.evaluation.query import Query
from jdrl_gui.evaluation.returns import ReturnsQuery
from jdrl_gui.laws.true import TrueLaw
from jdrl_gui.runs.setup import Setup
from jdrl_gui.runs.snapshot import Snapshot

T = TypeVar("T")


@dataclass(frozen=True)
class RunQuery(Query[T]):
    """About a run at one step. While it trains, an earlier step's answer is shown meanwhile."""

    snapshot: Snapshot = field(compare=False)
    version: Hashable = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "version", (self.snapshot.setup, self.depends_on))

    @property
    def depends_on(self) -> Hashable:
        """The part of the step that can change the answer."""
        return self.snapshot.step, self.snapshot.episode

    @property
    def subject(self) -> Hashable:
        own = (getattr(self, each.name) for each in fields(self)[2:])
        return type(self), self.snapshot.setup, *own


@dataclass(frozen=True)
class CalibrationQuery(RunQuery[Calibration]):
    states: int | None = None
    rollouts: int | None = None
    seed: int = 0

    def estimates(self) -> Iterable[Calibration]:
        return arriving_calibration(self.snapshot, self.states, self.rollouts, self.seed)

    @property
    def patience(self) -> float:
        return math.inf  # it is costly, so the user says when another step is scored


@dataclass(frozen=True)
class StateTableQuery(RunQuery[StateTable]):
    true: bool
    level: float
    pair: Pair

    def estimates(self) -> Iterable[StateTable]:
        return arriving_table(self.snapshot, self.true, self.level, self.pair)


class ArrivalsQuery(RunQuery[Arrivals]):
    @property
    def depends_on(self) -> Hashable:
        return self.snapshot.truth

    def estimates(self) -> Iterator[Arrivals]:
        snapshot = self.snapshot
        yield arrivals(snapshot.simulator, snapshot.policy, snapshot.setup.settings.gamma)


@dataclass(frozen=True)
class FrontierQuery(Query[Frontier]):
    """It depends on the environment alone, so runs with different policies share it."""

    setup: Setup = field(compare=False)
    levels: str | tuple[float, ...] | None = None
    start: Start | None = None
    env: Hashable = field(init=False)

    def __post_init__(self) -> None:
        setup, own = self.setup, self.setup.settings
        env = own.env, setup.inputs.get(own.env), json.dumps(own.env_args), own.gamma, own.seed
        timing = own.horizon or "episode", steps_left(setup)
        object.__setattr__(self, "env", (*env, *timing, tuple(usual_levels(setup))))

    def estimates(self) -> Iterator[Frontier]:
        yield find_frontier(self.setup, self.levels, self.start)

    @property
    def delay(self) -> float:
        # No work starts for a state that the pointer only crosses.
        return 0.3 if self.start else 0.0


@dataclass(frozen=True)
class _OutcomesQuery(Query[T]):
    """About the episodes behind an estimate: the first estimate, and then only the final one."""

    returns: ReturnsQuery
    law: TrueLaw
    pair: tuple[int, int]
    refining: bool = field(compare=False)

    @property
    def patience(self) -> float:
        return math.inf if self.refining else 0.0


@dataclass(frozen=True)
class EpisodesQuery(_OutcomesQuery[PairedEpisodes]):
    outcome: Outcome

    def estimates(self) -> Iterator[PairedEpisodes]:
        source, state = self.returns.source, self.returns.state
        yield PairedEpisodes.behind(source, self.law, state, self.pair, self.outcome)

    @property
    def delay(self) -> float:
        return 0.09 if self.refining else 0.0

    @property
    def subject(self) -> Hashable:
        return EpisodesQuery, self.returns, self.pair, self.outcome


@dataclass(frozen=True)
class TraitsQuery(_OutcomesQuery[Traits]):
    where: Region | float
    """A region, or a level for the first of the pair's worst returns."""

    def estimates(self) -> Iterable[Traits]:
        region, returns = self.where, self.returns
        if not isinstance(region, Region):
            first, second = map(self.law.marginal, self.pair)
            across = first.steps.values[0], first.quantile(region)
            region = Region(*map(float, (*across, *second.steps.values[[0, -1]])))
        return arriving_traits(returns.problem, self.law, returns.state, self.pair, region)

    @property
    def delay(self) -> float:
        """The usual region moves as the estimate refines, so it waits for the final one."""
        return math.inf if self.refining and not isinstance(self.where, Region) else 0.09

    @property
    def subject(self) -> Hashable:
        return TraitsQuery, self.returns, self.pair, self.where
