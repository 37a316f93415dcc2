"""Every state, or the visited ones, with the measures by which an interesting one is found."""

import operator
import re
import time
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace

import numpy as np

from jdrl_gui.analysis import state_measures as measures
from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.caching import cached_property
from jdrl_gui.base.errors import JdrlError, unknown_name
from jdrl_gui.base.numbers import typed_number
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.evaluation.rollouts import roll_out_each
from jdrl_gui.laws.law import Law
from jdrl_gui.laws.moments import Moments
from jdrl_gui.laws.restricted import restricted
from jdrl_gui.runs.snapshot import Snapshot

MEASURES = ("value", "spread", "upset", "correlation", "cvar", "error")
_HEADINGS = {"ρ": "correlation", "corr.": "correlation", "sd": "spread", "p(beaten)": "upset"}
"""A condition may also name a measure as the table's heading does."""
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_COMPARISONS |= {"≤": operator.le, "≥": operator.ge}
_MOST_STEPS, _MOST_PLAYED, _MOST_STEPPED = 2000, 200, 12
_SECONDS_BETWEEN_REPORTS = 0.3


@dataclass(frozen=True, eq=False)
class StateTable:
    snapshot: Snapshot
    states: Array
    steps: Array | None
    """The steps of the stored episode, if the states come from it."""
    true: bool
    """Whether the measures are exact or Monte Carlo ones, rather than the agent's."""
    level: float
    pair: measures.Pair
    columns: Arrays
    """By measure, with NaN where it is undefined or still to come."""
    assumption: str = ""
    """What the agent's upset, and perhaps its CVaR, rest on."""
    rollouts: int = 0
    """The number of rollouts at each state, for the measures that are sampled."""
    remaining: int = 0
    intervals: Arrays = field(default_factory=dict)
    """[states, 2] for each measure that is sampled."""

    @cached_property
    def names(self) -> list[str]:
        """As they would be typed."""
        if self.steps is not None:
            return [f"@{step}" for step in self.steps.tolist()]
        return [self.snapshot.simulator.space.label(np.asarray(each)) for each in self.states]

    @property
    def measures(self) -> list[str]:
        """Those that some state has, or may yet have."""
        return [
            name
            for name, column in self.columns.items()
            if np.isfinite(column).any() or (self.remaining and (self.true or name == "error"))
        ]

    def rows(self, sort: str | None = None, where: str | None = None) -> Array:
        """Those that pass, in order. A `sort` of "-spread" puts the highest first.

        An error is sorted by its size.
        """
        rows = np.arange(len(self.states))
        for condition in filter(None, map(str.strip, (where or "").split(";"))):
            rows = rows[self._passing(condition)[rows]]
        if sort is None:
            return rows
        order = sort.strip().replace("−", "-").lower()
        name, sign = order.removeprefix("-"), -1 if order.startswith("-") else 1
        if name == "state":
            return rows[::sign]
        values = self._column(name)[rows]
        return rows[np.argsort(sign * (abs(values) if name == "error" else values), kind="stable")]

    def _passing(self, condition: str) -> Array:
        """A comparison, or else a part of the name."""
        found = re.fullmatch(r"([\w.()]+)\s*([<>]=?|[≤≥])\s*(.*)", condition)
        if found is None or found[1].lower() not in MEASURES:
            named = np.array([condition.casefold() in x.casefold() for x in self.names], dtype=bool)
            if named.any() or not set(condition) & set("<>=≤≥"):
                return named
        if found is None:
            raise JdrlError(
                f"'{condition}' should be a measure, < or >, and a number, as in cvar < 0.5."
            )
        name, sign, text = found.groups()
        try:
            bound = typed_number(text)
        except ValueError:
            raise JdrlError(
                f"'{condition}' should end in a number, as in cvar < 0.5. Put ; between conditions."
            ) from None
        return np.asarray(_COMPARISONS[sign](self._column(name), bound))

    def _column(self, name: str) -> Array:
        if (key := _HEADINGS.get(name.lower(), name.lower())) not in MEASURES:
            raise unknown_name("measure", name, MEASURES)
        return self.columns.get(key, np.full(len(self.states), np.nan))


def arriving_table(
    snapshot: Snapshot, true: bool, level: float, pair: measures.Pair
) -> Iterator[StateTable]:
    """Yield the agent's own measures at once, and then those that need solving or sampling."""
    env, kind = snapshot.simulator, snapshot.setup.kind
    states, steps = _listed(snapshot, true)
    wanted = [x for x in MEASURES if len(snapshot.entries) > 1 or x not in ("upset", "correlation")]
    if snapshot.model.exact or (kind.is_evaluation and not snapshot.critic):
        wanted.remove("error")
    columns = {name: np.full(len(states), np.nan) for name in wanted}
    table = StateTable(snapshot, states, steps, true, level, pair, columns)
    if len(states) and not true:
        table = _learned(table)
    checked = true or ("error" in columns and not env.slow and not snapshot.policy.missing)
    yield replace(table, remaining=len(states) * checked)
    if len(states) and checked:
        yield from _checking(table)


def _listed(snapshot: Snapshot, true: bool) -> tuple[Array, Array | None]:
    env = snapshot.simulator
    if env.table:
        return np.intersect1d(env.table.base.live_states, env.table.base.reachable_states), None
    if env.listing:
        states = env.listing.states()
        return states[~env.is_terminal(states)], None
    steps = snapshot.sampled_steps(len(snapshot.episode.actions))
    most = _MOST_PLAYED if not env.slow else _MOST_STEPPED if true else _MOST_STEPS
    steps = steps[:: -(-len(steps) // most) or 1]
    return snapshot.episode.states[steps], steps


def _learned(table: StateTable) -> StateTable:
    snapshot, states = table.snapshot, table.states
    laws, probabilities = snapshot.laws(states), snapshot.model.entry_probabilities(states)
    found = {"value": snapshot.model.values(states), "cvar": np.full(len(states), np.nan)}
    found["spread"] = measures.spreads(snapshot, states, laws)
    if "upset" in table.columns:
        found["upset"] = measures.upsets(snapshot, states, laws)
        found["correlation"] = measures.correlations(snapshot, states, laws, table.pair)
    for row in np.flatnonzero(found["spread"] >= 0).tolist():
        check_cancelled()
        found["cvar"][row] = measures.policy_return(laws[row], probabilities[row]).cvar(table.level)
    return replace(table, columns=table.columns | found, assumption=laws.assumption)


def _checking(table: StateTable) -> Iterator[StateTable]:
    snapshot, states, env = table.snapshot, table.states, table.snapshot.simulator
    columns, reported = deepcopy(table.columns), 0.0
    probabilities, samples = snapshot.model.entry_probabilities(states), snapshot.is_evaluation
    own = measures.critic_values(snapshot, states) if samples else snapshot.model.values(states)

    if env.table:
        own = np.where(measures.comparable(snapshot, states), own, np.nan)

    def record_moments(rows: slice, laws: Law, scored: bool = True) -> None:
        value, spread, _ = Moments.of(laws).mixed(probabilities[rows])
        found = {"error": own[rows] - value[:, 0]} if scored else {}
        if table.true:
            found |= {"value": value[:, 0], "spread": spread[:, 0]}
        if table.true and "correlation" in columns:
            found["correlation"] = measures.correlations(snapshot, states[rows], laws, table.pair)
        for name in found.keys() & columns.keys():
            columns[name][rows] = found[name]

    exact = snapshot.truth.moments
    if exact:
        record_moments(slice(None), restricted(exact.laws(states), exact.available(states)))
        if not table.true:
            yield replace(table, columns=columns)
            return
    count = 30 if env.slow else int(np.clip(1e6 // len(states), 200, 10_000 if env.table else 400))
    count = int(float(f"{count:.1g}"))
    played = roll_out_each(snapshot.problem, states, count, np.random.default_rng(0), table.steps)
    sampled = (("upset", "cvar") if exact else MEASURES) if table.true else ("error",)
    uncertain = () if snapshot.problem.is_certain else columns.keys() & sampled
    intervals = {name: np.full((len(states), 2), np.nan) for name in uncertain}
    for row, law in enumerate(played):
        if not law.is_hindsight:
            state, ends = np.asarray(states[row]), {}
            if not exact:
                record_moments(slice(row, row + 1), law, law.can_score)
                ends = measures.intervals(snapshot, state, law, table.pair)
                ends["error"] = own[row] - ends["value"][1], own[row] - ends["value"][0]
            if table.true:
                earned = measures.policy_return(law, probabilities[row])
                columns["cvar"][row] = earned.cvar(table.level)
                ends["cvar"] = earned.cvar_interval(table.level)
            if table.true and "upset" in columns:
                means = law.mean if samples else snapshot.law(state).mean
                columns["upset"][row] = upset = measures.upset(law, int(np.nanargmax(means)))
                ends["upset"] = earned.probability_interval(upset)
            for name, column in intervals.items():
                column[row] = ends[name] if np.isfinite(columns[name][row]) else np.nan
        remaining = len(states) - row - 1
        if not remaining or time.monotonic() > reported + _SECONDS_BETWEEN_REPORTS:
            so_far = replace(table, columns=deepcopy(columns), intervals=deepcopy(intervals))
            yield replace(so_far, rollouts=count, remaining=remaining)
            reported = time.monotonic()
