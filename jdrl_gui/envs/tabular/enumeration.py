"""Enumerates the joint trajectories of a pair of branches, as weighted tuples."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jdrl_gui.base.arrays import Array, merged_rows, up_to_rounding
from jdrl_gui.base.waiting import check_cancelled
from jdrl_gui.envs.draws import Coupling, shares_draws
from jdrl_gui.envs.moves import Moves
from jdrl_gui.envs.playing import Episode

Pairs = dict[tuple[int, int], tuple[Array, Array]]

_WORK_OF_A_STEP = 400
_NEGLIGIBLE_WEIGHT = 1e-14
_SAME_RETURN = 1e-12


class _Stage(NamedTuple):
    """The distinct tuples after a step. Each keeps one of the paths that led to it."""

    owner: Array  # which pair
    returns: Array  # [tuples, 2]
    weights: Array
    over: Array
    parent: Array  # among the last stage's tuples that were not over
    rows: Array  # [tuples, 2], of the moves
    ways: Array
    moved: Array  # false for a branch that had ended


class Enumeration(NamedTuple):
    first: Moves
    """It has a row for each branch of each opening in turn."""
    probabilities: Array
    """Of the openings."""
    later: Moves
    """It has a row for each state."""
    gamma: float
    coupling: Coupling
    steps: int

    def pairs(self, most_work: int, alone: bool = False) -> Pairs | None:
        """The returns [K, 2] and weights of each pair of branches, or None if they are too many.

        `alone` pairs each with itself. Work is counted in tuples stepped, of which a million take
        about half a second.
        """
        pairs = list(itertools.combinations(range(self._branches), 2))
        if alone or not pairs:
            pairs = [(branch, branch) for branch in range(self._branches)]
        if not self.steps:
            return dict.fromkeys(pairs, (np.zeros((1, 2)), np.ones(1)))
        ended, work = [], self._work(len(pairs) * len(self.probabilities), self.first)
        if work > most_work:
            return None
        for stage in self._stages(pairs):
            ended.append([each[stage.over] for each in stage[:3]])
            going = int((~stage.over).sum())
            if going and (work := work + self._work(going, self.later)) > most_work:
                return None
        owner, returns, weights = map(np.concatenate, zip(*ended, strict=True))
        kept, weights = merged_rows(np.column_stack([owner, up_to_rounding(returns)]), weights)
        members = (owner[kept] == index for index in range(len(pairs)))
        return {
            pair: (returns[kept[own]], weights[own] / weights[own].sum())
            for pair, own in zip(pairs, members, strict=True)
        }

    def episodes(self, pair: tuple[int, int], returns: Array, starts: Array) -> list[Episode]:
        """The shortest pair that earns these. `starts` holds the state of each row of `first`."""
        history: list[_Stage] = []
        nearest = np.inf, 0, 0
        for stage in self._stages([pair]):
            history.append(stage)
            misses = np.where(stage.over, np.abs(stage.returns - returns).max(1), np.inf)
            nearest = min(nearest, (misses.min(), len(history), int(misses.argmin())))
            if nearest[0] <= _SAME_RETURN * np.abs(returns).max():
                break
        _, length, index = nearest
        steps = []
        for step in reversed(range(length)):
            stage, moves = history[step], self.later if step else self.first
            taken = stage.rows[index], stage.ways[index]
            parts = moves.next_state, moves.action, moves.reward
            steps.append((*(each[taken] for each in parts), stage.moved[index]))
            if step:
                index = np.flatnonzero(~history[step - 1].over)[stage.parent[index]]
        states, actions, rewards, moved = (np.array(x[::-1]).T for x in zip(*steps, strict=True))
        return [
            Episode(np.r_[start, states[side, own]], actions[side, own], rewards[side, own])
            for side, (start, own) in enumerate(zip(starts[taken[0]], moved, strict=True))
        ]

    @property
    def _branches(self) -> int:
        return len(self.first.reward) // len(self.probabilities)

    @staticmethod
    def _work(tuples: int, moves: Moves) -> int:
        return int(_WORK_OF_A_STEP + tuples * (1 + moves.reward.shape[1] ** 2 // 8))

    def _stages(self, pairs: Sequence[tuple[int, int]]) -> Iterator[_Stage]:
        """Equal tuples merge, and those that are over are set aside."""
        opening, owner = np.divmod(np.arange(len(self.probabilities) * len(pairs)), len(pairs))
        rows = np.array(pairs)[owner] + self._branches * opening[:, None]
        weights, returns = self.probabilities[opening], np.zeros(rows.shape)
        alive = np.ones(rows.shape, dtype=bool)
        for step in range(self.steps):
            moves = self.later if step else self.first
            check_cancelled()
            # A branch that has ended shadows the other, and so splits nothing.
            met = moves.place[rows[:, 0]] == moves.place[rows[:, 1]]
            shared = shares_draws(self.coupling, met) | ~alive.all(1) | (step == 0)
            together = moves.together(rows[:, 0], rows[:, 1], shared)
            parent, *ways = np.nonzero(together > _NEGLIGIBLE_WEIGHT)
            taken, moved = (rows[parent], np.column_stack(ways)), alive[parent]
            weights, owner = weights[parent] * together[parent, *ways], owner[parent]
            returns = returns[parent] + self.gamma**step * moved * moves.reward[taken]
            alive, rows = moved & moves.goes_on[taken], moves.next_state[taken]
            rows = np.where(alive, rows, rows[:, ::-1] * alive[:, ::-1])
            keys = np.column_stack([owner, (rows + 1) * alive, up_to_rounding(returns)])
            kept, weights = merged_rows(keys, weights)
            over = ~alive[kept].any(1) | (weights < _NEGLIGIBLE_WEIGHT) | (step + 1 == self.steps)
            way_in = (each[kept] for each in (parent, *taken, moved))
            yield _Stage(owner[kept], returns[kept], weights, over, *way_in)
            kept, weights = kept[~over], weights[~over]
            owner, rows, returns, alive = owner[kept], rows[kept], returns[kept], alive[kept]
            if not len(kept):
                return
