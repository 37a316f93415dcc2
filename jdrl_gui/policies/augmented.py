"""State augmentation: a finite environment whose states also hold a branch and its memory.

On it, a policy that depends on its return so far or on the steps left, or several policies at once,
become one Markov policy. Every solver and every rollout then works unchanged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, Arrays
from jdrl_gui.base.errors import JdrlError, TooLarge
from jdrl_gui.base.numbers import number
from jdrl_gui.envs.parts import Codec
from jdrl_gui.envs.policies import Memory, Policy, Schedule
from jdrl_gui.envs.simulator import Simulator
from jdrl_gui.envs.spaces import NamedStates, StateSpace
from jdrl_gui.envs.table import OutcomeTable
from jdrl_gui.envs.tabular.cvar import Aim, Plan
from jdrl_gui.envs.tabular.simulator import FiniteSimulator

MOST_OUTCOMES = 40_000_000


@dataclass(frozen=True)
class _AugmentedStates(NamedStates):
    """Only the original states have names. Each stands for the first policy starting there."""

    places: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    needs: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    steps_left: Array = field(default_factory=lambda: np.zeros(0), compare=False)
    cautious: bool = field(default=False, compare=False)

    def holds(self, states: Array) -> bool:
        return True  # `unpack` has found them

    def format(self, state: Array, digits: int | None = None) -> str:
        return self.names[self.places[state]]

    def survives_typing(self, state: Array) -> bool:
        return int(state) < self.size

    def label(self, state: Array, episode_index: int | None = None) -> str:
        if self.survives_typing(state):
            return self.format(state)
        parts, need, left = [self.format(state)], float(self.needs[state]), self.steps_left[state]
        if self.cautious:
            parts.append(
                "maximising the mean" if np.isnan(need) else f"return target {number(need)}"
            )
        if left:
            parts.append("1 step left" if left == 1 else f"{left:,} steps left")
        return ", ".join(parts)


class _Rows(NamedTuple):
    """Some states of the larger table."""

    places: Array
    next_state: Array
    probabilities: Array
    needs: Array
    steps_left: Array


class _Layout:
    """Numbers the states: the branches, each schedule's later steps, and a plan's open nodes."""

    def __init__(
        self,
        table: OutcomeTable,
        branches: int,
        schedules: list[Schedule],
        plan: Plan | None,
        kept: Array,
    ) -> None:
        self._table, self._plan, self.kept, self.states = table, plan, kept, table.states
        self._one_hot = np.eye(table.available.shape[1])
        sizes = [branches * table.size, *(max(x.horizon, 1) * table.size for x in schedules)]
        *firsts, self._first_open = np.cumsum(sizes).tolist()
        self._firsts = dict(zip(schedules, firsts, strict=True))
        if (self._first_open + len(kept)) * table.probability[0].size > MOST_OUTCOMES:
            raise TooLarge(
                f"{branches} policies on this environment have more than {MOST_OUTCOMES:,} "
                "outcomes between them. Give fewer."
            )

    def on(self, schedule: Schedule, steps_left: Array | int, places: Array) -> Array:
        return np.asarray(self._firsts[schedule] + steps_left * self._table.size + places)

    def of_nodes(self, nodes: Array) -> Array:
        assert self._plan is not None
        graph, numbers = self._plan.graph, np.zeros(len(self._plan.actions), int)
        numbers[: graph.settled] = self._firsts.get(graph.neutral, 0) + np.arange(graph.settled)
        numbers[self.kept] = self._first_open + np.arange(len(self.kept))
        return np.asarray(numbers[nodes])

    def stationary(self, policy: Policy, branch: int) -> _Rows:
        table = self._table
        after, unknown = branch * table.size + table.next_state, np.full(table.size, np.nan)
        return _Rows(
            table.states, after, policy.probabilities(table.states), unknown, 0 * table.states
        )

    def scheduled(self, schedule: Schedule, steps_left: range) -> _Rows:
        table = self._table
        left, places = np.repeat(steps_left, table.size), np.tile(table.states, len(steps_left))
        after = self.on(schedule, (left - 1).clip(0)[:, None, None], table.next_state[places])
        taken = self._one_hot[schedule.actions[left, places]]
        return _Rows(places, after, taken, np.full(len(places), np.nan), left)

    def setting_out(self, schedule: Schedule) -> _Rows:
        return self.scheduled(schedule, range(schedule.horizon, schedule.horizon + 1))

    def planned(self, nodes: Array) -> _Rows:
        assert self._plan is not None
        graph, taken = self._plan.graph, self._one_hot[self._plan.actions[nodes]]
        after = self.of_nodes(graph.following[nodes])
        return _Rows(graph.places[nodes], after, taken, graph.needs[nodes], graph.steps_left[nodes])

    def aiming(self, aim: Aim, optimal: Schedule) -> _Rows:
        assert self._plan is not None
        rows, open_ = self.setting_out(optimal), aim.nodes >= self._plan.graph.settled
        for whole, part in zip(rows, self.planned(aim.nodes[open_]), strict=True):
            whole[open_] = part
        return rows._replace(needs=aim.targets)

    def later_rows(self) -> list[_Rows]:
        rows = [self.scheduled(each, range(max(each.horizon, 1))) for each in self._firsts]
        return [*rows, self.planned(self.kept)] if self._plan else rows


def augmented(
    env: Simulator,
    gamma: float,
    policies: Sequence[Policy],
    horizon: int | None = None,
    only_from_starts: bool = False,
) -> tuple[FiniteSimulator, Policy]:
    """The augmented environment, and the one policy that plays all of the `policies` on it.

    With S original states, policy k sets out from state s at number k × S + s. `only_from_starts`
    spares the CVaR plans for other states, from which `optimal` then plays.
    """
    assert isinstance(env, FiniteSimulator)
    table, memories = env.table, [each.memory or Memory() for each in policies]
    schedules = [each.schedule for each in memories if each.schedule]
    plan, aims, kept, optimal = None, {}, np.zeros(0, int), None
    if levels := [each.level for each in memories if each.level]:
        plan = Plan.of(table, gamma, horizon)
        aims, graph = {level: plan.aim(level) for level in levels}, plan.graph
        if only_from_starts:
            starts = table.start_probability > 0
            aims = {
                level: aim._replace(nodes=np.where(starts, aim.nodes, graph.resting(aim.nodes)))
                for level, aim in aims.items()
            }
        roots = np.concatenate([each.nodes for each in aims.values()])
        rival = not only_from_starts and any(each.level for each in memories[1:])
        kept, optimal = _reachable(plan, roots), _optimal(plan, roots, rival)
        schedules += [optimal, graph.neutral] if roots.max() >= graph.settled else [optimal]
    layout = _Layout(table, len(policies), list(dict.fromkeys(schedules)), plan, kept)

    def first_rows(branch: int, memory: Memory) -> _Rows:
        if memory.level and optimal:
            return layout.aiming(aims[memory.level], optimal)
        if memory.schedule:
            return layout.setting_out(memory.schedule)
        return layout.stationary(policies[branch], branch)

    blocks = [*map(first_rows, range(len(policies)), memories), *layout.later_rows()]
    rows = _Rows(*map(np.concatenate, zip(*blocks, strict=True)))
    level, schedule = memories[0].level, memories[0].schedule
    if plan and optimal and level and aims[level].nodes.max() < plan.graph.settled:
        schedule = optimal if optimal.horizon else None
    memory = Memory(
        schedule=schedule,
        level=level,
        horizon=horizon,
        grid_error=max((each.error for each in aims.values()), default=0.0),
        needs=rows.needs,
        joining=lru_cache(maxsize=256)(partial(_joining, layout, memories, plan, optimal)),
    )
    policy = replace(Policy.from_table(rows.probabilities), memory=memory)
    return _Augmented(env, rows, bool(level)), policy


class _Augmented(FiniteSimulator):
    def __init__(self, env: FiniteSimulator, rows: _Rows, cautious: bool) -> None:
        places, shown = rows.places, env.presentation
        if draw := shown.picture:
            shown = replace(shown, picture=lambda state, action: draw(places[state], action))
        super().__init__(
            env.table.copied(places, rows.next_state, rows.steps_left),
            env.actions,
            env.table.start_probability,
            discount=env.discount,
            time_limit=env.time_limit if env.declares_limit else None,
            fallback_limit=env.time_limit,
            state_names=env.space.names,
            presentation=shown,
        )
        labels = places, rows.needs, rows.steps_left, cautious
        self.space = _AugmentedStates(env.space.names, env.space.rows, *labels)
        self._plain, self.source, self.assumed_luck = env, env.source, env.assumed_luck
        self.codec = _Codec(self.table, env.space)

    def depth(self, state: Array) -> int | None:
        clock = self.table.steps_left
        return int(clock[: self.table.base.size].max() - clock[state]) if clock[state] else None


class _Codec(Codec):
    def __init__(self, table: OutcomeTable, space: StateSpace) -> None:
        self._table, self._space = table, space

    def pack(self, states: Array) -> Arrays:
        """The environment's own, so that a file does not depend on how a plan numbers its nodes."""
        return {"states": self._table.places[states]}

    def unpack(self, arrays: Arrays) -> Array:
        table, places = self._table, arrays["states"]
        if not self._space.holds(places):
            raise JdrlError("its stored episode cannot have come from its environment")
        states = [places[0]]
        for place, action, paid in zip(
            places[1:], arrays["actions"], arrays["rewards"], strict=True
        ):
            taken = states[-1], action
            fits = (table.places[table.next_state[taken]] == place) & (table.probability[taken] > 0)
            way = np.where(fits, np.abs(table.reward[taken] - paid), np.inf).argmin()
            states.append(table.next_state[taken][way])
        return np.array(states)


def _reachable(plan: Plan, roots: Array) -> Array:
    """The open nodes that any actions lead to, in order."""
    graph = plan.graph
    reached, newest = np.isnan(graph.needs), roots[roots >= graph.settled]
    while len(newest):
        after = graph.following[newest].ravel()
        reached[newest := np.unique(after[~reached[after]])] = True
    return graph.settled + np.flatnonzero(reached[graph.settled :])


def _optimal(plan: Plan, roots: Array, rival: bool) -> Schedule:
    """What plays from a settled first node. It keeps a clock only if something needs one."""
    neutral = plan.graph.neutral
    if isinstance(plan.optimal, Schedule):
        return plan.optimal
    if neutral.horizon and roots.max() < plan.graph.settled and not (rival and neutral.endgame):
        return Schedule(neutral.actions[:1])
    return neutral


def _joining(
    layout: _Layout,
    memories: Sequence[Memory],
    plan: Plan | None,
    optimal: Schedule | None,
    branch: int,
    elapsed: int,
) -> Array:
    """[states]: where a policy takes over an episode after so many steps."""
    level, schedule, states = memories[branch].level, memories[branch].schedule, layout.states
    afresh = branch * len(states) + states
    if schedule and elapsed:
        return layout.on(schedule, max(schedule.horizon - elapsed, 0), states)
    if not (level and elapsed):
        return afresh
    assert plan is not None
    assert optimal is not None
    left = max(optimal.horizon - elapsed, 0)
    resting = layout.on(optimal, left, states)
    if not plan.graph.neutral.horizon:  # the plan has no clock
        return np.where(plan.aim(level).nodes < plan.graph.settled, resting, afresh)
    if not (left and len(layout.kept)):
        return resting
    return layout.of_nodes(plan.joining(level, left, layout.kept))
