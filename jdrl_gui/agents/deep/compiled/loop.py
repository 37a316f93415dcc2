"""Many rounds of playing, storing, sampling and updating in one call, which releases the GIL.

It draws the same random numbers as `Collector` and `Replay`, so both ways give the same run.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from jdrl_gui.agents.agent import Problem
from jdrl_gui.agents.deep.compiled.elementary import f4
from jdrl_gui.agents.deep.compiled.network import Trace, greedy, trace_for
from jdrl_gui.agents.deep.compiled.targets import Targets
from jdrl_gui.agents.deep.compiled.update import AVERAGE, ONLINE, State, adapt_scale, follow, update
from jdrl_gui.agents.deep.experience.choices import Episodes, draw, explore, finish
from jdrl_gui.agents.deep.experience.collector import Collector, Steps, lacking_bits
from jdrl_gui.agents.deep.experience.replay import Replay
from jdrl_gui.agents.deep.experience.sampling import draw_slots, possible_returns, sum_rewards
from jdrl_gui.agents.deep.joint import RESCALE_EVERY
from jdrl_gui.base.arrays import Array
from jdrl_gui.base.compiling import compiled, entry, passed, subroutine
from jdrl_gui.envs.draws import intervals
from jdrl_gui.envs.simulator import Moving


class _Rules(NamedTuple):
    """The tables have a row for each listed state, or else one row."""

    legal: Array
    lacking: Array
    action_ends: Array
    """A fixed policy's cumulative action probabilities."""
    linear: Array
    """A linear policy's weights. If it has any rows, it is used in place of `action_ends`."""
    listed: bool
    shares_together: bool
    gamma: float


class _Field(NamedTuple):
    """A row for each branch being played, and a start state for each round and episode."""

    moving: Moving
    episodes: Episodes
    rules: _Rules
    trace: Trace
    forked: Array
    follows: Array
    starts: Array
    starts_seen: Array


class _Ring(NamedTuple):
    steps: Steps
    """The replay buffer, with its observations and actions reshaped to a row for each branch."""
    reward_range: Array
    powers: Array
    shifts: Array


class Loop:
    def __init__(self) -> None:
        self._rules: _Rules
        self._trace: Trace
        self._entry: Callable[..., int] | None = None

    @staticmethod
    def suits(problem: Problem) -> bool:
        env, policy = problem.simulator, problem.policy
        playable = policy is None or env.table is not None or policy.linear is not None
        return playable and bool(env.compiled_step)

    @classmethod
    def functions_for(cls, problem: Problem) -> list[Callable[..., Any]]:
        """The compiled functions that play and sample, whether in this loop or in Python's."""
        if cls.suits(problem) and (step := problem.simulator.compiled_step):
            return [step.function, _play]
        return [draw, explore, finish, draw_slots, sum_rewards]

    @classmethod
    def compile_now(cls, state: State, loss: Callable[[Targets], float], problem: Problem) -> None:
        """Play no rounds on a scratch replay, so that a run does not stall after its warm-up."""
        rng = np.random.default_rng(0)
        collector, replay = Collector(problem, 1, None, 0, rng), Replay(1, 1, problem.gamma, 1)
        replay.add(collector.step(problem.simulator.uniform_policy, 0))
        cls().play(state, loss, np.empty((0, 3)), 0, collector, replay, rng)

    def play(
        self,
        state: State,
        loss: Callable[[Targets], float],
        schedule: Array,
        updates: int,
        collector: Collector,
        replay: Replay,
        rng: Generator,
    ) -> int:
        """Return the number of rounds played, which falls short only if a loss is not finite.

        Each row of `schedule` is a round's exploration, learning rate and weight in the average.
        """
        env, (count, branches) = collector.problem.simulator, collector.states.shape[:2]
        assert env.compiled_step
        (step, constants), rows = env.compiled_step, count * branches
        if not self._entry:
            self._rules, self._trace = _rules_of(collector), trace_for(state.network, rows)

        def as_rows(states: Array) -> tuple[Array, Array]:
            both = (states, float), (collector.encode(states), f4)
            found, seen = (np.array(x, kind, order="C").reshape(len(x), -1) for x, kind in both)
            return found, seen

        moving = Moving(
            *as_rows(collector.states.reshape(rows, *collector.states.shape[2:])),
            np.zeros(rows, np.int64),
            np.zeros((rows, 1 + env.draw_count)),
            np.zeros(rows),
            np.zeros(rows, bool),
        )
        starts = as_rows(collector.starts(max(len(schedule), 1) * count))
        forked, follows = np.zeros((2, count), bool)
        field = _Field(
            moving, collector.episodes, self._rules, self._trace, forked, follows, *starts
        )
        stored = replay.steps
        by_branch = stored._replace(
            observations=stored.observations.reshape(stored.actions.size, -1),
            next_observations=stored.next_observations.reshape(stored.actions.size, -1),
            actions=stored.actions.ravel(),
            next_actions=stored.next_actions.ravel(),
        )
        ring = _Ring(by_branch, replay.reward_range, replay.powers, replay.shifts)
        rngs = collector.main_rng, collector.shadow_rng, collector.target_rng, rng
        given = state, field, ring, constants, schedule, updates, replay.written, *rngs
        if not self._entry:
            of_loss = passed(loss, state.targets)
            kinds = passed(step, constants, moving), of_loss
            self._entry = entry(_play, *kinds, *given)
        done = self._entry(step, loss, *given)
        replay.written += done * count
        collector.states[...] = moving.states.reshape(collector.states.shape)
        return done


def _rules_of(collector: Collector) -> _Rules:
    problem, env = collector.problem, collector.problem.simulator
    states = env.table.states if env.table else collector.states[:1, 0]
    legal = np.array(env.available(states))
    probabilities = (problem.policy or env.uniform_policy).probabilities(states)
    ends = np.array(intervals(probabilities)[1], float, order="C")
    shares = problem.coupling != "first-step"
    given = problem.policy.linear if problem.policy else None
    linear = np.empty((0, 0)) if given is None else np.array(given, float, order="C")
    tables = legal, lacking_bits(legal), ends, linear
    return _Rules(*tables, bool(env.table), shares, float(problem.gamma))


@subroutine(inlined=True)
def _copy_row(source: Array, row: int, target: Array, place: int) -> None:
    for k in range(source.shape[1]):
        target[place, k] = source[row, k]


@subroutine(inlined=True, _nrt=False)
def _table_row(field: _Field, row: int) -> int:
    return int(field.moving.states[row, 0]) if field.rules.listed else 0


@subroutine(inlined=True)
def _linear_action(linear: Array, states: Array, row: int) -> int:
    best, most = 0, -np.inf
    for action in range(linear.shape[1]):
        score = 0.0
        for k in range(len(linear)):
            score += states[row, k] * linear[k, action]
        if score > most:
            best, most = action, score
    return best


@subroutine(inlined=True)
def _same_state(states: Array, row: int) -> bool:
    """Whether this row equals the row before it."""
    same = True
    for k in range(states.shape[1]):
        same &= states[row, k] == states[row - 1, k]
    return same


@subroutine(inlined=True, _nrt=False)
def _fixed_action(field: _Field, row: int, uniform: float) -> int:
    ends, state, action = field.rules.action_ends, _table_row(field, row), 0
    if len(field.rules.linear):
        return _linear_action(field.rules.linear, field.moving.states, row)
    for other in range(ends.shape[1] - 1):
        action += uniform >= ends[state, other]
    return action


@subroutine()
def _choose(
    state: State, field: _Field, exploration: float, main: Generator, shadow: Generator
) -> None:
    """Fork, and set the draws, the actions, and the flags `forked` and `follows`."""
    moving, rules, count = field.moving, field.rules, len(field.episodes.held)
    rows = len(moving.states)
    branches, same = rows // count, np.empty(count, np.bool_)
    forked, follows = field.forked, field.follows
    for i in range(count):
        same[i] = branches == 1 or _same_state(moving.states, 2 * i + 1)
    draw(field.episodes, same, main, shadow, moving.draws.reshape(count, branches, -1), forked)
    legal, lacking = np.empty((count, rules.legal.shape[1]), np.bool_), np.empty(rows, np.int64)
    for i in range(count):
        if forked[i]:
            _copy_row(moving.states, 2 * i, moving.states, 2 * i + 1)
            _copy_row(moving.seen, 2 * i, moving.seen, 2 * i + 1)
        _copy_row(rules.legal, _table_row(field, i * branches), legal, i)
    for row in range(rows):
        lacking[row] = rules.lacking[_table_row(field, row)]
        moving.actions[row] = _fixed_action(field, row, moving.draws[row, 0])
    if state.controls:
        best = greedy(state.network, state.weights[ONLINE], moving.seen, lacking, field.trace)
        for row in range(rows):
            moving.actions[row] = best[row]
    actions = moving.actions.reshape(count, branches)
    explore(field.episodes, exploration, legal, forked, main, shadow, actions, follows)


@subroutine(_nrt=False)
def _store_outcome(field: _Field, ring: _Ring, slot: int, controls: bool, rng: Generator) -> None:
    moving, steps, rules = field.moving, ring.steps, field.rules
    branches, uniform = steps.rewards.shape[1], 0.0
    for row in range(len(moving.states)):
        i, branch, place = row // branches, row % branches, slot * branches + row
        _copy_row(moving.seen, row, steps.next_observations, place)
        ended = 1 if moving.terminated[row] else 0
        reward = steps.rewards[slot + i, branch] = f4(moving.rewards[row] - ring.shifts[ended])
        ring.reward_range[ended, 0] = min(ring.reward_range[ended, 0], reward)
        ring.reward_range[ended, 1] = max(ring.reward_range[ended, 1], reward)
        steps.terminated[slot + i, branch] = moving.terminated[row]
        if controls:
            steps.next_actions[place] = rules.lacking[_table_row(field, row)]
            continue
        if not (branch and field.episodes.shares_apart):
            fresh = rng.random()
            together = branch > 0 and _same_state(moving.states, row)
            uniform = uniform if together and rules.shares_together else fresh
        steps.next_actions[place] = _fixed_action(field, row, uniform)


@subroutine()
def _sample(state: State, ring: _Ring, count: int, written: int, rng: Generator) -> None:
    steps, batch = ring.steps, state.batch
    (size, branches), forked = batch.returns.shape, steps.forked[: min(written, len(steps.forked))]
    slots = draw_slots(forked, size, state.targets.forks, rng)
    follows, rewards, ended = steps.follows, steps.rewards, steps.terminated
    returns, discounts = batch.returns, batch.discounts
    last = sum_rewards(follows, rewards, ended, count, ring.powers, slots, returns, discounts)
    for i in range(size):
        for branch in range(branches):
            row, first = i * branches + branch, slots[i] * branches + branch
            final = last[i] * branches + branch
            _copy_row(steps.observations, first, batch.observations, row)
            _copy_row(steps.next_observations, final, batch.next_observations, row)
            batch.actions[row] = steps.actions[first]
            batch.next_actions[row] = steps.next_actions[final]


@subroutine()
def _end_round(field: _Field, steps: Steps, slot: int, turn: int) -> None:
    """Store the flags, and restart the episodes that are over."""
    moving, count, (capacity, branches) = field.moving, len(field.forked), steps.rewards.shape
    paid, ended = moving.rewards.reshape(count, -1), moving.terminated.reshape(count, -1)
    finals = finish(field.episodes, paid, ended)
    for i in range(count):
        steps.forked[slot + i], steps.follows[slot + i] = field.forked[i], field.follows[i]
        steps.follows[(slot + count) % capacity + i] = False  # no target crosses the write position
        if not np.isnan(finals[i]):
            _copy_row(field.starts, turn * count + i, moving.states, i * branches)
            _copy_row(field.starts_seen, turn * count + i, moving.seen, i * branches)


@compiled(_nrt=False)
def _play(
    step: Callable[[Any, Moving], None],
    loss: Callable[[Targets], float],
    state: State,
    field: _Field,
    ring: _Ring,
    constants: Any,
    schedule: Array,
    updates: int,
    written: int,
    main: Generator,
    shadow: Generator,
    target: Generator,
    rng: Generator,
) -> int:
    moving, steps, count = field.moving, ring.steps, len(field.episodes.held)
    (capacity, branches), units = steps.rewards.shape, state.targets.units
    for turn in range(len(schedule)):
        slot, written = written % capacity, written + count
        _choose(state, field, schedule[turn, 0], main, shadow)
        for row in range(count * branches):
            _copy_row(moving.seen, row, steps.observations, slot * branches + row)
            steps.actions[slot * branches + row] = moving.actions[row]
        step(constants, moving)
        _store_outcome(field, ring, slot, state.controls, target)
        _end_round(field, steps, slot, turn)

        if (updates + turn) % RESCALE_EVERY == 0:
            adapt_scale(state)
        if state.controls:
            units[2], units[3] = possible_returns(ring.reward_range, field.rules.gamma)
        state.targets.updates[0] = updates + turn
        _sample(state, ring, count, written, rng)
        if not update(state, loss, schedule[turn, 1]):
            return turn
        if schedule[turn, 2]:
            follow(state.weights[AVERAGE], state.weights[ONLINE], schedule[turn, 2])
    return len(schedule)
