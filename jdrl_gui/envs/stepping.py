"""The loop that steps a batch of a simulator's states, and the player that is built on it."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Uniforms, coupled_draws
from jdrl_gui.envs.playing import (
    LONGEST_EPISODE,
    Episode,
    Played,
    Player,
    Rules,
    Stop,
    Trial,
    not_repeated,
)
from jdrl_gui.envs.policies import Policy
from jdrl_gui.envs.simulator import Simulator

LONGEST_ROLLOUT = 10_000

Choose = Callable[[int, Array, Array], tuple[Array, Array]]
"""From a step's number, the rows that are playing and their states, to actions and draws."""


class Step(NamedTuple):
    """One step of the rows that were still playing."""

    number: int
    rows: Array
    states: Array
    actions: Array
    rewards: Array
    reached: Array
    terminated: Array
    truncated: Array


def play_steps(
    env: Simulator, states: Array, choose: Choose, longest: int, rows: Array | None = None
) -> Iterator[Step]:
    """Step the `states`, or only these `rows` of them, until each ends or `longest` is reached."""
    rows = np.arange(len(states)) if rows is None else rows
    states = states[rows]
    for number in range(longest):
        if not len(rows):
            return
        check_cancelled()
        actions, draws = choose(number, rows, states)
        reached, rewards, terminated = env.step(states, actions, draws)
        truncated = env.is_truncated(reached)
        yield Step(number, rows, states, actions, rewards, reached, terminated, truncated)
        states = reached
        if np.count_nonzero(terminated) or np.count_nonzero(truncated):  # quicker than `any`
            going = ~(terminated | truncated)
            rows, states = rows[going], reached[going]


def follow(
    env: Simulator, policy: Policy, states: Array, rng: Uniforms, longest: int
) -> Iterator[Step]:
    """`play_steps` under one policy, with independent draws for each state."""

    def choose(number: int, rows: Array, current: Array) -> tuple[Array, Array]:
        draws = rng.random((len(rows), 1 + env.draw_count))
        return policy.act(current, draws[:, 0]), draws[:, 1:]

    return play_steps(env, states, choose, longest)


def player_of(env: Simulator, rules: Rules) -> Player:
    """The environment's own, or else the one that any simulator can use."""
    return env.branching.player(rules) or SteppedPlayer(env, rules)


class SteppedPlayer(Player):
    """Plays all the branches of all the rollouts as one batch of states."""

    def __init__(self, env: Simulator, rules: Rules) -> None:
        self._env, self._rules = env, rules
        self._firsts = np.arange(len(env.actions)) if rules.candidates is None else rules.candidates
        self._branches = len(self._firsts if rules.per_action else rules.policies)

    def starts(self, state: Array | None, count: int, rng: np.random.Generator) -> Array:
        if state is None or self._rules.drawn_start:
            return self._env.start(count, rng)
        return state[None].repeat(count, 0)

    def play(self, starts: Array, rng: np.random.Generator, stop: Stop) -> Played:
        before = copy.deepcopy(rng)
        played = self._play(starts, rng, stop, 0 if self._rules.watched else None)
        return played._replace(replay=partial(self._again, starts, before, stop, played.returns))

    def trials(self, trials: Sequence[Trial], rng: np.random.Generator) -> list[Played]:
        rules = (self._rules._replace(candidates=x.candidates, hold=x.hold) for x in trials)
        pairs = zip(rules, trials, strict=True)
        return [SteppedPlayer(self._env, own).play(x.starts, rng, x.stop) for own, x in pairs]

    def _again(
        self, starts: Array, rng: np.random.Generator, stop: Stop, returns: Array, row: int
    ) -> list[Episode]:
        """Replay a rollout alone if its return is the same.

        A network may round a batch differently.
        """
        alone = starts[[row]], _OneRow(copy.deepcopy(rng), len(starts), row), 0
        for some, draws, watched in (alone, (starts, copy.deepcopy(rng), row)):
            played = self._play(some, draws, stop, watched)
            if played.watched and np.allclose(
                played.returns[watched], returns[row], 1e-12, 0, True
            ):
                return played.watched
        raise not_repeated()

    def _play(self, starts: Array, rng: Uniforms, stop: Stop, watched: int | None) -> Played:
        env, rules, branches = self._env, self._rules, self._branches
        states, gamma = starts.repeat(branches, 0), rules.gamma
        legal = np.ones(len(states), bool)
        if rules.per_action:
            legal = env.available(starts)[:, self._firsts].ravel()
        returns, weights = np.where(legal, 0.0, np.nan), np.ones(len(states))
        lengths: Array = np.zeros(len(states), int)
        paid: list[tuple[Array, Array]] = []
        terminated, truncated = env.is_terminal(states) | ~legal, env.is_truncated(states)
        taped = range(0) if watched is None else range(watched * branches, (watched + 1) * branches)
        tapes: dict[int, tuple[list[Any], ...]] = {row: ([states[row]], [], []) for row in taped}
        longest = stop.steps(gamma, LONGEST_EPISODE if env.slow else LONGEST_ROLLOUT)
        playing, known, on_tape = np.flatnonzero(~(terminated | truncated)), None, range(0)
        for step in play_steps(env, states, self._chooser(states, rng), longest, playing):
            rows, rewards = step.rows, env.clipped(step.rewards) if rules.clipped else step.rewards
            returns[rows] += weights[rows] * rewards
            if isinstance(gamma, np.ndarray):
                weights[rows] *= gamma[step.reached]
            elif gamma != 1:
                weights *= gamma
            lengths[rows], terminated[rows] = step.number + 1, step.terminated
            if rows is not known:  # some have ended
                known, on_tape = rows, range(*rows.searchsorted([taped.start, taped.stop]))
            for index in on_tape:
                parts = step.reached[index].copy(), step.actions[index], rewards[index]
                for tape, part in zip(tapes[rows[index]], parts, strict=True):
                    tape.append(part)
            if env.slow:  # only a stateful environment can truncate an episode
                truncated[rows] = step.truncated
                paid.append((rows, rewards))
                rules.report(int((terminated | truncated).sum()) // branches)
            if isinstance(gamma, np.ndarray) and weights[rows].max() < stop.negligible:
                break
        onward, largest = np.zeros(len(states)), 0.0
        for rows, rewards in reversed(paid):
            onward[rows] = rewards + gamma * onward[rows]
            largest = max(largest, float(np.abs(onward).max()))
        returns, lengths, terminated, truncated = (
            each.reshape(-1, branches) for each in (returns, lengths, terminated, truncated)
        )
        episodes = [Episode(*map(np.array, each)) for each in tapes.values()]
        return Played(
            returns, lengths, terminated, truncated, largest, int(lengths.sum()), watched=episodes
        )

    def _chooser(self, states: Array, rng: Uniforms) -> Choose:
        env, rules, branches = self._env, self._rules, self._branches
        latest, count, holding = states.copy(), 1 + env.draw_count, np.ones(len(states), bool)
        holds, longest_hold = np.broadcast_to(rules.hold, branches), np.max(rules.hold)

        def drawn(number: int, rows: Array, current: Array) -> Array:
            """Finished rollouts still draw, so that each can be replayed alone."""
            if branches == 1:
                return rng.random((len(rows), count))
            if (coupling := rules.coupling if number else "shared") == "same-state":
                latest[rows] = current
            paired = latest.reshape(-1, branches, *latest.shape[1:])
            return coupled_draws(coupling, paired, count, rng).reshape(-1, count).take(rows, 0)

        def choose(number: int, rows: Array, current: Array) -> tuple[Array, Array]:
            draws = drawn(number, rows, current)
            if rules.per_action and number < longest_hold:
                actions = self._firsts[rows % branches]
                holding[rows] &= number < holds[rows % branches]
                if number:  # the policy takes over for good where the held action is not legal
                    holding[rows] &= env.available(current)[np.arange(len(rows)), actions]
                if (free := ~holding[rows]).any():
                    actions[free] = rules.policies[0].act(current[free], draws[free, 0])
                return actions, draws[:, 1:]
            if len(rules.policies) == 1:
                return rules.policies[0].act(current, draws[:, 0]), draws[:, 1:]
            actions = np.zeros(len(rows), dtype=np.int64)
            for branch, policy in enumerate(rules.policies):
                if (own := rows % branches == branch).any():
                    actions[own] = policy.act(current[own], draws[own, 0])
            return actions, draws[:, 1:]

        return choose


class _OneRow:
    """The draws that a batch of `count` gave to one of its rollouts."""

    def __init__(self, rng: np.random.Generator, count: int, row: int) -> None:
        self._rng, self._count, self._row = rng, count, row

    def random(self, size: tuple[int, ...], /) -> Array:
        return self._rng.random((self._count, *size[1:]))[[self._row]]
